//! Collects the changes that a command would make, and answers questions about the files it names.
//!
//! The methods take a command's argument as a `word`, and ignore one whose path cannot be known.

use std::collections::HashSet;
use std::fs::{FileType, Metadata};
use std::path::{Component, Path, PathBuf};

use crate::expand;
use crate::git_call::GitCall;
use crate::limits::{MAX_PATH_BYTES, WorkLimit};
use crate::syntax::UNKNOWN;

/// Looking a file up on the disk uses this many units of the [`WorkLimit`], which caps a prediction's work.
const LOOKUP_COST: usize = 64;

/// A script, or a list of paths or patterns, is read up to this size.
const MAX_TEXT_BYTES: u64 = 64 << 10;

/// A system decides which variant of `cp`, `sed` and the like a command runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum System {
    /// The programs are GNU's.
    #[default]
    Linux,
    /// The programs come from BSD.
    MacOs,
}

/// A prediction lists at most this many directories, since each costs its reader a search for a checkout.
const MAX_DIRECTORIES: usize = 16;

/// What a command would do to files, as far as its text shows.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Prediction {
    /// Each change is listed once, in the order in which the command makes them.
    pub changes: Vec<Change>,
    /// This is false only if every program in the command is known to change nothing else.
    pub may_change_more: bool,
    /// Programs that do more than read run in these directories. Only the first few are listed.
    pub directories: Vec<PathBuf>,
    /// The command runs git like this, in this order. What git changes is not in `changes`.
    pub git_calls: Vec<GitCall>,
}

/// A change to an absolute path, in which links are not yet resolved.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Change {
    /// The file is created, or changed in a way that keeps what it holds. A link is followed.
    Edit(PathBuf),
    /// The file is created, or its whole content is replaced. A link is followed.
    Write(PathBuf),
    /// The path is removed, moved or replaced, with everything beneath it. A link is not followed.
    Replace(PathBuf),
}

impl Change {
    /// Returns the path that changes.
    pub fn path(&self) -> &Path {
        let (Self::Edit(path) | Self::Write(path) | Self::Replace(path)) = self;
        path
    }
}

/// What the command has done so far, including where it has moved with `cd`.
#[derive(Default)]
pub(crate) struct Effects {
    /// This is `None` once the command has moved to a directory that cannot be known.
    pub(crate) cwd: Option<PathBuf>,
    pub(crate) work: WorkLimit,
    pub(crate) system: System,
    /// Each change is listed once, in the order in which the command makes them.
    pub(crate) changes: Vec<Change>,
    /// The command does something whose changes are not all in `changes`.
    pub(crate) may_change_more: bool,
    pub(crate) git_calls: Vec<GitCall>,
    directories: Vec<PathBuf>,
    seen: HashSet<Change>,
    created_directories: HashSet<PathBuf>,
}

impl Effects {
    pub(crate) fn new(cwd: &Path, system: System, work: WorkLimit) -> Self {
        Self {
            cwd: Some(cwd.to_owned()),
            work,
            system,
            ..Self::default()
        }
    }

    pub(crate) fn into_prediction(self) -> Prediction {
        Prediction {
            may_change_more: self.may_change_more || !self.work.spend(0),
            changes: self.changes,
            directories: self.directories,
            git_calls: self.git_calls,
        }
    }

    /// Notes that a program which may write runs in the directory `word`.
    pub(crate) fn work_in(&mut self, word: &str) {
        if self.directories.len() < MAX_DIRECTORIES
            && let Some(cwd) = &self.cwd
        {
            let directory = cwd.join(word);
            if !self.directories.contains(&directory) {
                self.directories.push(directory);
            }
        }
    }

    pub(crate) fn edit(&mut self, word: &str) {
        if let Some(path) = self.changed_path(word) {
            self.record(Change::Edit(path));
        }
    }

    pub(crate) fn write(&mut self, word: &str) {
        if let Some(path) = self.changed_path(word) {
            self.record(Change::Write(path));
        }
    }

    pub(crate) fn replace(&mut self, word: &str) {
        let Some(path) = self.changed_path(word) else {
            return;
        };
        // A final slash makes the kernel follow a link, and the command fails if the link is broken.
        if !(word.ends_with('/') && path.is_symlink()) {
            self.record(Change::Replace(path));
        } else if let Ok(target) = fs_err::canonicalize(path) {
            self.record(Change::Replace(target));
        }
    }

    /// Forgets all changes but the first `count`.
    pub(crate) fn truncate(&mut self, count: usize) {
        for change in self.changes.drain(count..) {
            self.seen.remove(&change);
        }
    }

    pub(crate) fn create_directory(&mut self, word: &str) {
        let Some(path) = self.changed_path(word) else {
            return;
        };
        if !path.is_dir() {
            self.edit(word);
            for directory in path.ancestors().take_while(|_| self.work.spend(word.len())) {
                self.created_directories.insert(directory.to_owned());
            }
        }
    }

    pub(crate) fn change_directory(&mut self, word: &str) {
        self.cwd = self.path(word).map(|path| remove_dot_dots(&path));
    }

    /// Moves as the kernel does, where `..` leads to the parent of a link's target.
    pub(crate) fn enter_directory(&mut self, word: &str) {
        let path = self.path(word);
        self.cwd = path.map(|path| fs_err::canonicalize(&path).unwrap_or(remove_dot_dots(&path)));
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

    /// Returns the type of a file, unless the command has changed the file before. A link is followed
    /// only if `word` ends in a slash.
    pub(crate) fn file_type(&self, word: &str) -> Option<FileType> {
        let mut path = self.unchanged_path(word)?;
        if word.ends_with('/') {
            path.push("");
        }
        Some(path.symlink_metadata().ok()?.file_type())
    }

    /// Lists at most `count` entries of a directory. As in `find`, whatever cannot be read is left out.
    pub(crate) fn list_with_types(&self, word: &str, count: usize) -> Vec<(String, FileType)> {
        let mut found = Vec::new();
        if let Some(path) = self.path(word)
            && let Ok(entries) = fs_err::read_dir(path)
        {
            for entry in entries.flatten().take(count) {
                let name = entry.file_name().to_string_lossy().into_owned();
                found.extend(entry.file_type().map(|kind| (name, kind)));
            }
        }
        found
    }

    /// Returns whether a directory holds something that the command has not removed before.
    pub(crate) fn has_entries(&self, word: &str) -> bool {
        let names = self.list_directory(word);
        names
            .iter()
            .any(|name| self.unchanged_path(&format!("{word}/{name}")).is_some())
    }

    /// Returns what the disk says of a file, unless the command has changed the file before.
    pub(crate) fn metadata(&self, word: &str) -> Option<Metadata> {
        self.unchanged_path(word)?.metadata().ok()
    }

    /// Returns whether both files are known to exist, and the first was modified later.
    pub(crate) fn is_newer(&self, word: &str, other: &str) -> bool {
        let modified = |word| self.metadata(word)?.modified().ok();
        matches!((modified(word), modified(other)), (Some(first), Some(second)) if first > second)
    }

    /// Returns the text of a small file, unless the command has changed the file before.
    pub(crate) fn read(&self, word: &str) -> Option<String> {
        let bytes = read_file(&self.unchanged_path(word)?, MAX_TEXT_BYTES, &self.work)?;
        String::from_utf8(bytes).ok()
    }

    fn unchanged_path(&self, word: &str) -> Option<PathBuf> {
        let path = self.path(word)?;
        let is_changed = self.seen.contains(&Change::Write(path.clone()))
            || self.seen.contains(&Change::Edit(path.clone()))
            || (path.ancestors()).any(|each| self.seen.contains(&Change::Replace(each.to_owned())));
        (!is_changed && self.work.spend(LOOKUP_COST)).then_some(path)
    }

    fn test(&self, word: &str, predicate: impl FnOnce(&Path) -> bool) -> bool {
        self.work.spend(LOOKUP_COST) && self.path(word).is_some_and(|path| predicate(&path))
    }

    /// Returns the path of a file that changes, unless it is unknown or a device such as `/dev/null`.
    fn changed_path(&mut self, word: &str) -> Option<PathBuf> {
        let path = self.path(word);
        // A pattern that was not expanded here may still mean something to the shell.
        self.may_change_more |= path.is_none() || word.contains(['*', '{']);
        path.filter(|path| !path.starts_with("/dev") || path.starts_with("/dev/shm"))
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

/// Reads a regular file of at most `max_bytes`. Opening anything else, such as a pipe, could block.
pub(crate) fn read_file(path: &Path, max_bytes: u64, work: &WorkLimit) -> Option<Vec<u8>> {
    let metadata = path.metadata().ok()?;
    // Reading a byte costs far less than examining it.
    let cost = LOOKUP_COST + usize::try_from(metadata.len() / 32).ok()?;
    if !metadata.is_file() || metadata.len() > max_bytes || !work.spend(cost) {
        return None;
    }
    fs_err::read(path).ok()
}

/// Resolves `..` as `cd` does: it cancels the name before it, even if that name is a link.
pub(crate) fn remove_dot_dots(path: &Path) -> PathBuf {
    let mut resolved = PathBuf::new();
    for component in path.components() {
        match component {
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
    }
    resolved
}
