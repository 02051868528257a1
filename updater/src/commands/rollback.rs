//! Returns to the previous version, or abandons an update that has not finished.

use acc_launcher::GenerationId;

use crate::disk::UpdateLock;
use crate::generation::{is_rollback, version_of};
use crate::{Error, Outcome, Updater};

impl Updater<'_> {
    /// Abandons a half-finished or pending update if there is one, and otherwise returns to the previous
    /// generation. It uses no network. Later updates skip the version that it leaves.
    pub fn roll_back(&self) -> Result<Outcome, Error> {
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
                (Some(update), ..) if self.is_intact(active) => self.go_back(lock, update, active),
                (None, Some(update), _) if self.is_intact(active) => {
                    self.abandon(lock, update, active)?;
                    self.clear_check_error();
                    Ok(Outcome::Dropped(version_of(update)))
                }
                (.., Some(previous)) => self.go_back(lock, active, previous),
                (.., None) => Err(Error::NoPrevious),
            }
        })
    }

    fn go_back(
        &self,
        lock: &UpdateLock,
        from: &GenerationId,
        to: &GenerationId,
    ) -> Result<Outcome, Error> {
        let target = self.intact_generation(to)?;
        self.check_store_format(&target)?;
        // Record this before the switch, or after a kill the next check could bring that version back.
        self.abandon(lock, from, to)?;
        self.activate(lock, &target)
    }

    /// Makes updates skip the version `from` in favour of `to`, and drops any pending release.
    fn abandon(
        &self,
        lock: &UpdateLock,
        from: &GenerationId,
        to: &GenerationId,
    ) -> Result<(), Error> {
        log::debug!("leaving {from} for {to}");
        self.edit_policy(|policy| policy.record_rollback(&version_of(to), [version_of(from)]))?;
        self.edit_pointer(lock, |pointer| pointer.pending = None)
    }
}
