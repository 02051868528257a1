//! Reports that a line runs git. What git then does depends on a repository, which this crate does not read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::arguments::{Arguments, OptionSyntax};

/// These are the options that come before git's subcommand.
pub(crate) const OPTIONS: OptionSyntax =
    OptionSyntax::with_values("C c git-dir work-tree namespace config-env attr-source")
        .until_operand();

/// One run of git that is not known to be a read.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct GitCall {
    /// Git starts in this directory, if that can be known.
    pub directory: Option<PathBuf>,
    /// These words follow `git`. Text that is known only at run time is [`UNKNOWN`](crate::UNKNOWN).
    pub words: Vec<String>,
    /// The line sets these variables for git, whose names start with `GIT_`. A later one wins.
    pub variables: Vec<(String, String)>,
    /// The shell made these of the words from a wildcard.
    pub wildcard_matches: BTreeSet<String>,
    /// This many of the line's changes come before the call.
    pub changes_before: usize,
}

impl GitCall {
    /// Makes a call of `command`, whose words are separated by spaces.
    pub fn new(directory: &Path, command: &str) -> Self {
        Self {
            directory: Some(directory.to_owned()),
            words: command.split(' ').map(str::to_owned).collect(),
            ..Self::default()
        }
    }

    /// Returns git's own options. The operands are the subcommand and its words.
    pub fn options(&self) -> Arguments<'_> {
        let words: Vec<_> = self.words.iter().map(String::as_str).collect();
        OPTIONS.parse(&words)
    }

    /// Returns the value that the line gives to a variable.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let found = self.variables.iter().rfind(|(set, _)| set == name);
        found.map(|(_, value)| value.as_str())
    }
}

/// Splits an assignment such as `GIT_DIR=x`, if it is to one of git's variables.
pub(crate) fn variable_in(assignment: &str) -> Option<(String, String)> {
    let (name, value) = assignment.split_once('=')?;
    (name.starts_with("GIT_")).then(|| (name.to_owned(), value.to_owned()))
}
