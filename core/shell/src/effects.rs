//! Collects the changes that a command would make, and answers questions about the files it names.
//!
//! The methods take a command's argument as a `word`, and ignore one whose path cannot be known.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use crate::expand;
use crate::limits::{MAX_PATH_BYTES, WorkLimit};
use crate::syntax::UNKNOWN;

/// Looking a file up on the disk uses this many units of the [`WorkLimit`], which caps a prediction's work.
const LOOKUP_COST: usize = 64;

/// A change to one file or directory. Its path is absolute, and links in it are not yet resolved.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Change {
    /// The file is created or written. If the path is a link, the link's target is written.
    Write(PathBuf),
    /// The path is removed, moved or replaced, with everything beneath it. A link is not followed.
    Replace(PathBuf),
}

/// What the command has done so far, including where it has moved with `cd`.
#[derive(Default)]
pub(crate) struct Effects {
    /// This is `None` once the command has moved to a directory that cannot be known.
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) work: WorkLimit,
    /// Each change is listed once, in the order in which the command makes them.
    pub(crate) changes: Vec<Change>,
    seen: HashSet<Change>,
    created_directories: HashSet<PathBuf>,
}

impl Effects {
    pub(crate) fn new(cwd: &Path, work: WorkLimit) -> Self {
        Self {
            cwd: Some(cwd.to_owned()),
            work,
            ..Self::default()
        }
    }

    /// Records a [`Change::Write`], unless the path is a device such as `/dev/null`.
    pub(crate) fn write(&mut self, word: &str) {
        if let Some(path) = self.path(word)
            && (!path.starts_with("/dev") || path.starts_with("/dev/shm"))
        {
            self.record(Change::Write(path));
        }
    }

    pub(crate) fn replace(&mut self, word: &str) {
        let Some(path) = self.path(word) else { return };
        // A final slash makes the kernel follow a link, and the command fails if the link is broken.
        if !(word.ends_with('/') && path.is_symlink()) {
            self.record(Change::Replace(path));
        } else if let Ok(target) = fs_err::canonicalize(path) {
            self.record(Change::Replace(target));
        }
    }

    pub(crate) fn create_directory(&mut self, word: &str) {
        let Some(path) = self.path(word) else { return };
        if !path.is_dir() {
            self.write(word);
            for directory in path.ancestors().take_while(|_| self.work.spend(word.len())) {
                self.created_directories.insert(directory.to_owned());
            }
        }
    }

    pub(crate) fn change_directory(&mut self, word: &str) {
        self.cwd = self.path(word).map(|path| remove_dot_dots(&path));
    }

    /// Returns whether `word` is a directory, a link to one, or was created by an earlier `mkdir`.
    pub(crate) fn is_directory(&self, word: &str) -> bool {
        self.test(word, |path| {
            self.created_directories.contains(path) || path.is_dir()
        })
    }

    pub(crate) fn is_link(&self, word: &str) -> bool {
        !word.ends_with('/') && self.test(word, Path::is_symlink)
    }

    pub(crate) fn exists(&self, word: &str) -> bool {
        self.test(word, |path| path.symlink_metadata().is_ok())
    }

    pub(crate) fn list_directory(&self, word: &str) -> Vec<String> {
        let path = self.path(word);
        path.map_or(Vec::new(), |path| expand::list_directory(&path, &self.work))
    }

    fn test(&self, word: &str, predicate: impl FnOnce(&Path) -> bool) -> bool {
        self.work.spend(LOOKUP_COST) && self.path(word).is_some_and(|path| predicate(&path))
    }

    /// Returns the absolute path that `word` names, if that can be known.
    fn path(&self, word: &str) -> Option<PathBuf> {
        let path = match &self.cwd {
            _ if word.is_empty() || word.contains(UNKNOWN) => return None,
            Some(cwd) => cwd.join(word),
            None if word.starts_with('/') => PathBuf::from(word),
            None => return None,
        };
        let length = path.as_os_str().len();
        (length < MAX_PATH_BYTES && self.work.spend(length)).then(|| path.components().collect())
    }

    fn record(&mut self, change: Change) {
        if self.seen.insert(change.clone()) {
            self.changes.push(change);
        }
    }
}

/// Resolves `..` as `cd` does: it cancels the name before it, even if that name is a link.
fn remove_dot_dots(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
    }
    resolved
}
