//! A tarball as one stream of bytes, however many connections it takes.

use std::io::{self, Read};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use reqwest::blocking::Response;
use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{StatusCode, Url};

use super::error::shown;
use super::http::{ATTEMPTS, Client, back_off, root_cause};
use super::{Integrity, RegistryError};

const MAX_BYTES: u64 = 1 << 30;
const MAX_CONNECTIONS: u32 = 20;
/// A server that trickles must not keep the update lock for ever.
const TIME_LIMIT: Duration = Duration::from_hours(1);

/// It hashes what passes through, and resumes where a connection breaks.
pub(crate) struct Download<'a> {
    client: &'a Client,
    url: Url,
    response: Response,
    integrity: Integrity,
    received: u64,
    connections: u32,
    started: Instant,
    progress: ProgressBar,
    /// Kept whole for [`Self::finish`], since a reader can only return an `io::Error`.
    failure: Option<RegistryError>,
}

impl<'a> Download<'a> {
    /// With a `label`, it draws a progress bar if stderr is a terminal.
    pub(super) fn start(
        client: &'a Client,
        url: Url,
        integrity: Integrity,
        label: Option<String>,
    ) -> Result<Self, RegistryError> {
        let response = request(client, &url, 0)?;
        let progress = label.map_or_else(ProgressBar::hidden, |label| {
            let template = "{msg} {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}";
            ProgressBar::with_draw_target(response.content_length(), ProgressDrawTarget::stderr())
                .with_style(ProgressStyle::with_template(template).expect("the template is valid"))
                .with_message(label)
                .with_finish(ProgressFinish::AndClear)
        });
        Ok(Self {
            client,
            url,
            response,
            integrity,
            received: 0,
            connections: 1,
            started: Instant::now(),
            progress,
            failure: None,
        })
    }

    /// Reads whatever is left, and says whether the whole has the listed digest.
    pub(crate) fn finish(mut self) -> Result<bool, RegistryError> {
        // Its error is the one that is kept in `failure`.
        drop(io::copy(&mut self, &mut io::sink()));
        self.failure
            .map_or_else(|| Ok(self.integrity.matches()), Err)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, RegistryError> {
        let mut attempt = 1;
        let length = loop {
            let cause = match self.response.read(buffer) {
                _ if self.started.elapsed() > TIME_LIMIT => {
                    attempt = ATTEMPTS;
                    "it took over an hour".to_owned()
                }
                Ok(length) => break length,
                Err(error) => root_cause(&error),
            };
            if attempt == ATTEMPTS || self.connections == MAX_CONNECTIONS {
                let url = shown(&self.url);
                return Err(RegistryError::CutShort { url, cause });
            }
            back_off(attempt);
            attempt += 1;
            self.connections += 1;
            self.response = request(self.client, &self.url, self.received)?;
        };
        self.integrity.update(&buffer[..length]);
        self.progress.inc(length as u64);
        self.received += length as u64;
        if self.received > MAX_BYTES {
            return Err(too_large(&self.url));
        }
        Ok(length)
    }
}

impl Read for Download<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.failure.is_none() {
            match self.receive(buffer) {
                Ok(length) => return Ok(length),
                Err(failure) => self.failure = Some(failure),
            }
        }
        Err(io::Error::other("the download failed"))
    }
}

/// The tarball from byte `start` on. Should a server send other bytes, the digest says so.
fn request(client: &Client, url: &Url, start: u64) -> Result<Response, RegistryError> {
    let mut headers = HeaderMap::new();
    if start > 0 {
        let range = HeaderValue::try_from(format!("bytes={start}-")).expect("digits fit a header");
        headers.insert(header::RANGE, range);
    }
    let mut response = client.get(url, &headers)?;
    let kind = response.headers().get(header::CONTENT_TYPE);
    if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html")) {
        return Err(RegistryError::WebPage { url: shown(url) });
    } else if response
        .content_length()
        .is_some_and(|length| length > MAX_BYTES)
    {
        return Err(too_large(url));
    }
    if response.status() != StatusCode::PARTIAL_CONTENT {
        // This server ignores ranges and starts again.
        io::copy(&mut (&mut response).take(start), &mut io::sink()).map_err(|error| {
            let (url, cause) = (shown(url), root_cause(&error));
            RegistryError::CutShort { url, cause }
        })?;
    }
    Ok(response)
}

fn too_large(url: &Url) -> RegistryError {
    let (url, limit) = (shown(url), "1 GiB");
    RegistryError::TooLarge { url, limit }
}
