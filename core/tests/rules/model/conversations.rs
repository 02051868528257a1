//! Starts, clears, branches, resumes, nests, kills and reinstalls clients in any order. No mail may
//! be lost or reach another participant, and a client that runs must keep its claims.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::process::{Child, Command, Stdio};

use acc_core::hooks::{
    Abilities, Audience, Client, ClientLimits, Hook, HookCall, HookEvent, Reply, Start, Target,
    Tool,
};
use acc_core::id::Credentials;
use acc_core::operations::{AttachArgs, ClaimArgs, FinishArgs, MessageArgs, Viewer};
use acc_core::vocabulary::Enforcement;
use acc_core::{Coordinator, Environment, Host};
use acc_platform::process::Process;

use crate::world::Scratch;

const MAX_CLIENTS: usize = 5;
/// Some clients have this in `ACC_PARTICIPANT`, and so do the clients that they start.
const CHOSEN_NAME: &str = "lead";
const TO_THE_ROOM: &str = "-room";

#[test]
fn conversations_keep_their_mail_and_claims_in_any_order() {
    for seed in 0..6 {
        let scratch = Scratch::new(seed);
        let host = scratch.host();
        let mut core = host.open(scratch.workspace());
        let mut run = Run {
            scratch: &scratch,
            peer: core.attach(&AttachArgs::new("peer")).unwrap(),
            core,
            clients: Vec::new(),
            heirs: BTreeMap::new(),
            unread: BTreeSet::new(),
            conversations: 0,
            serial: 0,
        };
        for _ in 0..200 {
            run.step();
            run.compare_claims();
        }
        assert!(run.conversations > 10, "seed {seed} did too little");
        run.collect_all_mail();
    }
}

struct Run<'a> {
    scratch: &'a Scratch,
    core: Coordinator<'a>,
    peer: Credentials,
    clients: Vec<Running>,
    /// Each participant is listed with the conversations that may be resumed as it.
    heirs: BTreeMap<String, BTreeSet<usize>>,
    /// These are the bodies that have not been shown yet, each with its recipient.
    unread: BTreeSet<(String, String)>,
    conversations: usize,
    serial: usize,
}

struct Running {
    process: Child,
    is_named: bool,
    conversation: usize,
    participant: String,
    /// This is `None` from `acc finish` until the next prompt.
    pair: Option<Credentials>,
    files: Vec<String>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

impl Run<'_> {
    fn step(&mut self) {
        self.scratch.pass(10);
        if self.clients.is_empty() {
            self.launch(None, false);
        }
        let index = self.scratch.below(self.clients.len());
        let has_room = self.clients.len() < MAX_CLIENTS;
        let (conversation, is_named) = (
            self.clients[index].conversation,
            self.clients[index].is_named,
        );
        match self.scratch.below(24) {
            0 if has_room => self.launch(None, self.scratch.below(2) == 0),
            1 if has_room => self.launch(None, is_named),
            2 if has_room => self.launch(Some(conversation), is_named),
            3..6 if has_room => self.launch(Some(self.scratch.below(self.conversations)), false),
            6..9 => self.clear(index),
            9 => self.quit(index),
            10 => drop(self.clients.remove(index)),
            11 => self.reinstall(),
            12 => self.finish(index),
            13..15 => self.claim(index),
            15..17 => self.write(index),
            17..20 => self.send(),
            _ => self.turn(index),
        }
    }

    /// Starts a process on a new conversation, or on one that may well be running already.
    fn launch(&mut self, resumed: Option<usize>, is_named: bool) {
        let conversation = resumed.unwrap_or_else(|| self.new_conversation());
        let is_free = |name: &str| self.clients.iter().all(|other| other.participant != name);
        let mut expected = Vec::new();
        for (name, heirs) in &self.heirs {
            if heirs.contains(&conversation) && is_free(name) {
                expected.push(name.clone());
            }
        }
        let is_unused = !self.heirs.contains_key(CHOSEN_NAME);
        let is_own = expected.iter().any(|name| name == CHOSEN_NAME);
        if is_named && is_free(CHOSEN_NAME) && (expected.is_empty() || is_unused || is_own) {
            expected = vec![CHOSEN_NAME.to_owned()];
        }
        self.clients.push(Running {
            process: Command::new("cat").stdin(Stdio::piped()).spawn().unwrap(),
            is_named,
            conversation,
            participant: String::new(),
            pair: None,
            files: Vec::new(),
        });
        let start = HookEvent::SessionStart(match resumed {
            Some(_) => Start::Resumed,
            None => Start::Fresh,
        });
        let name = self.join(self.clients.len() - 1, start);
        if expected.is_empty() {
            assert!(!self.heirs.contains_key(&name), "{name} is someone else");
        } else {
            assert!(expected.contains(&name), "{name} is none of {expected:?}");
        }
        self.heirs.entry(name).or_default().insert(conversation);
    }

    fn new_conversation(&mut self) -> usize {
        self.conversations += 1;
        self.conversations - 1
    }

    /// Clears or branches a conversation. A client may report only the start, and mail may be sent
    /// between the end and the start.
    fn clear(&mut self, index: usize) {
        if self.scratch.below(4) == 0 {
            return self.clear_ambiguously(index);
        }
        if self.scratch.below(4) > 0 {
            self.hook(index, HookEvent::SessionEnd { cleared: true });
            self.send();
            self.compare_claims();
        } else {
            // This restores the binding if it was lost, as the end would have.
            self.hook(index, HookEvent::Heartbeat);
        }
        let (before, conversation) = (
            self.clients[index].participant.clone(),
            self.new_conversation(),
        );
        self.clients[index].conversation = conversation;
        let name = self.join(index, HookEvent::SessionStart(Start::Successor));
        assert_eq!(name, before);
        self.heirs.entry(name).or_default().insert(conversation);
    }

    /// Reports a clear as an ordinary start, and then an ordinary end of the earlier conversation.
    fn clear_ambiguously(&mut self, index: usize) {
        self.hook(index, HookEvent::Heartbeat);
        let (earlier, successor) = (self.clients[index].conversation, self.new_conversation());
        self.clients[index].conversation = successor;
        self.hook(index, HookEvent::SessionStart(Start::FreshOrSuccessor));
        self.clients[index].conversation = earlier;
        self.hook(index, HookEvent::SessionEnd { cleared: false });
        self.send();
        self.compare_claims();
        self.clients[index].conversation = successor;
        self.clients[index].pair = None;
        self.turn(index);
    }

    fn quit(&mut self, index: usize) {
        self.hook(index, HookEvent::SessionEnd { cleared: false });
        self.clients.remove(index);
    }

    /// An uninstall retires the bindings, and that of the released version deleted them.
    fn reinstall(&self) {
        let bindings = self.scratch.project().with_file_name("bindings");
        if self.scratch.below(2) == 0 && bindings.exists() {
            std::fs::remove_dir_all(bindings).unwrap();
        } else {
            self.scratch.host().bindings.retire_all().unwrap();
        }
    }

    fn finish(&mut self, index: usize) {
        if let Some(pair) = self.clients[index].pair.take() {
            let args = FinishArgs {
                goal: "done".to_owned(),
                ..FinishArgs::default()
            };
            self.core.finish(&pair, &args).unwrap();
            self.clients[index].files.clear();
        }
    }

    fn claim(&mut self, index: usize) {
        self.serial += 1;
        let (client, file) = (&mut self.clients[index], format!("f{}", self.serial));
        if let Some(pair) = &client.pair {
            let args = ClaimArgs {
                resources: vec![format!("file:{file}")],
                enforcement: Some(Enforcement::Guarded),
                lease_seconds: Some(86_400.0),
                ..ClaimArgs::default()
            };
            self.core.claim(pair, &args).unwrap();
            client.files.push(file);
        }
    }

    fn write(&mut self, index: usize) {
        let holder = self.scratch.below(self.clients.len());
        if let Some(file) = self.clients[holder].files.last() {
            let tool = Tool::Writes(vec![Target::File(self.scratch.project().join(file))]);
            match self.hook(index, HookEvent::BeforeTool(tool.into())) {
                Some(Reply::Deny(_)) => assert_ne!(holder, index),
                Some(Reply::Context(context)) if holder == index => self.read(index, &context),
                _ => assert_eq!(holder, index),
            }
        }
    }

    /// Writes to the room, or to a participant that may be long gone.
    fn send(&mut self) {
        self.serial += 1;
        let mut body = format!("mail-{}", self.serial);
        let names: Vec<_> = self.heirs.keys().map(String::as_str).collect();
        let mut to = vec![*self.scratch.pick(&names)];
        if self.scratch.below(2) == 0 {
            to.clear();
            body.push_str(TO_THE_ROOM);
            for client in &self.clients {
                self.unread
                    .insert((body.clone(), client.participant.clone()));
            }
        } else {
            self.unread.insert((body.clone(), to[0].to_owned()));
        }
        let note = MessageArgs::note(&to, "subject", &body);
        self.core.send(&self.peer, &note).unwrap();
    }

    fn turn(&mut self, index: usize) {
        let (before, pair) = (
            self.clients[index].participant.clone(),
            self.clients[index].pair.clone(),
        );
        self.gather(index);
        assert_eq!(self.join(index, HookEvent::BeforeTurn), before);
        assert!(pair.is_none() || pair == self.clients[index].pair);
        let conversation = self.clients[index].conversation;
        self.heirs.insert(before, [conversation].into());
    }

    /// A turn takes what is addressed to the conversation's other participants, unless they are running
    /// or have a name that the user chose.
    fn gather(&mut self, index: usize) {
        let client = &self.clients[index];
        for (body, to) in self.unread.clone() {
            if !body.ends_with(TO_THE_ROOM)
                && to != CHOSEN_NAME
                && self.heirs[&to].contains(&client.conversation)
                && self.clients.iter().all(|other| other.participant != to)
            {
                self.unread.remove(&(body.clone(), to));
                self.unread.insert((body, client.participant.clone()));
            }
        }
    }

    /// Runs a hook that gives the owner line, and returns the participant that it stands for.
    fn join(&mut self, index: usize, event: HookEvent) -> String {
        let Some(Reply::Context(context)) = self.hook(index, event) else {
            panic!("a start or a turn always has context");
        };
        let words: Vec<_> = context.split_whitespace().collect();
        let pair = Credentials::parse(words[4], words[6]).unwrap();
        let mut roster = self.core.roster().unwrap().into_iter();
        let row = roster
            .find(|row| row.session_id == pair.session_id)
            .unwrap();
        self.clients[index].participant = row.participant_id.to_string();
        self.clients[index].pair = Some(pair);
        self.read(index, &context);
        row.participant_id.to_string()
    }

    fn read(&mut self, index: usize, context: &str) {
        for body in context.lines().filter(|line| line.starts_with("mail-")) {
            let mail = (body.to_owned(), self.clients[index].participant.clone());
            assert!(self.unread.remove(&mail), "{mail:?} was not due");
        }
    }

    fn compare_claims(&mut self) {
        let mut expected = BTreeSet::new();
        for client in &self.clients {
            for file in &client.files {
                expected.insert((format!("file:{file}"), client.participant.clone()));
            }
        }
        let status = self.core.status(&Viewer::Public, false).unwrap();
        let claims = status.claims.iter();
        let found = claims.map(|row| {
            (
                row.resource.to_string(),
                row.owner_participant_id.to_string(),
            )
        });
        assert_eq!(expected, found.collect());
        let open = self.clients.iter().filter(|client| client.pair.is_some());
        let live = status
            .participants
            .iter()
            .filter(|row| row.harness == "client");
        assert_eq!(live.count(), open.count());
    }

    /// Resumes the conversation of each participant that has mail waiting, until all is read.
    fn collect_all_mail(&mut self) {
        while let Some((_, name)) = self.unread.first().cloned() {
            let conversation = *self.heirs[&name].first().unwrap();
            match self
                .clients
                .iter()
                .position(|client| client.participant == name)
            {
                Some(index) => {
                    // A context holds only so many messages.
                    for _ in 0..5 {
                        self.turn(index);
                    }
                    assert!(
                        self.unread.iter().all(|(_, to)| *to != name),
                        "{name} lost mail"
                    );
                }
                None => self.launch(Some(conversation), false),
            }
        }
    }

    fn hook(&self, index: usize, event: HookEvent) -> Option<Reply> {
        let running = &self.clients[index];
        let variable = running.is_named.then_some(("ACC_PARTICIPANT", CHOSEN_NAME));
        let environment: Environment = variable.into_iter().collect();
        let project = self.scratch.project();
        let host = Host::isolated(project.parent().unwrap(), &environment, self.scratch);
        let client = Client {
            process: Process::find(running.process.id()).unwrap().identity(),
            abilities: Abilities {
                next_turn: true,
                before_write: true,
                session_end: true,
                ..Abilities::default()
            },
            ..Client::default()
        };
        let replied = RefCell::new(None);
        let follow_up = host.hook(&HookCall {
            hook: &Hook {
                client_session: running.conversation.to_string(),
                cwd: project.clone(),
                audience: match event {
                    HookEvent::Heartbeat => Audience::Nobody,
                    _ => Audience::MainAgent,
                },
                event,
            },
            kind: ClientLimits {
                id: "client",
                context_limit: 6000,
            },
            payload: b"",
            client: &|| client.clone(),
            reply: &|reply| {
                replied.replace(Some(reply.clone()));
                Ok(())
            },
            warn: &|warning| panic!("{warning}"),
            show: &|_| (),
        });
        host.record_postponed_heartbeat(&follow_up.unwrap())
            .unwrap();
        replied.into_inner()
    }
}
