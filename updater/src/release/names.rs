//! Validates the version, package name and registry address that a publisher or a user types.

use semver::Version;

use crate::registry::web_address;

/// Parses `X.Y.Z`, which is the only kind of version that is released, followed or pinned.
pub fn stable_version(text: &str) -> Result<Version, &'static str> {
    match Version::parse(text) {
        Ok(version) if is_stable(&version) => Ok(version),
        _ => Err("expected a stable version such as `1.2.3`"),
    }
}

pub(crate) fn is_stable(version: &Version) -> bool {
    version.pre.is_empty() && version.build.is_empty()
}

/// Accepts `name` and `@scope/name`, as npm allows them for a new package.
pub fn package_name(text: &str) -> Result<String, &'static str> {
    let is_valid = match text.strip_prefix('@').and_then(|rest| rest.split_once('/')) {
        Some((scope, name)) => is_valid_part(scope) && is_valid_part(name),
        None => is_valid_part(text),
    };
    if is_valid && text.len() <= 200 {
        return Ok(text.to_owned());
    }
    Err("expected an npm package name such as `tool` or `@scope/tool`")
}

fn is_valid_part(part: &str) -> bool {
    part.starts_with(|first: char| first.is_ascii_alphanumeric())
        && part
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.'))
}

/// Accepts an HTTP or HTTPS address that holds no credentials.
pub fn registry_address(text: &str) -> Result<String, &'static str> {
    let url = web_address(text).ok_or("expected an `https://` or `http://` address")?;
    if url.username().is_empty() && url.password().is_none() {
        return Ok(url.into());
    }
    Err("every user can read the address, so it must hold no credentials")
}
