//! The rules of `git stash`.

use acc_shell::{Arguments, OptionSyntax};
use gix::ObjectId;

use super::command::Command;
use super::error::Result;
use super::file::Content;
use super::forecast::Action;
use super::options::is_on;
use super::pathspec::EVERYTHING;
use super::remedy::Remedy;
use super::stash_list::{Push, Stash, read_list};

const STASH: OptionSyntax = OptionSyntax::with_values("m message pathspec-from-file")
    .abbreviations(
        "all include-untracked index keep-index message no-include-untracked no-keep-index patch \
     pathspec-file-nul pathspec-from-file quiet staged",
    );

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
