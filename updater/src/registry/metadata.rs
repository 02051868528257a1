//! Fetches the document that lists a package's versions. A kept copy is only ever used when the
//! registry has just confirmed it, so a failed check can never pass for "up to date".

use std::io::{Read, Write};
use std::path::Path;

use acc_platform::files;
use acc_platform::paths;
use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{StatusCode, Url};
use sha2::{Digest, Sha256};

use super::error::shown;
use super::http::{ATTEMPTS, back_off, root_cause};
use super::{Registry, RegistryError, under};

const MAX_BYTES: u64 = 64 << 20;
const SHORT_FORM: &str = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*";
const FULL_FORM: &str = "application/json";

/// Whether an answer may be kept. Only the holder of the update lock writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Cache {
    ReadOnly,
    ReadWrite,
}

impl Registry {
    /// Only the full form has the dates of publication.
    pub(super) fn metadata(
        &self,
        package: &str,
        needs_dates: bool,
    ) -> Result<Vec<u8>, RegistryError> {
        let name = package.replace('/', "%2f");
        let (url, file) = (
            under(&self.client.registry, &name),
            self.cache_directory.join(&name),
        );
        if needs_dates {
            return self.revalidate(&url, FULL_FORM, &file);
        }
        match self.revalidate(&url, SHORT_FORM, &file) {
            // Some registries answer so to a form that they do not know.
            Err(RegistryError::Status {
                status: 404 | 406, ..
            }) => self.revalidate(&url, FULL_FORM, &file),
            answer => answer,
        }
    }

    fn revalidate(
        &self,
        url: &Url,
        form: &'static str,
        file: &Path,
    ) -> Result<Vec<u8>, RegistryError> {
        let request = format!("{url} {form}");
        let kept = Kept::read(file, &request);
        let mut headers = HeaderMap::from_iter([(header::ACCEPT, HeaderValue::from_static(form))]);
        headers.extend(
            kept.as_ref()
                .map(|kept| (header::IF_NONE_MATCH, kept.tag.clone())),
        );

        let mut attempt = 1;
        let (tag, body) = loop {
            let response = self.client.get(url, &headers)?;
            if response.status() == StatusCode::NOT_MODIFIED {
                let (url, status) = (shown(url), 304);
                return kept
                    .map(|kept| kept.body)
                    .ok_or(RegistryError::Status { url, status });
            }
            let tag = response.headers().get(header::ETAG).cloned();
            let announced = response.content_length().unwrap_or(0);
            let mut body = Vec::new();
            let read = (announced <= MAX_BYTES)
                .then(|| response.take(MAX_BYTES + 1).read_to_end(&mut body));
            let url = shown(url);
            match read {
                Some(Ok(length)) if length as u64 <= MAX_BYTES => break (tag, body),
                Some(Err(_)) if attempt < ATTEMPTS => back_off(attempt),
                Some(Err(error)) => {
                    return Err(RegistryError::CutShort {
                        url,
                        cause: root_cause(&error),
                    });
                }
                _ => {
                    return Err(RegistryError::TooLarge {
                        url,
                        limit: "64 MiB",
                    });
                }
            }
            attempt += 1;
        };
        if body.trim_ascii_start().starts_with(b"<") {
            return Err(RegistryError::WebPage { url: shown(url) });
        }
        let is_whole = || serde_json::from_slice::<serde::de::IgnoredAny>(&body).is_ok();
        match tag.filter(|_| self.cache == Cache::ReadWrite && is_whole()) {
            Some(tag) => Ok(Kept { tag, body }.write(file, &request)),
            None => Ok(body),
        }
    }
}

/// An answer and its ETag. The file is a checksum, the ETag and the body, on three lines. The
/// checksum also covers the request, so a torn file and another registry's answer are both misses.
struct Kept {
    tag: HeaderValue,
    body: Vec<u8>,
}

impl Kept {
    fn read(file: &Path, request: &str) -> Option<Self> {
        let bytes = fs_err::read(file).ok()?;
        let mut lines = bytes.splitn(3, |byte| *byte == b'\n');
        let checksum = lines.next()?;
        let kept = Self {
            tag: HeaderValue::from_bytes(lines.next()?).ok()?,
            body: lines.next()?.to_vec(),
        };
        (kept.checksum(request).as_bytes() == checksum).then_some(kept)
    }

    /// Gives the body back.
    fn write(self, file: &Path, request: &str) -> Vec<u8> {
        let write = || {
            files::create_directories(paths::parent(file))?;
            let lines = [
                self.checksum(request).as_bytes(),
                self.tag.as_bytes(),
                &self.body,
            ]
            .join(&b'\n');
            files::create_options(files::PRIVATE)
                .truncate(true)
                .open(file)?
                .write_all(&lines)
        };
        // Without the copy, the next check merely downloads the document again.
        drop(write());
        self.body
    }

    fn checksum(&self, request: &str) -> String {
        let hash = Sha256::new()
            .chain_update("1")
            .chain_update(request)
            .chain_update(&self.tag);
        hex::encode(hash.chain_update(&self.body).finalize())
    }
}
