//! Words: quoting, variables and substitutions.

use super::{Parsed, Parser, SEPARATORS, Unreadable, is_name_character};
use crate::UNKNOWN;
use crate::syntax::{Command, Compound, Part, Script, Word};

impl Parser<'_> {
    pub(super) fn is_at_word(&self) -> bool {
        self.rest.starts_with(|first| !SEPARATORS.contains(&first))
            || self.rest.starts_with("<(")
            || self.rest.starts_with(">(")
    }

    pub(super) fn word(&mut self) -> Parsed<Word> {
        self.skip_blanks();
        let mut word = Word::with_capacity(1);
        while self.is_at_word() {
            let start = self.rest;
            match self.take_character() {
                "'" => word.push(self.single_quoted()?),
                "\"" => word.append(&mut self.interpolated(Some("\""))?),
                "`" => word.push(self.backticks()?),
                "$" if self.eat("'") => word.push(self.c_string()?),
                "$" if self.rest.starts_with('"') => {}
                "$" => word.push(self.dollar(false)?),
                "<" | ">" => word.push(self.substitution()?),
                _ => {
                    self.rest = start;
                    self.bare(&mut word)?;
                }
            }
        }
        if word.is_empty() {
            Err(Unreadable)
        } else {
            Ok(word)
        }
    }

    fn bare(&mut self, word: &mut Word) -> Parsed<()> {
        let start = self.rest;
        loop {
            self.take_until(|next| SEPARATORS.contains(&next) || "\\'\"`$".contains(next));
            if !self.eat("\\") {
                break;
            }
            self.take_character();
        }
        let text = &start[..start.len() - self.rest.len()];
        word.push(Part::Bare(text.to_owned()));
        // An array or an extended glob.
        if text.ends_with(['=', '?', '*', '+', '@', '!']) && self.eat("(") {
            word.push(unknown(self.nested(|parser| parser.words_until(")"))?));
        }
        Ok(())
    }

    fn single_quoted(&mut self) -> Parsed<Part> {
        let text = self.take_until(|character| character == '\'');
        self.expect("'")?;
        Ok(Part::Quoted(text.to_owned()))
    }

    /// `$'…'`.
    fn c_string(&mut self) -> Parsed<Part> {
        let mut text = String::new();
        loop {
            text.push_str(self.take_until(|character| "\\'".contains(character)));
            if !self.eat("\\") {
                return self.expect("'").map(|()| Part::Quoted(text));
            }
            match self.take_character() {
                "n" => text.push('\n'),
                "t" => text.push('\t'),
                itself @ ("\\" | "'" | "\"") => text.push_str(itself),
                _ => text.push(UNKNOWN),
            }
        }
    }

    /// Text that is literal but for its expansions, up to `closer` or else to the end.
    pub(super) fn interpolated(&mut self, closer: Option<&str>) -> Parsed<Word> {
        let mut word = Word::new();
        let mut text = String::new();
        loop {
            text.push_str(self.take_until(|character| "\\\"`$".contains(character)));
            let expansion = match self.take_character() {
                "" if closer.is_some() => return Err(Unreadable),
                end if end == closer.unwrap_or_default() => break,
                "`" => self.backticks()?,
                "$" => self.dollar(true)?,
                "\\" if self.eat("\n") => continue,
                "\\" => {
                    let escapable = ["$", "`", "\\", closer.unwrap_or("$")];
                    text.push_str(
                        escapable
                            .into_iter()
                            .find(|it| self.eat(it))
                            .unwrap_or("\\"),
                    );
                    continue;
                }
                quote => {
                    text.push_str(quote);
                    continue;
                }
            };
            word.extend([Part::Quoted(std::mem::take(&mut text)), expansion]);
        }
        word.push(Part::Quoted(text));
        Ok(word)
    }

    /// What follows a `$`.
    fn dollar(&mut self, is_quoted: bool) -> Parsed<Part> {
        if let Some(expression) = self.arithmetic()? {
            return Ok(Part::Unknown(expression));
        }
        if self.rest.starts_with('(') {
            return self.substitution();
        }
        let is_braced = self.eat("{");
        let name = self
            .take_until(|character| !is_name_character(character))
            .to_owned();
        if is_braced && !self.eat("}") {
            self.nested(|parser| parser.modifier(is_quoted))
        } else if !name.is_empty() || self.eat_any(&["$", "#", "?", "!", "@", "*", "-"]).is_some() {
            Ok(Part::Variable { name, is_quoted })
        } else {
            Ok(Part::Quoted("$".to_owned()))
        }
    }

    /// The rest of `${name:-word}` and its like.
    fn modifier(&mut self, is_quoted: bool) -> Parsed<Part> {
        let mut word = Word::new();
        loop {
            self.take_until(|character| "\\'\"`$}".contains(character));
            match self.take_character() {
                "" => return Err(Unreadable),
                "}" => return Ok(unknown(vec![word])),
                "\\" => _ = self.take_character(),
                "'" => word.push(self.single_quoted()?),
                "\"" => word.append(&mut self.interpolated(Some("\""))?),
                "`" => word.push(self.backticks()?),
                _ => word.push(self.dollar(is_quoted)?),
            }
        }
    }

    /// The parentheses after `$`, `<` or `>`. A line end within them starts no outer here-document.
    fn substitution(&mut self) -> Parsed<Part> {
        self.expect("(")?;
        let outer = std::mem::take(&mut self.here_documents);
        let script = self.list(")")?;
        self.here_documents = outer;
        Ok(forked(script))
    }

    fn backticks(&mut self) -> Parsed<Part> {
        let mut source = String::new();
        loop {
            source.push_str(self.take_until(|character| "\\`".contains(character)));
            if !self.eat("\\") {
                break;
            }
            source.push_str(self.eat_any(&["$", "`", "\\"]).unwrap_or("\\"));
        }
        self.expect("`")?;
        let mut script = Script::new();
        Parser::new(&source, self.depth).list_into(&mut script)?;
        Ok(forked(script))
    }

    /// The substitutions in `((…))`. If the two do not close together, they open subshells.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Script>> {
        let Some(inside) = self.rest.strip_prefix("((") else {
            return Ok(None);
        };
        let mut open = 1;
        let end = inside.bytes().position(|byte| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0
        });
        let (expression, rest) = inside.split_at(end.ok_or(Unreadable)?);
        let Some(rest) = rest.strip_prefix("))") else {
            return Ok(None);
        };
        self.rest = rest;
        let word =
            Parser::new(expression, self.depth).nested(|parser| parser.interpolated(None))?;
        Ok(Some(expanding(vec![word])))
    }
}

fn forked(script: Script) -> Part {
    Part::Unknown(vec![Compound::Subshell(script).into()])
}

fn unknown(words: Vec<Word>) -> Part {
    Part::Unknown(expanding(words))
}

/// A script that does nothing but expand `asides`.
fn expanding(asides: Vec<Word>) -> Script {
    vec![Command {
        asides,
        ..Command::default()
    }]
}
