//! Asks the registry which version it offers, and decides whether an update should install that.

use std::cmp::Ordering;

use semver::Version;

use crate::generation::version_of;
use crate::registry::{Cache, Offer, Registry, Wanted};
use crate::release::is_stable;
use crate::{Check, OfferStatus, Result, SkipReason, Updater};

/// Holds the result of looking for a version.
pub(super) enum Lookup {
    Found(Box<Registry>, Offer, OfferStatus),
    /// The registry was not asked, for the reason that the check gives.
    NotAsked(Check),
}

impl Updater<'_> {
    /// Asks the registry, and changes nothing but the record of the last check.
    pub fn check(&self) -> Result<Check> {
        match self.look_up(None, false) {
            Ok(Lookup::Found(_, offer, standing)) => {
                let latest = offer.version;
                self.record_check(Some(latest.clone()), None);
                Ok(Check::Found { latest, standing })
            }
            Ok(Lookup::NotAsked(check)) => Ok(check),
            Err(error) => {
                self.record_check(None, Some(&error));
                Err(error)
            }
        }
    }

    /// Looks up the `exact` version, or else the pinned one, or else the one tagged `latest`.
    pub(super) fn look_up(&self, exact: Option<&Version>, may_cache: bool) -> Result<Lookup> {
        let Some((package, published_at)) = self.followed_package()? else {
            return Ok(Lookup::NotAsked(Check::NoSource));
        };
        if !self.may_check() {
            return Ok(Lookup::NotAsked(Check::NetworkDisabled));
        }
        let policy = self.policy()?;
        let exact = exact.or(policy.pin.as_ref());
        let cache = Cache {
            directory: self.layout.metadata.clone(),
            is_writable: may_cache,
        };
        let registry = Registry::new(&package, published_at.as_deref(), cache)?;
        let offer = registry.find(&package, exact.map_or(Wanted::Latest, Wanted::Exactly))?;

        let (active, offered) = (self.pointer()?.active, &offer.version);
        let status = match active.map(|id| offered.cmp_precedence(&version_of(&id))) {
            Some(Ordering::Equal) => OfferStatus::Active,
            Some(Ordering::Less) => OfferStatus::Skipped(SkipReason::Older),
            _ if exact.is_some() => OfferStatus::Newer,
            _ if !is_stable(offered) => OfferStatus::Skipped(SkipReason::Prerelease),
            _ if offer.is_deprecated => OfferStatus::Skipped(SkipReason::Deprecated),
            _ if policy.skipped.contains(offered) => OfferStatus::Skipped(SkipReason::RolledBack),
            _ if offer.is_too_recent => OfferStatus::Skipped(SkipReason::TooRecent),
            _ => OfferStatus::Newer,
        };
        log::debug!("the registry offers {offer}, whose status is {status:?}");
        Ok(Lookup::Found(Box::new(registry), offer, status))
    }
}
