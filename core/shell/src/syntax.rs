//! As much of a shell script as decides which files it changes.

use std::cell::OnceCell;
use std::rc::Rc;

pub(super) type Script = Vec<Command>;

#[derive(Debug, Default)]
pub(super) struct Command {
    /// It follows `||`, so it runs only if what came before it failed.
    pub(super) is_fallback: bool,
    /// It is part of a pipeline, so its `cd` ends with it.
    pub(super) is_forked: bool,
    pub(super) words: Vec<Word>,
    pub(super) compound: Option<Compound>,
    /// The files that its output is redirected to.
    pub(super) outputs: Vec<Word>,
    /// Its here-string, or its here-document, which is filled in once the line has ended.
    pub(super) input: Option<Rc<OnceCell<Word>>>,
    /// Expanded, but no arguments: assigned values, tests and files that are read.
    pub(super) asides: Vec<Word>,
    /// The variables that it sets.
    pub(super) assigned: Vec<String>,
}

impl From<Compound> for Command {
    fn from(compound: Compound) -> Self {
        Self {
            compound: Some(compound),
            ..Self::default()
        }
    }
}

#[derive(Debug)]
pub(super) enum Compound {
    Group(Script),
    Subshell(Script),
    /// Parts of which any or none may run: those of `if`, `case` and `while`.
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

pub(super) type Word = Vec<Part>;

#[derive(Debug)]
pub(super) enum Part {
    /// Text with its backslashes, in which braces, tildes and globs count.
    Bare(String),
    Quoted(String),
    Variable {
        name: String,
        is_quoted: bool,
    },
    /// Text that cannot be known, and the commands that run to produce it.
    Unknown(Script),
}
