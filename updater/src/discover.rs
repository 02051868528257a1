//! Which version the channel offers, and whether to take it.

use std::cmp::Ordering;

use semver::Version;

use crate::generation::version_of;
use crate::registry::{Cache, Offer, Registry, Settings, Wanted};
use crate::release::{Platform, is_stable};
use crate::{Error, Package, Updater};

/// What a check found.
#[derive(Debug, Clone)]
pub enum Check {
    /// The registry answered.
    Found {
        /// The version that `latest`, or the pin, names.
        latest: Version,
        /// Whether an update would take it.
        standing: OfferStatus,
    },
    /// `<NAME>_NO_UPDATE_CHECK` forbids the network.
    NetworkDisabled,
    /// This is a build from source, or nothing is installed.
    NoChannel,
}

/// Where the offered version stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OfferStatus {
    /// It is the active version.
    Active,
    /// It is newer, and an update takes it.
    Newer,
    /// An update passes it over.
    Skipped(SkipReason),
}

/// Why a version is passed over.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SkipReason {
    /// It is below the active version.
    Older,
    /// It is not a stable version.
    Prerelease,
    /// Its publisher has deprecated it.
    Deprecated,
    /// The user rolled back from it.
    RolledBack,
    /// It is younger than the user's `min-release-age`.
    TooRecent,
}

/// A check, and the way to the version that it found.
pub(crate) struct Discovery {
    pub(crate) check: Check,
    source: Option<(Registry, Offer)>,
}

impl Updater<'_> {
    /// Asks the registry and changes nothing but the record of the last check.
    pub fn check(&self) -> Result<Check, Error> {
        let check = self
            .discover(None, Cache::ReadOnly)
            .map(|found| found.check);
        match &check {
            Ok(Check::Found { latest, .. }) => self.note_check(Some(latest), None),
            Ok(_) => {}
            Err(error) => self.note_check(None, Some(error)),
        }
        check
    }

    /// Whether `<NAME>_NO_UPDATE_CHECK` allows update networking and scheduling.
    pub fn may_check(&self) -> bool {
        let value = std::env::var_os(self.product.variable("NO_UPDATE_CHECK"));
        value.is_none_or(|value| value.is_empty() || value == "0")
    }

    /// The package to follow and its publisher's registry. A build from source follows none.
    pub(crate) fn source(&self) -> Result<Option<(String, Option<String>)>, Error> {
        if let Package::Foreign { name, .. } = self.program.package() {
            return Ok(Some((name.to_owned(), None)));
        }
        let active = self
            .pointer()?
            .active
            .and_then(|id| self.generation(&id).ok());
        if active
            .as_ref()
            .is_some_and(|active| active.contents.is_from_source)
        {
            return Ok(None);
        }
        match self.channel()? {
            None if active.is_some() => Err(Error::ChannelLost(self.layout.channel())),
            channel => Ok(channel.map(|channel| (channel.package, Some(channel.registry)))),
        }
    }

    /// Looks up `exact`, else the pin, else `latest`.
    pub(crate) fn discover(
        &self,
        exact: Option<&Version>,
        cache: Cache,
    ) -> Result<Discovery, Error> {
        let without_network = |check| {
            Ok(Discovery {
                check,
                source: None,
            })
        };
        let Some((package, published_at)) = self.source()? else {
            return without_network(Check::NoChannel);
        };
        if !self.may_check() {
            return without_network(Check::NetworkDisabled);
        }
        let policy = self.policy()?;
        let exact = exact.or(policy.pin.as_ref());
        let settings = Settings::load(std::env::vars_os())?;
        let registry = Registry::new(
            settings,
            &package,
            published_at.as_deref(),
            self.layout.metadata(),
            cache,
        )?;
        let offer = registry.find(&package, exact.map_or(Wanted::Latest, Wanted::Exactly))?;

        let active = self.pointer()?.active.as_ref().map(version_of);
        let latest = offer.version.clone();
        let standing = match active.map(|active| latest.cmp_precedence(&active)) {
            Some(Ordering::Equal) => OfferStatus::Active,
            Some(Ordering::Less) => OfferStatus::Skipped(SkipReason::Older),
            _ if exact.is_some() => OfferStatus::Newer,
            _ if !is_stable(&latest) => OfferStatus::Skipped(SkipReason::Prerelease),
            _ if offer.is_deprecated => OfferStatus::Skipped(SkipReason::Deprecated),
            _ if policy.skipped.contains(&latest) => OfferStatus::Skipped(SkipReason::RolledBack),
            _ if offer.is_too_recent => OfferStatus::Skipped(SkipReason::TooRecent),
            _ => OfferStatus::Newer,
        };
        Ok(Discovery {
            check: Check::Found { latest, standing },
            source: Some((registry, offer)),
        })
    }

    /// The tarball with this platform's binaries of the version that was found.
    pub(crate) fn tarball(&self, discovery: Discovery) -> Result<Option<(Registry, Offer)>, Error> {
        let Some((registry, offer)) = discovery.source else {
            return Ok(None);
        };
        let offer = match self.program.package() {
            Package::Foreign { .. } => offer,
            Package::Own { .. } => {
                let package = Platform::HOST.package(&offer.package);
                registry.find(&package, Wanted::Platform(&offer.version))?
            }
        };
        Ok(Some((registry, offer)))
    }
}
