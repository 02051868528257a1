//! Parses one word of a command, with its quotes, variables and substitutions such as `$(...)`.

use super::{ParseResult, Parser, SEPARATORS, SyntaxError, is_name_character};
use crate::syntax::{Command, Compound, Part, Script, UNKNOWN, Word};

impl Parser<'_> {
    pub(super) fn is_at_word(&self) -> bool {
        self.rest.starts_with(|first| !SEPARATORS.contains(&first))
            || self.rest.starts_with("<(")
            || self.rest.starts_with(">(")
    }

    pub(super) fn word(&mut self) -> ParseResult<Word> {
        self.skip_blanks();
        let mut word = Word::with_capacity(1);
        while self.is_at_word() {
            let start = self.rest;
            match self.take_character() {
                "'" => word.push(self.single_quoted()?),
                "\"" => word.append(&mut self.double_quoted(Some("\""))?),
                "`" => word.push(self.backticks(false)?),
                "$" if self.eat("'") => word.push(self.ansi_c_quoted()?),
                "$" if self.rest.starts_with('"') => {}
                "$" => word.push(self.dollar(false)?),
                "<" | ">" => word.push(Part::Unknown(self.substitution()?)),
                _ => {
                    self.rest = start;
                    self.unquoted(&mut word)?;
                }
            }
        }
        if word.is_empty() {
            return Err(SyntaxError);
        }
        Ok(word)
    }

    fn unquoted(&mut self, word: &mut Word) -> ParseResult<()> {
        let start = self.rest;
        loop {
            self.take_until(|next| SEPARATORS.contains(&next) || "\\'\"`$".contains(next));
            if !self.eat("\\") {
                break;
            }
            self.take_character();
        }
        let text = &start[..start.len() - self.rest.len()];
        word.push(Part::Unquoted(text.to_owned()));
        // A parenthesis here starts an array, as in `a=(b c)`, or an extended pattern, as in `@(b|c)`.
        if text.ends_with(['=', '?', '*', '+', '@', '!']) && self.eat("(") {
            let words = self.nested(|parser| parser.words_until(")"))?;
            word.push(Part::Unknown(expansion_script(words)));
        }
        Ok(())
    }

    fn single_quoted(&mut self) -> ParseResult<Part> {
        let text = self.take_until(|character| character == '\'');
        self.expect("'")?;
        Ok(Part::Quoted(text.to_owned()))
    }

    /// Parses the rest of `$'…'`, in which backslash escapes work as in C.
    fn ansi_c_quoted(&mut self) -> ParseResult<Part> {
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

    /// Parses text in which only `$`, backticks and backslashes are special. It ends at `terminator`.
    /// If that is `None`, as for a here-document, it ends with the input.
    pub(super) fn double_quoted(&mut self, terminator: Option<&'static str>) -> ParseResult<Word> {
        let mut word = Word::new();
        let mut text = String::new();
        loop {
            text.push_str(self.take_until(|character| "\\\"`$".contains(character)));
            let expansion = match self.take_character() {
                "" if terminator.is_some() => return Err(SyntaxError),
                end if end == terminator.unwrap_or("") => break,
                "`" => self.backticks(true)?,
                "$" => self.dollar(true)?,
                "\\" if self.eat("\n") => continue,
                "\\" => {
                    let escapable = ["$", "`", "\\", terminator.unwrap_or("$")];
                    text.push_str(self.eat_any(&escapable).unwrap_or("\\"));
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

    /// Parses what follows a `$`.
    fn dollar(&mut self, is_quoted: bool) -> ParseResult<Part> {
        if let Some(expression) = self.arithmetic()? {
            return Ok(Part::Unknown(expression));
        }
        if self.rest.starts_with('(') {
            let script = self.substitution()?;
            return Ok(Part::Output { script, is_quoted });
        }
        let is_braced = self.eat("{");
        let name = self.take_until(|next| !is_name_character(next)).to_owned();
        if is_braced && !self.eat("}") {
            self.nested(|parser| parser.parameter_operator(is_quoted))
        } else if !name.is_empty() || self.eat_any(&["$", "#", "?", "!", "@", "*", "-"]).is_some() {
            Ok(Part::Variable { name, is_quoted })
        } else {
            Ok(Part::Quoted("$".to_owned()))
        }
    }

    /// Parses the rest of a form such as `${name:-word}`, whose value is never known.
    fn parameter_operator(&mut self, is_quoted: bool) -> ParseResult<Part> {
        let mut word = Word::new();
        loop {
            self.take_until(|character| "\\'\"`$}".contains(character));
            match self.take_character() {
                "" => return Err(SyntaxError),
                "}" => return Ok(Part::Unknown(expansion_script(vec![word]))),
                "\\" => _ = self.take_character(),
                "'" => word.push(self.single_quoted()?),
                "\"" => word.append(&mut self.double_quoted(Some("\""))?),
                "`" => word.push(self.backticks(is_quoted)?),
                _ => word.push(self.dollar(is_quoted)?),
            }
        }
    }

    /// Parses the `(...)` after `$`, `<` or `>`. If a `<<` came earlier on the line, its text starts
    /// only after the closing parenthesis, and not at a line break between the parentheses.
    fn substitution(&mut self) -> ParseResult<Script> {
        self.expect("(")?;
        let outer = std::mem::take(&mut self.here_documents);
        let script = self.list(")")?;
        self.here_documents = outer;
        Ok(in_subshell(script))
    }

    fn backticks(&mut self, is_quoted: bool) -> ParseResult<Part> {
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
        Parser::new(&source, self.depth).read_list(&mut script)?;
        let script = in_subshell(script);
        Ok(Part::Output { script, is_quoted })
    }

    /// Parses `((…))` if it comes next, and returns a script that runs any `$(...)` inside it. Returns
    /// `None` for two parentheses that do not close together, because those are nested subshells.
    pub(super) fn arithmetic(&mut self) -> ParseResult<Option<Script>> {
        let Some(inside) = self.rest.strip_prefix("((") else {
            return Ok(None);
        };
        let mut open = 1;
        let end = inside.bytes().position(|byte| {
            open += i32::from(byte == b'(') - i32::from(byte == b')');
            open == 0
        });
        let (expression, rest) = inside.split_at(end.ok_or(SyntaxError)?);
        let Some(rest) = rest.strip_prefix("))") else {
            return Ok(None);
        };
        self.rest = rest;
        let word =
            Parser::new(expression, self.depth).nested(|parser| parser.double_quoted(None))?;
        Ok(Some(expansion_script(vec![word])))
    }
}

fn in_subshell(script: Script) -> Script {
    vec![Compound::Subshell(script).into()]
}

/// Returns a script that only expands the given words, and so runs any `$(...)` inside them.
fn expansion_script(other_words: Vec<Word>) -> Script {
    vec![Command {
        other_words,
        ..Command::default()
    }]
}
