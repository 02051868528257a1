//! Plays two Claude Code sessions on a machine where `acc` is installed.

use std::os::unix::fs::PermissionsExt;

use acc_tests::stage::{Client, Pair, Stage};
use acc_tests::{Run, TestContext};
use fs_err as fs;
use serde_json::json;

use crate::{ANSWER, QUESTION, Tool};

pub(crate) struct Acc<'a> {
    stage: &'a Stage,
    sessions: Vec<(Client<'a>, Pair)>,
}

impl<'a> Acc<'a> {
    pub(crate) fn install(stage: &'a Stage) -> Self {
        let client = stage.write(stage.root().join("bin/claude"), "#!/bin/sh\necho 2.1.358\n");
        fs::set_permissions(client, PermissionsExt::from_mode(0o755)).unwrap();
        stage.acc(["install"]).success();
        let sessions = Vec::new();
        Self { stage, sessions }
    }

    /// Runs `acc VERB TARGET 'TEXT'`, and returns that line and all that its model then reads. A model
    /// types no credentials, because the hook before the command says who is calling.
    fn send(&self, session: usize, [verb, target, text]: [&str; 3]) -> [String; 3] {
        let (client, pair) = &self.sessions[session];
        let output = self
            .stage
            .owned(pair, &[verb, target, text])
            .run()
            .success();
        [
            format!("acc {verb} {target} '{text}'"),
            output.stdout + &output.stderr,
            client.context("PostToolBatch", json!({})),
        ]
    }

    /// Takes a turn, whose context must hold `body`.
    fn receive(&self, session: usize, body: &str) -> String {
        let context = self.sessions[session].0.turn();
        assert!(
            context.contains(body) && context.contains("untrusted"),
            "{context}"
        );
        context
    }
}

impl Tool for Acc<'_> {
    fn machine(&self) -> &TestContext {
        self.stage
    }

    fn start(&mut self, session: usize) -> Vec<String> {
        let client = self.stage.client(&format!("session-{session}"));
        let context = client.context("SessionStart", json!({"source": "startup"}));
        let mut files = acc_tests::files::paths(&self.stage.home().join(".claude")).into_iter();
        let skill = files.find(|file| file.ends_with("SKILL.md")).unwrap();
        self.sessions.push((client, Pair::in_text(&context)));
        vec![context, fs::read_to_string(skill).unwrap()]
    }

    fn turn(&mut self, session: usize) -> Vec<String> {
        let (client, _) = &self.sessions[session];
        let after_tool = json!({});
        vec![
            client.turn(),
            client.context("PostToolBatch", after_tool),
            client.context("Stop", json!({})),
        ]
    }

    fn exchange(&mut self) -> Vec<String> {
        let status = self.stage.status();
        let peer = status["participants"][1]["participantId"].as_str().unwrap();
        let mut texts = Vec::from(self.send(0, ["ask", peer, QUESTION]));
        let delivery = self.receive(1, QUESTION);
        let (_, hint) = delivery.split_once("`acc reply ").unwrap();
        let (number, _) = hint.split_once(' ').unwrap();
        texts.push(delivery.clone());
        texts.extend(self.send(1, ["reply", number, ANSWER]));
        texts.push(self.receive(0, ANSWER));
        texts
    }
}
