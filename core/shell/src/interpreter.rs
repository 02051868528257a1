//! Goes through a parsed script as a shell would, keeping track of its directory, variables and
//! functions. Conditions are not evaluated: every branch is taken.

mod words;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::arguments::OptionSyntax;
use crate::effects::{Effects, Prediction, System};
use crate::git_call::{self, GitCall};
use crate::limits::{MAX_DEPTH, WorkLimit, truncate};
use crate::parse;
use crate::programs::{self, InnerCommand, Stream};
use crate::syntax::{Command, Compound, Script, UNKNOWN};

/// Parsing a byte costs this much of the [`WorkLimit`], which is far more than copying it.
const PARSING_COST: usize = 8;

#[derive(Default)]
struct Shell {
    effects: Effects,
    /// Only `HOME` and the variables of the running `for` loops have known values.
    variables: HashMap<String, String>,
    functions: HashMap<String, Rc<Script>>,
    /// These variables of git's are exported, or set for the running command.
    git_variables: Vec<(String, String)>,
    /// Wildcards have made these words of the running command.
    wildcard_matches: BTreeSet<String>,
    /// `cd -` returns to this directory.
    previous_cwd: Option<PathBuf>,
    /// The next `popd` returns to this directory.
    pushed_cwd: Option<PathBuf>,
    /// The script has set `CDPATH`, so `cd` may find a relative name anywhere.
    has_cd_path: bool,
    /// The running text is a sourced file or a partly unknown `eval`, where only a visible `cd` counts.
    is_skimming: bool,
    /// The command or script that has just run prints this, if that is known.
    output: Option<Stream>,
    depth: usize,
}

/// Returns what `command` would change if it ran in `cwd`, as far as its text shows.
pub fn predict(command: &str, cwd: &Path, home: Option<&Path>) -> Prediction {
    let system = if cfg!(target_os = "macos") {
        System::MacOs
    } else {
        System::Linux
    };
    predict_on(system, command, cwd, home)
}

/// Does what [`predict`] does, for the programs of `system`.
pub fn predict_on(system: System, command: &str, cwd: &Path, home: Option<&Path>) -> Prediction {
    let start = truncate(command);
    let home = home.map(|home| ("HOME".to_owned(), home.to_string_lossy().into_owned()));
    let mut shell = Shell {
        effects: Effects::new(cwd, system, WorkLimit::for_command(start)),
        variables: HashMap::from_iter(home),
        ..Shell::default()
    };
    shell.effects.may_change_more = start.len() < command.len();
    shell.run_text(start);
    shell.effects.into_prediction()
}

impl Shell {
    fn run_text(&mut self, source: &str) {
        if self.effects.work.spend(PARSING_COST * source.len()) {
            let (script, is_whole) = parse::script(source);
            self.effects.may_change_more |= !is_whole;
            self.run(&script);
        }
    }

    fn run(&mut self, script: &Script) {
        self.output = None;
        if self.depth == MAX_DEPTH {
            self.effects.may_change_more = true;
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
        // Only the output of a single pipeline is followed.
        if script.iter().skip(1).any(|command| !command.reads_pipe) {
            self.output = None;
        }
    }

    /// Calls `run` and then restores the directories. Returns whether `run` had changed directory.
    fn in_subshell(&mut self, run: impl FnOnce(&mut Self)) -> bool {
        let cwd = self.effects.cwd.clone();
        let saved = (self.previous_cwd.clone(), self.pushed_cwd.clone());
        let variable_count = self.git_variables.len();
        run(self);
        self.git_variables.truncate(variable_count);
        (self.previous_cwd, self.pushed_cwd) = saved;
        let reached = std::mem::replace(&mut self.effects.cwd, cwd);
        reached != self.effects.cwd
    }

    fn run_command(&mut self, command: &Command) {
        let piped = self.output.take().filter(|_| command.reads_pipe);
        self.wildcard_matches.clear();
        let words = self.expand(&command.words);
        let mut assigned = Vec::new();
        for word in &command.other_words {
            let text = self.text_of(word);
            if !command.assigned_names.is_empty() {
                assigned.extend(git_call::variable_in(&text));
            }
        }
        for output in &command.outputs {
            // Bash refuses a redirection to several files, but zsh writes to all of them.
            match self.expand(std::slice::from_ref(&output.file)).as_slice() {
                [file] if output.keeps_content => self.effects.edit(file),
                [file] => self.effects.write(file),
                _ => self.effects.may_change_more = true,
            }
        }
        let input = command.input.as_ref().and_then(|text| text.get());
        let input = input.map(|word| Stream::Text(self.text_of(word))).or(piped);
        self.output = None;
        for name in &command.assigned_names {
            self.forget(name);
        }
        if let Some(compound) = &command.compound {
            self.run_compound(compound);
        } else if let Some(body) = words.first().and_then(|name| self.functions.get(name)) {
            self.run(&Rc::clone(body));
        } else {
            let words: Vec<_> = words.iter().map(String::as_str).collect();
            let exported = (!assigned.is_empty()).then(|| self.git_variables.clone());
            self.git_variables.extend(assigned);
            self.run_program(&words, input.as_ref());
            if let Some(exported) = exported {
                self.git_variables = exported;
            }
        }
        let may_repeat_or_skip = matches!(
            command.compound,
            Some(Compound::Branches(_) | Compound::For { .. })
        );
        if command.redirects_output || may_repeat_or_skip {
            self.output = None;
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

    fn run_program(&mut self, words: &[&str], input: Option<&Stream>) {
        let Some((program, words)) = words.split_first() else {
            return;
        };
        let (directory, program) = program.rsplit_once('/').unwrap_or(("/bin", program));
        // A project's own script may share its name with a known program, as `scripts/test` does.
        self.effects.may_change_more |=
            !(directory.starts_with('/') && directory.ends_with("/bin"));
        if let Some(inner) = programs::inner_command(program, words) {
            return self.run_inner(&inner, input);
        }
        self.output = programs::output_of(program, words, input, &self.effects);
        match (program, words) {
            _ if self.is_skimming || programs::only_reads(program, words) => {}
            ("cd" | "pushd" | "popd", _) => {}
            ("git", ["-C", directory, ..]) => self.effects.work_in(directory),
            _ => self.effects.work_in("."),
        }
        let text = input.and_then(Stream::text);
        match program {
            "cd" | "pushd" | "popd" => self.change_directory(program, words),
            // These are zsh's other name for `cd`, and the usual functions that jump to a directory.
            "chdir" | "j" | "workon" | "z" | "zi" => self.lose_directory(),
            // A command whose name is unknown could be `cd`, unless it has too many arguments.
            _ if program.chars().eq([UNKNOWN]) && words.len() <= 1 && !self.is_skimming => {
                self.lose_directory();
            }
            "." | "source" => self.source(words.first().unwrap_or(&"")),
            "eval" => self.eval(&words.join(" ")),
            "declare" | "export" | "local" | "read" | "unset" => {
                for word in words {
                    self.forget(word.split('=').next().unwrap_or(word));
                    match program {
                        "export" => self.git_variables.extend(git_call::variable_in(word)),
                        "unset" => self.git_variables.retain(|(name, _)| name != word),
                        _ => {}
                    }
                }
            }
            "sh" | "bash" | "dash" | "ksh" | "zsh" => self.run_inner_shell(words, text),
            "find" | "xargs" if !programs::only_reads(program, words) => {
                for command in programs::started_commands(program, words, input, &mut self.effects)
                {
                    let words = command.iter().map(String::as_str).collect();
                    self.run_inner(&InnerCommand::new(words), None);
                }
                self.output = None;
            }
            "git" if !programs::only_reads(program, words) => self.call_git(words),
            _ => programs::predict(program, words, text, &mut self.effects),
        }
    }

    /// Runs the command that another program starts.
    fn run_inner(&mut self, inner: &InnerCommand, input: Option<&Stream>) {
        self.effects.may_change_more |= inner.may_change_more || self.depth == MAX_DEPTH;
        if self.depth == MAX_DEPTH || !self.effects.work.spend(inner.words.len()) {
            return;
        }
        self.depth += 1;
        if inner.is_in_shell {
            self.run_program(&inner.words, input);
        } else {
            self.in_subshell(|shell| {
                if let Some(directory) = inner.directory {
                    shell.effects.enter_directory(directory);
                }
                let assigned = inner.assignments.iter().copied();
                (shell.git_variables).extend(assigned.filter_map(git_call::variable_in));
                shell.run_program(&inner.words, input);
            });
        }
        self.depth -= 1;
    }

    fn call_git(&mut self, words: &[&str]) {
        self.effects.may_change_more = true;
        let variables = self.git_variables.iter();
        let cost = variables
            .map(|(name, value)| name.len() + value.len())
            .sum();
        if self.is_skimming || !self.effects.work.spend(cost) {
            return;
        }
        self.effects.git_calls.push(GitCall {
            directory: self.effects.cwd.clone(),
            words: words.iter().map(|&word| word.to_owned()).collect(),
            variables: self.git_variables.clone(),
            wildcard_matches: std::mem::take(&mut self.wildcard_matches),
            changes_before: self.effects.changes.len(),
        });
    }

    /// Notes that a variable has been given a value that is not tracked.
    fn forget(&mut self, name: &str) {
        self.variables.remove(name);
        self.has_cd_path |= matches!(name, "CDPATH" | "cdpath");
    }

    fn lose_directory(&mut self) {
        self.effects.may_change_more = true;
        (self.effects.cwd, self.previous_cwd, self.pushed_cwd) = (None, None, None);
    }

    fn source(&mut self, file: &str) {
        self.effects.may_change_more = true;
        if let Some(text) = self.effects.read(file) {
            self.skim(&text);
        }
    }

    fn eval(&mut self, source: &str) {
        if source.contains(UNKNOWN) {
            self.effects.may_change_more = true;
            self.skim(source);
        } else {
            self.run_text(source);
        }
    }

    /// Loses the directory only if `text` is seen to change it, since most such text only sets variables.
    /// The text's own writes are left out, because it has branches that do not run or parts that are unknown.
    fn skim(&mut self, text: &str) {
        let count = self.effects.changes.len();
        let was_skimming = std::mem::replace(&mut self.is_skimming, true);
        if self.in_subshell(|shell| shell.run_text(text)) {
            self.lose_directory();
        }
        self.is_skimming = was_skimming;
        self.output = None;
        self.effects.truncate(count);
    }

    fn change_directory(&mut self, program: &str, words: &[&str]) {
        let from = self.effects.cwd.clone();
        let arguments = OptionSyntax::FLAGS_ONLY.parse(words);
        match (
            program,
            arguments.operands.as_slice(),
            self.variables.get("HOME"),
        ) {
            // These forms work on the stack of directories, of which only the top is tracked.
            ("pushd" | "popd", ..) if words.iter().any(|word| word.starts_with(['+', '-'])) => {
                return self.lose_directory();
            }
            (_, [name], _) if self.has_cd_path && !name.starts_with(['/', '.']) => {
                self.effects.cwd = None;
            }
            ("popd", [], _) => self.effects.cwd = self.pushed_cwd.take(),
            ("cd", ["-"], _) => self.effects.cwd = self.previous_cwd.take(),
            ("cd", [], Some(home)) => self.effects.change_directory(home),
            ("cd", [directory], _) if arguments.has("P") => self.effects.enter_directory(directory),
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
            _ => return self.effects.may_change_more = true,
        };
        // `-n` only checks the syntax.
        if arguments.has("n") {
            return;
        }
        // An inner shell inherits no function and no loop variable.
        let variables = std::mem::take(&mut self.variables);
        if let Some(home) = variables.get("HOME") {
            self.variables.insert("HOME".to_owned(), home.clone());
        }
        let functions = std::mem::take(&mut self.functions);
        self.in_subshell(|shell| shell.run_text(source));
        (self.variables, self.functions) = (variables, functions);
    }
}
