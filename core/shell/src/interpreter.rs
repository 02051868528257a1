//! Goes through a parsed script as a shell would, keeping track of its directory, variables and
//! functions. Conditions are not evaluated: every branch is taken.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::arguments::OptionSyntax;
use crate::effects::{Change, Effects};
use crate::limits::{MAX_DEPTH, WorkLimit, truncate};

use crate::syntax::{Command, Compound, Part, Script, UNKNOWN, Word};
use crate::{expand, parse, programs};

/// The shell would split or expand an unquoted value with one of these characters, so it counts as unknown.
const SPLIT_OR_EXPANDED: [char; 6] = [' ', '\t', '\n', '*', '?', '['];

#[derive(Default)]
struct Shell {
    effects: Effects,
    /// Only `HOME` and the variables of the running `for` loops have known values.
    variables: HashMap<String, String>,
    functions: HashMap<String, Rc<Script>>,
    /// `cd -` returns to this directory.
    previous_cwd: Option<PathBuf>,
    /// The next `popd` returns to this directory.
    pushed_cwd: Option<PathBuf>,
    depth: usize,
}

/// Returns the changes that `command` would make if it ran in `cwd`, as far as its text shows them.
pub fn predict_changes(command: &str, cwd: &Path, home: Option<&Path>) -> Vec<Change> {
    let command = truncate(command);
    let home = home.map(|home| ("HOME".to_owned(), home.to_string_lossy().into_owned()));
    let mut shell = Shell {
        effects: Effects::new(cwd, WorkLimit::for_command(command)),
        variables: HashMap::from_iter(home),
        ..Shell::default()
    };
    shell.run(&parse::script(command));
    shell.effects.changes
}

impl Shell {
    fn run(&mut self, script: &Script) {
        if self.depth == MAX_DEPTH {
            return;
        }
        self.depth += 1;
        for command in script {
            if !self.effects.work.spend(0) {
                break;
            } else if command.is_in_pipeline {
                self.in_subshell(|shell| shell.run_command(command));
            } else if command.is_fallback {
                // If a command that may not run changes the directory, the directory is unknown.
                if self.in_subshell(|shell| shell.run_command(command)) {
                    self.effects.cwd = None;
                }
            } else {
                self.run_command(command);
            }
        }
        self.depth -= 1;
    }

    /// Calls `run` and then restores the directories. Returns whether `run` had changed directory.
    fn in_subshell(&mut self, run: impl FnOnce(&mut Self)) -> bool {
        let cwd = self.effects.cwd.clone();
        let saved = (self.previous_cwd.clone(), self.pushed_cwd.clone());
        run(self);
        (self.previous_cwd, self.pushed_cwd) = saved;
        let reached = std::mem::replace(&mut self.effects.cwd, cwd);
        reached != self.effects.cwd
    }

    fn run_command(&mut self, command: &Command) {
        let words = self.expand(&command.words);
        for word in &command.other_words {
            self.substitute(word);
        }
        for word in &command.outputs {
            // The shell refuses a redirection to several files.
            if let [file] = self.expand(std::slice::from_ref(word)).as_slice() {
                self.effects.write(file);
            }
        }
        let input = command.input.as_ref().and_then(|text| text.get());
        let input = input.map(|word| expand::unquote(&self.substitute(word)));
        for name in &command.assigned_names {
            self.variables.remove(name);
        }
        if let Some(compound) = &command.compound {
            self.run_compound(compound);
        } else if let Some(body) = words.first().and_then(|name| self.functions.get(name)) {
            self.run(&Rc::clone(body));
        } else {
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            self.run_program(&words, input.as_deref());
        }
    }

    fn run_compound(&mut self, compound: &Compound) {
        match compound {
            Compound::Group(script) => self.run(script),
            Compound::Subshell(script) => _ = self.in_subshell(|shell| shell.run(script)),
            Compound::Branches(branches) => {
                let mut has_moved = false;
                for branch in branches {
                    has_moved |= self.in_subshell(|shell| shell.run(branch));
                }
                if has_moved {
                    self.effects.cwd = None;
                }
            }
            Compound::For {
                variable,
                values,
                body,
            } => {
                for value in self.expand(values) {
                    self.variables.insert(variable.clone(), value);
                    self.run(body);
                }
                self.variables.remove(variable);
            }
            Compound::Function { name, body } => {
                self.functions.insert(name.clone(), Rc::clone(body));
            }
        }
    }

    fn run_program(&mut self, words: &[&str], input: Option<&str>) {
        let Some((program, words)) = words.split_first() else {
            return;
        };
        let program = program.rsplit('/').next().unwrap_or(program);
        if let Some((inner, directory)) = programs::inner_command(program, words) {
            if self.depth < MAX_DEPTH && self.effects.work.spend(words.len()) {
                self.depth += 1;
                if let Some(directory) = directory {
                    self.in_subshell(|shell| {
                        shell.effects.change_directory(directory);
                        shell.run_program(&inner, input);
                    });
                } else {
                    self.run_program(&inner, input);
                }
                self.depth -= 1;
            }
            return;
        }
        match program {
            "cd" | "pushd" | "popd" => self.change_directory(program, words),
            "declare" | "export" | "local" | "read" | "unset" => {
                for word in words {
                    let name = word.split('=').next().unwrap_or(word);
                    self.variables.remove(name);
                }
            }
            "sh" | "bash" | "dash" | "ksh" | "zsh" => self.run_inner_shell(words, input),
            _ => programs::predict(program, words, &mut self.effects),
        }
    }

    fn change_directory(&mut self, program: &str, words: &[&str]) {
        let from = self.effects.cwd.clone();
        let operands = OptionSyntax::FLAGS_ONLY.parse(words).operands;
        match (program, operands.as_slice(), self.variables.get("HOME")) {
            ("popd", [], _) => self.effects.cwd = self.pushed_cwd.take(),
            ("cd", ["-"], _) => self.effects.cwd = self.previous_cwd.take(),
            ("cd", [], Some(home)) => self.effects.change_directory(home),
            ("cd" | "pushd", [directory], _) => self.effects.change_directory(directory),
            _ => self.effects.cwd = None,
        }
        if program == "pushd" {
            self.pushed_cwd.clone_from(&from);
        }
        self.previous_cwd = from;
    }

    /// Runs the script that another shell is given with `-c` or on its standard input.
    fn run_inner_shell(&mut self, words: &[&str], input: Option<&str>) {
        let syntax = OptionSyntax::with_values("o O rcfile init-file").until_operand();
        let arguments = syntax.parse(words);
        let source = match (arguments.operands.first(), input) {
            (Some(&source), _) if arguments.has("c") => source,
            (None, Some(source)) => source,
            _ => return,
        };
        // With `-n`, the shell only checks the syntax and runs nothing. Parsing is slow, so each byte
        // is charged as eight units of the work that one prediction may do.
        if arguments.has("n") || !self.effects.work.spend(8 * source.len()) {
            return;
        }
        // An inner shell inherits no function and no loop variable.
        let variables = std::mem::take(&mut self.variables);
        if let Some(home) = variables.get("HOME") {
            self.variables.insert("HOME".to_owned(), home.clone());
        }
        let functions = std::mem::take(&mut self.functions);
        self.in_subshell(|shell| shell.run(&parse::script(source)));
        (self.variables, self.functions) = (variables, functions);
    }

    fn expand(&mut self, words: &[Word]) -> Vec<String> {
        let mut arguments = Vec::new();
        for word in words {
            let pattern = self.substitute(word);
            let home = self.variables.get("HOME").map(String::as_str);
            let Effects { cwd, work, .. } = &self.effects;
            arguments.extend(expand::arguments(pattern, cwd.as_deref(), home, work));
        }
        arguments
    }

    /// Turns a word into a *pattern* for [`expand`], which is text with a backslash before each quoted
    /// special character. It fills in variables, and predicts the changes of any `$(...)`.
    fn substitute(&mut self, word: &Word) -> String {
        let mut pattern = String::new();
        for part in word {
            let start = pattern.len();
            match part {
                Part::Unquoted(text) => pattern.push_str(text),
                Part::Quoted(text) => expand::push_quoted(&mut pattern, text),
                Part::Variable { name, is_quoted } => match self.variable(name) {
                    Some(value) if *is_quoted || !value.contains(SPLIT_OR_EXPANDED) => {
                        expand::push_quoted(&mut pattern, value);
                    }
                    _ => pattern.push(UNKNOWN),
                },
                Part::Unknown(script) => {
                    self.run(script);
                    pattern.push(UNKNOWN);
                }
            }
            if !self.effects.work.spend(pattern.len() - start) {
                return UNKNOWN.into();
            }
        }
        pattern
    }

    fn variable(&self, name: &str) -> Option<&str> {
        match name {
            "PWD" => self.effects.cwd.as_deref()?.to_str(),
            _ => self.variables.get(name).map(String::as_str),
        }
    }
}
