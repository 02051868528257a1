//! Parses, builds and redacts the web addresses of registries and tarballs.

use reqwest::Url;

pub(crate) fn web_address(text: &str) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    matches!(url.scheme(), "http" | "https").then_some(url)
}

/// Formats an address for a message, without the login and the query, which may hold secrets.
pub(super) fn redact(url: &Url) -> String {
    format!("{}{:.200}", url.origin().ascii_serialization(), url.path())
}

/// Appends `path` to `base`. `Url::join` would drop the last part of a base with no trailing slash.
pub(super) fn append(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
}

/// Moves a tarball's address from the publisher's registry, `original_url`, to the user's `registry`. It
/// also changes HTTP to HTTPS on an HTTPS registry's host, which may list HTTP addresses if behind a proxy.
pub(super) fn relocate(mut tarball: Url, original_url: Option<&Url>, registry: &Url) -> Url {
    if path_below(registry, &tarball).is_none()
        && let Some(original_url) = original_url
        && let Some(path) = path_below(original_url, &tarball)
    {
        let mut moved = append(registry, path);
        moved.set_query(tarball.query());
        return moved;
    }
    let is_same_host = tarball.host() == registry.host() && tarball.port() == registry.port();
    if is_same_host && registry.scheme() == "https" {
        tarball.set_scheme("https").expect("both are web schemes");
    }
    tarball
}

fn path_below<'a>(base: &Url, url: &'a Url) -> Option<&'a str> {
    if url.origin() != base.origin() {
        return None;
    }
    let rest = url.path().strip_prefix(base.path().trim_end_matches('/'))?;
    rest.strip_prefix('/')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tarball_follows_the_mirror_and_keeps_its_sub_path() {
        let url = |text| Url::parse(text).unwrap();
        let (origin, mirror) = (
            url("https://origin.test/"),
            url("https://mirror.test/api/npm"),
        );
        for (listed, fetched) in [
            (
                "https://origin.test/a/-/a.tgz",
                "https://mirror.test/api/npm/a/-/a.tgz",
            ),
            (
                "https://mirror.test/api/npm/a.tgz",
                "https://mirror.test/api/npm/a.tgz",
            ),
            (
                "http://mirror.test/api/npm/a.tgz",
                "https://mirror.test/api/npm/a.tgz",
            ),
            (
                "https://files.test/a.tgz?x=1",
                "https://files.test/a.tgz?x=1",
            ),
        ] {
            assert_eq!(
                relocate(url(listed), Some(&origin), &mirror).as_str(),
                fetched
            );
        }
    }
}
