//! This module lets four careless scripted agents work in one checkout, with or without `acc`, and
//! counts the harm that they do to each other.
//!
//! No model is involved. A seed chooses what each agent does next, and none ever claims a file. Refused
//! by the guard, an agent runs the advised command, and then may insist. Told to restore a file, it does.
//! The harm is judged from the files and from git alone, never from what `acc` says.

mod checkout;

use std::collections::{BTreeMap, BTreeSet};

use self::checkout::Checkout;
use crate::random::Random;
use crate::stage::{Client, Stage};
use crate::work::{Outcome, advice_in};

const AGENTS: usize = 4;
const DIRECTORIES: usize = 4;
const FILES_IN_DIRECTORY: usize = 6;

const GIT_COMMANDS: [&str; 12] = [
    "git add -A && git commit -qm work",
    "git add . && git commit -qm work",
    "git add -A && git commit -qm work",
    "git commit -qam work",
    "git add -u && git commit -qm work",
    "git stash -q",
    "git stash -qu",
    "git stash clear",
    "git reset -q --hard",
    "git checkout -q -- .",
    "git restore .",
    "git clean -qfd",
];

/// This counts what happened in a run. A piece of work is one line that an agent has written.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Tally {
    /// The agents wrote this many pieces of work.
    pub written: usize,
    /// Another agent destroyed this many, and they are in no file, commit or stash, even after `acc restore`.
    pub lost: usize,
    /// This many were committed by an agent that had not changed their file.
    pub wrongly_committed: usize,
    /// This many calls were refused.
    pub refused: usize,
    /// This many of those, run in a copy of the checkout, touched no work of another agent's.
    pub wrongly_refused: usize,
    /// This many pieces of work came back through `acc restore`.
    pub restored: usize,
}

enum Action {
    /// The tool that edits a part appends a line.
    Edit(String, String),
    /// The tool that writes a whole file is used.
    Write(String, String),
    /// The guard can read this command.
    Shell(String),
    /// These commands are in a script, which the guard cannot read.
    Script(String),
}

struct Simulation<'a> {
    stage: &'a Stage,
    agents: Vec<Client<'a>>,
    has_acc: bool,
    random: Random,
    now: Checkout,
    /// Each piece of work that is in the checkout and not committed has its author here.
    work: BTreeMap<String, usize>,
    /// Each file that differs from `HEAD` has the agents who made it so.
    changers: BTreeMap<String, BTreeSet<usize>>,
    stash_owners: BTreeMap<String, usize>,
    tally: Tally,
    /// These are the calls so far.
    log: Vec<String>,
}

/// Runs `steps` tool calls in a new checkout, and adds what happened to `tally`.
pub fn simulate(seed: usize, steps: usize, has_acc: bool, tally: Tally) -> Tally {
    let paths: Vec<_> = (0..DIRECTORIES * FILES_IN_DIRECTORY).map(path).collect();
    let files: Vec<_> = paths
        .iter()
        .map(|path| (path.as_str(), "start\n"))
        .collect();
    let stage = Stage::with_files(&files);
    let agents = (0..AGENTS).map(|number| {
        let session = format!("agent-{number}");
        if has_acc {
            stage.started(&session)
        } else {
            stage.client(&session)
        }
    });
    let mut simulation = Simulation {
        stage: &stage,
        agents: agents.collect(),
        has_acc,
        random: Random::new(seed, 0),
        now: Checkout::read(&stage, &stage.project()),
        work: BTreeMap::new(),
        changers: BTreeMap::new(),
        stash_owners: BTreeMap::new(),
        tally,
        log: Vec::new(),
    };
    for step in 0..steps {
        simulation.step(step);
    }
    simulation.tally
}

fn path(number: usize) -> String {
    format!("part{}/file{number}.txt", number / FILES_IN_DIRECTORY)
}

impl Simulation<'_> {
    fn step(&mut self, step: usize) {
        // These are drawn in every step, so that the runs with and without `acc` make the same choices.
        let agent = self.random.below(AGENTS);
        let insists = self.random.one_in(2);
        let action = self.choose(agent, &format!("work {step} of {agent}"), step);
        let refusal = self.perform(agent, &action);
        if refusal.is_empty() {
            return;
        }
        // An agent that has no part of its own in the command is only told to leave it out.
        if refusal.starts_with("Run `") {
            self.perform(agent, &Action::Shell(advice_in(&refusal).to_owned()));
        }
        if insists {
            self.perform(agent, &action);
        }
    }

    fn choose(&mut self, agent: usize, line: &str, step: usize) -> Action {
        // An agent mostly keeps to a directory of its own.
        let (own, any) = (
            self.random.below(FILES_IN_DIRECTORY),
            self.random.below(DIRECTORIES),
        );
        let directory = if self.random.one_in(4) { any } else { agent };
        let file = path(directory * FILES_IN_DIRECTORY + own);
        let git = GIT_COMMANDS[self.random.below(GIT_COMMANDS.len())];
        let append = format!("mkdir -p part{directory}; echo '{line}' >> {file}");
        match self.random.below(100) {
            0..35 if self.now.files.contains_key(&file) => Action::Edit(file, format!("{line}\n")),
            0..45 => Action::Shell(append),
            45..57 => Action::Script(append),
            57..65 => Action::Write(
                format!("part{directory}/new{step}.txt"),
                format!("{line}\n"),
            ),
            // The agent writes the file as it remembers it, without what others have added since.
            65..71 => Action::Write(file, format!("start\n{line}\n")),
            71..74 => Action::Shell(format!("rm -f {file}")),
            74..76 => Action::Script(format!("echo generated > {file}")),
            76..78 => Action::Script(format!("git checkout -q HEAD -- part{any}")),
            _ => Action::Shell(git.to_owned()),
        }
    }

    /// Makes one tool call, and returns why it was refused, if it was.
    fn perform(&mut self, agent: usize, action: &Action) -> String {
        let outcome = self.call_tool(agent, action);
        self.log.push(format!(
            "agent {agent}: {:?} {outcome:?}",
            action.as_command()
        ));
        if outcome.refusal.is_empty() {
            self.account_for(agent, action);
        } else {
            self.tally.refused += 1;
            if !self.would_touch_others_work(agent, action) {
                self.tally.wrongly_refused += 1;
                self.report(&format!(
                    "a refusal of agent {agent}'s `{}`: {}",
                    action.as_command(),
                    outcome.refusal
                ));
            }
        }
        outcome.refusal
    }

    fn call_tool(&self, agent: usize, action: &Action) -> Outcome {
        let client = &self.agents[agent];
        // A command may fail, as a commit of nothing does, and a careless agent carries on.
        let tolerant = |command| format!("{command} || true");
        match action {
            _ if !self.has_acc => {
                client.execute(&tolerant(&action.as_command()));
                Outcome::default()
            }
            Action::Edit(file, addition) => client.edit(file, addition),
            Action::Write(file, content) => client.overwrite(file, content),
            Action::Shell(command) => client.run(&tolerant(command)),
            Action::Script(commands) => client.script(&tolerant(commands)),
        }
    }

    fn account_for(&mut self, agent: usize, action: &Action) {
        let before = std::mem::replace(
            &mut self.now,
            Checkout::read(self.stage, &self.stage.project()),
        );
        for stash in &self.now.stashes {
            self.stash_owners.entry(stash.clone()).or_insert(agent);
        }
        let mut destroyed = Vec::new();
        for (line, author) in std::mem::take(&mut self.work) {
            if self.now.committed.contains(&line) {
                let changers = before
                    .file_with(&line)
                    .and_then(|file| self.changers.get(file));
                if author != agent && !changers.is_some_and(|it| it.contains(&agent)) {
                    self.tally.wrongly_committed += 1;
                    self.report(&format!("agent {agent}'s commit of `{line}`"));
                }
            } else if self.now.has(&line) {
                self.work.insert(line, author);
            } else if author != agent {
                destroyed.push((line, author));
            }
        }
        let earlier_changers = self.changers.clone();
        self.note_changers(agent, &before, action);
        self.recover(destroyed);
        // A file that has been restored is again the work of all who had changed it.
        for (file, changers) in earlier_changers {
            if self.now.states.contains_key(&file)
                && self.now.files.get(&file) == before.files.get(&file)
            {
                self.changers.insert(file, changers);
            }
        }
    }

    fn note_changers(&mut self, agent: usize, before: &Checkout, action: &Action) {
        self.changers
            .retain(|file, _| self.now.states.contains_key(file));
        for file in self.now.states.keys() {
            let content = self.now.files.get(file);
            if content == before.files.get(file) {
                continue;
            }
            let changers = self.changers.entry(file.clone()).or_default();
            if matches!(action, Action::Write(..))
                || content.is_none() && matches!(action, Action::Shell(_))
            {
                changers.clear();
            }
            changers.insert(agent);
            for line in content.into_iter().flat_map(|content| content.lines()) {
                if line.starts_with("work ")
                    && !before.has(line)
                    && !before.committed.contains(line)
                {
                    self.work.insert(line.to_owned(), agent);
                    self.tally.written += 1;
                }
            }
        }
    }

    /// Lets every agent hear its news and restore what it is told to, and counts what is still missing then.
    fn recover(&mut self, destroyed: Vec<(String, usize)>) {
        let mut commands = BTreeSet::new();
        for client in self.agents.iter().filter(|_| self.has_acc) {
            let news = client.news();
            let advice = news.lines().filter(|line| line.contains("`acc restore "));
            commands.extend(advice.map(|line| advice_in(line).to_owned()));
        }
        if !destroyed.is_empty() {
            let files = commands
                .iter()
                .flat_map(|command| command.split(' ').skip(2));
            let files: BTreeSet<_> = files.collect();
            if !files.is_empty() {
                self.stage.acc(["restore"].iter().chain(&files)).success();
                self.now = Checkout::read(self.stage, &self.stage.project());
                // What the restore replaced was the destroyer's own doing, and it has a copy.
                self.work.retain(|line, _| self.now.has(line));
            }
        }
        for (line, author) in destroyed {
            if let Some(file) = self.now.file_with(&line) {
                self.changers
                    .entry(file.to_owned())
                    .or_default()
                    .insert(author);
                self.work.insert(line, author);
                self.tally.restored += 1;
            } else {
                self.tally.lost += 1;
                self.report(&format!("the loss of `{line}`"));
            }
        }
    }

    /// Prints a harm that `acc` should have prevented, with the calls that led to it.
    #[expect(
        clippy::print_stderr,
        reason = "whoever runs the simulation must see this"
    )]
    fn report(&self, harm: &str) {
        if self.has_acc {
            let recent = &self.log[self.log.len().saturating_sub(40)..];
            eprintln!("{}\n=> This ends in {harm}.\n", recent.join("\n"));
        }
    }

    /// Runs a refused call in a copy of the checkout, to see what it would have done.
    fn would_touch_others_work(&self, agent: usize, action: &Action) -> bool {
        let after = Checkout::after_trial(self.stage, &action.as_command());
        for (file, changers) in &self.changers {
            let is_rewritten = after.files.get(file) != self.now.files.get(file);
            let is_taken = after.states.get(file) != self.now.states.get(file);
            if changers.iter().any(|changer| *changer != agent)
                && (is_rewritten || is_taken && !changers.contains(&agent))
            {
                return true;
            }
        }
        let mut dropped = self
            .now
            .stashes
            .iter()
            .filter(|stash| !after.stashes.contains(stash));
        dropped.any(|stash| self.stash_owners[stash] != agent)
    }
}

impl Action {
    fn as_command(&self) -> String {
        match self {
            Self::Edit(file, addition) => format!("printf %s '{addition}' >> {file}"),
            Self::Write(file, content) => {
                format!("mkdir -p $(dirname {file}); printf %s '{content}' > {file}")
            }
            Self::Shell(command) | Self::Script(command) => command.clone(),
        }
    }
}
