//! Follows a script as a shell would, taking every branch.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::arguments::Grammar;
use super::effects::Effects;
use super::syntax::{Command, Compound, Part, Script, Word};
use super::{Budget, MAX_DEPTH, UNKNOWN, expand, parse, programs};
use crate::Change;

pub(super) fn writes(
    source: &str,
    cwd: &Path,
    home: Option<&Path>,
    budget: &Budget,
) -> Vec<Change> {
    let mut shell = Shell {
        effects: Effects::new(cwd, budget),
        variables: HashMap::new(),
        functions: HashMap::new(),
        left: None,
        pushed: None,
        depth: 0,
    };
    let home = home.map(|home| ("HOME".to_owned(), home.to_string_lossy().into_owned()));
    shell.variables.extend(home);
    shell.run(&parse::script(source));
    shell.effects.into_targets()
}

struct Shell<'a> {
    effects: Effects<'a>,
    /// `HOME`, and the variables of the `for` loops that are running.
    variables: HashMap<String, String>,
    functions: HashMap<String, Rc<Script>>,
    /// Where `cd -` leads.
    left: Option<PathBuf>,
    /// Where the next `popd` leads.
    pushed: Option<PathBuf>,
    depth: usize,
}

impl Shell<'_> {
    fn run(&mut self, script: &Script) {
        if self.depth == MAX_DEPTH {
            return;
        }
        self.depth += 1;
        for command in script {
            if !self.effects.budget.spend(0) {
                break;
            } else if command.is_forked {
                self.forked(|shell| shell.command(command));
            } else if command.is_fallback {
                let is_moved = self.forked(|shell| shell.command(command));
                self.effects.cwd.take_if(|_| is_moved);
            } else {
                self.command(command);
            }
        }
        self.depth -= 1;
    }

    /// Runs something and returns to where it started. Tells whether it had moved.
    fn forked(&mut self, run: impl FnOnce(&mut Self)) -> bool {
        let before = (
            self.effects.cwd.clone(),
            self.left.clone(),
            self.pushed.clone(),
        );
        run(self);
        let is_moved = self.effects.cwd != before.0;
        (self.effects.cwd, self.left, self.pushed) = before;
        is_moved
    }

    fn command(&mut self, command: &Command) {
        let words = self.expand(&command.words);
        for word in &command.asides {
            self.pattern(word);
        }
        for word in &command.outputs {
            // The shell refuses a redirection to several files.
            if let [file] = self.expand(std::slice::from_ref(word)).as_slice() {
                self.effects.write(file);
            }
        }
        let input = command.input.as_ref().and_then(|text| text.get());
        let input = input.map(|word| expand::literal(&self.pattern(word)));
        for name in &command.assigned {
            self.variables.remove(name);
        }
        if let Some(compound) = &command.compound {
            self.compound(compound);
        } else if let Some(body) = words.first().and_then(|name| self.functions.get(name)) {
            self.run(&Rc::clone(body));
        } else {
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            self.simple(&words, input.as_deref());
        }
    }

    fn compound(&mut self, compound: &Compound) {
        match compound {
            Compound::Group(script) => self.run(script),
            Compound::Subshell(script) => _ = self.forked(|shell| shell.run(script)),
            Compound::Branches(branches) => {
                let mut is_moved = false;
                for branch in branches {
                    is_moved |= self.forked(|shell| shell.run(branch));
                }
                self.effects.cwd.take_if(|_| is_moved);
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

    fn simple(&mut self, words: &[&str], input: Option<&str>) {
        let Some((program, words)) = words.split_first() else {
            return;
        };
        let program = program.rsplit('/').next().unwrap_or_default();
        if let Some((directory, inner)) = programs::wrapped(program, words) {
            if self.depth < MAX_DEPTH && self.effects.budget.spend(words.len()) {
                self.depth += 1;
                match directory {
                    None => self.simple(&inner, input),
                    Some(directory) => {
                        self.forked(|shell| {
                            shell.effects.enter(directory);
                            shell.simple(&inner, input);
                        });
                    }
                }
                self.depth -= 1;
            }
            return;
        }
        match program {
            "cd" | "pushd" | "popd" => self.change_directory(program, words),
            "declare" | "export" | "local" | "read" | "unset" => {
                for word in words {
                    self.variables
                        .remove(word.split('=').next().unwrap_or_default());
                }
            }
            "sh" | "bash" | "dash" | "ksh" | "zsh" => self.inner_shell(words, input),
            _ => programs::run(program, words, &mut self.effects),
        }
    }

    fn change_directory(&mut self, program: &str, words: &[&str]) {
        let from = self.effects.cwd.clone();
        let operands = Grammar::valued("").parse(words).operands;
        match (program, operands.as_slice(), self.variables.get("HOME")) {
            ("popd", [], _) => self.effects.cwd = self.pushed.take(),
            ("cd", ["-"], _) => self.effects.cwd = self.left.take(),
            ("cd", [], Some(home)) => self.effects.enter(home),
            ("cd" | "pushd", [directory], _) => self.effects.enter(directory),
            _ => self.effects.cwd = None,
        }
        if program == "pushd" {
            self.pushed.clone_from(&from);
        }
        self.left = from;
    }

    fn inner_shell(&mut self, words: &[&str], input: Option<&str>) {
        let arguments = Grammar::valued("o O rcfile init-file")
            .ordered()
            .parse(words);
        let source = match arguments.operands.first() {
            _ if arguments.has("n") => None,
            Some(&source) if arguments.has("c") => Some(source),
            Some(_) => None,
            None => input,
        };
        // Parsing a byte costs far more than copying it.
        let source = source.filter(|source| self.effects.budget.spend(8 * source.len()));
        // An inner shell inherits no function and no loop variable.
        let inherited = self.variables.get_key_value("HOME");
        let inherited = inherited.map(|(name, home)| (name.clone(), home.clone()));
        let variables = std::mem::replace(&mut self.variables, HashMap::from_iter(inherited));
        let functions = std::mem::take(&mut self.functions);
        self.forked(|shell| shell.run(&parse::script(source.unwrap_or_default())));
        (self.variables, self.functions) = (variables, functions);
    }

    fn expand(&mut self, words: &[Word]) -> Vec<String> {
        let mut arguments = Vec::new();
        for word in words {
            let pattern = self.pattern(word);
            let home = self.variables.get("HOME").map(String::as_str);
            let Effects { cwd, budget, .. } = &self.effects;
            arguments.append(&mut expand::arguments(
                pattern,
                cwd.as_deref(),
                home,
                budget,
            ));
        }
        arguments
    }

    /// Fills in a word's variables, and runs its substitutions.
    fn pattern(&mut self, word: &Word) -> String {
        let mut pattern = String::new();
        for part in word {
            let start = pattern.len();
            match part {
                Part::Bare(text) => pattern.push_str(text),
                Part::Quoted(text) => expand::push_quoted(&mut pattern, text),
                Part::Variable { name, is_quoted } => {
                    let value = match name.as_str() {
                        "PWD" => self.effects.cwd.as_deref().and_then(Path::to_str),
                        _ => self.variables.get(name).map(String::as_str),
                    };
                    // Unquoted, a value with blanks or wildcards would become other words.
                    let is_whole = |value: &&str| !value.contains([' ', '\t', '\n', '*', '?', '[']);
                    match value.filter(|value| *is_quoted || is_whole(value)) {
                        Some(value) => expand::push_quoted(&mut pattern, value),
                        None => pattern.push(UNKNOWN),
                    }
                }
                Part::Unknown(script) => {
                    self.run(script);
                    pattern.push(UNKNOWN);
                }
            }
            if !self.effects.budget.spend(pattern.len() - start) {
                return UNKNOWN.into();
            }
        }
        pattern
    }
}
