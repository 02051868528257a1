//! Sends one GET request, follows its redirects, and gives each host only its own credentials.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::Url;
use reqwest::blocking::Response;
use reqwest::header::{self, HeaderMap, HeaderValue};

use super::address::{append, redact, web_address};
use super::connect::build_client;
use super::error::root_cause;
use super::settings::Settings;
use super::{Failure, RegistryError, Result};

const MAX_REDIRECTS: usize = 10;
const MAX_RETRY_AFTER: Duration = Duration::from_secs(30);

pub(super) struct Client {
    pub(super) settings: Settings,
    pub(super) registry: Url,
    /// Each origin has a client of its own, because it may have its own proxy and certificate.
    by_origin: Mutex<HashMap<String, reqwest::blocking::Client>>,
}

impl Client {
    pub(super) fn new(settings: Settings, registry: Url) -> Self {
        Self {
            settings,
            registry,
            by_origin: Mutex::default(),
        }
    }

    /// Makes one attempt to get an answer with the status 2xx or 304.
    pub(super) fn get(&self, url: &Url, headers: &HeaderMap) -> Result<Response, Failure> {
        let response = self.follow_redirects(url, headers)?;
        let status = response.status().as_u16();
        log::debug!("the server answered with HTTP status {status}");
        let error = RegistryError::Status {
            url: redact(response.url()),
            status,
        };
        match status {
            200..300 | 304 => Ok(response),
            408 | 420 | 429 | 500.. => match retry_after(response.headers()) {
                Some(pause) if pause > MAX_RETRY_AFTER => {
                    let (url, seconds) = (redact(url), pause.as_secs());
                    Err(Failure::Permanent(RegistryError::Busy { url, seconds }))
                }
                pause => Err(Failure::Temporary(error, pause)),
            },
            _ => Err(Failure::Permanent(error)),
        }
    }

    /// Follows redirects here and not in `reqwest`, so that the credentials are chosen for each one.
    fn follow_redirects(&self, start: &Url, headers: &HeaderMap) -> Result<Response> {
        let mut url = start.clone();
        for _ in 0..=MAX_REDIRECTS {
            let response = self.send(&url, headers.clone())?;
            let next = match response.headers().get(header::LOCATION) {
                Some(location) if response.status().is_redirection() => resolve(&url, location),
                _ => return Ok(response),
            };
            url = match next {
                None => return Err(bad_redirect(&url, "to no web address")),
                Some(next) if url.scheme() == "https" && next.scheme() == "http" => {
                    return Err(bad_redirect(&url, "from HTTPS to plain HTTP"));
                }
                Some(next) => next,
            };
        }
        Err(bad_redirect(start, "without end"))
    }

    fn send(&self, url: &Url, mut headers: HeaderMap) -> Result<Response> {
        if let Some(credentials) = self.authorization(url) {
            let Ok(mut value) = HeaderValue::try_from(credentials) else {
                let cause = "it holds a character that no header can";
                return Err(RegistryError::setting("_authToken", cause));
            };
            value.set_sensitive(true);
            headers.insert(header::AUTHORIZATION, value);
        }
        let request = self.client_for(url)?.get(self.with_login(url));
        // The method `headers` replaces a login from the address, whereas `header` would send both.
        request.headers(headers).send().map_err(|error| {
            let (url, cause) = (redact(url), root_cause(&error));
            log::debug!("the request failed: {cause}");
            // The error of rustls arrives inside two `io::Error`s, which show its text but not its type.
            if cause.contains("certificate") {
                RegistryError::Certificate { url, cause }
            } else {
                RegistryError::Unreachable { url, cause }
            }
        })
    }

    /// Adds the name and password from the registry's own address, if `url` has the same origin.
    fn with_login(&self, url: &Url) -> Url {
        if url.origin() != self.registry.origin() {
            return url.clone();
        }
        let mut with_login = self.registry.clone();
        with_login.set_path(url.path());
        with_login.set_query(url.query());
        with_login
    }

    /// Returns the credentials for `url`. Those of the registry also serve the rest of its origin.
    fn authorization(&self, url: &Url) -> Option<String> {
        if url.scheme() == "http" && self.registry.scheme() == "https" {
            return None;
        }
        match self.settings.authorization(url) {
            None if url.origin() == self.registry.origin() => {
                self.settings.authorization(&append(&self.registry, ""))
            }
            credentials => credentials,
        }
    }

    fn client_for(&self, url: &Url) -> Result<reqwest::blocking::Client> {
        let origin = url.origin().ascii_serialization();
        let mut clients = (self.by_origin.lock()).unwrap_or_else(PoisonError::into_inner);
        if !clients.contains_key(&origin) {
            clients.insert(origin.clone(), build_client(&self.settings, url)?);
        }
        Ok(clients[&origin].clone())
    }
}

/// Returns where a `Location` header leads from `url`, unless that is not a web address.
fn resolve(url: &Url, location: &HeaderValue) -> Option<Url> {
    web_address(url.join(location.to_str().ok()?).ok()?.as_str())
}

fn bad_redirect(from: &Url, cause: &'static str) -> RegistryError {
    let url = redact(from);
    RegistryError::Redirect { url, cause }
}

/// Returns the pause that a server asks for. A malformed header or a past date asks for none.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    if let Ok(seconds) = text.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = DateTimeParser::new().parse_timestamp(text).ok()?;
    date.duration_since(Timestamp::now()).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let wait = |text: &str| {
            retry_after(&HeaderMap::from_iter([(
                header::RETRY_AFTER,
                text.parse().unwrap(),
            )]))
        };
        assert_eq!(wait("7"), Some(Duration::from_secs(7)));
        assert!(wait("Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > MAX_RETRY_AFTER);
        assert_eq!(wait("Sat, 01 Jan 2000 00:00:00 GMT"), None);
        assert_eq!(wait("soon"), None);
    }
}
