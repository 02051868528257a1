//! Finds the conflicts that `git merge` would report between two worktrees, committed or not.
//!
//! No merged tree is built. Each [`Side`] lists the paths that it has changed since the merge base,
//! and only files that both have changed, or that may be such a file under a new name, are read.
//! The rules are those of git's `ort` strategy with its default settings.

mod conflict;
mod histogram;
mod lines;
mod paths;
mod renames;
mod side;
mod work;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

pub use self::conflict::{Conflict, ConflictKind};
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
