//! Follows `find`, if its expression tests only the names and the types of files.

use std::collections::VecDeque;
use std::fs::FileType;
use std::iter::Peekable;
use std::path::PathBuf;
use std::slice::Iter;

use super::copy::file_name;
use crate::effects::Effects;
use crate::limits::{MAX_DEPTH, WorkLimit};
use crate::syntax::UNKNOWN;
use crate::wildcard::PathPattern;

/// A search looks at no more than this many files, those nearest to its start first.
const MAX_VISITED: usize = 20_000;
/// A search ends after this many matches, because each costs the hook a look-up.
const MAX_MATCHES: usize = 1000;

/// A parsed `find` command. It is run only if something uses its result, since it reads the disk.
pub(crate) struct Search {
    /// The search was given its starts in this directory.
    cwd: Option<PathBuf>,
    starts: Vec<String>,
    expression: Expression,
    min_depth: usize,
    max_depth: usize,
    actions: Vec<Action>,
}

enum Expression {
    All(Vec<Expression>),
    Any(Vec<Expression>),
    Not(Box<Expression>),
    Name {
        pattern: PathPattern,
        is_whole_path: bool,
        ignores_case: bool,
    },
    Type(fn(&FileType) -> bool),
    Prune,
    /// This is an index into [`Search::actions`].
    Act(usize),
}

enum Action {
    Print(char),
    Delete,
    /// The command runs with each file in place of `{}`, or once with all of them if it is a batch.
    Run {
        words: Vec<String>,
        is_batch: bool,
    },
}

impl Search {
    /// Returns `None` if any part of the command is not understood.
    pub(crate) fn parse(words: &[&str], effects: &Effects) -> Option<Self> {
        let count = words
            .iter()
            .take_while(|word| !word.starts_with(['-', '(', '!']))
            .count();
        let (starts, words) = words.split_at(count);
        if words.iter().any(|word| word.contains(UNKNOWN)) {
            return None;
        }
        let starts = if starts.is_empty() { &["."] } else { starts };
        let mut parser = Parser {
            words: words.iter().peekable(),
            work: &effects.work,
            search: Self {
                cwd: effects.cwd.clone(),
                starts: starts.iter().map(|&start| start.to_owned()).collect(),
                expression: Expression::All(Vec::new()),
                min_depth: 0,
                max_depth: usize::MAX,
                actions: Vec::new(),
            },
        };
        let mut all = vec![parser.alternatives(0)?];
        if parser.search.actions.is_empty() {
            all.push(parser.act(Action::Print('\n')));
        }
        parser.search.expression = Expression::All(all);
        // `-delete` makes `-prune` do nothing, and GNU's `find` refuses the two together.
        let is_refused = words.contains(&"-delete") && words.contains(&"-prune");
        (parser.words.next().is_none() && !is_refused).then_some(parser.search)
    }

    /// Returns what the search prints. It is unknown once the command has moved to another directory.
    pub(crate) fn output(&self, effects: &Effects) -> String {
        if effects.cwd != self.cwd {
            return UNKNOWN.into();
        }
        let mut text = String::new();
        for (action, files) in self.actions.iter().zip(self.walk(effects)) {
            if let Action::Print(end) = action {
                text.extend(files.iter().map(|file| format!("{file}{end}")));
            }
        }
        text
    }

    /// Records what the search deletes, and returns the commands that it starts.
    pub(crate) fn run(&self, effects: &mut Effects) -> Vec<Vec<String>> {
        let mut commands = Vec::new();
        for (action, files) in self.actions.iter().zip(self.walk(effects)) {
            match action {
                Action::Print(_) => {}
                // A directory is deleted after the files in it, and only if none is left.
                Action::Delete => {
                    for file in files.iter().rev().filter(|file| *file != ".") {
                        if effects.is_link(file) || !effects.has_entries(file) {
                            effects.replace(file);
                        }
                    }
                }
                Action::Run { .. } if files.is_empty() => {}
                Action::Run {
                    words,
                    is_batch: true,
                } => commands.push([words.clone(), files].concat()),
                Action::Run { words, .. } => {
                    for file in files {
                        commands.extend(fill_in(words, "{}", &file, &effects.work));
                    }
                }
            }
        }
        commands
    }

    /// Returns whether the search deletes, or starts a command that may write.
    pub(crate) fn may_write(&self) -> bool {
        self.actions.iter().any(|action| match action {
            Action::Print(_) => false,
            Action::Delete => true,
            Action::Run { words, .. } => !super::readers::command_only_reads(words),
        })
    }

    /// Lists, for each action, the files that it is applied to.
    fn walk(&self, effects: &Effects) -> Vec<Vec<String>> {
        let mut matches = vec![Vec::new(); self.actions.len()];
        let mut waiting = VecDeque::new();
        for start in &self.starts {
            waiting.extend(
                effects
                    .file_type(start)
                    .map(|kind| (start.clone(), kind, 0)),
            );
        }
        let mut room = MAX_VISITED;
        while let Some((path, kind, depth)) = waiting.pop_front() {
            let mut visit = Visit {
                path: &path,
                kind,
                is_pruned: false,
                actions: Vec::new(),
                work: &effects.work,
            };
            if depth >= self.min_depth {
                visit.test(&self.expression);
            }
            // Once the work runs out no pattern matches, which `!` must not turn into a match.
            if !effects.work.spend(0) || matches.iter().any(|files| files.len() >= MAX_MATCHES) {
                break;
            }
            for action in visit.actions {
                matches[action].push(path.clone());
            }
            if kind.is_dir() && !visit.is_pruned && depth < self.max_depth && room > 0 {
                let parent = path.strip_suffix('/').unwrap_or(&path);
                for (name, kind) in effects.list_with_types(&path, room) {
                    waiting.push_back((format!("{parent}/{name}"), kind, depth + 1));
                    room -= 1;
                }
            }
        }
        matches
    }
}

/// Returns a command with `value` in place of each `mark`, or `None` if the work has run out.
pub(super) fn fill_in(
    words: &[impl AsRef<str>],
    mark: &str,
    value: &str,
    work: &WorkLimit,
) -> Option<Vec<String>> {
    let mut filled = Vec::new();
    for word in words.iter().map(AsRef::as_ref) {
        let cost = word.len() + word.matches(mark).count() * value.len();
        filled.push(work.spend(cost).then(|| word.replace(mark, value))?);
    }
    Some(filled)
}

/// The evaluation of the expression for one file.
struct Visit<'a> {
    path: &'a str,
    kind: FileType,
    is_pruned: bool,
    actions: Vec<usize>,
    work: &'a WorkLimit,
}

impl Visit<'_> {
    fn test(&mut self, expression: &Expression) -> bool {
        if !self.work.spend(0) {
            return false;
        }
        match expression {
            Expression::All(parts) => parts.iter().all(|part| self.test(part)),
            Expression::Any(parts) => parts.iter().any(|part| self.test(part)),
            Expression::Not(inner) => !self.test(inner),
            Expression::Name {
                pattern,
                is_whole_path,
                ignores_case,
            } => {
                let name = if *is_whole_path {
                    self.path
                } else {
                    file_name(self.path)
                };
                if *ignores_case {
                    return pattern.matches(&name.to_lowercase(), self.work);
                }
                pattern.matches(name, self.work)
            }
            Expression::Type(is_wanted) => is_wanted(&self.kind),
            Expression::Prune => {
                self.is_pruned = true;
                true
            }
            Expression::Act(action) => {
                self.actions.push(*action);
                true
            }
        }
    }
}

struct Parser<'a> {
    words: Peekable<Iter<'a, &'a str>>,
    work: &'a WorkLimit,
    search: Search,
}

impl Parser<'_> {
    fn alternatives(&mut self, depth: usize) -> Option<Expression> {
        let (mut any, mut all) = (Vec::new(), Vec::new());
        while let Some(&word) = self.words.next_if(|word| **word != ")") {
            match word {
                "-o" | "-or" => any.push(Expression::All(std::mem::take(&mut all))),
                "-a" | "-and" => {}
                _ => all.push(self.term(word, depth)?),
            }
        }
        any.push(Expression::All(all));
        Some(Expression::Any(any))
    }

    fn term(&mut self, word: &str, depth: usize) -> Option<Expression> {
        Some(match word {
            _ if depth == MAX_DEPTH => return None,
            "(" => {
                let inner = self.alternatives(depth + 1)?;
                self.words.next()?;
                inner
            }
            "!" | "-not" => {
                let word = self.words.next()?;
                Expression::Not(Box::new(self.term(word, depth + 1)?))
            }
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => {
                let (text, ignores_case) = (*self.words.next()?, word.starts_with("-i"));
                let text = if ignores_case {
                    &text.to_lowercase()
                } else {
                    text
                };
                Expression::Name {
                    pattern: PathPattern::across_slashes(text, self.work)?,
                    is_whole_path: !matches!(word, "-name" | "-iname"),
                    ignores_case,
                }
            }
            "-type" => Expression::Type(match *self.words.next()? {
                "d" => FileType::is_dir,
                "f" => FileType::is_file,
                "l" => FileType::is_symlink,
                _ => return None,
            }),
            "-maxdepth" => {
                self.search.max_depth = self.words.next()?.parse().ok()?;
                Expression::All(Vec::new())
            }
            "-mindepth" => {
                self.search.min_depth = self.words.next()?.parse().ok()?;
                Expression::All(Vec::new())
            }
            "-prune" => Expression::Prune,
            "-print" => self.act(Action::Print('\n')),
            "-print0" => self.act(Action::Print('\0')),
            "-delete" => self.act(Action::Delete),
            "-exec" => self.command()?,
            _ => return None,
        })
    }

    fn command(&mut self) -> Option<Expression> {
        let mut words = Vec::new();
        let is_batch = loop {
            match *self.words.next()? {
                ";" => break false,
                "+" if words.pop_if(|last| last == "{}").is_some() => break true,
                word => words.push(word.to_owned()),
            }
        };
        // Whatever follows depends on whether the command succeeds, which is not known.
        if !is_batch && self.words.peek().is_some() {
            return None;
        }
        Some(self.act(Action::Run { words, is_batch }))
    }

    fn act(&mut self, action: Action) -> Expression {
        self.search.actions.push(action);
        Expression::Act(self.search.actions.len() - 1)
    }
}
