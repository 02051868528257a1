//! Repairs an installation from what is on this machine, without using the network.

use std::path::Path;

use super::run::LONG_LOCK_TIMEOUT;
use crate::{Error, Outcome, Updater};

impl Updater<'_> {
    /// Restores the lock files, the pointer and the launchers, forgets a damaged previous or pending
    /// generation, and finishes an interrupted activation. It also repairs a damaged generation if the
    /// binaries in `origin` are the same build.
    pub fn repair(&self, origin: Option<&Path>) -> Result<Outcome, Error> {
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
}
