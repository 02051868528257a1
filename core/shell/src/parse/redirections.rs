//! Parses redirections, such as `> file`, and here-documents.

use std::rc::Rc;

use super::{HereDocument, ParseResult, Parser, SyntaxError};
use crate::expand::unquote;
use crate::syntax::{Command, Input, Output, Part, Word};

/// Longer operators come first, so that `>>` is not read as `>`. The first line is zsh's alone.
/// Bash would read `>! file` as a write to a file named `!`, which nobody means.
#[rustfmt::skip]
const OPERATORS: [&str; 24] = [
    "&>>!", "&>>|", ">>&!", ">>&|", "&>!", "&>|", ">&!", ">&|", ">>!", ">>|", ">>&", ">!",
    "<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">|", ">&", ">",
];

impl Parser<'_> {
    /// Adds the redirection that comes next to `command`, and returns whether there was one.
    pub(super) fn redirection(&mut self, command: &mut Command) -> ParseResult<bool> {
        let start = self.rest;
        let descriptor = self.take_until(|character| !character.is_ascii_digit());
        // `<(` and `>(` start a word, not a redirection.
        let operators: &[_] = if self.is_at_word() { &[] } else { &OPERATORS };
        let Some(operator) = self.eat_any(operators) else {
            self.rest = start;
            return Ok(false);
        };
        command.redirects_output |= matches!(descriptor, "" | "1") && !operator.starts_with('<');
        let word = self.word()?;
        let is_descriptor = matches!(
            word.as_slice(),
            [Part::Unquoted(text)] if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
        );
        match operator {
            "<<<" => command.input = Some(Rc::new(word.into())),
            "<<" | "<<-" => command.input = Some(self.open_here_document(&word, operator)?),
            "<" | "<&" => command.other_words.push(word),
            ">&" if is_descriptor => {}
            _ => command.outputs.push(Output {
                file: word,
                keeps_content: operator.contains(">>") || operator == "<>",
            }),
        }
        Ok(true)
    }

    fn open_here_document(&mut self, word: &Word, operator: &str) -> ParseResult<Input> {
        let mut delimiter = String::new();
        for part in word {
            match part {
                Part::Unquoted(text) => delimiter.push_str(&unquote(text)),
                Part::Quoted(text) => delimiter.push_str(text),
                _ => return Err(SyntaxError),
            }
        }
        let text = Rc::default();
        self.here_documents.push(HereDocument {
            delimiter,
            is_literal: !matches!(word.as_slice(), [Part::Unquoted(text)] if !text.contains('\\')),
            strips_tabs: operator == "<<-",
            depth: self.depth,
            text: Rc::clone(&text),
        });
        Ok(text)
    }

    /// Reads the text of each here-document that was opened on the line that has just ended.
    pub(super) fn read_here_documents(&mut self) {
        for document in std::mem::take(&mut self.here_documents) {
            let lines = self.rest.split_inclusive('\n');
            let lines = lines.take_while(|line| {
                let line = line.trim_start_matches(|first| document.strips_tabs && first == '\t');
                line.trim_end_matches('\n') != document.delimiter
            });
            let text = self.take(lines.map(str::len).sum());
            self.take_until(|character| character == '\n');
            self.eat("\n");
            let word = if document.is_literal {
                vec![Part::Quoted(text.to_owned())]
            } else {
                let mut parser = Parser::new(text, self.depth.max(document.depth));
                // Nothing is predicted from text that has a syntax error.
                parser.double_quoted(None).unwrap_or_default()
            };
            document.text.get_or_init(|| word);
        }
    }
}
