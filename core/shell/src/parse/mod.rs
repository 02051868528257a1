//! Parses bash's grammar by recursive descent, with no backtracking and a limit on depth.
//!
//! The parser runs before every shell command, on text that a model wrote, so its cost must be small
//! and bounded. The existing parsing libraries do not meet that need, as `docs/guard.md` shows.
//!
//! `take` methods consume text and return it. `eat` methods consume the given text if it comes next,
//! and return whether it did. `expect` methods do the same, but fail if it did not.

mod commands;
mod plain;
mod redirections;
mod words;

pub use self::plain::{PlainWord, plain_words, runs_only_readers};
use crate::limits::MAX_DEPTH;
use crate::syntax::{Input, Script};

/// Returns the commands of `source` up to the first syntax error, since a shell would run those too,
/// and whether they are all of it.
pub(crate) fn script(source: &str) -> (Script, bool) {
    let mut script = Script::new();
    let mut parser = Parser::new(source, 0);
    let is_whole = parser.read_list(&mut script).is_ok() && parser.rest.is_empty();
    (script, is_whole)
}

/// The text is not valid shell syntax, or is nested too deeply.
struct SyntaxError;

type ParseResult<T> = Result<T, SyntaxError>;

const SEPARATORS: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'];

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    /// These here-documents had their `<<` on the current line, so their text starts on the next one.
    here_documents: Vec<HereDocument>,
}

/// A here-document whose text has not been read yet.
struct HereDocument {
    delimiter: String,
    /// The delimiter was quoted, so nothing in the text is expanded.
    is_literal: bool,
    strips_tabs: bool,
    /// The command that opened it is nested this deeply.
    depth: usize,
    text: Input,
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, depth: usize) -> Self {
        Self {
            rest: source,
            depth,
            here_documents: Vec::new(),
        }
    }

    /// Calls `parse` one level deeper. All recursion goes through here, which bounds the stack.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> ParseResult<T>) -> ParseResult<T> {
        if self.depth == MAX_DEPTH {
            return Err(SyntaxError);
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn take_until(&mut self, is_end: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(is_end).unwrap_or(self.rest.len()))
    }

    fn take_character(&mut self) -> &'a str {
        self.take(self.rest.ceil_char_boundary(1))
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.rest.starts_with(text);
        if is_next {
            self.take(text.len());
        }
        is_next
    }

    fn eat_any(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|choice| self.eat(choice))
    }

    fn expect(&mut self, text: &str) -> ParseResult<()> {
        self.eat(text).then_some(()).ok_or(SyntaxError)
    }

    fn is_at_keyword(&self, keyword: &str) -> bool {
        let rest = self.rest.strip_prefix(keyword);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(SEPARATORS))
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.is_at_keyword(keyword) && self.eat(keyword)
    }

    fn expect_keyword(&mut self, keyword: &str) -> ParseResult<()> {
        self.skip_lines();
        self.eat_keyword(keyword).then_some(()).ok_or(SyntaxError)
    }

    fn skip_blanks(&mut self) {
        while self.eat_any(&[" ", "\t", "\\\n"]).is_some() {}
        if self.rest.starts_with('#') {
            self.take_until(|character| character == '\n');
        }
    }

    /// Skips blanks, comments and line breaks, and reads any here-documents that start there.
    fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_here_documents();
            self.skip_blanks();
        }
    }
}

fn is_name_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
