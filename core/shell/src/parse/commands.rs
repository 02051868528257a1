//! Lists, pipelines, and simple and compound commands.

use std::rc::Rc;

use super::{Parsed, Parser, SEPARATORS, Unreadable, is_name_character};
use crate::syntax::{Command, Compound, Part, Script, Word};

/// The keywords that end a list.
const CLOSERS: [&str; 8] = ["}", "do", "done", "elif", "else", "esac", "fi", "then"];

impl Parser<'_> {
    /// Reads commands up to whatever closes their list. After an error, `script` has the whole ones.
    pub(super) fn list_into(&mut self, script: &mut Script) -> Parsed<()> {
        loop {
            self.skip_lines();
            if self.is_at_list_end() {
                return Ok(());
            }
            let start = script.len();
            self.chain_into(script)?;
            if self.eat("&") {
                let background = Compound::Subshell(script.split_off(start));
                script.push(background.into());
            } else if !self.is_at_list_end() && !self.rest.starts_with('\n') {
                self.expect(";")?;
            }
        }
    }

    /// A list and the token that closes it.
    pub(super) fn list(&mut self, closer: &str) -> Parsed<Script> {
        let mut script = Script::new();
        self.list_into(&mut script)?;
        self.expect(closer)?;
        Ok(script)
    }

    fn is_at_list_end(&self) -> bool {
        self.rest.is_empty()
            || [")", ";;", ";&"]
                .iter()
                .any(|end| self.rest.starts_with(end))
            || CLOSERS.iter().any(|closer| self.is_at_keyword(closer))
    }

    /// Commands joined by `&&`, `||` and pipes.
    fn chain_into(&mut self, script: &mut Script) -> Parsed<()> {
        let is_pipe = |operator| matches!(operator, Some("|" | "|&"));
        let mut before = None;
        loop {
            let mut command = self.nested(Self::command)?;
            let after = self.eat_any(&["&&", "||", "|&", "|"]);
            command.is_fallback = before == Some("||");
            command.is_forked = is_pipe(before) || is_pipe(after);
            script.push(command);
            if after.is_none() {
                return Ok(());
            }
            before = after;
            self.skip_lines();
        }
    }

    fn command(&mut self) -> Parsed<Command> {
        while self.eat_keyword("!") || self.eat_keyword("time") || self.eat_keyword("-p") {}
        let mut command = Command::default();
        command.compound = self.compound(&mut command.asides)?;
        loop {
            self.skip_blanks();
            if self.redirection(&mut command)? {
                continue;
            }
            if command.compound.is_some() || !self.is_at_word() {
                break;
            }
            match self.assigned_name().filter(|_| command.words.is_empty()) {
                Some(name) => {
                    command.assigned.push(name);
                    command.asides.push(self.word()?);
                }
                None => command.words.push(self.word()?),
            }
        }
        if self.rest.starts_with('(') {
            let [name] = command.words.as_slice() else {
                return Err(Unreadable);
            };
            return Ok(self.function(name)?.into());
        }
        Ok(command)
    }

    fn assigned_name(&self) -> Option<String> {
        let value = self.rest.trim_start_matches(is_name_character);
        let name = &self.rest[..self.rest.len() - value.len()];
        (value.starts_with('=') || value.starts_with("+=")).then(|| name.to_owned())
    }

    /// `asides` gets the words that are expanded but name no file.
    fn compound(&mut self, asides: &mut Vec<Word>) -> Parsed<Option<Compound>> {
        Ok(Some(if let Some(expression) = self.arithmetic()? {
            Compound::Subshell(expression)
        } else if self.eat("(") {
            Compound::Subshell(self.list(")")?)
        } else if self.eat_keyword("{") {
            Compound::Group(self.list("}")?)
        } else if self.eat_keyword("[[") {
            asides.append(&mut self.words_until("]]")?);
            Compound::Group(Script::new())
        } else if self.eat_keyword("if") {
            self.conditional()?
        } else if self.eat_keyword("while") || self.eat_keyword("until") {
            let mut round = self.list("do")?;
            round.append(&mut self.list("done")?);
            Compound::Branches(vec![round])
        } else if self.eat_keyword("for") {
            self.for_loop()?
        } else if self.eat_keyword("case") {
            self.case(asides)?
        } else if self.eat_keyword("function") {
            let name = self.word()?;
            self.function(&name)?
        } else {
            return Ok(None);
        }))
    }

    fn conditional(&mut self) -> Parsed<Compound> {
        let mut branches = Vec::new();
        loop {
            let mut branch = self.list("then")?;
            self.list_into(&mut branch)?;
            branches.push(branch);
            match self.eat_any(&["elif", "else", "fi"]).ok_or(Unreadable)? {
                "elif" => continue,
                "else" => branches.push(self.list("fi")?),
                _ => {}
            }
            return Ok(Compound::Branches(branches));
        }
    }

    fn for_loop(&mut self) -> Parsed<Compound> {
        self.skip_blanks();
        let counter = self.arithmetic()?;
        let variable = self.take_until(|character| !is_name_character(character));
        self.skip_lines();
        let mut values = Vec::new();
        if self.eat_keyword("in") {
            while self.skip_blanks_to_word() {
                values.push(self.word()?);
            }
        } else {
            values.push(vec![Part::Unknown(counter.unwrap_or_default())]);
        }
        self.eat(";");
        self.skip_lines();
        self.expect_keyword("do")?;
        Ok(Compound::For {
            variable: variable.to_owned(),
            values,
            body: self.list("done")?,
        })
    }

    fn case(&mut self, asides: &mut Vec<Word>) -> Parsed<Compound> {
        asides.push(self.word()?);
        self.skip_lines();
        self.expect_keyword("in")?;
        let mut branches = Vec::new();
        loop {
            self.skip_lines();
            if self.eat_keyword("esac") {
                return Ok(Compound::Branches(branches));
            }
            asides.append(&mut self.words_until(")")?);
            let mut branch = Script::new();
            self.list_into(&mut branch)?;
            branches.push(branch);
            self.eat_any(&[";;&", ";;", ";&"]);
        }
    }

    fn function(&mut self, name: &Word) -> Parsed<Compound> {
        let [Part::Bare(name)] = name.as_slice() else {
            return Err(Unreadable);
        };
        self.skip_blanks();
        if self.eat("(") {
            self.skip_blanks();
            self.expect(")")?;
        }
        self.skip_lines();
        let body = Rc::new(vec![self.nested(Self::command)?]);
        Ok(Compound::Function {
            name: name.clone(),
            body,
        })
    }

    /// The words of a test, a pattern or an array, among which operators mean nothing.
    pub(super) fn words_until(&mut self, closer: &str) -> Parsed<Vec<Word>> {
        let mut words = Vec::new();
        loop {
            self.skip_lines();
            if self.eat(closer) {
                return Ok(words);
            }
            if self.rest.starts_with(SEPARATORS) {
                self.take_character();
            } else {
                words.push(self.word()?);
            }
        }
    }

    fn skip_blanks_to_word(&mut self) -> bool {
        self.skip_blanks();
        self.is_at_word()
    }
}
