//! The ways to move forward, and the frame that every run of the updater shares.

use std::path::Path;
use std::time::Duration;

use acc_launcher::{GenerationId, Pointer};
use acc_platform::files;
use semver::Version;

use crate::advance::Trigger;
use crate::disk::UpdateLock;
use crate::generation::{Generation, version_of};
use crate::{Check, Error, Holder, Package, Updater};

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

impl Updater<'_> {
    /// Finishes an interrupted activation, or else moves to the channel's version or the pending one.
    pub fn update(&self) -> Result<Outcome, Error> {
        match self.program.package() {
            // A foreign package is installed by its first update.
            Package::Foreign { .. } => files::create_directories(self.layout.directory())?,
            Package::Own { .. } if self.layout.directory().exists() => {}
            Package::Own { .. } => return Ok(Outcome::Checked(Check::NoChannel)),
        }
        let outcome = self.run_or_yield(|lock| self.advance(lock, Trigger::User))?;
        self.touch_check_stamp();
        Ok(outcome)
    }

    /// Moves to the platform package in a file, with no network.
    pub fn update_from(&self, tarball: &Path) -> Result<Outcome, Error> {
        let tarball = fs_err::File::open(tarball).map_err(Error::NoTarball)?;
        files::create_directories(self.layout.directory())?;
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
        if let Err(error) = self.collect(&lock)
            && outcome.is_ok()
        {
            // What is left only takes up space, so it is a finding and not a failed update.
            self.note_check(None, Some(&error));
        }
        outcome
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
