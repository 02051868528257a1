//! What can go wrong between here and the registry. No message holds a credential, a setting's
//! value or the body of an answer.

use reqwest::Url;
use semver::Version;

/// Why a check or a download failed.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum RegistryError {
    #[error("cannot use the npm setting `{name}`: {cause}")]
    Setting { name: String, cause: String },

    #[error("no npm setting names a registry for `{0}`")]
    NoRegistry(String),

    #[error("cannot reach {url}: {cause}")]
    Unreachable { url: String, cause: String },

    #[error("cannot trust the certificate of {url}: {cause}")]
    Certificate { url: String, cause: String },

    #[error("{url} answered with HTTP status {status}")]
    Status { url: String, status: u16 },

    #[error("{url} is busy and asks to be left alone for {seconds} s")]
    Busy { url: String, seconds: u64 },

    #[error("{url} redirects {cause}")]
    Redirect { url: String, cause: &'static str },

    #[error("{url} answered with an HTML page, as a proxy or a sign-in portal does")]
    WebPage { url: String },

    #[error("the answer from {url} was cut short: {cause}")]
    CutShort { url: String, cause: String },

    #[error("the answer from {url} is over {limit}")]
    TooLarge { url: String, limit: &'static str },

    #[error("the registry's metadata for `{package}` is invalid: {cause:.200}")]
    InvalidMetadata { package: String, cause: String },

    #[error("the registry has no version {version} of `{package}`")]
    NoSuchVersion { package: String, version: Version },

    #[error("{version} has been announced, but `{package}@{version}` is not published yet")]
    NotPublishedYet { package: String, version: Version },

    #[error(
        "the registry lists no SHA-256 or stronger digest for {0}, as mirrors that know only SHA-1 do"
    )]
    WeakDigest(String),
}

/// An address without the parts in which a secret may be.
pub(super) fn shown(url: &Url) -> String {
    format!("{}{:.200}", url.origin().ascii_serialization(), url.path())
}
