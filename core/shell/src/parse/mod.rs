//! A recursive-descent parser for bash's grammar, with no backtracking and a limit on depth.
//!
//! It runs before every shell command on text that a model wrote, so its cost must be small and
//! bounded. `docs/guard.md` has the measurements of the parsing libraries, whose cost is not.

mod commands;
mod redirections;
mod words;

use super::MAX_DEPTH;
use super::syntax::Script;
use redirections::HereDocument;

/// The commands of `source`, up to the first that cannot be read.
pub(super) fn script(source: &str) -> Script {
    let mut script = Script::new();
    // The shell too runs what comes before a syntax error.
    let (Ok(()) | Err(Unreadable)) = Parser::new(source, 0).list_into(&mut script);
    script
}

/// A syntax error, or nesting past the limit.
struct Unreadable;

type Parsed<T> = Result<T, Unreadable>;

/// The characters that end a word.
const SEPARATORS: [char; 10] = [' ', '\t', '\n', ';', '&', '|', '(', ')', '<', '>'];

struct Parser<'a> {
    rest: &'a str,
    depth: usize,
    /// Those that were opened on this line, whose text starts on the next.
    here_documents: Vec<HereDocument>,
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, depth: usize) -> Self {
        Self {
            rest: source,
            depth,
            here_documents: Vec::new(),
        }
    }

    /// Every cycle of the grammar passes through here.
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(Unreadable);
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
        let rest = self.rest.strip_prefix(text);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// The first of `choices` that comes next.
    fn eat_any(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|choice| self.eat(choice))
    }

    fn expect(&mut self, text: &str) -> Parsed<()> {
        self.eat(text).then_some(()).ok_or(Unreadable)
    }

    fn is_at_keyword(&self, keyword: &str) -> bool {
        let rest = self.rest.strip_prefix(keyword);
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(SEPARATORS))
    }

    fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.skip_blanks();
        self.is_at_keyword(keyword) && self.eat(keyword)
    }

    fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        self.eat_keyword(keyword).then_some(()).ok_or(Unreadable)
    }

    /// Skips to the next token or line end.
    fn skip_blanks(&mut self) {
        while self.eat_any(&[" ", "\t", "\\\n"]).is_some() {}
        if self.rest.starts_with('#') {
            self.take_until(|character| character == '\n');
        }
    }

    /// Skips to the next token, reading the here-documents on the way.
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
