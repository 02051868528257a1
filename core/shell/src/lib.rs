//! Predicts which paths a shell command would change, without running it.
//!
//! [`parse`] turns the text into a [`syntax::Script`], [`walk`] follows it as a shell would, with
//! [`expand`] for its words, and [`programs`] knows what each command does with its arguments.
//!
//! A read must never be taken for a write, so whatever is unknown, unreadable or past a limit
//! predicts nothing. What was predicted before that point stands.

mod arguments;
mod effects;
mod expand;
mod parse;
mod programs;
mod syntax;
mod walk;

use std::cell::Cell;
use std::path::{Path, PathBuf};

/// A change to an absolute path, in which links are still unresolved.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Change {
    /// The file is created or written. If the path is a link, the file that it leads to is.
    Write(PathBuf),
    /// The name is removed, moved or replaced, with all that is beneath it. A link is not followed.
    Replace(PathBuf),
}

/// Stands in a word for text that only running the command would tell.
const UNKNOWN: char = char::REPLACEMENT_CHARACTER;

/// How much of a command is read, in whole lines.
const MAX_BYTES: usize = 2 << 20;

/// How deep constructs, function calls and inner shells are followed.
const MAX_DEPTH: usize = 64;

/// The paths that `command` would change if it ran in `cwd`, as far as its text tells.
pub fn writes(command: &str, cwd: &Path, home: Option<&Path>) -> Vec<Change> {
    let command = match command.len() {
        ..=MAX_BYTES => command,
        _ => {
            &command[..command.as_bytes()[..MAX_BYTES]
                .iter()
                .rposition(|&byte| byte == b'\n')
                .unwrap_or(0)]
        }
    };
    walk::writes(command, cwd, home, &Budget::for_command(command))
}

/// The work left for loops, braces, globs and inner shells, which can multiply a short text.
/// One unit is about what one byte costs to copy and examine.
struct Budget(Cell<usize>);

impl Budget {
    /// What a command, a word or a directory entry costs beyond its bytes.
    const STEP: usize = 32;

    fn for_command(command: &str) -> Self {
        Self(Cell::new((8 << 20) + 64 * command.len()))
    }

    /// Pays for one step over `bytes`. Once this fails, it always does.
    fn spend(&self, bytes: usize) -> bool {
        let left = self.0.get().saturating_sub(Self::STEP + bytes);
        self.0.set(left);
        left > 0
    }
}
