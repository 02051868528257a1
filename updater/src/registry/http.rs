//! One GET, through redirects and retries, with the user's proxy, certificates and credentials.

use std::hash::{BuildHasher, RandomState};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use reqwest::blocking::Response;
use reqwest::header::{self, HeaderMap, HeaderValue};
use reqwest::{Certificate, Identity, NoProxy, Proxy, Url};

use super::error::shown;
use super::settings::invalid;
use super::{RegistryError, Settings, web_address};
use acc_platform::test_seams::shorten_in_tests;

/// How often a request is made in all before its failure is final.
pub(super) const ATTEMPTS: u32 = 3;
const MAX_REDIRECTS: usize = 10;
/// For a connection, an answer, and each further piece of it.
const SILENCE_LIMIT: Duration = Duration::from_secs(20);
const MAX_WAIT: Duration = Duration::from_secs(30);

pub(super) struct Client {
    pub(super) settings: Settings,
    pub(super) registry: Url,
    /// One for each origin, since each may have its own proxy and client certificate.
    connections: Mutex<Vec<(String, reqwest::blocking::Client)>>,
}

impl Client {
    pub(super) fn new(settings: Settings, registry: Url) -> Self {
        Self {
            settings,
            registry,
            connections: Mutex::default(),
        }
    }

    /// An answer with status 2xx or 304.
    pub(super) fn get(&self, url: &Url, headers: &HeaderMap) -> Result<Response, RegistryError> {
        let mut attempt = 1;
        loop {
            let (error, asked_wait) = match self.follow(url, headers) {
                Ok(response) => match response.status().as_u16() {
                    200..300 | 304 => return Ok(response),
                    status => {
                        let url = shown(response.url());
                        let error = RegistryError::Status { url, status };
                        if !matches!(status, 408 | 420 | 429 | 500..) {
                            return Err(error);
                        }
                        (error, retry_after(response.headers()))
                    }
                },
                Err(error @ RegistryError::Unreachable { .. }) => (error, None),
                Err(error) => return Err(error),
            };
            match asked_wait {
                Some(wait) if wait > MAX_WAIT => {
                    let (url, seconds) = (shown(url), wait.as_secs());
                    return Err(RegistryError::Busy { url, seconds });
                }
                _ if attempt == ATTEMPTS => return Err(error),
                Some(wait) => thread::sleep(wait),
                None => back_off(attempt),
            }
            attempt += 1;
        }
    }

    /// Follows redirects by hand, so that every hop gets its own credentials and no other's.
    fn follow(&self, start: &Url, headers: &HeaderMap) -> Result<Response, RegistryError> {
        let mut url = start.clone();
        for _ in 0..=MAX_REDIRECTS {
            // `headers` replaces a login from the address, where `header` would send both.
            let mut headers = headers.clone();
            headers.extend(
                self.authorization(&url)?
                    .map(|credentials| (header::AUTHORIZATION, credentials)),
            );
            let request = self
                .connection(&url)?
                .get(self.with_login(&url))
                .headers(headers);
            let response = request.send().map_err(|error| failed(&url, &error))?;
            let location = response.headers().get(header::LOCATION);
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                return Ok(response);
            };
            let refused = |cause| RegistryError::Redirect {
                url: shown(&url),
                cause,
            };
            let next = location
                .to_str()
                .ok()
                .and_then(|location| url.join(location).ok());
            let next = next.and_then(|next| web_address(next.as_str()));
            let next = next.ok_or_else(|| refused("to no web address"))?;
            if url.scheme() == "https" && next.scheme() == "http" {
                return Err(refused("from HTTPS to plain HTTP"));
            }
            url = next;
        }
        Err(RegistryError::Redirect {
            url: shown(start),
            cause: "without end",
        })
    }

    /// A name and password in the registry's own address are for that origin alone.
    fn with_login(&self, url: &Url) -> Url {
        if url.origin() != self.registry.origin() {
            return url.clone();
        }
        let mut same = self.registry.clone();
        same.set_path(url.path());
        same.set_query(url.query());
        same
    }

    fn authorization(&self, url: &Url) -> Result<Option<HeaderValue>, RegistryError> {
        if url.scheme() == "http" && self.registry.scheme() == "https" {
            return Ok(None);
        }
        let of_registry = || {
            let is_registry = url.origin() == self.registry.origin();
            self.settings
                .authorization(&super::under(&self.registry, ""))
                .filter(|_| is_registry)
        };
        let header = |text: String| {
            let mut value = HeaderValue::try_from(text)
                .map_err(|_| invalid("_authToken", "it holds a character that no header can"))?;
            value.set_sensitive(true);
            Ok(value)
        };
        self.settings
            .authorization(url)
            .or_else(of_registry)
            .map(header)
            .transpose()
    }

    fn connection(&self, url: &Url) -> Result<reqwest::blocking::Client, RegistryError> {
        let origin = url.origin().ascii_serialization();
        let mut connections = self
            .connections
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some((_, known)) = connections.iter().find(|(known, _)| *known == origin) {
            return Ok(known.clone());
        }
        let connection = self.connect(url)?;
        connections.push((origin, connection.clone()));
        Ok(connection)
    }

    /// `strict-ssl=false` is not honoured: this downloads code, with nobody watching.
    fn connect(&self, url: &Url) -> Result<reqwest::blocking::Client, RegistryError> {
        let settings = &self.settings;
        let mut builder = builder();
        let proxy = (settings.get("https-proxy").or(settings.get("proxy")))
            .or(settings.variable(&format!("{}_proxy", url.scheme())));
        if let Some(address) = proxy {
            let exceptions = settings.get("noproxy").or(settings.variable("no_proxy"));
            let exceptions =
                exceptions.and_then(|list| NoProxy::from_string(&list.replace('\n', ",")));
            let proxy =
                Proxy::all(address).map_err(|_| invalid("proxy", "it is not a web address"))?;
            builder = builder.proxy(proxy.no_proxy(exceptions));
        }

        let certificates = |name, pem: Option<Vec<u8>>| {
            let parse = |pem: Vec<u8>| {
                Certificate::from_pem_bundle(&pem)
                    .ok()
                    .filter(|all| !all.is_empty())
            };
            let parsed = pem
                .map(|pem| parse(pem).ok_or_else(|| invalid(name, "it holds no PEM certificate")));
            parsed.transpose()
        };
        if url.scheme() == "http" && !proxy.is_some_and(|address| address.starts_with("https:")) {
            // The system's roots take time to load, and a machine may have none.
            builder = builder.tls_certs_only([]);
        } else {
            let inline = settings
                .get("ca")
                .map(|pem| pem.replace("\\n", "\n").into_bytes());
            let own = certificates(
                "cafile",
                settings.file("cafile", settings.get("cafile"))?.or(inline),
            )?;
            let name = "NODE_EXTRA_CA_CERTS";
            let extra = certificates(name, settings.file(name, settings.variable(name))?)?
                .unwrap_or_default();
            builder = match own {
                Some(own) => builder.tls_certs_only(own.into_iter().chain(extra)),
                None => builder.tls_certs_merge(extra),
            };
            if let Some(pem) = settings.identity(url)? {
                let unusable = |_| {
                    invalid(
                        "certfile",
                        "it and `keyfile` are no PEM certificate and key",
                    )
                };
                builder = builder.identity(Identity::from_pem(&pem).map_err(unusable)?);
            }
        }
        builder.build().map_err(|error| RegistryError::Certificate {
            url: shown(url),
            cause: root_cause(&error),
        })
    }
}

#[expect(
    deprecated,
    reason = "its successor is a long C build, and a release is trusted for its signature, not for TLS"
)]
fn builder() -> reqwest::blocking::ClientBuilder {
    // It fails only if a provider has been installed already, and then that one serves.
    drop(rustls::crypto::ring::default_provider().install_default());
    acc_platform::network::avoid_resolver_plugins();
    reqwest::blocking::Client::builder()
        .user_agent(concat!(
            env!("CARGO_PKG_NAME"),
            "/",
            env!("CARGO_PKG_VERSION")
        ))
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .timeout(shorten_in_tests("silence", SILENCE_LIMIT))
}

/// Starts the HTTP and TLS stack without using it, so that a candidate shows that it could update.
pub(crate) fn self_test() -> reqwest::Result<()> {
    builder().tls_certs_only([]).build().map(drop)
}

/// Waits before the attempt after `attempt`, with jitter so that many machines do not keep step.
pub(super) fn back_off(attempt: u32) {
    let shortest = 150 * 3_u64.pow(attempt - 1);
    let jitter = RandomState::new().hash_one(attempt) % shortest;
    thread::sleep(shorten_in_tests(
        "back-off",
        Duration::from_millis(shortest + jitter),
    ));
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = headers.get(header::RETRY_AFTER)?.to_str().ok()?.trim();
    text.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new()
            .parse_timestamp(text)
            .ok()?;
        date.duration_since(jiff::Timestamp::now()).try_into().ok()
    })
}

fn failed(url: &Url, error: &reqwest::Error) -> RegistryError {
    let (url, cause) = (shown(url), root_cause(error));
    // rustls's error arrives inside two `io::Error`s, which show its text and hide its type.
    if cause.contains("certificate") {
        RegistryError::Certificate { url, cause }
    } else {
        RegistryError::Unreachable { url, cause }
    }
}

/// The last of an error's causes. The ones before it only repeat the address, secrets and all.
pub(super) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(error.source(), |cause| cause.source());
    causes
        .last()
        .map_or_else(|| "the connection failed".to_owned(), ToString::to_string)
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
        assert!(wait("Fri, 01 Jan 2100 00:00:00 GMT").unwrap() > MAX_WAIT);
        assert_eq!(wait("Sat, 01 Jan 2000 00:00:00 GMT"), None);
        assert_eq!(wait("soon"), None);
    }
}
