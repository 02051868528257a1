//! This module lists the directories that a path lies in.
//!
//! A file in a linked worktree is the same file as its copy in the main worktree. So it lies where
//! that copy does, and not in the directories that happen to hold the linked worktree.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::git::Checkout;
use crate::id::{self, WorkspaceId};

/// Describes a directory that paths can be relative to: a repository's top, or any plain directory.
#[derive(Debug, Clone)]
pub(crate) struct Directory {
    pub(crate) path: PathBuf,
    /// This directory stands for all worktrees of a repository. For a plain one, it is `path`.
    pub(crate) home: PathBuf,
    /// The directory has this id, unless it has been moved or has taken the place of one that was.
    pub(crate) path_id: WorkspaceId,
    pub(crate) is_repository: bool,
}

impl Directory {
    /// Describes the directory at `path`, if there is one.
    pub(crate) fn at(path: &Path) -> Option<Self> {
        match Checkout::at(path) {
            Some(checkout) => Some(Self::of(&checkout)),
            None => path.is_dir().then(|| Self::plain(path)),
        }
    }

    pub(super) fn plain(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            home: path.to_owned(),
            path_id: id_from(path.as_os_str().as_encoded_bytes()),
            is_repository: false,
        }
    }

    pub(super) fn of(checkout: &Checkout) -> Self {
        Self {
            path: checkout
                .main_worktree()
                .unwrap_or(&checkout.root)
                .to_owned(),
            home: checkout.home().to_owned(),
            path_id: id_from(checkout.common_dir.as_os_str().as_encoded_bytes()),
            is_repository: true,
        }
    }

    /// Returns the id that this directory gets if another one has kept the id of its path.
    pub(crate) fn other_id(&self, distinction: &str) -> WorkspaceId {
        id_from(format!("{} {distinction}", self.path_id).as_bytes())
    }
}

/// Returns the path that `directory` has in the main worktrees, and the existing directories at and
/// above that path, innermost first. `directory` must hold no links.
pub(crate) fn enclosing(directory: &Path) -> (PathBuf, Vec<Directory>) {
    let mut path = directory.to_owned();
    // Each repository is left only once, so that no layout can lead in a circle.
    let mut left = Vec::new();
    'search: loop {
        let mut found: Vec<Directory> = Vec::new();
        for ancestor in path.ancestors() {
            let Some(checkout) = Checkout::at(ancestor) else {
                if ancestor.is_dir() {
                    found.push(Directory::plain(ancestor));
                }
                continue;
            };
            let Some(main) = checkout.main_worktree() else {
                // The worktrees of a bare repository can lie inside each other.
                if !found.iter().any(|inner| inner.home == checkout.home()) {
                    found.push(Directory::of(&checkout));
                }
                continue;
            };
            if !left.contains(&checkout.common_dir) {
                left.push(checkout.common_dir.clone());
                path = join(main, path.strip_prefix(ancestor).unwrap_or(&path));
                continue 'search;
            }
        }
        return (path, found);
    }
}

/// Joins two paths, without the final slash that an empty `inner` would leave.
pub(crate) fn join(directory: &Path, inner: &Path) -> PathBuf {
    directory.join(inner).components().collect()
}

fn id_from(bytes: &[u8]) -> WorkspaceId {
    let digest = Sha256::digest(bytes);
    id::from_valid_parts(format!("workspace_{}", hex::encode(&digest[..16])))
}
