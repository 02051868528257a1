//! Finds where the work in live worktrees conflicts, with each other's or with the default branch.
//!
//! `worktrees.rs` says which worktrees are live, `acc_git` merges them, and `tell.rs` tells each side once.

mod tell;
mod worktrees;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{panic, thread};

use acc_git::{ConflictKind, Merge, Repository, Work};

pub(crate) use self::tell::{Check, describe};
use self::worktrees::{Worker, Worktree};
use crate::Result;

/// Holds what merging all the worktrees has shown.
#[derive(Default)]
pub(crate) struct Findings<'a> {
    pub(crate) conflicts: Vec<Conflict<'a>>,
    /// Each of these paths was changed by the other side of a merge with the worktree beside it.
    changed_elsewhere: Vec<(&'a Worktree, PathBuf)>,
    /// A worktree is in the middle of a rebase, so a conflict that is missing may not be resolved.
    is_incomplete: bool,
}

pub(crate) struct Conflict<'a> {
    pub(crate) kind: ConflictKind,
    /// The default branch can only be the second side.
    pub(crate) sides: [Side<'a>; 2],
}

pub(crate) struct Side<'a> {
    /// The default branch has no worktree here.
    pub(crate) worktree: Option<&'a Worktree>,
    /// A detached `HEAD` has no branch.
    pub(crate) branch: Option<String>,
    pub(crate) path: PathBuf,
    pub(crate) lines: Vec<RangeInclusive<usize>>,
}

impl Side<'_> {
    /// Returns the sessions whose work this is. The default branch has none.
    pub(crate) fn workers(&self) -> Vec<&Worker> {
        match self.worktree {
            Some(worktree) => worktree.workers_on(&self.path),
            None => Vec::new(),
        }
    }
}

/// Merges all the work in these worktrees, committed or not.
pub(crate) fn find(worktrees: &[Worktree], deadline: Instant) -> Result<Findings<'_>> {
    let works = thread::scope(|scope| {
        let mut readers = Vec::new();
        for worktree in worktrees {
            readers.push(scope.spawn(move || {
                let repository = Repository::open(&worktree.root)?;
                let changed = repository.changed_files(deadline)?;
                Work::new(repository, &changed)
            }));
        }
        let finished = readers.into_iter().map(|reader| reader.join());
        let works = finished.map(|work| work.unwrap_or_else(|cause| panic::resume_unwind(cause)));
        works.collect::<acc_git::Result<Vec<_>>>()
    })?;
    merge_all(worktrees, &works, deadline)
}

/// Does the same without walking any worktree. Of the uncommitted work, it sees only that in
/// `paths` and in the files that the ledgers know.
fn find_quickly<'a>(
    worktrees: &'a [Worktree],
    paths: &[PathBuf],
    deadline: Instant,
) -> Result<Findings<'a>> {
    let mut works = Vec::new();
    for worktree in worktrees {
        let repository = Repository::open(&worktree.root)?;
        let known = worktree.authors.keys().chain(paths);
        let changed = repository.changed_among(&known.cloned().collect::<Vec<_>>())?;
        works.push(Work::new(repository, &changed)?);
    }
    merge_all(worktrees, &works, deadline)
}

fn merge_all<'a>(
    worktrees: &'a [Worktree],
    works: &[Work],
    deadline: Instant,
) -> Result<Findings<'a>> {
    let mut findings = Findings::default();
    let Some(first) = works.first() else {
        return Ok(findings);
    };
    findings.is_incomplete = works.iter().any(Work::is_rebasing);
    let (default_name, default) = first.default_branch()?.unzip();
    let mut with_default = Vec::new();
    for work in works {
        with_default.push(match &default {
            Some(default) => work.merge(default, deadline)?,
            None => Merge::default(),
        });
    }

    // A conflict with a commit of the default branch also shows against each worktree that has that
    // commit. It is listed once: against the worktree that is on that branch, or else against the branch.
    let mut listed_in_a_pair = Vec::new();
    for one in 0..works.len() {
        for other in one + 1..works.len() {
            let mut merge = works[one].merge(&works[other], deadline)?;
            for (side, own, peer) in [(0, one, other), (1, other, one)] {
                if default_name.is_some() && worktrees[peer].branch == default_name {
                    let paths = merge
                        .conflicts
                        .iter()
                        .map(|it| (own, it.paths[side].clone()));
                    listed_in_a_pair.extend(paths);
                } else {
                    merge.conflicts.retain(|it| {
                        with_default[peer].changed[0].contains(&it.paths[1 - side])
                            || !has_conflict_in(&with_default[own], &it.paths[side])
                    });
                }
            }
            let (one, other) = (&worktrees[one], &worktrees[other]);
            findings.add(merge, one, Some(other), other.branch.as_ref());
        }
    }
    for (index, mut merge) in with_default.into_iter().enumerate() {
        merge
            .conflicts
            .retain(|it| !listed_in_a_pair.contains(&(index, it.paths[0].clone())));
        findings.add(merge, &worktrees[index], None, default_name.as_ref());
    }
    findings
        .conflicts
        .sort_by(|one, other| one.sides[0].path.cmp(&other.sides[0].path));
    Ok(findings)
}

fn has_conflict_in(merge: &Merge, path: &Path) -> bool {
    merge
        .conflicts
        .iter()
        .any(|conflict| conflict.paths[0] == path)
}

impl<'a> Findings<'a> {
    fn add(
        &mut self,
        merge: Merge,
        one: &'a Worktree,
        other: Option<&'a Worktree>,
        other_branch: Option<&String>,
    ) {
        let [by_one, by_other] = merge.changed;
        self.changed_elsewhere
            .extend(by_other.into_iter().map(|path| (one, path)));
        if let Some(other) = other {
            self.changed_elsewhere
                .extend(by_one.into_iter().map(|path| (other, path)));
        }
        let places = [(Some(one), one.branch.as_ref()), (other, other_branch)];
        for conflict in merge.conflicts {
            let sides = std::array::from_fn(|side| Side {
                worktree: places[side].0,
                branch: places[side].1.cloned(),
                path: conflict.paths[side].clone(),
                lines: conflict.lines[side].clone(),
            });
            let kind = conflict.kind;
            self.conflicts.push(Conflict { kind, sides });
        }
    }
}
