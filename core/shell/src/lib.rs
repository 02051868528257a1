//! Predicts which paths a shell command would change, without running it.
//!
//! `parse` turns the text into the tree that `syntax` defines. `interpreter` goes through that tree
//! as a shell would, using `expand` to turn words into arguments, and `programs` to find out what
//! each program does with its arguments. `effects` collects the predicted changes.
//!
//! A read must never be mistaken for a write. Nothing is therefore predicted for an unknown program,
//! or after a syntax error or a limit. Changes that were predicted before that point still count.

mod arguments;
mod effects;
mod expand;
mod interpreter;
mod limits;
mod parse;
mod programs;
mod syntax;
mod wildcard;

use std::path::Path;

pub use crate::effects::Change;
use crate::interpreter::Shell;
use crate::limits::WorkLimit;

/// Returns the changes that `command` would make if it ran in `cwd`, as far as its text shows them.
pub fn predict_changes(command: &str, cwd: &Path, home: Option<&Path>) -> Vec<Change> {
    let command = limits::truncate(command);
    let work = WorkLimit::for_command(command);
    Shell::new(cwd, home, &work).predict(&parse::script(command))
}
