//! Defines the syntax tree of a shell script, which keeps only what decides which files the script changes.

use std::cell::OnceCell;
use std::rc::Rc;

/// This character stands in a word for text that is known only when the command runs.
pub const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

pub(crate) type Script = Vec<Command>;

#[derive(Debug, Default)]
#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub(crate) struct Command {
    /// The command follows `||`, so it runs only if the one before it failed.
    pub(crate) is_fallback: bool,
    /// The command runs in a subshell of a pipeline, so a `cd` in it affects no later command.
    pub(crate) is_in_pipeline: bool,
    /// The command follows a `|`.
    pub(crate) reads_pipe: bool,
    /// Its standard output goes to a file or to another descriptor.
    pub(crate) redirects_output: bool,
    pub(crate) words: Vec<Word>,
    pub(crate) compound: Option<Compound>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) input: Option<Input>,
    /// These words are not arguments, but may contain `$(...)`: assignments, tests and input files.
    pub(crate) other_words: Vec<Word>,
    pub(crate) assigned_names: Vec<String>,
}

/// A file that a command's output is redirected to.
#[derive(Debug)]
pub(crate) struct Output {
    pub(crate) file: Word,
    /// The file is not emptied first, as with `>>`.
    pub(crate) keeps_content: bool,
}

/// A here-string (`<<<`) or a here-document (`<<`), whose text follows the line and is filled in later.
pub(crate) type Input = Rc<OnceCell<Word>>;

impl From<Compound> for Command {
    fn from(compound: Compound) -> Self {
        Self {
            compound: Some(compound),
            ..Self::default()
        }
    }
}

#[derive(Debug)]
pub(crate) enum Compound {
    Group(Script),
    Subshell(Script),
    /// Each of these may or may not run. They are the branches of `if` or `case`, or a `while` loop.
    Branches(Vec<Script>),
    For {
        variable: String,
        values: Vec<Word>,
        body: Script,
    },
    Function {
        name: String,
        body: Rc<Script>,
    },
}

pub(crate) type Word = Vec<Part>;

#[derive(Debug)]
pub(crate) enum Part {
    /// This text still has its backslashes, and its braces, tildes and wildcards will be expanded.
    Unquoted(String),
    Quoted(String),
    Variable {
        name: String,
        is_quoted: bool,
    },
    /// The text is what these commands print, as with `$(...)`.
    Output {
        script: Script,
        is_quoted: bool,
    },
    /// The text is known only at run time, when these commands have run, as with `<(...)`.
    Unknown(Script),
}
