//! Parses bash's grammar by recursive descent, with no backtracking and a limit on depth.
//!
//! The parser runs before every shell command, on text that a model wrote, so its cost must be small
//! and bounded. `docs/guard.md` shows that the cost of the existing parsing libraries is not.

mod commands;
mod parser;
mod redirections;
mod words;

use self::parser::{Parser, SyntaxError};
use crate::syntax::Script;

/// Returns the commands of `source` up to the first syntax error. A shell would run those too.
pub(crate) fn script(source: &str) -> Script {
    let mut script = Script::new();
    let (Ok(()) | Err(SyntaxError)) = Parser::new(source, 0).read_list(&mut script);
    script
}
