//! Recovers from damage or from a bad release, by a repair or a rollback. Neither uses the network.

use std::path::Path;

use acc_launcher::GenerationId;

use super::run::LONG_LOCK_TIMEOUT;
use crate::disk::UpdateLock;
use crate::generation::{is_rollback, version_of};
use crate::{Error, Outcome, Result, Updater};

impl Updater<'_> {
    /// Restores the lock files, the pointer and the launchers, forgets a damaged previous or pending
    /// generation, and finishes an interrupted activation. It also repairs a damaged generation if the
    /// binaries in `origin` are the same build.
    pub fn repair(&self, origin: Option<&Path>) -> Result<Outcome> {
        if !self.layout.directory().exists() {
            return Ok(Outcome::Unchanged);
        }
        self.run(LONG_LOCK_TIMEOUT, |lock| {
            let pointer = self.pointer()?;
            // Binaries that fail the inspection cannot help, but the other repairs are still useful.
            if let Some(Ok(local)) = origin.map(|directory| self.inspect(directory))
                && pointer.generations().any(|id| *id == local.contents.id())
                && !self.is_intact(&local.contents.id())
            {
                self.stage_local(lock, local)?;
                self.restore(lock)?;
            }
            self.edit_pointer(lock, |pointer| {
                pointer.previous.take_if(|id| !self.is_intact(id));
                pointer.pending.take_if(|id| !self.is_intact(id));
            })?;
            Ok(self.finish_interrupted(lock)?.unwrap_or(Outcome::Unchanged))
        })
    }

    /// Abandons a half-finished or pending update if there is one, and otherwise returns to the previous
    /// generation. Later updates skip the version that it leaves.
    pub fn roll_back(&self) -> Result<Outcome> {
        if !self.layout.directory().exists() {
            return Err(Error::NotInstalled);
        }
        self.run_unless_busy(|lock| {
            let pointer = self.pointer()?;
            let active = match (&pointer.active, &pointer.activating) {
                (Some(active), _) => active,
                (None, Some(_)) => return Err(Error::NoPrevious),
                (None, None) => return Err(Error::NotInstalled),
            };
            let [activating, pending] = [&pointer.activating, &pointer.pending].map(|id| {
                id.as_ref()
                    .filter(|id| *id != active && !is_rollback(&pointer, id))
            });
            match (activating, pending, &pointer.previous) {
                (Some(update), ..) if self.is_intact(active) => self.revert(lock, update, active),
                (None, Some(update), _) if self.is_intact(active) => {
                    self.abandon(lock, update, active)?;
                    self.clear_check_error();
                    Ok(Outcome::Dropped(version_of(update)))
                }
                (.., Some(previous)) => self.revert(lock, active, previous),
                (.., None) => Err(Error::NoPrevious),
            }
        })
    }

    fn revert(&self, lock: &UpdateLock, from: &GenerationId, to: &GenerationId) -> Result<Outcome> {
        let target = self.intact_generation(to)?;
        self.check_store_format(&target)?;
        // Record this before the switch, or after a kill the next check could bring that version back.
        self.abandon(lock, from, to)?;
        self.activate(lock, &target)
    }

    /// Makes updates skip the version `from` in favour of `to`, and drops any pending release.
    fn abandon(&self, lock: &UpdateLock, from: &GenerationId, to: &GenerationId) -> Result<()> {
        log::debug!("leaving {from} for {to}");
        self.edit_policy(|policy| policy.record_rollback(&version_of(to), vec![version_of(from)]))?;
        self.edit_pointer(lock, |pointer| pointer.pending = None)
    }
}
