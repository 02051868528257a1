//! Surrounds every operation that changes the installation with the same three things: it takes the
//! update lock, restores missing files beforehand, and removes unused generations afterwards.

use std::time::Duration;

use acc_launcher::{Fingerprint, GenerationId, Pointer, lock};
use acc_platform::files::{self, Replacement};

use crate::disk::{self, UpdateLock};
use crate::generation::RECORD;
use crate::{Error, Outcome, Result, Updater};

/// This wait for the update lock is long enough to outlast an updater that has nothing to download.
const SHORT_LOCK_TIMEOUT: Duration = Duration::from_millis(500);
/// This wait is for a request that the other updater would not carry out in our place.
pub(super) const LONG_LOCK_TIMEOUT: Duration = Duration::from_mins(2);

impl Updater<'_> {
    /// Runs `work`, or returns [`Outcome::Busy`] if another updater is running.
    pub(super) fn run_unless_busy(
        &self,
        work: impl FnOnce(&UpdateLock) -> Result<Outcome>,
    ) -> Result<Outcome> {
        match self.run(SHORT_LOCK_TIMEOUT, work) {
            Err(Error::Busy) => Ok(Outcome::Busy),
            outcome => outcome,
        }
    }

    /// Runs `work` under the update lock, for which it waits up to `timeout`.
    pub(super) fn run(
        &self,
        timeout: Duration,
        work: impl FnOnce(&UpdateLock) -> Result<Outcome>,
    ) -> Result<Outcome> {
        let lock = self.lock_updates(timeout)?;
        self.restore(&lock)?;
        let outcome = work(&lock).inspect(|outcome| log::debug!("the outcome is {outcome:?}"));
        if let Err(error) = self.remove_unused(&lock) {
            // The leftovers only take up space, so the operation itself has not failed.
            log::debug!("cannot remove unused files: {error}");
            if outcome.is_ok() {
                self.record_check(None, Some(&error));
            }
        }
        outcome
    }

    /// Rebuilds the pointer, the lock files and the launchers from the generations, where necessary.
    pub(super) fn restore(&self, lock: &UpdateLock) -> Result<()> {
        if self.is_pointer_lost() {
            log::debug!("rebuilding the lost pointer");
            // Choose the highest version, because only that one is sure to be able to read the data.
            let mut ids = self.generation_ids()?.into_iter();
            let pointer = Pointer {
                activating: ids.find(|id| self.is_intact(id)),
                ..Pointer::default()
            };
            disk::replace(&self.layout.pointer(), pointer.to_string().as_bytes())?;
        }
        let pointer = self.pointer()?;
        let Some(active) = &pointer.active else {
            return Ok(());
        };
        disk::create_lock_file(&self.layout.admission())?;
        disk::create_lock_file(&self.layout.lease(active))?;
        let program = self.program_path(active);
        if !pointer.program.is_current(&program) && self.is_intact(active) {
            // The file was copied or repaired. Until its new date is recorded, every launch reads it.
            let program = Fingerprint::of(&program)?;
            self.edit_pointer(lock, |pointer| pointer.program = program)?;
        }
        if pointer.activating.is_none()
            && let Ok(generation) = self.generation(active)
            && let Ok((stale, _)) = self.stale_launchers(&generation)
            && !stale.is_empty()
            && self.is_intact(active)
        {
            log::debug!("restoring the launchers {stale:?}");
            let directories = self.open_launcher_directories()?;
            Replacement::commit_all(&self.draft_launchers(&generation, &directories)?)?;
        }
        Ok(())
    }

    /// Removes the scratch directory, and the generations that are neither in the pointer nor leased.
    ///
    /// It does not need the admission mutex. A launch leases only what the pointer names, and does so
    /// under that mutex, so a generation that has left the pointer can never gain a lease.
    fn remove_unused(&self, _: &UpdateLock) -> Result<()> {
        files::remove(&self.layout.scratch)?;
        let pointer = self.pointer()?;
        for directory in [self.layout.generations(), self.layout.leases()] {
            for path in files::list(&directory)? {
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                if let Some(id) = GenerationId::parse(&name)
                    && (pointer.generations().any(|named| *named == id)
                        || !lock::lease_holders(&self.layout, &id)?.is_empty())
                {
                    continue;
                }
                log::debug!("removing `{}`", path.display());
                if path.is_dir() && !path.is_symlink() {
                    // Remove the record first, so that a half-removed directory is not a generation.
                    files::remove(&path.join(RECORD))?;
                }
                files::remove(&path)?;
            }
        }
        Ok(())
    }
}
