//! Finds the files that differ from `HEAD`, as `git status --untracked-files=all --no-renames` does.
//!
//! A submodule counts as one file, which has changed if another commit is checked out in it. An
//! untracked repository counts as one file too.

mod staged;
mod unstaged;
mod untracked;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Instant;
use std::{panic, thread};

use gix::bstr::BString;

use crate::repository::{to_name, to_path};
use crate::{Error, Repository, Result};

/// A file that differs from `HEAD`. It may have been deleted.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ChangedFile {
    /// The path is relative to the top of the worktree.
    pub path: PathBuf,
    /// The index differs from `HEAD`.
    pub is_staged: bool,
    /// The worktree differs from the index. A file with an unresolved conflict is also staged.
    pub is_unstaged: bool,
    /// The file is not in the index, and git does not ignore it.
    pub is_untracked: bool,
}

impl Repository {
    /// Returns every changed file, sorted by path.
    pub fn changed_files(&self, deadline: Instant) -> Result<Vec<ChangedFile>> {
        self.changed_beneath(&[PathBuf::new()], deadline)
    }

    /// Returns the changed files in these relative directories, and looks at no other part of the worktree.
    pub(crate) fn changed_beneath(
        &self,
        directories: &[PathBuf],
        deadline: Instant,
    ) -> Result<Vec<ChangedFile>> {
        let index = self.git.index_or_empty()?;
        let mut names = Vec::new();
        for directory in directories {
            names.push(to_name(directory)?);
        }
        let is_whole = names.iter().any(|name| name.is_empty());
        let selected = (!is_whole).then(|| {
            let mut entries = Vec::from_iter(index.entries());
            entries.retain(|entry| {
                names
                    .iter()
                    .any(|name| entry.path(&index).starts_with(name))
            });
            unstaged::select(&index, &entries)
        });
        let is_late = &AtomicBool::new(Instant::now() >= deadline);
        let changes = thread::scope(|scope| {
            // Dropping the sender wakes the timer, so that the scope can end.
            let (_running, finished) = mpsc::channel::<()>();
            scope.spawn(move || {
                let left = deadline.saturating_duration_since(Instant::now());
                if finished.recv_timeout(left) == Err(RecvTimeoutError::Timeout) {
                    is_late.store(true, Ordering::Relaxed);
                }
            });
            let (copy, index) = (self.clone(), &index);
            let walk = scope.spawn(move || untracked::beneath(&copy, index, &names, is_late));
            let staged = staged::all(self, index)?;
            let unstaged =
                unstaged::find(self, index, selected.as_ref().unwrap_or(index), is_late)?;
            let untracked = walk
                .join()
                .unwrap_or_else(|cause| panic::resume_unwind(cause))?;
            combine(staged, unstaged, untracked)
        });
        if is_late.load(Ordering::Relaxed) {
            return Err(Error::TimedOut(self.root.clone()));
        }
        let mut changes = changes?;
        changes.retain(|file| directories.iter().any(|above| file.path.starts_with(above)));
        Ok(changes)
    }

    /// Returns those of these relative paths that are changed files, without walking the worktree.
    pub fn changed_among(&self, paths: &[PathBuf]) -> Result<Vec<ChangedFile>> {
        let index = self.git.index_or_empty()?;
        let mut names = Vec::new();
        for path in paths {
            names.push(to_name(path)?);
        }
        names.sort();
        names.dedup();

        let staged = staged::among(self, &index, &names)?;
        let (mut selected, mut unknown) = (Vec::new(), Vec::new());
        for name in names {
            let range = index.entry_range(name.as_ref()).unwrap_or_default();
            let entries = &index.entries()[range];
            selected.extend(entries);
            if entries.is_empty() {
                unknown.push(name);
            }
        }
        let selected = unstaged::select(&index, &selected);
        let unstaged = unstaged::find(self, &index, &selected, &AtomicBool::new(false))?;
        combine(staged, unstaged, untracked::among(self, &index, &unknown)?)
    }
}

fn combine(
    staged: Vec<BString>,
    unstaged: Vec<BString>,
    untracked: Vec<BString>,
) -> Result<Vec<ChangedFile>> {
    let mut by_name = BTreeMap::<BString, ChangedFile>::new();
    for name in staged {
        by_name.entry(name).or_default().is_staged = true;
    }
    for name in unstaged {
        by_name.entry(name).or_default().is_unstaged = true;
    }
    for name in untracked {
        by_name.entry(name).or_default().is_untracked = true;
    }
    let mut files = Vec::new();
    for (name, file) in by_name {
        let path = to_path(name.as_ref())?;
        files.push(ChangedFile { path, ..file });
    }
    Ok(files)
}
