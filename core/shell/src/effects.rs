//! Collects targets, and answers what is on the disk as the command would find it.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use super::{Budget, UNKNOWN, expand};
use crate::Change;

/// Longer paths are refused by the kernel.
const MAX_PATH: usize = 4096;

/// What a look at the disk costs, in the units of [`Budget`].
const LOOK: usize = 64;

pub(super) struct Effects<'a> {
    /// `None` once the command has moved to a place that its text does not tell.
    pub(super) cwd: Option<PathBuf>,
    pub(super) budget: &'a Budget,
    targets: Vec<Change>,
    seen: HashSet<Change>,
    made_directories: HashSet<PathBuf>,
}

impl<'a> Effects<'a> {
    pub(super) fn new(cwd: &Path, budget: &'a Budget) -> Self {
        Self {
            cwd: Some(cwd.to_owned()),
            budget,
            targets: Vec::new(),
            seen: HashSet::new(),
            made_directories: HashSet::new(),
        }
    }

    /// Each target once, in the order of the command.
    pub(super) fn into_targets(self) -> Vec<Change> {
        self.targets
    }

    /// The file is created or its content changes.
    pub(super) fn write(&mut self, word: &str) {
        self.record(self.path(word).map(Change::Write));
    }

    /// The name is removed or replaced, with all that is beneath it.
    pub(super) fn replace(&mut self, word: &str) {
        // A final slash makes the kernel follow a link.
        let followed = |path: PathBuf| {
            if word.ends_with('/') && path.is_symlink() {
                fs_err::canonicalize(path).ok()
            } else {
                Some(path)
            }
        };
        self.record(self.path(word).and_then(followed).map(Change::Replace));
    }

    pub(super) fn make_directory(&mut self, word: &str) {
        if let Some(path) = self.path(word).filter(|path| !path.is_dir()) {
            self.write(word);
            let ancestors = path
                .ancestors()
                .take_while(|_| self.budget.spend(word.len()));
            self.made_directories.extend(ancestors.map(Path::to_owned));
        }
    }

    /// Follows `cd`, which takes `..` for the name before it and not for the parent on the disk.
    pub(super) fn enter(&mut self, word: &str) {
        self.cwd = self.path(word).map(|path| {
            path.components().fold(PathBuf::new(), |mut folded, part| {
                if part == Component::ParentDir {
                    folded.pop();
                } else {
                    folded.push(part);
                }
                folded
            })
        });
    }

    /// Whether it is a directory or a link to one, or an earlier `mkdir` would make it so.
    pub(super) fn is_directory(&self, word: &str) -> bool {
        self.look(word, |path| {
            self.made_directories.contains(path) || path.is_dir()
        })
    }

    pub(super) fn is_link(&self, word: &str) -> bool {
        !word.ends_with('/') && self.look(word, Path::is_symlink)
    }

    pub(super) fn exists(&self, word: &str) -> bool {
        self.look(word, |path| path.symlink_metadata().is_ok())
    }

    pub(super) fn names_in(&self, word: &str) -> Vec<String> {
        let names = self
            .path(word)
            .map(|path| expand::names_in(&path, self.budget));
        names.unwrap_or_default()
    }

    fn look(&self, word: &str, test: impl FnOnce(&Path) -> bool) -> bool {
        self.budget.spend(LOOK) && self.path(word).is_some_and(|path| test(&path))
    }

    fn path(&self, word: &str) -> Option<PathBuf> {
        if word.is_empty() || word.contains(UNKNOWN) {
            return None;
        }
        let path = match &self.cwd {
            Some(cwd) => cwd.join(word),
            None => Some(PathBuf::from(word)).filter(|path| path.is_absolute())?,
        };
        let length = path.as_os_str().len();
        (length < MAX_PATH && self.budget.spend(length)).then(|| path.components().collect())
    }

    fn record(&mut self, target: Option<Change>) {
        let is_device = |target: &Change| matches!(target, Change::Write(path) if path.starts_with("/dev") && !path.starts_with("/dev/shm"));
        if let Some(target) = target.filter(|target| !is_device(target))
            && self.seen.insert(target.clone())
        {
            self.targets.push(target);
        }
    }
}
