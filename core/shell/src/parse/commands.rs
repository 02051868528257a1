//! Parses commands: lists, pipelines, simple commands, and compound ones such as `if` and `for`.

use std::rc::Rc;

use super::{ParseResult, Parser, SEPARATORS, SyntaxError, is_name_character};
use crate::syntax::{Command, Compound, Part, Script, Word};

/// These operators and keywords end a list of commands.
const END_OPERATORS: [&str; 3] = [")", ";;", ";&"];
const END_KEYWORDS: [&str; 8] = ["}", "do", "done", "elif", "else", "esac", "fi", "then"];

impl Parser<'_> {
    /// Appends commands to `script` until their list ends. After a syntax error, the earlier commands stay.
    pub(super) fn read_list(&mut self, script: &mut Script) -> ParseResult<()> {
        loop {
            self.skip_lines();
            if self.is_at_list_end() {
                return Ok(());
            }
            let start = script.len();
            self.read_chain(script)?;
            if self.eat("&") {
                let background = Compound::Subshell(script.split_off(start));
                script.push(background.into());
            } else if !self.is_at_list_end() && !self.rest.starts_with('\n') {
                self.expect(";")?;
            }
        }
    }

    pub(super) fn list(&mut self, terminator: &str) -> ParseResult<Script> {
        let mut script = Script::new();
        self.read_list(&mut script)?;
        self.expect(terminator)?;
        Ok(script)
    }

    fn is_at_list_end(&self) -> bool {
        self.rest.is_empty()
            || END_OPERATORS.iter().any(|end| self.rest.starts_with(end))
            || END_KEYWORDS.iter().any(|end| self.is_at_keyword(end))
    }

    /// Appends the commands that are joined by `&&`, `||` and pipes to `script`.
    fn read_chain(&mut self, script: &mut Script) -> ParseResult<()> {
        let mut before = None;
        loop {
            let mut command = self.nested(Self::command)?;
            let after = self.eat_any(&["&&", "||", "|&", "|"]);
            command.is_fallback = before == Some("||");
            command.reads_pipe = matches!(before, Some("|" | "|&"));
            command.is_in_pipeline = command.reads_pipe || matches!(after, Some("|" | "|&"));
            script.push(command);
            if after.is_none() {
                return Ok(());
            }
            before = after;
            self.skip_lines();
        }
    }

    fn command(&mut self) -> ParseResult<Command> {
        while self.eat_keyword("!") || self.eat_keyword("time") || self.eat_keyword("-p") {}
        let mut command = Command::default();
        command.compound = self.compound(&mut command.other_words)?;
        loop {
            self.skip_blanks();
            if self.redirection(&mut command)? {
                continue;
            }
            if command.compound.is_some() || !self.is_at_word() {
                break;
            }
            match self.assigned_name() {
                Some(name) if command.words.is_empty() => {
                    command.assigned_names.push(name);
                    command.other_words.push(self.word()?);
                }
                _ => command.words.push(self.word()?),
            }
        }
        if self.rest.starts_with('(') {
            let [name] = command.words.as_slice() else {
                return Err(SyntaxError);
            };
            return Ok(self.function(name)?.into());
        }
        Ok(command)
    }

    /// Returns the name of the variable if an assignment such as `NAME=value` comes next.
    fn assigned_name(&self) -> Option<String> {
        let value = self.rest.trim_start_matches(is_name_character);
        let name = &self.rest[..self.rest.len() - value.len()];
        (value.starts_with('=') || value.starts_with("+=")).then(|| name.to_owned())
    }

    /// Parses a compound command if one comes next. The words of a `[[ ... ]]` test and of `case`
    /// patterns are added to `other_words`, because they may contain `$(...)`.
    fn compound(&mut self, other_words: &mut Vec<Word>) -> ParseResult<Option<Compound>> {
        Ok(Some(if let Some(expression) = self.arithmetic()? {
            Compound::Subshell(expression)
        } else if self.eat("(") {
            Compound::Subshell(self.list(")")?)
        } else if self.eat_keyword("{") {
            Compound::Group(self.list("}")?)
        } else if self.eat_keyword("[[") {
            other_words.append(&mut self.words_until("]]")?);
            Compound::Group(Script::new())
        } else if self.eat_keyword("if") {
            self.if_command()?
        } else if self.eat_keyword("while") || self.eat_keyword("until") {
            let mut body = self.list("do")?;
            body.append(&mut self.list("done")?);
            Compound::Branches(vec![body])
        } else if self.eat_keyword("for") {
            self.for_loop()?
        } else if self.eat_keyword("case") {
            self.case_command(other_words)?
        } else if self.eat_keyword("function") {
            let name = self.word()?;
            self.function(&name)?
        } else {
            return Ok(None);
        }))
    }

    fn if_command(&mut self) -> ParseResult<Compound> {
        let mut branches = Vec::new();
        loop {
            let mut branch = self.list("then")?;
            self.read_list(&mut branch)?;
            branches.push(branch);
            match self.eat_any(&["elif", "else", "fi"]).ok_or(SyntaxError)? {
                "elif" => continue,
                "else" => branches.push(self.list("fi")?),
                _ => {}
            }
            return Ok(Compound::Branches(branches));
        }
    }

    fn for_loop(&mut self) -> ParseResult<Compound> {
        self.skip_blanks();
        let counter = self.arithmetic()?;
        let variable = self.take_until(|character| !is_name_character(character));
        self.skip_lines();
        let mut values = Vec::new();
        if self.eat_keyword("in") {
            self.skip_blanks();
            while self.is_at_word() {
                values.push(self.word()?);
                self.skip_blanks();
            }
        } else {
            values.push(vec![Part::Unknown(counter.unwrap_or_default())]);
        }
        self.eat(";");
        self.expect_keyword("do")?;
        Ok(Compound::For {
            variable: variable.to_owned(),
            values,
            body: self.list("done")?,
        })
    }

    fn case_command(&mut self, other_words: &mut Vec<Word>) -> ParseResult<Compound> {
        other_words.push(self.word()?);
        self.expect_keyword("in")?;
        let mut branches = Vec::new();
        loop {
            self.skip_lines();
            if self.eat_keyword("esac") {
                return Ok(Compound::Branches(branches));
            }
            other_words.append(&mut self.words_until(")")?);
            let mut branch = Script::new();
            self.read_list(&mut branch)?;
            branches.push(branch);
            self.eat_any(&[";;&", ";;", ";&"]);
        }
    }

    fn function(&mut self, name: &Word) -> ParseResult<Compound> {
        let [Part::Unquoted(name)] = name.as_slice() else {
            return Err(SyntaxError);
        };
        self.skip_blanks();
        if self.eat("(") {
            self.skip_blanks();
            self.expect(")")?;
        }
        self.skip_lines();
        let body = Rc::new(vec![self.nested(Self::command)?]);
        let name = name.clone();
        Ok(Compound::Function { name, body })
    }

    /// Parses the words of a test, a `case` pattern or an array, and skips any operators among them.
    pub(super) fn words_until(&mut self, terminator: &str) -> ParseResult<Vec<Word>> {
        let mut words = Vec::new();
        loop {
            self.skip_lines();
            if self.eat(terminator) {
                return Ok(words);
            }
            if self.rest.starts_with(SEPARATORS) {
                self.take_character();
            } else {
                words.push(self.word()?);
            }
        }
    }
}
