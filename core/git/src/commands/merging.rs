//! The rules of `git merge`, `rebase`, `pull`, `cherry-pick`, `revert` and `am`.
//!
//! On their own these commands keep every change, or refuse to start. They take changes only with
//! an autostash, and when one that has stopped is given up or continued.

use std::path::PathBuf;

use acc_shell::{Arguments, OptionSyntax};
use gix::ObjectId;
use gix::state::InProgress;

use super::command::Command;
use super::error::Result;
use super::file::Content;
use super::history::Revision;
use super::invocation::is_true;
use super::options::{option_words, words};
use super::remedy::{Move, Remedy};
use super::switching::{blocks, is_revived};

const LONG_NAMES: &str = "abort autosquash autostash continue dry-run edit-todo ff-only no-autostash \
                          no-commit no-ff no-rebase onto quit rebase show-current-patch skip squash \
                          strategy strategy-option";
const MERGE: OptionSyntax = OptionSyntax::with_values(
    "m message F file s strategy X strategy-option cleanup into-name depth o server-option upload-pack",
)
.optional_values("S r j")
.abbreviations(LONG_NAMES);
const REBASE: OptionSyntax =
    OptionSyntax::with_values("onto s strategy X strategy-option x exec C whitespace empty")
        .optional_values("S r")
        .abbreviations(LONG_NAMES);
const PICK: OptionSyntax =
    OptionSyntax::with_values("m mainline strategy X strategy-option cleanup")
        .optional_values("S")
        .abbreviations(LONG_NAMES);

const UPSTREAM: &str = "@{upstream}";

impl Command<'_> {
    pub(super) fn merge(&mut self) -> Result<()> {
        let Some(arguments) = self.parse(MERGE) else {
            return Ok(());
        };
        if arguments.has("abort continue quit") {
            return self.resume(
                &arguments,
                self.checkout.git().state() == Some(InProgress::Merge),
            );
        }
        let name = arguments.operands.first().unwrap_or(&UPSTREAM);
        let Some(revision) = self.checkout.history.expect(name) else {
            return Ok(());
        };
        self.join(&arguments, revision, false)
    }

    pub(super) fn rebase(&mut self) -> Result<()> {
        let Some(arguments) = self.parse(REBASE) else {
            return Ok(());
        };
        if arguments.has("abort continue skip quit edit-todo show-current-patch") {
            let state = self.checkout.git().state();
            let is_under_way = matches!(
                state,
                Some(
                    InProgress::Rebase
                        | InProgress::RebaseInteractive
                        | InProgress::ApplyMailboxRebase
                )
            );
            return self.resume(&arguments, is_under_way);
        }
        let upstream = arguments.operands.first().copied();
        let name = arguments
            .last_value("onto")
            .or(upstream)
            .unwrap_or(UPSTREAM);
        let root = arguments.has("root").then_some(Revision::Head);
        match root.or_else(|| self.checkout.history.expect(name)) {
            Some(revision) => self.join(&arguments, revision, true),
            None => Ok(()),
        }
    }

    pub(super) fn pull(&mut self) -> Result<()> {
        let Some(arguments) = self
            .parse(MERGE)
            .filter(|arguments| !arguments.has("dry-run"))
        else {
            return Ok(());
        };
        // What the fetch will bring is unknown, so the remote's branch is taken as it was last seen.
        let history = &mut self.checkout.history;
        history.has_fetched = true;
        let name = match arguments.operands[..] {
            [".", branch, ..] => branch.to_owned(),
            [remote, branch, ..] => format!("{remote}/{branch}"),
            _ => UPSTREAM.to_owned(),
        };
        let revision = history.find(&name).unwrap_or(Revision::Unknown);
        self.join(&arguments, revision, self.pulls_with_rebase(&arguments)?)
    }

    fn pulls_with_rebase(&self, arguments: &Arguments) -> Result<bool> {
        if let Some(option) = arguments.last_of("r rebase no-rebase") {
            let value = arguments.last_value(option).unwrap_or_default();
            return Ok(option != "no-rebase" && (value.is_empty() || is_true(value)));
        }
        let branch = self.checkout.git().head_name()?;
        let own =
            branch.and_then(|name| self.setting(&format!("branch.{}.rebase", name.shorten())));
        let setting = own.or_else(|| self.setting("pull.rebase"));
        Ok(setting.is_some_and(|value| is_true(&value)))
    }

    pub(super) fn pick(&mut self) -> Result<()> {
        let Some(arguments) = self.parse(PICK) else {
            return Ok(());
        };
        if arguments.has("abort continue skip quit") {
            use InProgress::{CherryPick, CherryPickSequence, Revert, RevertSequence};
            let state = self.checkout.git().state();
            let is_under_way = matches!(
                state,
                Some(CherryPick | CherryPickSequence | Revert | RevertSequence)
            );
            return self.resume(&arguments, is_under_way);
        }
        let commits = !arguments.has("n no-commit");
        if commits && self.checkout.files.values().any(|file| file.is_staged()) {
            return Ok(());
        }
        for name in &arguments.operands {
            let history = &self.checkout.history;
            let Some(commit) = history
                .find(name)
                .and_then(|found| history.commit_of(found))
            else {
                continue;
            };
            let (parent, tree) = (history.parent_tree(commit, 0)?, history.tree_of(commit)?);
            let contents = match self.invocation.name {
                "revert" => self.contents_after(tree, parent)?,
                _ => self.contents_after(parent, tree)?,
            };
            self.take_in(&contents, commits);
        }
        Ok(())
    }

    pub(super) fn am(&mut self) -> Result<()> {
        let is_under_way = self.checkout.git().state() == Some(InProgress::ApplyMailbox);
        match self.parse(PICK) {
            Some(arguments) => self.resume(&arguments, is_under_way),
            None => Ok(()),
        }
    }

    /// Merges `revision` into `HEAD`, or rebases `HEAD` on it.
    fn join(&mut self, arguments: &Arguments, revision: Revision, is_rebase: bool) -> Result<()> {
        let history = &self.checkout.history;
        let base = history.merge_base(revision)?;
        let is_fast_forward = base.is_some() && base == history.head;
        let is_up_to_date = base.is_some() && base == history.commit_of(revision);
        if is_up_to_date && !is_rebase && !history.has_fetched {
            return Ok(());
        }
        let contents = match (base, revision) {
            (Some(base), Revision::Known { tree, .. }) => {
                self.contents_after(history.tree_of(base)?, tree)?
            }
            _ => Vec::new(),
        };
        let key = match self.invocation.name {
            "pull" if self.setting("pull.autoStash").is_some() => "pull.autoStash",
            _ if is_rebase => "rebase.autoStash",
            _ => "merge.autoStash",
        };
        let files = self.checkout.snapshot();
        let is_any_staged = files.iter().any(|(_, file)| file.is_staged());
        if self.choice(arguments, "autostash", key) {
            self.step.remedy =
                self.without_autostash(arguments, &contents, is_rebase, is_fast_forward);
            self.autostash(&contents);
        } else if is_rebase && files.iter().any(|(_, file)| file.is_modified())
            || !is_fast_forward && is_any_staged
            || !self.take_in(&contents, !arguments.has("squash no-commit"))
        {
            return Ok(());
        }
        self.step.moves_head = true;
        let reached = if is_fast_forward {
            revision
        } else {
            Revision::Unknown
        };
        self.checkout.history.move_head(reached);
        Ok(())
    }

    /// The changes are stashed, and come back without their place in the index, or not at all.
    fn autostash(&mut self, contents: &[(PathBuf, Content)]) {
        let mut stashed = self.checkout.snapshot();
        stashed.retain(|(_, file)| file.is_modified());
        for (path, file) in &stashed {
            self.overwrite(path, file.head, false);
            self.checkout.file_mut(path).index = file.head;
        }
        self.take_in(contents, true);
        for (path, file) in stashed {
            self.checkout.file_mut(&path).disk = file.disk;
        }
    }

    /// A rebase needs a checkout without changes, unless a fast-forward does the same.
    fn without_autostash(
        &self,
        arguments: &Arguments,
        contents: &[(PathBuf, Content)],
        is_rebase: bool,
        is_fast_forward: bool,
    ) -> Remedy {
        let is_rewriting = arguments.has("i interactive onto root x exec f force-rebase");
        let mut command = match self.invocation.name {
            _ if is_rebase && (!is_fast_forward || is_rewriting) => return Remedy::Elsewhere,
            "rebase" if arguments.operands.len() > 1 => return Remedy::Elsewhere,
            "pull" => words(&["pull", "--no-rebase", "--no-autostash"]),
            _ => words(&["merge", "--no-autostash"]),
        };
        if is_rebase || arguments.has("ff-only") {
            command.push("--ff-only".to_owned());
        } else {
            for &(name, value) in &arguments.options {
                if !matches!(name, "autostash" | "no-rebase" | "rebase") {
                    command.extend(option_words(name, value));
                }
            }
        }
        command.extend(words(&arguments.operands));
        let needs_clean_index = !is_fast_forward || arguments.has("no-ff");
        if needs_clean_index && self.checkout.files.values().any(|file| file.is_staged())
            || contents.iter().any(|(path, content)| {
                let file = self.checkout.file(path);
                blocks(&file, *content) || is_revived(&file, *content)
            })
        {
            return Remedy::Elsewhere;
        }
        Remedy::Join(Move {
            command,
            obstacles: Vec::new(),
            revision: "HEAD".to_owned(),
        })
    }

    /// Returns the watched files that differ between two trees, with what the second holds for each.
    pub(super) fn contents_after(
        &mut self,
        from: ObjectId,
        to: ObjectId,
    ) -> Result<Vec<(PathBuf, Content)>> {
        let mut contents = self.checkout.history.differences(from, to)?;
        self.checkout.load_paths(contents.keys())?;
        contents.retain(|path, _| self.checkout.files.contains_key(path));
        Ok(contents.into_iter().collect())
    }

    /// Brings `contents` into the checkout. Returns `false` if a change is in the way.
    fn take_in(&mut self, contents: &[(PathBuf, Content)], commits: bool) -> bool {
        let is_done = self.carry_over(contents, false);
        if is_done && commits {
            for (path, content) in contents {
                self.checkout.file_mut(path).head = *content;
            }
        }
        is_done
    }

    /// Continues or gives up an operation that has stopped.
    fn resume(&mut self, arguments: &Arguments, is_under_way: bool) -> Result<()> {
        let is_rebase = self.invocation.name == "rebase";
        if !is_under_way {
            return Ok(());
        }
        if arguments.has("continue") {
            // A rebase does not go on while a tracked file has a change that is not staged.
            let mut files = self.checkout.files.values();
            if !is_rebase || !files.any(|file| file.is_tracked() && file.disk != file.index) {
                self.commit_index();
            }
        } else if arguments.has("abort skip") {
            let contents = self.checkout.contents_of(Revision::Head)?;
            if is_rebase {
                self.force(&contents, &Arguments::default())?;
            } else {
                self.reset_staged(&contents);
            }
        }
        self.step.moves_head = is_rebase;
        self.step.remedy = Remedy::Wait;
        Ok(())
    }
}
