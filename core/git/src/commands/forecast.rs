//! Defines what is foreseen: the steps of a line, and the effects of each on files.

use std::path::{Path, PathBuf};

use acc_shell::Change;

use super::file::File;
use super::remedy::{Remedy, StashId};

/// What the git commands of a line would do.
#[derive(Debug, Default)]
pub struct Forecast {
    /// The steps are in the order in which they happen.
    pub steps: Vec<Step>,
    /// These changes are made by programs that git starts for an alias or `submodule foreach`, or in a
    /// repository that cannot be read.
    pub changes: Vec<Change>,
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
    pub(super) directory: PathBuf,
    pub(super) remedy: Remedy,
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
    pub(super) file: File,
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

impl Effect {
    pub(super) fn new(path: &Path, action: Action, file: File) -> Self {
        Self {
            path: path.to_owned(),
            action,
            is_named: false,
            is_changed_by_line: file.is_changed_by_line,
            file,
        }
    }
}
