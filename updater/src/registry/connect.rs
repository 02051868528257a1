//! Builds an HTTP client that uses the proxy and the certificates from the user's npm settings.

use std::time::Duration;

use acc_platform::test_seams::shorten_in_tests;
use reqwest::blocking::{Client, ClientBuilder};
use reqwest::{Certificate, Identity, NoProxy, Proxy, Url};

use super::address::redact;
use super::error::root_cause;
use super::settings::Settings;
use super::{RegistryError, Result};

const USER_AGENT: &str = concat!(env!("CARGO_PKG_NAME"), "/", env!("CARGO_PKG_VERSION"));
/// Limits the wait for a connection, for an answer, and for each further piece of the answer.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(20);

/// Builds the client for the origin of `url`. It ignores `strict-ssl=false`, because it downloads
/// code without anybody watching.
pub(super) fn build_client(settings: &Settings, url: &Url) -> Result<Client> {
    let mut builder = base_builder();
    let mut needs_tls = url.scheme() == "https";
    let proxy = settings.get("https-proxy").or(settings.get("proxy"));
    if let Some(address) = proxy.or(settings.variable(&format!("{}_proxy", url.scheme()))) {
        let Ok(mut proxy) = Proxy::all(address) else {
            return Err(RegistryError::setting("proxy", "it is not a web address"));
        };
        if let Some(exceptions) = settings.get("noproxy").or(settings.variable("no_proxy")) {
            proxy = proxy.no_proxy(NoProxy::from_string(&exceptions.replace('\n', ",")));
        }
        log::debug!("a proxy is configured");
        builder = builder.proxy(proxy);
        needs_tls |= address.starts_with("https:");
    }
    if needs_tls {
        builder = configure_tls(builder, settings, url)?;
    } else {
        // The system's root certificates take time to load, and a machine may have none.
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(|error| RegistryError::Certificate {
        url: redact(url),
        cause: root_cause(&error),
    })
}

/// Starts the HTTP and TLS libraries without using them, to show that this build could update itself.
pub(crate) fn self_test() -> reqwest::Result<()> {
    base_builder().tls_certs_only([]).build().map(drop)
}

fn configure_tls(builder: ClientBuilder, settings: &Settings, url: &Url) -> Result<ClientBuilder> {
    const EXTRA: &str = "NODE_EXTRA_CA_CERTS";

    let inline = settings.get("ca").map(|pem| pem.replace("\\n", "\n"));
    let file = settings.file("cafile", settings.get("cafile"))?;
    let own = file.as_deref().or(inline.as_ref().map(String::as_bytes));
    let roots = parse_certificates("cafile", own)?;
    let extra = settings.file(EXTRA, settings.variable(EXTRA))?;
    let extra = parse_certificates(EXTRA, extra.as_deref())?;
    let builder = if roots.is_empty() {
        builder.tls_certs_merge(extra)
    } else {
        builder.tls_certs_only(roots.into_iter().chain(extra))
    };
    let Some(pem) = settings.client_certificate(url)? else {
        return Ok(builder);
    };
    let Ok(identity) = Identity::from_pem(&pem) else {
        let cause = "it and `keyfile` are no PEM certificate and key";
        return Err(RegistryError::setting("certfile", cause));
    };
    Ok(builder.identity(identity))
}

fn parse_certificates(name: &str, pem: Option<&[u8]>) -> Result<Vec<Certificate>> {
    match pem.map(Certificate::from_pem_bundle) {
        None => Ok(Vec::new()),
        Some(Ok(certificates)) if !certificates.is_empty() => Ok(certificates),
        Some(_) => Err(RegistryError::setting(name, "it holds no PEM certificate")),
    }
}

#[expect(
    deprecated,
    reason = "its successor is a long C build, and a release is trusted for its signature, not for TLS"
)]
fn base_builder() -> ClientBuilder {
    // This fails only if a provider has been installed already, and then that one is used.
    drop(rustls::crypto::ring::default_provider().install_default());
    acc_platform::network::avoid_resolver_plugins();
    Client::builder()
        .user_agent(USER_AGENT)
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .timeout(shorten_in_tests("silence", SILENCE_TIMEOUT))
}
