//! Finds the conflicts that `git merge` would report between two worktrees, committed or not.
//!
//! No merged tree is built. Each [`Side`] lists the paths that it has changed since the merge base,
//! and only files that both have changed, or that may be such a file under a new name, are read.
//! The rules are those of git's `ort` strategy with its default settings.

mod histogram;
mod lines;
mod paths;
mod renames;
mod side;
mod work;

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Instant;

use self::side::Side;
pub use self::work::Work;
use crate::Result;

/// The result of merging two worktrees. In each pair of values, the first is that of the
/// worktree whose [`Work::merge`] was called.
#[derive(Debug, Default)]
pub struct Merge {
    /// The conflicts are sorted by path.
    pub conflicts: Vec<Conflict>,
    /// Each side may have changed these paths since the merge base.
    pub changed: [BTreeSet<PathBuf>; 2],
}

/// One file that git could not merge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conflict {
    /// Each side knows the file by this path.
    pub paths: [PathBuf; 2],
    /// This says what the two sides did.
    pub kind: ConflictKind,
    /// These lines of each side's file conflict, counted from 1. There are none if the conflict is
    /// about the whole file.
    pub lines: [Vec<RangeInclusive<usize>>; 2],
}

/// What two sides did that cannot be merged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ConflictKind {
    /// Both changed the file.
    BothChanged,
    /// Both made a file with this name.
    BothAdded,
    /// One deleted the file, and the other changed or renamed it.
    Deleted,
    /// Each gave the file another name.
    Renamed,
    /// One has a file where the other has a directory.
    FileAndDirectory,
    /// One added the file to a directory that the other has renamed.
    DirectoryRenamed,
}

impl Work {
    /// Merges this work with other work in the same repository. Two histories with no common commit
    /// have no conflicts, since git refuses to merge them.
    pub fn merge(&self, other: &Self, deadline: Instant) -> Result<Merge> {
        let mut merge = Merge::default();
        // Where there are several bases, git merges them first. Trying each errs towards a conflict.
        for base in self.merge_bases(other)? {
            let mut sides = [
                Side::new(self, base, deadline)?,
                Side::new(other, base, deadline)?,
            ];
            merge.conflicts.extend(paths::conflicts(&mut sides)?);
            for (changed, side) in merge.changed.iter_mut().zip(&sides) {
                changed.extend(side.changed_paths()?);
            }
        }
        merge
            .conflicts
            .sort_by(|one, other| one.paths[0].cmp(&other.paths[0]));
        merge
            .conflicts
            .dedup_by(|one, other| one.paths[0] == other.paths[0]);
        Ok(merge)
    }
}
