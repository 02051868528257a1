//! Reads what comes before git's subcommand: where the command runs, and with which settings.

use std::path::{Path, PathBuf};

use acc_platform::paths::resolve;
use acc_shell::{Arguments, Change, GitCall, OptionSyntax, UNKNOWN};

use super::checkout::Checkout;

pub(super) struct Invocation<'a> {
    call: &'a GitCall,
    /// These options came before the subcommand.
    options: Arguments<'a>,
    /// This is the subcommand.
    pub(super) name: &'a str,
    /// These words follow the subcommand.
    pub(super) words: Vec<&'a str>,
    /// Git runs in this directory, after `-C`. Its links are resolved.
    pub(super) directory: PathBuf,
    /// This is the top of the checkout.
    pub(super) root: PathBuf,
    /// The command insists on this git directory.
    git_directory: Option<PathBuf>,
}

impl<'a> Invocation<'a> {
    /// Returns `None` if the command does nothing, or if its checkout cannot be known.
    pub(super) fn read(call: &'a GitCall) -> Option<Self> {
        let options = call.options();
        let (&name, words) = options.operands.split_first()?;
        // Another index is a scratch copy, which is how tools take a snapshot without harm.
        if options.has("h help v version bare") || call.variable("GIT_INDEX_FILE").is_some() {
            return None;
        }
        let mut directory = call.directory.as_deref().map(resolve);
        for value in options.values("C") {
            directory = locate(directory.as_deref(), value);
        }
        // A directory that the line has yet to make is most likely a new clone or worktree.
        let directory = directory.filter(|directory| directory.is_dir())?;
        let git_directory = match options.last_value("git-dir").or(call.variable("GIT_DIR")) {
            Some(value) => Some(locate(Some(&directory), value)?),
            None => None,
        };
        let work_tree = options.last_value("work-tree");
        let root = match (work_tree.or(call.variable("GIT_WORK_TREE")), &git_directory) {
            (Some(value), _) => locate(Some(&directory), value)?,
            (None, Some(_)) => directory.clone(),
            (None, None) => top_of(&directory)?.to_owned(),
        };
        // A directory that is made the working tree of some other repository is not followed.
        let found = if git_directory.is_some() {
            &root
        } else {
            &directory
        };
        if top_of(found) != Some(&root) {
            return None;
        }
        Some(Self {
            call,
            name,
            words: words.to_vec(),
            options,
            directory,
            root,
            git_directory,
        })
    }

    /// Returns whether the command uses the repository that `checkout` belongs to.
    pub(super) fn is_for(&self, checkout: &Checkout) -> bool {
        self.git_directory.as_ref().is_none_or(|directory| {
            *directory == self.root.join(".git") || *directory == resolve(checkout.git().git_dir())
        })
    }

    /// Returns the directory from which pathspecs count, relative to the top.
    pub(super) fn prefix(&self) -> &Path {
        let inner = self.directory.strip_prefix(&self.root);
        inner.unwrap_or(Path::new(""))
    }

    /// Returns whether an option such as `--literal-pathspecs`, or its variable, is set.
    pub(super) fn has_switch(&self, option: &str, variable: &str) -> bool {
        self.options.has(option) || self.call.variable(variable).is_some_and(is_true)
    }

    /// Returns whether the shell made `word` from a wildcard, so that the caller never spelt it out.
    pub(super) fn is_from_wildcard(&self, word: &str) -> bool {
        self.call.wildcard_matches.contains(word)
    }

    /// Returns the value that `-c` gives to a setting.
    pub(super) fn setting(&self, key: &str) -> Option<&'a str> {
        let mut found = None;
        for setting in self.options.values("c") {
            let (name, value) = setting.split_once('=').unwrap_or((setting, "true"));
            if name.eq_ignore_ascii_case(key) {
                found = Some(value);
            }
        }
        found
    }

    pub(super) fn config_options(&self) -> Vec<String> {
        let mut words = Vec::new();
        for setting in self.options.values("c") {
            words.extend(["-c".to_owned(), setting.to_owned()]);
        }
        words
    }

    /// Returns the directory inside the checkout that `git init` makes a repository of.
    pub(super) fn new_repository(&self) -> Option<PathBuf> {
        if self.name != "init" {
            return None;
        }
        let arguments = OptionSyntax::with_values("b initial-branch template").parse(&self.words);
        let top = locate(
            Some(&self.directory),
            arguments.operands.first().unwrap_or(&"."),
        )?;
        (top.starts_with(&self.root) && !top.join(".git").exists()).then_some(top)
    }

    /// Returns the files that the command plainly replaces, for a repository that cannot be read.
    pub(super) fn plainly_replaced_files(&self) -> Vec<Change> {
        let arguments = OptionSyntax::with_values("b B s source").parse(&self.words);
        let mut changes = Vec::new();
        if matches!(self.name, "checkout" | "mv" | "restore" | "rm")
            && (arguments.has("W worktree") || !arguments.has("n dry-run cached S staged"))
        {
            let paths = arguments
                .operands
                .iter()
                .map(|word| self.directory.join(word));
            changes.extend(paths.filter(|path| path.is_file()).map(Change::Replace));
        }
        changes
    }

    /// Returns the same call with `command` in the place of the subcommand, as an alias has it.
    pub(super) fn with_command(&self, command: Vec<String>) -> GitCall {
        let mut call = self.call.clone();
        let position = call.words.len() - self.words.len() - 1;
        call.words.splice(position..=position, command);
        call
    }
}

/// Returns the top of the checkout that `directory` is in.
pub(super) fn top_of(directory: &Path) -> Option<&Path> {
    let mut ancestors = directory.ancestors();
    ancestors.find(|ancestor| ancestor.join(".git").exists())
}

/// Reads a value as git reads a boolean. A mode such as `merges` for `pull.rebase` is true.
pub(super) fn is_true(value: &str) -> bool {
    let value = value.to_ascii_lowercase();
    !matches!(value.as_str(), "" | "0" | "false" | "no" | "off")
}

fn locate(base: Option<&Path>, word: &str) -> Option<PathBuf> {
    match base {
        _ if word.contains(UNKNOWN) => None,
        Some(base) => Some(resolve(&base.join(word))),
        None => word.starts_with('/').then(|| resolve(Path::new(word))),
    }
}
