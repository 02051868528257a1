//! Finds, fetches, verifies, stages, activates, rolls back and collects the generations that
//! [`acc_launcher`] runs, and writes the releases that they come from.
//!
//! Whatever happens during an update, every launch runs one whole, verified generation or fails in
//! a named, repairable way. Three rules give that:
//!
//! - A generation is complete, checked and synced before it gets its name, and has its name before
//!   the pointer mentions it.
//! - The pointer changes by one rename, and only under the update lock.
//! - Whatever cannot change in one rename happens behind a fence in the pointer that closes
//!   admission, and can be repeated until it succeeds.
//!
//! A program describes itself with [`Program`] and calls the methods of [`Updater`].

mod activate;
mod advance;

mod collect;
mod discover;
mod disk;
mod error;
mod generation;
mod holds;
mod install;
mod layout;
mod policy;
mod program;
mod registry;
pub mod release;
mod repair;
mod rollback;
mod stage;
mod status;
mod step;
mod update;
mod worker;

use std::path::{Path, PathBuf};

use acc_launcher::{Pointer, Product};
use acc_platform::files;

pub use discover::{Check, OfferStatus, SkipReason};
pub use error::Error;
pub use holds::{Holder, HolderKind};
pub use install::{Install, Installation};
pub use policy::{PolicyChange, UpdatePolicy};
pub use program::{Build, IntegrationFailure, Milestone, Package, Program, Refresh};
pub use registry::RegistryError;
pub use semver::Version;
pub use stage::Rejection;
#[cfg(feature = "fuzzing")]
pub use stage::unpack_for_fuzzing;
pub use status::{Damage, LastCheck, Status};
pub use step::Step;
pub use update::Outcome;

use crate::layout::Layout;

/// The managed runtime of one program in one data home.
pub struct Updater<'a> {
    program: &'a dyn Program,
    product: Product<'a>,
    root: PathBuf,
    layout: Layout,
}

impl<'a> Updater<'a> {
    /// Manages `program` under `root`, which is what [`Product::root`] gives.
    pub fn new(program: &'a dyn Program, root: &Path) -> Self {
        Self {
            program,
            product: program.product(),
            root: root.to_owned(),
            layout: Layout::new(root),
        }
    }

    /// The pointer, which is empty before the first install.
    fn pointer(&self) -> Result<Pointer, Error> {
        let pointer = Pointer::read(&self.layout).map_err(|source| Error::Unreadable {
            path: self.layout.pointer(),
            source: source.into(),
        })?;
        Ok(pointer.unwrap_or_default())
    }

    /// Changes the pointer in a way that no launch has to wait for.
    fn amend_pointer(
        &self,
        _: &disk::UpdateLock,
        change: impl FnOnce(&mut Pointer),
    ) -> Result<(), Error> {
        let before = self.pointer()?;
        let mut after = before.clone();
        change(&mut after);
        if after != before {
            files::replace(&self.layout.pointer(), after.to_string().as_bytes())?;
        }
        Ok(())
    }
}
