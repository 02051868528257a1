//! Asks the registry which version it offers, and updates the program from there or from a file.

use std::cmp::Ordering;
use std::path::Path;
use std::time::Duration;

use acc_platform::files;
use semver::Version;

use crate::disk::{LONG_LOCK_TIMEOUT, UpdateLock};
use crate::generation::{Generation, version_of};
use crate::registry::{Cache, Offer, Registry, Wanted};
use crate::release::{Platform, is_stable};
use crate::takeover::Trigger;
use crate::{Check, Error, FailedAt, OfferStatus, Outcome, Package, Result, SkipReason, Updater};

/// This wait for the update lock outlasts a worker that gives way, and an updater with nothing to download.
const SHORT_LOCK_TIMEOUT: Duration = Duration::from_secs(2);

/// Says what an update has found to move to.
enum NextRelease {
    Staged(Generation),
    /// There is nothing to download, and the [`Check`] says why.
    None(Check),
}

#[derive(Default)]
struct CheckReport {
    latest: Option<Version>,
    /// The check or the download failed, but the update still activated a pending release.
    error: Option<Error>,
}

enum Lookup {
    Found(Box<Registry>, Offer, OfferStatus),
    /// The registry was not asked, and the [`Check`] says why.
    NotAsked(Check),
}

impl Updater<'_> {
    /// Finishes an interrupted activation, or else moves to the registry's version or the pending one.
    pub fn update(&self) -> Result<Outcome> {
        let directory = self.layout.directory();
        match self.program.package() {
            // A foreign package is installed by its first update.
            Package::Foreign { .. } => files::create_directories(directory)?,
            Package::Own { .. } if directory.exists() => {}
            Package::Own { .. } => return Ok(Outcome::Checked(Check::NoSource)),
        }
        let updated = self.run(Trigger::User, SHORT_LOCK_TIMEOUT, |lock| {
            self.update_locked(lock, Trigger::User)
        });
        let outcome = match updated {
            Err(Error::Busy) => Outcome::Busy,
            outcome => outcome?,
        };
        self.postpone_check();
        Ok(outcome)
    }

    /// Updates to the release in a tarball on the disk, without using the network.
    pub fn update_from(&self, tarball: &Path) -> Result<Outcome> {
        let tarball = fs_err::File::open(tarball).map_err(Error::NoTarball)?;
        files::create_directories(self.layout.directory())?;
        self.run(Trigger::User, LONG_LOCK_TIMEOUT, |lock| {
            let release = self.unpack(lock, tarball)?;
            let (pointer, offered) = (self.pointer()?, release.contents.build.version.clone());
            if let Some(active) = pointer.active.as_ref().map(version_of)
                && offered.cmp_precedence(&active).is_lt()
            {
                return Err(Error::Older { offered, active });
            }
            if let Some(pin) = self.policy()?.pin.filter(|pin| *pin != offered) {
                return Err(Error::Pinned { offered, pin });
            }
            let was_active = self.is_fully_active(&pointer, &release.contents.id());
            let target = self.stage(lock, release)?;
            if was_active {
                return Ok(Outcome::Unchanged);
            }
            self.activate_user_supplied(lock, &target)
        })
    }

    /// Finishes an interrupted activation, or else ends a decided probation. Returns `None` if the active
    /// generation stays as it is.
    pub(super) fn finish_offline(&self, lock: &UpdateLock) -> Result<Option<Outcome>> {
        match self.finish_interrupted(lock)? {
            None => self.end_probation(lock),
            finished => Ok(finished),
        }
    }

    /// Does what needs no network, or else updates and records the check.
    pub(super) fn update_locked(&self, lock: &UpdateLock, by: Trigger) -> Result<Outcome> {
        let mut report = CheckReport::default();
        let outcome = match self.finish_offline(lock) {
            Ok(Some(outcome)) => Ok(outcome),
            Ok(None) => self.update_from_registry(lock, by, &mut report),
            // A newer release may fix the failed activation. If there is none, this error is reported.
            Err(error) => match self.stage_next_release(lock, by, &mut report) {
                Ok(NextRelease::Staged(new))
                    if self.pointer()?.activating.as_ref() != Some(&new.id) =>
                {
                    self.activate(lock, &new)
                }
                _ => Err(error),
            },
        };
        match &outcome {
            Ok(Outcome::Checked(Check::NoSource | Check::NetworkDisabled)) => {}
            Ok(_) => self.record_check(report.latest, report.error.as_ref()),
            Err(error) => self.record_check(report.latest, Some(error)),
        }
        outcome
    }

    fn update_from_registry(
        &self,
        lock: &UpdateLock,
        by: Trigger,
        report: &mut CheckReport,
    ) -> Result<Outcome> {
        match self.stage_next_release(lock, by, report) {
            Ok(NextRelease::Staged(target)) => {
                // During the download, the user may have switched updates off or pinned (chosen) a version.
                let policy = self.policy()?;
                let is_switched_off = by == Trigger::Worker && !policy.is_automatic();
                if is_switched_off || !policy.allows(target.version()) {
                    return Ok(Outcome::Superseded);
                }
                self.activate(lock, &target)
            }
            Ok(NextRelease::None(check)) => self.finish_without_download(lock, check),
            // A pending release is activated even if the registry cannot be reached.
            Err(error) => match self.finish_pending(lock)? {
                Some(outcome @ Outcome::Activated { .. }) => {
                    report.error = Some(error);
                    Ok(outcome)
                }
                _ => Err(error),
            },
        }
    }

    /// Activates the pending release unless it has been deprecated, or else verifies the active one.
    fn finish_without_download(&self, lock: &UpdateLock, check: Check) -> Result<Outcome> {
        if let Check::Found { latest, status } = &check
            && *status == OfferStatus::Skipped(SkipReason::Deprecated)
        {
            self.edit_pointer(lock, |pointer| {
                pointer.pending.take_if(|id| version_of(id) == *latest);
            })?;
        }
        if let Some(outcome) = self.finish_pending(lock)? {
            return Ok(outcome);
        } else if let Some(active) = self.pointer()?.active {
            self.intact_generation(&active)?;
        }
        Ok(Outcome::Checked(check))
    }

    /// Downloads and stages the version that the registry offers, unless it is staged already. If nothing
    /// newer is offered and the active generation is damaged, it downloads the active version again.
    fn stage_next_release(
        &self,
        lock: &UpdateLock,
        by: Trigger,
        report: &mut CheckReport,
    ) -> Result<NextRelease> {
        let pointer = self.pointer()?;
        let mut lookup = self.giving_way(by, || self.look_up(None, by, true))?;
        if let Lookup::Found(_, offer, status) = &lookup {
            let (latest, status) = (offer.version.clone(), *status);
            report.latest = Some(latest.clone());
            if status == OfferStatus::Newer {
                // This version or a higher one may be staged already, by a pin or from a file.
                for id in pointer.activating.iter().chain(&pointer.pending) {
                    if version_of(id) >= latest
                        && let Ok(generation) = self.intact_generation(id)
                        && self.policy()?.allows(generation.version())
                    {
                        return Ok(NextRelease::Staged(generation));
                    }
                }
            } else if let Some(damaged) = pointer.active.filter(|id| !self.is_intact(id)) {
                lookup =
                    self.giving_way(by, || self.look_up(Some(&version_of(&damaged)), by, true))?;
            } else {
                files::remove(&self.layout.download)?;
                return Ok(NextRelease::None(Check::Found { latest, status }));
            }
        }
        let (registry, mut offer) = match lookup {
            Lookup::Found(registry, offer, _) => (registry, offer),
            Lookup::NotAsked(check) => return Ok(NextRelease::None(check)),
        };
        let release = self.giving_way(by, || {
            if let Package::Own { .. } = self.program.package() {
                let package = Platform::HOST.package(&offer.package);
                offer = registry.find(&package, Wanted::Platform(&offer.version))?;
            }
            self.fetch(lock, &registry, &offer)
        })?;
        let generation = self.stage(lock, release)?;
        self.check_store_format(&generation)?;
        Ok(NextRelease::Staged(generation))
    }

    /// Asks the registry what a background update would take, and changes nothing but the record of the last check.
    pub fn check(&self) -> Result<Check> {
        match self.look_up(None, Trigger::Worker, false) {
            Ok(Lookup::Found(_, offer, status)) => {
                let latest = offer.version;
                self.record_check(Some(latest.clone()), None);
                Ok(Check::Found { latest, status })
            }
            Ok(Lookup::NotAsked(check)) => Ok(check),
            Err(error) => {
                self.record_check(None, Some(&error));
                Err(error)
            }
        }
    }

    /// Looks up the `exact` version, or else the pinned one, or else the one tagged `latest`.
    fn look_up(&self, exact: Option<&Version>, by: Trigger, may_cache: bool) -> Result<Lookup> {
        let Some((package, original_url)) = self.update_package()? else {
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
        let registry = Registry::new(&package, original_url.as_deref(), cache)?;
        let active = self.pointer()?.active.as_ref().map(version_of);
        let latest = Wanted::Latest {
            active: active.as_ref(),
        };
        let offer = registry.find(&package, exact.map_or(latest, Wanted::Exactly))?;

        let offered = &offer.version;
        let failed_at = self.failed_at(offered);
        let status = match active.map(|active| offered.cmp_precedence(&active)) {
            Some(Ordering::Equal) => OfferStatus::Active,
            Some(Ordering::Less) => OfferStatus::Skipped(SkipReason::Older),
            _ if by == Trigger::Worker && failed_at == Some(FailedAt::HealthCheck) => {
                OfferStatus::Skipped(SkipReason::Failed)
            }
            _ if exact.is_some() => OfferStatus::Newer,
            _ if !is_stable(offered) => OfferStatus::Skipped(SkipReason::Prerelease),
            _ if offer.is_deprecated => OfferStatus::Skipped(SkipReason::Deprecated),
            _ if policy.skipped.contains(offered) => OfferStatus::Skipped(match failed_at {
                Some(FailedAt::Activation | FailedAt::Probation) => SkipReason::Failed,
                _ => SkipReason::RolledBack,
            }),
            _ if offer.is_too_recent => OfferStatus::Skipped(SkipReason::TooRecent),
            _ => OfferStatus::Newer,
        };
        log::debug!("the registry offers {offer}, whose status is {status:?}");
        Ok(Lookup::Found(Box::new(registry), offer, status))
    }
}
