//! Removes what no launch can reach any more.

use std::ffi::OsStr;

use acc_launcher::{GenerationId, lock};
use acc_platform::files;

use crate::disk::UpdateLock;
use crate::generation::RECORD;
use crate::{Error, Updater};

impl Updater<'_> {
    /// Keeps the generations that the pointer names or a process leases, and nothing else.
    ///
    /// It needs no mutex. A launch leases only what the pointer names, and does so under the mutex,
    /// so a generation that has left the pointer can lose leases and never gain one.
    pub(crate) fn collect(&self, _: &UpdateLock) -> Result<(), Error> {
        files::remove(&self.layout.scratch())?;
        let pointer = self.pointer()?;
        let is_kept = |name: &OsStr| match name.to_str().and_then(GenerationId::parse) {
            Some(id) if pointer.generations().any(|named| *named == id) => Ok(true),
            Some(id) => lock::lessees(&self.layout, &id).map(|pids| !pids.is_empty()),
            None => Ok(false),
        };
        for directory in [self.layout.generations(), self.layout.leases()] {
            for entry in files::optional(fs_err::read_dir(directory))?
                .into_iter()
                .flatten()
            {
                let entry = entry?;
                if is_kept(&entry.file_name())? {
                    continue;
                }
                if entry.file_type()?.is_dir() {
                    // The record goes first, so that what a kill leaves is no generation.
                    files::remove(&entry.path().join(RECORD))?;
                }
                files::remove(&entry.path())?;
            }
        }
        Ok(())
    }
}
