//! Defines how the caller says which files matter.

use std::path::{Path, PathBuf};

use crate::{ChangedFile, Repository};

/// Says what matters in the checkouts that a line reaches. Each is known by its top.
pub trait Watcher {
    /// Returns whether anybody else has a stake in a checkout, in its submodules or in its repository's
    /// other worktrees. If not, the repository is not opened.
    fn is_shared(&mut self, root: &Path) -> bool;

    /// Returns the checkout's repository if it is open already, so that its index is not read twice.
    fn open_repository(&mut self, _root: &Path) -> Option<Repository> {
        None
    }

    /// Returns the files that matter. It is asked only for a command that can touch files.
    fn watched(&mut self, root: &Path) -> Watched;

    /// Returns how a file that matters differs from `HEAD`, if that has just been found out. With many
    /// changed files, asking git again would take a third of the time.
    fn known_change(&self, _root: &Path, _path: &Path) -> Option<ChangedFile> {
        None
    }
}

/// The files of one checkout that matter. The paths are relative to its top.
#[derive(Debug, Clone, Default)]
pub struct Watched {
    /// Each of these files matters.
    pub files: Vec<PathBuf>,
    /// Everything at or beneath these paths matters. The empty path is the whole checkout.
    pub trees: Vec<PathBuf>,
}
