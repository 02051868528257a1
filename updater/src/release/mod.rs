//! Releases: two ordinary npm packages, of which the one with the binaries is signed.
//!
//! The signature is inside the tarball, over a manifest of every file, because that is the one kind
//! that survives every mirror.

mod keys;
mod manifest;
mod pack;

pub use keys::{PublicKey, SigningKey};
pub(crate) use manifest::{MANIFEST, Manifest, SIGNATURE};
pub use manifest::{Platform, ReleaseSource};
pub use pack::{Release, pack};
use semver::Version;

/// Parses `X.Y.Z`, the only kind of version that is released, followed or pinned.
pub fn stable_version(text: &str) -> Result<Version, &'static str> {
    let version = Version::parse(text).ok().filter(is_stable);
    version.ok_or("expected a stable version such as `1.2.3`")
}

pub(crate) fn is_stable(version: &Version) -> bool {
    version.pre.is_empty() && version.build.is_empty()
}

/// Accepts `name` and `@scope/name`, as npm allows them for a new package.
pub fn package_name(text: &str) -> Result<String, &'static str> {
    let is_part = |part: &str| {
        let is_allowed = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.');
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.bytes().all(is_allowed)
    };
    let is_valid = match text.strip_prefix('@').and_then(|rest| rest.split_once('/')) {
        Some((scope, name)) => is_part(scope) && is_part(name),
        None => is_part(text),
    };
    (is_valid && text.len() <= 200)
        .then(|| text.to_owned())
        .ok_or("expected an npm package name such as `tool` or `@scope/tool`")
}

/// Accepts an HTTP or HTTPS address that is fit to publish.
pub fn registry_address(text: &str) -> Result<String, &'static str> {
    let url =
        crate::registry::web_address(text).ok_or("expected an `https://` or `http://` address")?;
    if url.username().is_empty() && url.password().is_none() {
        return Ok(url.into());
    }
    Err("every user can read the address, so it must hold no credentials")
}
