//! Mends a runtime from what is on this machine.

use std::path::Path;

use acc_launcher::{Fingerprint, Pointer};
use acc_platform::files;
use acc_platform::files::{Directory, Replacement};

use crate::disk::{self, UpdateLock};
use crate::update::PATIENTLY;
use crate::{Error, Outcome, Updater};

impl Updater<'_> {
    /// Restores the lock files, the pointer and the launchers, forgets spare generations that are
    /// damaged, and finishes an interrupted activation. A damaged active generation is mended if the
    /// binaries in `origin` are the same build. It uses no network.
    pub fn repair(&self, origin: Option<&Path>) -> Result<Outcome, Error> {
        if !self.layout.directory().exists() {
            return Ok(Outcome::Unchanged);
        }
        self.run(PATIENTLY, |lock| {
            let pointer = self.pointer()?;
            let is_damaged = |id: &_| self.intact_generation(id).is_err();
            if let Some(origin) = origin.and_then(|directory| self.inspect(directory).ok())
                && pointer
                    .generations()
                    .any(|id| *id == origin.id() && is_damaged(id))
            {
                self.stage_origin(lock, origin)?;
                self.restore(lock)?;
            }
            self.amend_pointer(lock, |pointer| {
                pointer.previous.take_if(|id| is_damaged(id));
                pointer.pending.take_if(|id| is_damaged(id));
            })?;
            self.finish_interrupted(lock)
                .unwrap_or(Ok(Outcome::Unchanged))
        })
    }

    /// Puts back what can be rebuilt from the generations, should someone have deleted it.
    pub(crate) fn restore(&self, lock: &UpdateLock) -> Result<(), Error> {
        let pointer = if self.is_pointer_lost() {
            let ids = files::optional(self.layout.list_generations())?.unwrap_or_default();
            // The highest, since only that one is sure to be able to read the stores.
            let activating = ids
                .into_iter()
                .find(|id| self.intact_generation(id).is_ok());
            let pointer = Pointer {
                activating,
                ..Pointer::default()
            };
            files::replace(&self.layout.pointer(), pointer.to_string().as_bytes())?;
            pointer
        } else {
            self.pointer()?
        };
        let Some(active) = &pointer.active else {
            return Ok(());
        };
        disk::create_lock_file(&self.layout.admission())?;
        disk::create_lock_file(&self.layout.lease(active))?;
        let program = self.layout.generation(active).join(self.product.program);
        if !pointer.program.is_current(&program) && self.intact_generation(active).is_ok() {
            // It has been copied or mended, and until this is noted every launch reads all of it.
            let program = Fingerprint::of(&program)?;
            self.amend_pointer(lock, |pointer| pointer.program = program)?;
        }
        if let Ok(generation) = self.generation(active)
            && pointer.activating.is_none()
            && self
                .stale_launchers(&generation)
                .is_ok_and(|(names, _)| !names.is_empty())
            && self.intact_generation(active).is_ok()
        {
            let scratch = self.layout.scratch().join("launchers");
            disk::fresh_directory(&scratch)?;
            let (bin, drafts) = (self.open_launchers()?, Directory::open(&scratch)?);
            Replacement::commit_all(&self.prepare_launchers(
                &generation,
                bin.as_ref(),
                &drafts,
            )?)?;
        }
        Ok(())
    }

    pub(crate) fn is_pointer_lost(&self) -> bool {
        match Pointer::read(&self.layout) {
            Ok(Some(_)) => false,
            Ok(None) => self
                .product
                .entry_points
                .iter()
                .any(|name| self.layout.launchers().join(name).exists()),
            Err(error) => error.kind() == std::io::ErrorKind::InvalidData,
        }
    }
}
