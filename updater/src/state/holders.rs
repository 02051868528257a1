//! Finds the *holders*: the processes and other users that depend on the version now running.

use std::io;

use acc_launcher::{Pointer, lock};

use crate::generation::Generation;
use crate::{Holder, HolderKind, Result, Updater};

impl Updater<'_> {
    /// Lists the other processes that lease a generation, and the program's own holders. The call
    /// ends this process's lease.
    pub(crate) fn holders(&self) -> io::Result<Vec<Holder>> {
        let mut holders = Vec::new();
        for id in self.generation_ids()? {
            for pid in lock::lease_holders(&self.layout, &id)? {
                let (name, version) = (self.product.name, id.version());
                let description = match pid {
                    Some(pid) => format!("{} {version}", self.program.name_of(pid)),
                    None => format!("{name} {version} in another container or on another machine"),
                };
                holders.push(Holder {
                    kind: HolderKind::Lease,
                    pid,
                    description,
                    until: "it exits".to_owned(),
                });
            }
        }
        holders.extend(self.program.holders());
        Ok(holders)
    }

    /// Returns whether `target` may become active only when there are no holders. If not, running
    /// processes finish on the old generation while new ones start on `target`.
    pub(crate) fn must_wait(&self, pointer: &Pointer, target: &Generation) -> Result<bool> {
        let Some(active) = &pointer.active else {
            return Ok(false);
        };
        // An interrupted activation has already waited, and no launch has been admitted since.
        if *active == target.id || pointer.activating.as_ref() == Some(&target.id) {
            return Ok(false);
        }
        match self.generation(active) {
            Ok(active) if active.store_format() == target.store_format() => {
                Ok(self.policy()?.wait_for_idle)
            }
            _ => Ok(true),
        }
    }
}
