//! Holds the list of stashes that all worktrees of a repository share.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use gix::ObjectId;

use super::file::File;
use super::pathspec::Pathspecs;
use super::remedy::StashId;

/// A repository's stashes, as the commands of a line would leave them.
#[derive(Default)]
pub(super) struct Stashes {
    /// These exist now, newest first. The list is read at its first use.
    pub(super) existing: Option<Vec<ObjectId>>,
    pub(super) list: Vec<Stash>,
    /// The line has run `git stash push`, whether or not that found something to stash.
    pub(super) has_pushed: bool,
    /// A push found no watched change, so it made a stash only if some other file had one.
    pub(super) uncertain_push: Option<Push>,
}

#[derive(Clone)]
pub(super) enum Stash {
    Existing(ObjectId),
    /// The line has made this stash of these files.
    New(Vec<(PathBuf, File)>),
}

/// Says which changes a push takes.
pub(super) struct Push {
    pub(super) pathspecs: Pathspecs,
    pub(super) takes_untracked: bool,
    pub(super) takes_ignored: bool,
    pub(super) takes_only_staged: bool,
}

impl Push {
    pub(super) fn takes(&mut self, path: &Path, file: &File) -> bool {
        let is_wanted = if self.takes_only_staged {
            file.is_staged()
        } else if file.is_ignored {
            self.takes_ignored
        } else {
            file.is_modified() || self.takes_untracked && file.is_untracked()
        };
        is_wanted && self.pathspecs.matches(path)
    }
}

/// Returns the stashes of the repository whose worktrees share `git_directory`, newest first. Each comes
/// with the file that git first stores it in, whose time says precisely when it was made.
pub fn stashes_in(git_directory: &Path) -> crate::Result<Vec<(StashId, PathBuf)>> {
    let mut stashes = Vec::new();
    for id in read_list(git_directory)?.iter().map(ObjectId::to_string) {
        let file = git_directory.join("objects").join(&id[..2]).join(&id[2..]);
        stashes.push((id, file));
    }
    Ok(stashes)
}

pub(super) fn read_list(git_directory: &Path) -> crate::Result<Vec<ObjectId>> {
    let log = match fs_err::read(git_directory.join("logs/refs/stash")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        read => read?,
    };
    let mut stashes = Vec::new();
    for line in gix::refs::file::log::iter::forward(&log) {
        stashes.push(line?.new_oid());
    }
    stashes.reverse();
    Ok(stashes)
}
