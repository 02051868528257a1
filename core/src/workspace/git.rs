//! The three files of `gitrepository-layout(5)` that say which repository and branch a directory
//! is in. Git itself is never run, and its variables are not read.

use std::path::{Path, PathBuf};

use acc_platform::{files, paths};
use fs_err as fs;

/// One worktree of a repository.
#[derive(Debug, Clone)]
pub(super) struct Checkout {
    pub(super) root: PathBuf,
    /// The real path of the directory that all its worktrees share.
    pub(super) common: PathBuf,
    private: PathBuf,
}

impl Checkout {
    /// The worktree whose top is the real directory `root`.
    pub(super) fn at(root: &Path) -> Option<Self> {
        let entry = root.join(".git");
        let kind = std::fs::symlink_metadata(&entry).ok()?.file_type();
        let (private, common) = if kind.is_dir() {
            (entry.clone(), entry)
        } else {
            let private = if kind.is_symlink() && entry.is_dir() {
                entry
            } else {
                root.join(pointer(&entry, "gitdir: ")?)
            };
            let common = private.join(pointer(&private.join("commondir"), "").unwrap_or_default());
            (private, fs::canonicalize(common).ok()?)
        };
        private.join("HEAD").exists().then(|| Self {
            root: root.to_owned(),
            common,
            private,
        })
    }

    /// The branch that is checked out, if there is one.
    pub(super) fn branch(&self) -> Option<String> {
        let branch = pointer(&self.private.join("HEAD"), "ref: refs/heads/")?;
        // A repository that keeps its references in a table has only this placeholder here.
        (branch != Path::new(".invalid")).then(|| branch.display().to_string())
    }

    /// The main worktree, if this is a linked one and the repository is not bare.
    pub(super) fn main_worktree(&self) -> Option<&Path> {
        self.common
            .parent()
            .filter(|parent| self.common.ends_with(".git") && *parent != self.root)
    }
}

/// What follows `prefix` in a one-line file.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let line = files::read_start(file, 4096).ok()?;
    let value = line.strip_prefix(prefix.as_bytes())?.trim_ascii_end();
    Some(paths::from_bytes(value))
}
