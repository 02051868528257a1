//! The rules of `git stash`, and the list of stashes that all worktrees of a repository share.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use acc_shell::{Arguments, OptionSyntax};
use gix::ObjectId;

use super::advice::Remedy;
use super::checkout::{Content, File};
use super::command::{Command, is_on};
use super::pathspec::{EVERYTHING, Pathspecs};
use super::{Action, Result};

const STASH: OptionSyntax = OptionSyntax::with_values("m message pathspec-from-file")
    .abbreviations(
        "all include-untracked index keep-index message no-include-untracked no-keep-index patch \
     pathspec-file-nul pathspec-from-file quiet staged",
    );

/// A stash is known by the id of its commit, in hexadecimal. Its place in the list changes.
pub type StashId = String;

/// A repository's stashes, as the commands of a line would leave them.
#[derive(Default)]
pub(super) struct Stashes {
    /// These exist now, newest first. The list is read at its first use.
    existing: Option<Vec<ObjectId>>,
    list: Vec<Stash>,
    /// The line has run `git stash push`, whether or not that found something to stash.
    has_pushed: bool,
    /// A push found no watched change, so it made a stash only if some other file had one.
    uncertain_push: Option<Push>,
}

#[derive(Clone)]
enum Stash {
    Existing(ObjectId),
    /// The line has made this stash of these files.
    New(Vec<(PathBuf, File)>),
}

/// Says which changes a push takes.
struct Push {
    pathspecs: Pathspecs,
    takes_untracked: bool,
    takes_ignored: bool,
    takes_only_staged: bool,
}

impl Push {
    fn takes(&mut self, path: &Path, file: &File) -> bool {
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

impl Command<'_> {
    pub(super) fn stash(&mut self) -> Result<()> {
        let Some(arguments) = self.parse(STASH) else {
            return Ok(());
        };
        if self.stashes.existing.is_none() {
            let existing = read_list(self.checkout.git().common_dir())?;
            self.stashes.list = existing.iter().copied().map(Stash::Existing).collect();
            self.stashes.existing = Some(existing);
        }
        // The verb must come first. Without one the command is a push, whose paths follow `--`.
        let verb = self
            .invocation
            .words
            .first()
            .filter(|word| !word.starts_with('-'));
        match (verb.copied(), arguments.operands.as_slice()) {
            (None, paths) if paths.is_empty() || arguments.separator == Some(0) => {
                self.push(paths, &arguments)
            }
            (Some("push"), [_, paths @ ..]) => self.push(paths, &arguments),
            (Some("save"), _) => self.push(&[], &arguments),
            (Some(verb @ ("apply" | "drop" | "pop")), [_, name @ ..])
            | (Some(verb @ "branch"), [_, _, name @ ..]) => self.take_stash(verb, name),
            (Some("clear"), [_]) => {
                for stash in std::mem::take(&mut self.stashes.list) {
                    self.note_dropped(&stash, "clear");
                }
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn push(&mut self, words: &[&str], arguments: &Arguments) -> Result<()> {
        let mut push = Push {
            pathspecs: self.pathspecs(words, arguments, EVERYTHING)?,
            takes_untracked: is_on(arguments, "a all u include-untracked"),
            takes_ignored: arguments.has("a all"),
            takes_only_staged: arguments.has("S staged"),
        };
        if arguments.has("p patch")
            || push.takes_only_staged && push.takes_untracked
            || !push.takes_untracked && !push.pathspecs.all_match(self.checkout)?
        {
            return Ok(());
        }
        let mut files = self.checkout.snapshot();
        files.retain(|(path, file)| push.takes(path, file));
        let keeps_index = is_on(arguments, "k keep-index");
        for (path, file) in &files {
            let content = if keeps_index { file.index } else { file.head };
            self.overwrite(path, content, push.pathspecs.names(path));
            self.checkout.file_mut(path).index = content;
        }
        self.step.remedy = Remedy::stash(arguments);
        self.stashes.has_pushed = true;
        if files.is_empty() {
            self.stashes.uncertain_push = Some(push);
        } else {
            self.stashes.list.insert(0, Stash::New(files));
        }
        Ok(())
    }

    fn take_stash(&mut self, verb: &str, name: &[&str]) -> Result<()> {
        self.settle_push()?;
        let position = match name {
            [] => Some(0),
            [name] => position_of(name),
            _ => None,
        };
        let Some(position) = position.filter(|position| *position < self.stashes.list.len()) else {
            return Ok(());
        };
        let stash = self.stashes.list[position].clone();
        if verb != "drop" {
            self.apply(&stash)?;
        }
        if verb != "apply" {
            self.stashes.list.remove(position);
            self.note_dropped(&stash, verb);
        }
        self.step.moves_head = verb == "branch";
        Ok(())
    }

    /// Finds out whether an earlier push made a stash. If it did not, a pop takes somebody's older one.
    fn settle_push(&mut self) -> Result<()> {
        if let Some(mut push) = self.stashes.uncertain_push.take()
            && !self.stashes.list.is_empty()
        {
            self.checkout.load_all_changes()?;
            let mut files = self.checkout.files.iter();
            if files.any(|(path, file)| push.takes(path, file)) {
                self.stashes.list.insert(0, Stash::New(Vec::new()));
            }
        }
        Ok(())
    }

    fn apply(&mut self, stash: &Stash) -> Result<()> {
        let commit = match stash {
            Stash::Existing(commit) => *commit,
            Stash::New(files) => {
                for (path, stashed) in files {
                    let file = self.checkout.file_mut(path);
                    file.disk = stashed.disk;
                    if stashed.head == Content::Absent {
                        file.index = stashed.index;
                    }
                }
                return Ok(());
            }
        };
        // A stash's first parent is the commit that it was made on, and its third has the untracked files.
        let history = &self.checkout.history;
        let tracked = (history.parent_tree(commit, 0)?, history.tree_of(commit)?);
        let untracked = (history.empty_tree(), history.parent_tree(commit, 2)?);
        for (from, to) in [tracked, untracked] {
            for (path, content) in self.contents_after(from, to)? {
                let file = self.checkout.file(&path);
                if file.disk == file.index && file.disk != content {
                    self.note(&path, Action::Rewrite, false);
                    let file = self.checkout.file_mut(&path);
                    (file.disk, file.is_changed_by_line) = (content, true);
                }
            }
        }
        Ok(())
    }

    fn note_dropped(&mut self, stash: &Stash, verb: &str) {
        let Stash::Existing(commit) = stash else {
            return;
        };
        self.step.dropped_stashes.push(commit.to_string());
        // After a push in the same line, the caller means that stash and no older one of its own.
        let mut stashes = Vec::new();
        if !self.stashes.has_pushed || verb == "clear" {
            stashes.extend(
                self.stashes
                    .existing
                    .iter()
                    .flatten()
                    .map(ObjectId::to_string),
            );
        }
        let verb = if verb == "branch" { "pop" } else { verb };
        self.step.remedy = Remedy::Unstash {
            verb: verb.to_owned(),
            stashes,
        };
    }
}

/// Reads `stash@{2}` or `2`.
fn position_of(name: &str) -> Option<usize> {
    let name = name.strip_prefix("refs/").unwrap_or(name);
    match name.strip_prefix("stash@{") {
        Some(rest) => rest.strip_suffix('}')?.parse().ok(),
        None => name.parse().ok(),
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

fn read_list(git_directory: &Path) -> crate::Result<Vec<ObjectId>> {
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
