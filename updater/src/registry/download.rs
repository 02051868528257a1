//! Reads a tarball as one stream of bytes, resumes it when a connection breaks, and checks its digest.

use std::io::{self, Read};
use std::time::Duration;

use acc_platform::Deadline;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use reqwest::blocking::Response;
use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{StatusCode, Url};
use ring::digest::{Context, SHA256, SHA384, SHA512};
use ssri::{Algorithm, Hash, Integrity};

use super::address::redact;
use super::http::{Client, Failure, with_retries};
use super::{RegistryError, Result};

const MAX_BYTES: u64 = 1 << 30;
const MAX_BREAKS: u32 = 20;
/// Keeps a very slow server from blocking all other updaters for ever.
const DOWNLOAD_TIMEOUT: Duration = Duration::from_hours(1);

/// Yields the bytes of a tarball, and hashes them on the way.
pub(crate) struct Download<'a> {
    client: &'a Client,
    url: Url,
    /// This is `None` after a connection has broken.
    response: Option<Response>,
    digest: DigestCheck,
    progress: ProgressBar,
    received: u64,
    breaks: u32,
    deadline: Deadline,
    /// Keeps the error for [`Self::finish`], because `Read` can only return an `io::Error`.
    error: Option<RegistryError>,
}

impl<'a> Download<'a> {
    /// Requests the tarball. If a `label` is given and stderr is a terminal, a progress bar shows that text.
    pub(super) fn start(
        client: &'a Client,
        url: Url,
        digest: DigestCheck,
        label: Option<String>,
    ) -> Result<Self> {
        let response = with_retries(|| request(client, &url, 0))?;
        Ok(Self {
            client,
            url,
            progress: progress_bar(label, response.content_length()),
            response: Some(response),
            digest,
            received: 0,
            breaks: 0,
            deadline: Deadline::after(DOWNLOAD_TIMEOUT),
            error: None,
        })
    }

    /// Reads whatever is left, and returns whether the whole tarball has the digest that the registry lists.
    pub(crate) fn finish(mut self) -> Result<bool> {
        // If this fails, the real cause is in `self.error`.
        drop(io::copy(&mut self, &mut io::sink()));
        match self.error {
            Some(error) => Err(error),
            None => Ok(self.digest.matches()),
        }
    }

    /// Makes one attempt to read the next bytes, over a new connection if the last one broke.
    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, Failure> {
        let mut response = match self.response.take() {
            Some(response) => response,
            // `with_retries` has already repeated this request if it fails, so it must not be retried again.
            None => with_retries(|| request(self.client, &self.url, self.received))
                .map_err(Failure::Permanent)?,
        };
        let length = match response.read(buffer) {
            _ if self.deadline.has_passed() => {
                let (url, cause) = (redact(&self.url), "it took over an hour".to_owned());
                return Err(Failure::Permanent(RegistryError::CutShort { url, cause }));
            }
            Ok(length) => length,
            Err(error) => {
                self.breaks += 1;
                let error = RegistryError::cut_short(&self.url, &error);
                if self.breaks == MAX_BREAKS {
                    return Err(Failure::Permanent(error));
                }
                return Err(Failure::Temporary(error, None));
            }
        };
        self.response = Some(response);
        self.digest.update(&buffer[..length]);
        self.progress.inc(length as u64);
        self.received += length as u64;
        if self.received > MAX_BYTES {
            return Err(RegistryError::too_large(&self.url, "1 GiB").into());
        }
        Ok(length)
    }
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.error.is_none() {
            match with_retries(|| self.receive(buffer)) {
                Ok(length) => return Ok(length),
                Err(error) => self.error = Some(error),
            }
        }
        Err(io::Error::other("the download failed"))
    }
}

/// Requests the tarball from byte `start` on. If a server sends other bytes, the digest will differ.
fn request(client: &Client, url: &Url, start: u64) -> Result<Response, Failure> {
    let mut headers = HeaderMap::new();
    if start > 0 {
        let range = HeaderValue::try_from(format!("bytes={start}-")).expect("digits fit a header");
        headers.insert(header::RANGE, range);
    }
    let mut response = client.get(url, &headers)?;
    let content_type = response.headers().get(header::CONTENT_TYPE);
    if content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/html")) {
        return Err(RegistryError::WebPage { url: redact(url) }.into());
    } else if response.content_length().unwrap_or(0) > MAX_BYTES {
        return Err(RegistryError::too_large(url, "1 GiB").into());
    }
    if response.status() != StatusCode::PARTIAL_CONTENT {
        // The server has sent the file from its beginning, so skip the bytes that we already have.
        io::copy(&mut (&mut response).take(start), &mut io::sink())
            .map_err(|error| RegistryError::cut_short(url, &error))?;
    }
    Ok(response)
}

fn progress_bar(label: Option<String>, length: Option<u64>) -> ProgressBar {
    let Some(label) = label else {
        return ProgressBar::hidden();
    };
    let template = "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}";
    ProgressBar::with_draw_target(length, ProgressDrawTarget::stderr())
        .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
        .with_message(label)
        .with_finish(ProgressFinish::AndClear)
}

/// Hashes a download with the strongest algorithm in `dist.integrity`, the registry's list of its digests.
/// The crate `ssri` parses and compares the list, and `ring` does the hashing, because it is faster.
pub(super) struct DigestCheck {
    listed: Integrity,
    hasher: Context,
}

impl DigestCheck {
    /// Returns `None` if the list has no well-formed digest of SHA-256 or better.
    pub(super) fn parse(list: &str) -> Option<Self> {
        let mut hashes: Vec<_> = list.split_whitespace().filter_map(parse_entry).collect();
        // `ssri` sorts the strongest algorithm first, and panics on an empty list.
        hashes.sort();
        Some(Self {
            hasher: Context::new(ring_algorithm(hashes.first()?.algorithm)?),
            listed: Integrity { hashes },
        })
    }

    pub(super) fn update(&mut self, bytes: &[u8]) {
        self.hasher.update(bytes);
    }

    pub(super) fn matches(self) -> bool {
        let algorithm = self.listed.pick_algorithm();
        let digest = BASE64_STANDARD.encode(self.hasher.finish());
        self.listed.hashes.contains(&Hash { algorithm, digest })
    }
}

/// Parses one digest, or returns `None` if it is weak, unknown or malformed. Given the whole list, `ssri`
/// would fail on an unknown algorithm, accept a weak one, and read a final `?options` as part of a digest.
fn parse_entry(entry: &str) -> Option<Hash> {
    let hash: Hash = entry.split('?').next()?.parse().ok()?;
    let digest = BASE64_STANDARD.decode(&hash.digest).ok()?;
    (digest.len() == ring_algorithm(hash.algorithm)?.output_len()).then_some(hash)
}

fn ring_algorithm(algorithm: Algorithm) -> Option<&'static ring::digest::Algorithm> {
    match algorithm {
        Algorithm::Sha512 => Some(&SHA512),
        Algorithm::Sha384 => Some(&SHA384),
        Algorithm::Sha256 => Some(&SHA256),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_strongest_well_formed_algorithm_counts() {
        let entry = |name, algorithm, bytes: &[u8]| {
            format!(
                "{name}-{}",
                BASE64_STANDARD.encode(ring::digest::digest(algorithm, bytes))
            )
        };
        let (right, wrong) = (
            entry("sha512", &SHA512, b"a"),
            entry("sha512", &SHA512, b"b"),
        );
        let weaker = entry("sha256", &SHA256, b"a");
        for (list, expected) in [
            (right.clone(), Some(true)),
            (weaker.clone(), Some(true)),
            (entry("sha384", &SHA384, b"a"), Some(true)),
            (format!("{right}?option"), Some(true)),
            (format!("future-AAAA\t{wrong}\n{right}"), Some(true)),
            (format!("{weaker} {wrong}"), Some(false)),
            ("sha1-hvfkN/qlp/zhXR3cuerq6jd2Z7g=".to_owned(), None),
            ("xxh3-AAAAAAAAAAAAAAAAAAAAAA==".to_owned(), None),
            ("sha512-!!! sha512-AAAA sha512-".to_owned(), None),
            (" ".to_owned(), None),
        ] {
            let verdict = DigestCheck::parse(&list).map(|mut integrity| {
                integrity.update(b"a");
                integrity.matches()
            });
            assert_eq!(verdict, expected, "{list}");
        }
    }
}
