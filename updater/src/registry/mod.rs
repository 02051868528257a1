//! A native client for npm registries: no Node, no npm and no lifecycle script.

mod download;
mod error;
mod http;
mod integrity;
mod metadata;
mod npmrc;
mod settings;

use std::collections::HashMap;
use std::path::PathBuf;

use reqwest::Url;
use semver::Version;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use download::Download;
pub use error::RegistryError;
use http::Client;
pub(crate) use http::self_test;
use integrity::Integrity;
pub(crate) use metadata::Cache;
pub(crate) use settings::{Settings, web_address};

/// The registry that serves one package, and its platform packages, to this user.
pub(crate) struct Registry {
    client: Client,
    /// Where the package was published, which a mirror's metadata may still point at.
    published_at: Option<Url>,
    cache_directory: PathBuf,
    cache: Cache,
}

/// Which version to look up.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    Latest,
    Exactly(&'a Version),
    /// The binaries of a version that has been announced, which may lag behind it.
    Platform(&'a Version),
}

/// One version of one package.
pub(crate) struct Offer {
    pub(crate) package: String,
    pub(crate) version: Version,
    pub(crate) is_deprecated: bool,
    pub(crate) is_too_recent: bool,
    dist: Dist,
}

/// Only the chosen version is decoded, so that one odd old entry cannot block updates.
#[derive(Deserialize)]
struct Packument<'a> {
    #[serde(rename = "dist-tags", default, borrow)]
    tags: HashMap<String, &'a RawValue>,
    #[serde(default, borrow)]
    versions: HashMap<String, &'a RawValue>,
    #[serde(default, borrow)]
    time: HashMap<String, &'a RawValue>,
}

#[derive(Deserialize)]
struct Entry {
    #[serde(default)]
    deprecated: Value,
    dist: Dist,
}

#[derive(Deserialize)]
struct Dist {
    tarball: String,
    integrity: Option<String>,
}

impl Registry {
    /// The user's settings decide the registry, and `published_at` is for when they do not.
    pub(crate) fn new(
        settings: Settings,
        package: &str,
        published_at: Option<&str>,
        cache_directory: PathBuf,
        cache: Cache,
    ) -> Result<Self, RegistryError> {
        let published_at = published_at.and_then(web_address);
        let address = settings.registry(package)?.or_else(|| published_at.clone());
        let address = address.ok_or_else(|| RegistryError::NoRegistry(package.to_owned()))?;
        Ok(Self {
            client: Client::new(settings, address),
            published_at,
            cache_directory,
            cache,
        })
    }

    pub(crate) fn find(&self, package: &str, wanted: Wanted) -> Result<Offer, RegistryError> {
        let absent = |version: &Version| {
            let (package, version) = (package.to_owned(), version.clone());
            match wanted {
                Wanted::Exactly(_) => RegistryError::NoSuchVersion { package, version },
                _ => RegistryError::NotPublishedYet { package, version },
            }
        };
        let minimum_age = match wanted {
            Wanted::Latest => self.client.settings.minimum_age()?,
            _ => None,
        };
        let body = match (self.metadata(package, minimum_age.is_some()), wanted) {
            (Err(RegistryError::Status { status: 404, .. }), Wanted::Platform(version)) => {
                return Err(absent(version));
            }
            (body, _) => body?,
        };
        let invalid = |cause: String| RegistryError::InvalidMetadata {
            package: package.to_owned(),
            cause,
        };
        let text = |raw: &&RawValue| serde_json::from_str::<String>(raw.get()).ok();
        let packument: Packument =
            serde_json::from_slice(&body).map_err(|cause| invalid(cause.to_string()))?;

        let version = match wanted {
            Wanted::Exactly(version) | Wanted::Platform(version) => version.clone(),
            Wanted::Latest => (packument.tags.get("latest").and_then(text))
                .and_then(|tag| Version::parse(&tag).ok())
                .ok_or_else(|| invalid("its `latest` tag names no version".to_owned()))?,
        };
        let key = version.to_string();
        let entry = packument
            .versions
            .get(&key)
            .ok_or_else(|| absent(&version))?;
        let entry: Entry =
            serde_json::from_str(entry.get()).map_err(|cause| invalid(cause.to_string()))?;
        let published = packument.time.get(&key).and_then(text);
        let published = published.and_then(|time| time.parse::<jiff::Timestamp>().ok());
        Ok(Offer {
            package: package.to_owned(),
            version,
            is_deprecated: entry.deprecated == true
                || entry.deprecated.as_str().is_some_and(|why| !why.is_empty()),
            is_too_recent: (minimum_age.zip(published)).is_some_and(|(age, published)| {
                jiff::Timestamp::now().duration_since(published) < age
            }),
            dist: entry.dist,
        })
    }

    pub(crate) fn download(
        &self,
        offer: &Offer,
        shows_progress: bool,
    ) -> Result<Download<'_>, RegistryError> {
        let what = format!("{}@{}", offer.package, offer.version);
        let Some(integrity) = offer.dist.integrity.as_deref().and_then(Integrity::parse) else {
            return Err(RegistryError::WeakDigest(what));
        };
        let url =
            web_address(&offer.dist.tarball).ok_or_else(|| RegistryError::InvalidMetadata {
                package: offer.package.clone(),
                cause: "its tarball has no web address".to_owned(),
            })?;
        let url = relocate(url, self.published_at.as_ref(), &self.client.registry);
        Download::start(&self.client, url, integrity, shows_progress.then_some(what))
    }
}

/// Points a tarball at the user's mirror if its address is still that of the publisher's registry,
/// and at HTTPS if a proxy in front of the registry has left it at HTTP.
fn relocate(mut tarball: Url, published_at: Option<&Url>, registry: &Url) -> Url {
    let inside = |base: &Url| {
        let rest = tarball
            .path()
            .strip_prefix(base.path().trim_end_matches('/'))?;
        let is_inside = tarball.origin() == base.origin() && rest.starts_with('/');
        is_inside.then(|| rest.to_owned())
    };
    if inside(registry).is_none()
        && let Some(rest) = published_at.and_then(inside)
    {
        let mut moved = under(registry, &rest[1..]);
        moved.set_query(tarball.query());
        return moved;
    }
    let is_same_host = tarball.host() == registry.host() && tarball.port() == registry.port();
    if is_same_host && registry.scheme() == "https" {
        tarball
            .set_scheme("https")
            .expect("one web scheme can replace another");
    }
    tarball
}

/// `Url::join` would drop the last part of a base that has no trailing slash.
fn under(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&format!("{}/{path}", base.path().trim_end_matches('/')));
    url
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
