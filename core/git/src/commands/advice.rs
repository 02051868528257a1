//! Words the command that does the caller's own part of a step, and leaves the rest alone.
//!
//! The command must work as it is written, from the caller's directory and on the checkout as it is
//! now. Every word is quoted for the shell, and every path is made literal for git.

use std::path::{Path, PathBuf};

use acc_platform::paths::resolve;
use acc_shell::{UNKNOWN, quote};

use super::file::Content;
use super::forecast::{Action, Effect, Step};
use super::invocation::top_of;
use super::options::words;
use super::remedy::{Remedy, StashId, is_plain_text};

/// A longer command would push the reason for a refusal out of what some clients show.
const MAX_COMMAND_BYTES: usize = 140;
/// What the caller can do in place of a step.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Advice {
    /// A command does the caller's own part.
    OwnPart {
        /// This is the command.
        command: String,
        /// The command is for the first files only, to stay short. This one is for all of them.
        whole_command: Option<String>,
        /// The caller's commit message could not be repeated, so the command has its subject or a stand-in.
        lacks_message: bool,
    },
    /// The step cannot be done in this checkout. This command makes another in which it can.
    Elsewhere(String),
    /// The step concludes or gives up an operation as a whole, so no part of it can be done.
    Wait,
    /// The step would do nothing to anything of the caller's.
    NoPart,
}

impl Step {
    /// Returns what a caller in `cwd` can do instead. `own` are the effects that are the caller's
    /// to have, and `spared` those that must not happen.
    pub fn advise(&self, cwd: &Path, own: &[&Effect], spared: &[&Effect]) -> Advice {
        let wording = Wording::new(self, cwd);
        let mut own = own.to_vec();
        own.retain(|effect| effect.path.to_str().is_some_and(is_plain_text));
        let then = match &self.remedy {
            Remedy::Elsewhere => return wording.elsewhere("HEAD"),
            Remedy::Wait => return Advice::Wait,
            Remedy::Commit {
                is_merging: true, ..
            } if spared.iter().any(|it| it.file.is_staged()) => {
                return Advice::Wait;
            }
            Remedy::Reset(Some(next)) | Remedy::Join(next) => {
                let mut obstacles = next.obstacles.iter();
                if !obstacles.all(|path| own.iter().any(|effect| effect.path == *path))
                    || spared.iter().any(|effect| effect.action == Action::Rewrite)
                    || next.command.iter().any(|word| word.contains(UNKNOWN))
                {
                    return wording.elsewhere(&next.revision);
                }
                Some(wording.git(&next.command))
            }
            _ => None,
        };
        let whole = wording.line(&own, then.as_deref());
        if whole.is_empty() {
            return Advice::NoPart;
        }
        let mut command = whole.clone();
        let mut count = own.len();
        while command.len() > MAX_COMMAND_BYTES && count > 1 {
            count = usize::min(count - 1, MAX_COMMAND_BYTES / 2);
            command = wording.line(&own[..count], None);
        }
        Advice::OwnPart {
            whole_command: (command != whole).then_some(whole),
            command,
            lacks_message: matches!(
                self.remedy,
                Remedy::Commit {
                    is_message_whole: false,
                    ..
                }
            ),
        }
    }

    /// Returns what a caller in `cwd` can do instead of dropping a stash that is not its own.
    pub fn advise_on_stashes(&self, cwd: &Path, is_own: impl Fn(&StashId) -> bool) -> Advice {
        let Remedy::Unstash { verb, stashes } = &self.remedy else {
            return Advice::NoPart;
        };
        let (wording, mut commands) = (Wording::new(self, cwd), Vec::new());
        for (position, _) in stashes
            .iter()
            .enumerate()
            .filter(|(_, stash)| is_own(stash))
        {
            let name = format!("stash@{{{position}}}");
            if verb != "clear" {
                commands.push(wording.git(&words(&["stash", verb, &name])));
                break;
            }
            // The oldest goes first, so that the others keep their numbers.
            commands.insert(0, wording.git(&words(&["stash", "drop", &name])));
        }
        if commands.is_empty() {
            return Advice::NoPart;
        }
        Advice::OwnPart {
            command: commands.join(" && "),
            whole_command: None,
            lacks_message: false,
        }
    }
}

/// Writes commands for one step's checkout, as they must be typed in the caller's directory.
struct Wording<'a> {
    step: &'a Step,
    cwd: PathBuf,
    /// The caller's directory is in the step's checkout, so git needs no `-C`.
    is_inside: bool,
}

impl<'a> Wording<'a> {
    fn new(step: &'a Step, cwd: &Path) -> Self {
        let cwd = resolve(cwd);
        let is_inside = top_of(&cwd) == Some(&step.root);
        Self {
            step,
            cwd,
            is_inside,
        }
    }

    /// Returns the commands for `own`, followed by `then`. It is empty if there is nothing to do.
    fn line(&self, own: &[&Effect], then: Option<&str>) -> String {
        let mut commands = self.commands(own);
        commands.retain(|command| !command.is_empty());
        commands.extend(then.map(str::to_owned));
        commands.join(" && ")
    }

    fn commands(&self, own: &[&Effect]) -> Vec<String> {
        let (mut known, mut unknown, mut staged_deletions) = (Vec::new(), Vec::new(), Vec::new());
        for &effect in own {
            match (effect.file.was_in_index, effect.file.head) {
                (false, Content::Absent) => unknown.push(effect),
                (false, _) => staged_deletions.push(effect),
                (true, _) => known.push(effect),
            }
        }
        match &self.step.remedy {
            _ if own.is_empty() => Vec::new(),
            Remedy::Add => vec![self.on_files(&words(&["add"]), own)],
            Remedy::Commit {
                options,
                message,
                is_merging,
                ..
            } => {
                let commit = [&words(&["commit"]), options.as_slice(), message].concat();
                if *is_merging {
                    let present = [known, unknown].concat();
                    return vec![self.on_files(&words(&["add"]), &present), self.git(&commit)];
                }
                vec![
                    self.on_files(&words(&["add"]), &unknown),
                    self.on_files(&commit, own),
                ]
            }
            Remedy::Restore(options) if options.iter().any(|option| option.contains(UNKNOWN)) => {
                vec![self.on_files(&words(&["restore"]), &known)]
            }
            Remedy::Restore(options) => {
                vec![self.on_files(&[&words(&["restore"]), options.as_slice()].concat(), own)]
            }
            Remedy::Clean => vec![self.on_files(&words(&["clean", "-f"]), own)],
            Remedy::Stash(options) => {
                let mut push = [&words(&["stash", "push"]), options.as_slice()].concat();
                push.extend((!unknown.is_empty()).then(|| "-u".to_owned()));
                push.push("--".to_owned());
                // Git stashes no path that the index lacks, so a staged deletion is unstaged first.
                let unstage = words(&["restore", "--staged"]);
                vec![
                    self.on_files(&unstage, &staged_deletions),
                    self.on_files(&push, own),
                ]
            }
            Remedy::Reset(_) => {
                let mut tracked = [known, staged_deletions].concat();
                tracked.retain(|effect| effect.action == Action::Discard);
                unknown.retain(|effect| effect.action == Action::Discard);
                let mut restore = words(&["restore"]);
                if tracked
                    .iter()
                    .any(|effect| effect.file.index != effect.file.head)
                {
                    restore.push("-SW".to_owned());
                }
                vec![
                    self.on_files(&restore, &tracked),
                    self.on_files(&words(&["clean", "-f"]), &unknown),
                ]
            }
            Remedy::Unstash { .. }
            | Remedy::Join(_)
            | Remedy::Elsewhere
            | Remedy::Wait
            | Remedy::Nothing => Vec::new(),
        }
    }

    /// Returns `git COMMAND FILES`, or nothing if there are no files.
    fn on_files(&self, command: &[String], files: &[&Effect]) -> String {
        if files.is_empty() {
            return String::new();
        }
        let paths: Vec<_> = files
            .iter()
            .map(|effect| self.pathspec(&effect.path))
            .collect();
        let mut command = command.to_vec();
        if paths.iter().any(|path| path.starts_with('-')) && !command.ends_with(&words(&["--"])) {
            command.push("--".to_owned());
        }
        self.git(&[command, paths].concat())
    }

    fn pathspec(&self, path: &Path) -> String {
        // If the line changes directory first, a path from the top works both on its own and in the line.
        let absolute = self.step.root.join(path);
        let (is_from_top, path) = match absolute.strip_prefix(&self.cwd) {
            _ if !self.is_inside => (false, path),
            Ok(inner) if self.step.directory == self.cwd => (false, inner),
            _ => (true, path),
        };
        let path = path.to_string_lossy();
        let is_special =
            path.contains(['*', '?', '[', '\\']) || path.starts_with([':', '!', '^', '/']);
        match (is_from_top, is_special) {
            (false, false) => path.into_owned(),
            (false, true) => format!(":(literal){path}"),
            (true, false) => format!(":/{path}"),
            (true, true) => format!(":(top,literal){path}"),
        }
    }

    fn git(&self, command: &[String]) -> String {
        let mut line = String::from("git");
        if !self.is_inside {
            line += " -C ";
            line += &quote(&self.step.root.to_string_lossy());
        }
        for word in command {
            line.push(' ');
            line += &quote(word);
        }
        line
    }

    /// Advises a new worktree beside the checkout, at `revision`.
    fn elsewhere(&self, revision: &str) -> Advice {
        let root = self.step.root.to_string_lossy();
        let mut paths = (2..100).map(|number| format!("{root}-{number}"));
        let Some(path) = paths.find(|path| !Path::new(path).exists()) else {
            return Advice::Wait;
        };
        let mut command = words(&["worktree", "add", "--detach", &path]);
        if revision != "HEAD" && !revision.contains(UNKNOWN) {
            command.push(revision.to_owned());
        }
        Advice::Elsewhere(self.git(&command))
    }
}
