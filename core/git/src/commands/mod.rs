//! Foresees what the git commands of a shell line would do to files, without running git.
//!
//! The caller says which files it cares about in each checkout. Only those are looked at, so the cost
//! does not grow with the repository. `line` goes through the commands in order, and `checkout` keeps
//! the state that each leaves for the next. One file for each family of commands holds git's rules.
//! `advice` words the command that does only a part of the same work.
//!
//! A harmless command must never be mistaken for a harmful one. So a command that git would reject,
//! that asks questions, or whose arguments are known only at run time has no effects here.

mod advice;
mod checkout;
mod clean;
mod command;
mod history;
mod invocation;
mod line;
mod merging;
mod nested;
mod pathspec;
mod restoring;
mod staging;
mod stash;
mod switching;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use acc_shell::{Change, Prediction};

use crate::Repository;
pub use advice::Advice;
use invocation::Invocation;
pub use stash::{StashId, stashes_in};

/// An error only ends the reading of one command, and is logged.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Returns what the git commands of `prediction` would do.
pub fn foresee(
    prediction: &Prediction,
    home: Option<&Path>,
    deadline: Instant,
    watcher: &mut dyn Watcher,
) -> Forecast {
    let mut line = line::Line::new(home, deadline, watcher);
    line.run(prediction);
    line.forecast
}

/// Returns the top of each checkout in which `prediction` may make a stash. No repository is opened.
pub fn may_stash_in(prediction: &Prediction) -> BTreeSet<PathBuf> {
    let mut roots = BTreeSet::new();
    for invocation in prediction.git_calls.iter().filter_map(Invocation::read) {
        if command::may_stash(invocation.name) {
            roots.insert(invocation.root);
        }
    }
    roots
}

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
}

/// What the git commands of a line would do.
#[derive(Debug, Default)]
pub struct Forecast {
    /// The steps are in the order in which they happen.
    pub steps: Vec<Step>,
    /// These changes are made by programs that git starts for an alias or `submodule foreach`, or in a
    /// repository that cannot be read.
    pub changes: Vec<Change>,
}

/// The files of one checkout that matter. The paths are relative to its top.
#[derive(Debug, Clone, Default)]
pub struct Watched {
    /// Each of these files matters.
    pub files: Vec<PathBuf>,
    /// Everything at or beneath these paths matters. The empty path is the whole checkout.
    pub trees: Vec<PathBuf>,
}

/// What one git command would do in one checkout.
#[derive(Debug, Default)]
pub struct Step {
    /// This is the top of the checkout, with its links resolved.
    pub root: PathBuf,
    /// This is git's subcommand, after aliases.
    pub name: String,
    /// What happens to the watched files, and to those that the line itself has changed before.
    pub effects: Vec<Effect>,
    /// These stashes, which exist now, would be popped, dropped or cleared.
    pub dropped_stashes: Vec<StashId>,
    /// The command may leave the checkout on another branch, or on a commit that is not its own work.
    pub moves_head: bool,
    /// The command runs in this directory.
    directory: PathBuf,
    remedy: advice::Remedy,
}

/// What a command would do to one file.
#[derive(Debug, Clone)]
pub struct Effect {
    /// The path is relative to the top of the checkout.
    pub path: PathBuf,
    /// What happens to the file.
    pub action: Action,
    /// The command spells out this very file, and does not reach it through a directory or a pattern.
    pub is_named: bool,
    /// An earlier part of the same line changes the file.
    pub is_changed_by_line: bool,
    /// This is the file's state before the command, on which the advice depends.
    file: checkout::File,
}

/// The things that a command can do to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// The file's uncommitted change goes into the index.
    Stage,
    /// The file's uncommitted change goes into a commit.
    Commit,
    /// The file's uncommitted change leaves the disk, for good or for a stash.
    Discard,
    /// The file gets other content from the history, and no uncommitted change is lost.
    Rewrite,
    /// `git rm` or `git mv` removes or replaces the file.
    Remove,
}
