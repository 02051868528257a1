//! Finds one version of a package in a registry's metadata, and starts the download of its tarball.

use std::collections::HashMap;
use std::fmt;

use jiff::Timestamp;
use reqwest::Url;
use semver::Version;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::address::{relocate, web_address};
use super::download::{DigestCheck, Download};
use super::http::Client;
use super::settings::Settings;
use super::{Cache, RegistryError, Result};

/// Connects to the registry from which this user gets one package and its *platform packages*, which
/// hold its binaries for each operating system and processor.
pub(crate) struct Registry {
    client: Client,
    /// The package was published to this registry, and a mirror's metadata may still point there.
    original_url: Option<Url>,
    cache: Cache,
}

#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    Latest,
    Exactly(&'a Version),
    /// The main package has this version, but the platform package may not be published yet.
    Platform(&'a Version),
}

/// Describes one version of a package that the registry has.
pub(crate) struct Offer {
    pub(crate) package: String,
    pub(crate) version: Version,
    pub(crate) is_deprecated: bool,
    pub(crate) is_too_recent: bool,
    dist: Dist,
}

/// A package's metadata. Only the chosen version is decoded, so a malformed old entry cannot block updates.
#[derive(Deserialize)]
struct Metadata<'a> {
    #[serde(rename = "dist-tags", default, borrow)]
    tags: HashMap<String, &'a RawValue>,
    #[serde(default, borrow)]
    versions: HashMap<String, &'a RawValue>,
    #[serde(default, borrow)]
    time: HashMap<String, &'a RawValue>,
}

#[derive(Deserialize)]
struct VersionEntry {
    /// Registries send either a boolean or the reason as text.
    #[serde(default)]
    deprecated: serde_json::Value,
    dist: Dist,
}

#[derive(Deserialize)]
struct Dist {
    tarball: String,
    integrity: Option<String>,
}

impl Registry {
    /// Uses the registry that the user's npm settings name, or else the one at `original_url`.
    pub(crate) fn new(package: &str, original_url: Option<&str>, cache: Cache) -> Result<Self> {
        let settings = Settings::load(std::env::vars_os())?;
        let original_url = original_url.and_then(web_address);
        let Some(address) = settings.registry(package)?.or(original_url.clone()) else {
            return Err(RegistryError::NoRegistry(package.to_owned()));
        };
        Ok(Self {
            client: Client::new(settings, address),
            original_url,
            cache,
        })
    }

    pub(crate) fn find(&self, package: &str, wanted: Wanted) -> Result<Offer> {
        let minimum_age = match wanted {
            Wanted::Latest => self.client.settings.minimum_age()?,
            _ => None,
        };
        let body = self.cache.get(&self.client, package, minimum_age.is_some());
        let body = match (body, wanted) {
            (Err(RegistryError::Status { status: 404, .. }), Wanted::Platform(version)) => {
                return Err(missing(package, version, wanted));
            }
            (body, _) => body?,
        };
        let metadata: Metadata =
            serde_json::from_slice(&body).map_err(|cause| invalid(package, cause))?;

        let version = match wanted {
            Wanted::Exactly(version) | Wanted::Platform(version) => version.clone(),
            Wanted::Latest => decode(&metadata.tags, "latest")
                .ok_or_else(|| invalid(package, "its `latest` tag names no version"))?,
        };
        let Some(entry) = metadata.versions.get(&version.to_string()) else {
            return Err(missing(package, &version, wanted));
        };
        let VersionEntry { deprecated, dist } =
            serde_json::from_str(entry.get()).map_err(|cause| invalid(package, cause))?;
        let mut is_too_recent = false;
        if let Some(minimum_age) = minimum_age
            && let Some(date) = decode::<String>(&metadata.time, &version.to_string())
            && let Ok(published) = date.parse()
        {
            is_too_recent = Timestamp::now().duration_since(published) < minimum_age;
        }
        Ok(Offer {
            package: package.to_owned(),
            version,
            is_deprecated: deprecated == true || (deprecated.is_string() && deprecated != ""),
            is_too_recent,
            dist,
        })
    }

    pub(crate) fn download(&self, offer: &Offer, shows_progress: bool) -> Result<Download<'_>> {
        let Some(digest) = offer.dist.integrity.as_deref().and_then(DigestCheck::parse) else {
            return Err(RegistryError::WeakDigest(offer.to_string()));
        };
        let Some(url) = web_address(&offer.dist.tarball) else {
            return Err(invalid(&offer.package, "its tarball has no web address"));
        };
        let url = relocate(url, self.original_url.as_ref(), &self.client.registry);
        let label = shows_progress.then(|| offer.to_string());
        Download::start(&self.client, url, digest, label)
    }
}

impl fmt::Display for Offer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}@{}", self.package, self.version)
    }
}

/// Decodes the value at `key`, or returns `None` if it is missing or malformed.
fn decode<T: DeserializeOwned>(map: &HashMap<String, &RawValue>, key: &str) -> Option<T> {
    serde_json::from_str(map.get(key)?.get()).ok()
}

fn missing(package: &str, version: &Version, wanted: Wanted) -> RegistryError {
    let (package, version) = (package.to_owned(), version.clone());
    match wanted {
        Wanted::Exactly(_) => RegistryError::NoSuchVersion { package, version },
        _ => RegistryError::NotPublishedYet { package, version },
    }
}

fn invalid(package: &str, cause: impl fmt::Display) -> RegistryError {
    let (package, cause) = (package.to_owned(), cause.to_string());
    RegistryError::InvalidMetadata { package, cause }
}
