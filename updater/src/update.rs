//! Moves forward, to the channel's version or to one from a file.

use std::path::Path;
use std::time::Duration;

use acc_launcher::{GenerationId, Pointer};
use semver::Version;

use crate::disk::{self, UpdateLock};
use crate::generation::{Generation, version_of};
use crate::registry::Cache;
use crate::{Check, Error, Holder, Package, Passed, Standing, Updater};

/// Long enough to outlast an updater that has nothing to download.
const BRIEFLY: Duration = Duration::from_millis(500);
/// For a request that nobody else will carry out.
pub(crate) const PATIENTLY: Duration = Duration::from_mins(2);

/// How a run ended, short of an error.
#[derive(Debug, Clone)]
pub enum Outcome {
    /// A generation became active.
    Activated {
        /// Its version.
        version: Version,
        /// The version that was active before.
        previous: Option<Version>,
    },
    /// A release is pending until its holders have gone.
    Held {
        /// Its version.
        version: Version,
        /// Who it waits for.
        holders: Vec<Holder>,
    },
    /// There was nothing to take, for the reason that the check gives.
    Checked(Check),
    /// A pending release was dropped, and the active one stays.
    Dropped(Version),
    /// The file holds the active generation, or a repair found nothing to finish.
    Unchanged,
    /// The user changed the policy while the release was on its way.
    Superseded,
    /// Another updater is at work.
    AtWork,
}

/// Who wants an update.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Initiative {
    User,
    Worker,
}

impl Updater<'_> {
    /// Finishes an interrupted activation, or else moves to the channel's version or the pending one.
    pub fn update(&self) -> Result<Outcome, Error> {
        match self.program.package() {
            // A foreign package is installed by its first update.
            Package::Foreign { .. } => disk::create_directories(self.layout.directory())?,
            Package::Own { .. } if self.layout.directory().exists() => {}
            Package::Own { .. } => return Ok(Outcome::Checked(Check::NoChannel)),
        }
        let outcome = self.run_or_yield(|lock| self.advance(lock, Initiative::User))?;
        self.touch_check_stamp();
        Ok(outcome)
    }

    /// Moves to the platform package in a file, with no network.
    pub fn update_from(&self, tarball: &Path) -> Result<Outcome, Error> {
        disk::create_directories(self.layout.directory())?;
        self.run_or_yield(|lock| {
            let release = self.unpack(lock, tarball)?;
            let (pointer, offered) = (self.pointer()?, release.contents.build.version.clone());
            if let Some(active) = pointer.active.as_ref().map(version_of)
                && offered.cmp_precedence(&active).is_lt()
            {
                return Err(Error::Older { offered, active });
            }
            if let Some(pin) = self.policy()?.pin_against(&offered) {
                return Err(Error::Pinned { offered, pin });
            }
            let was_settled = self.is_settled_on(&pointer, &release.contents.id());
            let target = self.stage(lock, release)?;
            if was_settled {
                return Ok(Outcome::Unchanged);
            }
            self.activate_by_request(lock, &target)
        })
    }

    /// A run that leaves the field to another updater, if one is at work.
    pub(crate) fn run_or_yield(
        &self,
        work: impl FnOnce(&UpdateLock) -> Result<Outcome, Error>,
    ) -> Result<Outcome, Error> {
        match self.run(BRIEFLY, work) {
            Err(Error::AtWork) => Ok(Outcome::AtWork),
            outcome => outcome,
        }
    }

    /// The frame of every run: the update lock, a sound start, and collection whatever the outcome.
    pub(crate) fn run(
        &self,
        patience: Duration,
        work: impl FnOnce(&UpdateLock) -> Result<Outcome, Error>,
    ) -> Result<Outcome, Error> {
        let lock = UpdateLock::acquire(&self.layout, patience)?.ok_or(Error::AtWork)?;
        self.restore(&lock)?;
        let outcome = work(&lock);
        if matches!(outcome, Ok(Outcome::Activated { .. } | Outcome::Dropped(_)))
            && self.last_check().is_some_and(|check| check.error.is_some())
        {
            // Whichever way out was taken, that failure no longer calls for a retry.
            self.note_check(None, None);
        }
        if let Err(error) = self.collect(&lock)
            && outcome.is_ok()
        {
            // What is left only takes up space, so it is a finding and not a failed update.
            self.note_check(None, Some(&error));
        }
        if matches!(outcome, Ok(Outcome::Held { .. })) {
            self.start_waiting();
        }
        outcome
    }

    /// One update. An interrupted activation comes first and needs no network; if it cannot be
    /// finished, a newer release is the way out.
    pub(crate) fn advance(&self, lock: &UpdateLock, by: Initiative) -> Result<Outcome, Error> {
        let mut latest = None;
        let outcome = match self.finish_interrupted(lock) {
            Some(Ok(outcome)) => Ok(outcome),
            Some(Err(failure)) => match self.stage_offer(lock, &mut latest) {
                Ok(Ok(newer)) if Some(&newer.id) != self.pointer()?.activating.as_ref() => {
                    self.activate(lock, &newer)
                }
                _ => Err(failure),
            },
            None => self.move_forward(lock, by, &mut latest),
        };
        if !matches!(
            outcome,
            Ok(Outcome::Checked(Check::NoChannel | Check::NetworkDisabled))
        ) {
            self.note_check(latest.as_ref(), outcome.as_ref().err());
        }
        outcome
    }

    fn move_forward(
        &self,
        lock: &UpdateLock,
        by: Initiative,
        latest: &mut Option<Version>,
    ) -> Result<Outcome, Error> {
        let check = match self.stage_offer(lock, latest) {
            Ok(Ok(target)) => {
                let policy = self.policy()?;
                let is_stopped = by == Initiative::Worker && !policy.is_automatic();
                if is_stopped || policy.pin_against(target.version()).is_some() {
                    return Ok(Outcome::Superseded);
                }
                return self.activate(lock, &target);
            }
            Ok(Err(check)) => Ok(check),
            Err(error) => Err(error),
        };
        if let Ok(Check::Found { latest, standing }) = &check
            && *standing == Standing::Passed(Passed::Deprecated)
        {
            self.amend_pointer(lock, |pointer| {
                pointer.pending.take_if(|id| version_of(id) == *latest);
            })?;
        }
        // What is already here is activated even if the registry cannot be reached.
        match (self.finish_pending(lock), check) {
            (Some(outcome @ Ok(Outcome::Activated { .. })), _) | (Some(outcome), Ok(_)) => outcome,
            (_, Err(error)) => Err(error),
            (None, Ok(check)) => {
                if let Some(active) = self.pointer()?.active {
                    self.intact_generation(&active)?;
                }
                Ok(Outcome::Checked(check))
            }
        }
    }

    /// The generation that the channel offers, downloaded unless it is here already, or else the
    /// check that says why there is none. A damaged active version is downloaded again.
    fn stage_offer(
        &self,
        lock: &UpdateLock,
        found: &mut Option<Version>,
    ) -> Result<Result<Generation, Check>, Error> {
        let pointer = self.pointer()?;
        let mut discovery = self.discover(None, Cache::ReadWrite)?;
        let Check::Found { latest, standing } = discovery.check.clone() else {
            return Ok(Err(discovery.check));
        };
        *found = Some(latest.clone());
        let is_whole = |id| self.intact_generation(id).is_ok();
        let waiting = pointer.activating.iter().chain(&pointer.pending);
        if standing == Standing::Newer {
            for id in waiting.filter(|id| version_of(id) >= latest) {
                // A pin or a file may have brought something higher than `latest`.
                if let Ok(generation) = self.intact_generation(id)
                    && self.policy()?.pin_against(generation.version()).is_none()
                {
                    return Ok(Ok(generation));
                }
            }
        } else if let Some(damaged) = pointer.active.as_ref().filter(|id| !is_whole(id)) {
            discovery = self.discover(Some(&version_of(damaged)), Cache::ReadWrite)?;
        } else {
            return Ok(Err(discovery.check));
        }
        let check = discovery.check.clone();
        let Some((registry, offer)) = self.tarball(discovery)? else {
            return Ok(Err(check));
        };
        let generation = self.stage(lock, self.fetch(lock, &registry, &offer)?)?;
        self.refuse_older_store_format(&generation)?;
        Ok(Ok(generation))
    }

    /// `None` if no activation was interrupted.
    pub(crate) fn finish_interrupted(&self, lock: &UpdateLock) -> Option<Result<Outcome, Error>> {
        let target = self
            .pointer()
            .map(|pointer| pointer.activating)
            .transpose()?;
        Some(target.and_then(|id| self.activate(lock, &self.intact_generation(&id)?)))
    }

    /// `None` if no release is pending.
    pub(crate) fn finish_pending(&self, lock: &UpdateLock) -> Option<Result<Outcome, Error>> {
        let pointer = self
            .drop_unwanted_pending(lock)
            .and_then(|()| self.pointer());
        let target = pointer.map(|pointer| pointer.pending).transpose()?;
        Some(target.and_then(|id| self.activate(lock, &self.intact_generation(&id)?)))
    }

    /// Activates what the user has handed over, even a version that was once rolled back from. A
    /// downgrade, like a rollback, lasts until a version appears that the user has not yet seen.
    pub(crate) fn activate_by_request(
        &self,
        lock: &UpdateLock,
        target: &Generation,
    ) -> Result<Outcome, Error> {
        self.refuse_older_store_format(target)?;
        let active = self.pointer()?.active.as_ref().map(version_of);
        self.amend_policy(|policy| {
            if let Some(left) = active.filter(|active| active > target.version()) {
                let offered = self.last_check().and_then(|check| check.latest);
                policy.step_back(target.version(), offered.into_iter().chain([left]));
            }
            policy.skipped.retain(|version| version != target.version());
            policy.pin.take_if(|pin| pin != target.version());
        })?;
        self.activate(lock, target)
    }

    /// Whether `id` is active and whole, with no activation under way.
    pub(crate) fn is_settled_on(&self, pointer: &Pointer, id: &GenerationId) -> bool {
        pointer.active.as_ref() == Some(id)
            && pointer.activating.is_none()
            && self.intact_generation(id).is_ok()
    }
}
