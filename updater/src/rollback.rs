//! Moves back.

use acc_launcher::{GenerationId, Pointer};

use crate::generation::{Generation, version_of};
use crate::{Error, Outcome, Updater};

impl Updater<'_> {
    /// Steps back, with no network: out of a half-finished or pending update if there is one, and
    /// otherwise to the previous generation. The version left is skipped from then on.
    pub fn roll_back(&self) -> Result<Outcome, Error> {
        if !self.layout.directory().exists() {
            return Err(Error::NotInstalled);
        }
        self.run_or_yield(|lock| {
            let pointer = self.pointer()?;
            let active = pointer.active.as_ref().ok_or(match pointer.activating {
                Some(_) => Error::NoPrevious,
                None => Error::NotInstalled,
            })?;
            let is_forward = |id: &&GenerationId| *id != active && !is_step_back(&pointer, id);
            let half_done = pointer.activating.as_ref().filter(is_forward);
            let pending = pointer.pending.as_ref().filter(is_forward);
            let is_active_whole = self.intact_generation(active).is_ok();
            let (left, target) = match (half_done, pending) {
                (Some(left), _) if is_active_whole => (left, Some(active)),
                (None, Some(left)) if is_active_whole => (left, None),
                _ => (
                    active,
                    Some(pointer.previous.as_ref().ok_or(Error::NoPrevious)?),
                ),
            };
            let target = target.map(|id| self.intact_generation(id)).transpose()?;
            if let Some(target) = &target {
                self.refuse_older_store_format(target)?;
            }

            // First, or a kill would leave the next check free to bring that version back.
            let left = version_of(left);
            let staying = version_of(target.as_ref().map_or(active, |one| &one.id));
            self.amend_policy(|policy| policy.step_back(&staying, [left.clone()]))?;
            self.amend_pointer(lock, |pointer| pointer.pending = None)?;
            let Some(target) = target else {
                self.forget_failure();
                return Ok(Outcome::Dropped(left));
            };
            self.activate(lock, &target)
        })
    }

    /// Stores are never converted back, so such a generation could not open them.
    pub(crate) fn refuse_older_store_format(&self, target: &Generation) -> Result<(), Error> {
        match self.pointer()?.active.map(|id| self.generation(&id)) {
            Some(Ok(active)) if active.store_format() > target.store_format() => {
                Err(Error::OlderStoreFormat {
                    target: target.version().clone(),
                    active: active.version().clone(),
                    format: active.store_format(),
                })
            }
            _ => Ok(()),
        }
    }
}

/// Whether activating `target` is a rollback. After a downgrade, the previous generation is higher,
/// and to return to it is an update like any other.
pub(crate) fn is_step_back(pointer: &Pointer, target: &GenerationId) -> bool {
    let is_no_higher = |active| version_of(target) <= version_of(active);
    pointer.previous.as_ref() == Some(target) && pointer.active.as_ref().is_some_and(is_no_higher)
}
