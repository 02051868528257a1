//! Redirections and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use super::{Parsed, Parser, Unreadable};
use crate::expand::literal;
use crate::syntax::{Command, Part, Word};

/// Each comes before those that it starts with.
const OPERATORS: [&str; 12] = [
    "<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">|", ">&", ">",
];

pub(super) struct HereDocument {
    delimiter: String,
    /// Its delimiter was quoted, so nothing in it expands.
    is_literal: bool,
    strips_tabs: bool,
    /// That of its command.
    depth: usize,
    text: Rc<OnceCell<Word>>,
}

impl Parser<'_> {
    /// Adds the redirection that comes next, if one does.
    pub(super) fn redirection(&mut self, command: &mut Command) -> Parsed<bool> {
        let start = self.rest;
        self.take_until(|character| !character.is_ascii_digit());
        let operator = (!self.is_at_word()).then(|| self.eat_any(&OPERATORS));
        let Some(operator) = operator.flatten() else {
            self.rest = start;
            return Ok(false);
        };
        let word = self.word()?;
        let is_descriptor = matches!(
            word.as_slice(),
            [Part::Bare(text)] if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-')
        );
        match operator {
            "<<<" => command.input = Some(Rc::new(word.into())),
            "<<" | "<<-" => command.input = Some(self.open_here_document(&word, operator)?),
            "<" | "<&" => command.asides.push(word),
            ">&" if is_descriptor => {}
            _ => command.outputs.push(word),
        }
        Ok(true)
    }

    fn open_here_document(&mut self, word: &Word, operator: &str) -> Parsed<Rc<OnceCell<Word>>> {
        let delimiter = word.iter().map(|part| match part {
            Part::Bare(text) => Ok(literal(text)),
            Part::Quoted(text) => Ok(text.clone()),
            _ => Err(Unreadable),
        });
        let text = Rc::default();
        self.here_documents.push(HereDocument {
            delimiter: delimiter.collect::<Parsed<_>>()?,
            is_literal: !matches!(word.as_slice(), [Part::Bare(text)] if !text.contains('\\')),
            strips_tabs: operator == "<<-",
            depth: self.depth,
            text: Rc::clone(&text),
        });
        Ok(text)
    }

    pub(super) fn read_here_documents(&mut self) {
        for document in std::mem::take(&mut self.here_documents) {
            let is_content = |line: &&str| {
                let line = line.trim_start_matches(|first| document.strips_tabs && first == '\t');
                line.trim_end_matches('\n') != document.delimiter
            };
            let lines = self.rest.split_inclusive('\n').take_while(is_content);
            let text = self.take(lines.map(str::len).sum());
            self.take_until(|character| character == '\n');
            self.eat("\n");
            document.text.get_or_init(|| {
                if document.is_literal {
                    vec![Part::Quoted(text.to_owned())]
                } else {
                    let mut parser = Parser::new(text, self.depth.max(document.depth));
                    parser.interpolated(None).unwrap_or_default()
                }
            });
        }
    }
}
