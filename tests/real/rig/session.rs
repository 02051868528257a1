//! One session of a real client, with the test in the place of both its user and its model.

use std::process::Child;
use std::time::Duration;

use acc_tests::model::{Conversation, Question, Request, Step};
use fs_err as fs;

use super::terminal::{PATIENCE, Terminal};
use super::{Client, Machine};

/// Between [`Self::prompt`] and [`Self::end_turn`] the client is waiting for its model, and
/// each tool call returns what the client then told the model.
pub(crate) struct Session<'a> {
    machine: &'a Machine,
    client: Client,
    conversation: Conversation,
    screen: Screen<'a>,
    question: Option<Question>,
    turns: u32,
}

enum Screen<'a> {
    /// A process for each turn.
    Headless(Option<Child>),
    Interactive(Terminal<'a>),
}

impl<'a> Session<'a> {
    /// A session that starts the client anew for each prompt, resuming from the second on.
    pub(crate) fn headless(machine: &'a Machine, client: Client) -> Self {
        Self {
            machine,
            client,
            conversation: machine.model.conversation(),
            screen: Screen::Headless(None),
            question: None,
            turns: 0,
        }
    }

    /// The client's own interface in a terminal, started with `options` besides the usual ones.
    pub(crate) fn interactive(machine: &'a Machine, client: Client, options: &[&str]) -> Self {
        let facts = client.facts();
        let terminal = Terminal::open(
            machine,
            &[&[facts.program], facts.options, options].concat(),
        );
        terminal.expect(facts.ready);
        if client == Client::Codex {
            trust_hooks(machine, &terminal);
        }
        Self {
            screen: Screen::Interactive(terminal),
            ..Self::headless(machine, client)
        }
    }

    /// Starts a turn as the user.
    #[track_caller]
    pub(crate) fn prompt(&mut self) -> String {
        self.turns += 1;
        let prompt = format!("turn {} of {}", self.turns, self.conversation.tag());
        if let Screen::Interactive(terminal) = &self.screen {
            let question = terminal.submit(&prompt, || self.conversation.next(Duration::ZERO));
            return self.question.insert(question).request.news();
        }
        let facts = self.client.facts();
        let resume = if self.turns > 1 { facts.resume } else { &[] };
        let arguments = match self.client {
            Client::Codex => [&[facts.headless], resume].concat(),
            _ => [facts.options, resume, &[facts.headless]].concat(),
        };
        let log = std::fs::File::create(self.log()).unwrap();
        let mut command = self.machine.command(facts.program);
        command.args(arguments).arg(prompt);
        command.stdout(log.try_clone().unwrap()).stderr(log);
        self.screen = Screen::Headless(Some(command.spawn().unwrap()));
        self.listen()
    }

    /// Waits for the client to call its model, with no key pressed.
    #[track_caller]
    pub(crate) fn listen(&mut self) -> String {
        let Some(question) = self.conversation.next(PATIENCE) else {
            panic!(
                "{:?} never called its model:\n{}",
                self.client,
                self.shown()
            );
        };
        self.question.insert(question).request.news()
    }

    /// The request that the client is waiting on.
    pub(crate) fn request(&self) -> &Request {
        &self.question.as_ref().unwrap().request
    }

    /// Runs a command with the client's shell tool.
    #[track_caller]
    pub(crate) fn shell(&mut self, command: &str) -> String {
        self.answer(Step::Shell(command.to_owned()));
        self.listen()
    }

    /// Creates a file of the project with the client's file tool.
    #[track_caller]
    pub(crate) fn write(&mut self, name: &str) -> String {
        self.answer(Step::Write(self.machine.project().join(name)));
        self.listen()
    }

    /// Runs `acc` as the skill teaches, with the pair from the newest owner line.
    #[track_caller]
    pub(crate) fn acc(&mut self, arguments: &str) -> String {
        self.shell(&self.acc_line(arguments))
    }

    #[track_caller]
    pub(crate) fn acc_line(&self, arguments: &str) -> String {
        let owner = self
            .request()
            .owner_arguments()
            .expect("no owner line reached the model");
        format!("{} {arguments} {owner}", self.machine.acc_command())
    }

    /// The participant that the owner line stands for.
    #[track_caller]
    pub(crate) fn participant(&self) -> String {
        let owner = self
            .request()
            .owner_arguments()
            .expect("no owner line reached the model");
        let rows = self.machine.sessions_of(self.client);
        let row = rows
            .iter()
            .find(|row| owner.contains(row["sessionId"].as_str().unwrap()));
        row.unwrap()["participantId"].as_str().unwrap().to_owned()
    }

    /// Starts a subagent, which is then waiting for its model. The session goes on after
    /// [`Self::listen`].
    #[track_caller]
    pub(crate) fn delegate(&mut self) -> Self {
        let mut child = Self::headless(self.machine, self.client);
        self.answer(Step::Delegate(child.conversation.tag().to_owned()));
        child.listen();
        child
    }

    /// Has the model stop, and waits until the client has taken that in.
    #[track_caller]
    pub(crate) fn end_turn(&mut self) {
        self.turns += 1;
        let last_words = format!("finished-{}", self.turns);
        self.answer(Step::Say(last_words.clone()));
        match &mut self.screen {
            Screen::Interactive(terminal) => terminal.expect(&last_words),
            Screen::Headless(child) => {
                let mut child = child.take().unwrap();
                let status = acc_tests::wait_for("the client's exit", || {
                    // A subagent's report can call the model once more.
                    if let Some(question) = self.conversation.next(Duration::ZERO) {
                        question.answer(Step::Say(last_words.clone()));
                    }
                    child.try_wait().unwrap()
                });
                assert!(status.success(), "{status}:\n{}", self.shown());
            }
        }
    }

    /// Leaves the client as its user would.
    #[track_caller]
    pub(crate) fn quit(&mut self) {
        if let Screen::Interactive(terminal) = &self.screen {
            terminal.submit(self.client.facts().quit, || {
                terminal.has_exited().then_some(())
            });
        }
        self.screen = Screen::Headless(None);
    }

    pub(crate) fn answer(&mut self, step: Step) {
        self.question.take().unwrap().answer(step);
    }

    pub(crate) fn terminal(&self) -> &Terminal<'a> {
        match &self.screen {
            Screen::Interactive(terminal) => terminal,
            Screen::Headless(_) => panic!("a headless session has no terminal"),
        }
    }

    /// What the user sees.
    pub(crate) fn shown(&self) -> String {
        match &self.screen {
            Screen::Headless(_) => fs::read_to_string(self.log()).unwrap_or_default(),
            Screen::Interactive(terminal) => terminal.screen(),
        }
    }

    fn log(&self) -> std::path::PathBuf {
        self.machine.root().join(self.conversation.tag())
    }
}

/// Takes Codex's own trust step, as its user would, if there are hooks that it has not seen.
fn trust_hooks(machine: &Machine, terminal: &Terminal) {
    let root = machine.home().join(".codex");
    let is_trusted = || {
        let config = fs::read_to_string(root.join("config.toml")).unwrap();
        config.contains("trusted_hash").then_some(())
    };
    if root.join("hooks.json").exists() && is_trusted().is_none() {
        terminal.expect("Hooks need review");
        terminal.wait("the hooks to be trusted", || {
            let screen = terminal.screen();
            if !screen.contains("Hooks need review") {
                return is_trusted();
            }
            terminal.press(if screen.contains("› 2.") {
                "Enter"
            } else {
                "Down"
            });
            std::thread::sleep(Duration::from_millis(300));
            None
        });
    }
}
