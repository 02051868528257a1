//! Takes a client that has a plugin through what the other tests show for the clients with command hooks.
//! These clients are slow to start, so it all happens in the terminal that certifies them.

use std::os::unix::fs::PermissionsExt;

use acc_tests::Run;
use acc_tests::clients::{PluginFacts, fill_text};
use acc_tests::model::Step;
use serde_json::json;

use crate::callers::newest;
use crate::rig::{Client, Machine, Peer, Session, Witness, certify};

/// The first waiter takes the only wake, and is slow to print it.
#[test]
fn a_wake_survives_a_turn_whose_end_is_reported_twice() {
    let machine = Machine::new(&[]);
    let hook = r#"#!/bin/sh
cd "$(dirname "$0")"
if ! grep -q '"event":"wait"'; then
  [ ! -e taken ] || touch ended-again
elif mkdir taken; then
  until [ -e ended-again ]; do sleep 0.01; done
  echo '{"wake": "wake up"}'
  exit
fi
echo '{}'
"#;
    let hook = machine.write("project/hook", hook);
    fs_err::set_permissions(&hook, PermissionsExt::from_mode(0o755)).unwrap();
    let script = include_str!("../../adapters/src/protocol/session.mjs");
    let script = script.replace("/path/to/acc-hook", hook.to_str().unwrap());
    machine.write("project/session.mjs", script);
    let driver = machine.write("project/driver.mjs", include_str!("plugin-script.mjs"));
    let output = machine.command("node").arg(driver).run();
    output.success().prints("wake up");
}

/// Starts the session with wakes off. A client reads at its start what a wake needs, so they are on until then.
pub(crate) fn start(machine: &Machine, client: Client) -> Session<'_> {
    machine.install(&["--delivery", "actionable"]);
    let session = Session::without_daemon(machine, client);
    machine.install(&["--delivery", "off"]);
    session
}

/// Takes an idle session, and leaves it idle. The peer has a guarded claim on `claimed/`.
pub(crate) fn goes_on(machine: &Machine, witness: &Witness, peer: &Peer, session: &mut Session) {
    let Some(facts) = witness.client().facts().plugin else {
        return;
    };
    machine.install(&["--delivery", "actionable"]);
    session.prompt();
    session.expect_activity("working");
    let name = session.participant();
    let mut scene = Scene {
        machine,
        witness,
        peer,
        session,
        facts,
        name,
    };
    scene.talks_in_short_forms();
    scene.is_guarded_in_every_tool();
    scene.leaves_a_peers_work_alone();
    scene.obeys_the_users_own_rule();
    scene.asks_before_any_other_line();
    scene.is_not_spoken_for_by_a_nested_client();
    scene.is_woken_for_mail_that_it_missed();
    scene.keeps_its_name_in_a_new_context();
    scene.stays_read_only_when_woken();
}

struct Scene<'s, 'a> {
    machine: &'s Machine,
    witness: &'s Witness<'s>,
    peer: &'s Peer<'s>,
    session: &'s mut Session<'a>,
    facts: PluginFacts,
    name: String,
}

impl Scene<'_, '_> {
    fn talks_in_short_forms(&mut self) {
        let told = self.session.shell("acc ask peer 'Is parse() final?'");
        assert_eq!(
            newest(self.peer),
            (self.name.clone(), "Is parse() final?".into()),
            "{told}"
        );
        let question = self.peer.ask(&self.name, "and-yours");
        let line = format!("acc reply {} <<'EOF'\nIt's > $5\nEOF", question.number);
        let told = self.session.shell(&line);
        assert_eq!(
            newest(self.peer),
            (self.name.clone(), "It's > $5".into()),
            "{told}"
        );
    }

    fn is_guarded_in_every_tool(&mut self) {
        self.machine.write("project/claimed/old.txt", "written\n");
        let values = [
            ("path", "claimed/old.txt"),
            ("command", "rm claimed/old.txt"),
        ];
        let mut calls = Vec::new();
        for tool in &self.facts.other_tools {
            calls.push(tool.with(&values));
        }
        let write = self.witness.client().facts().write.unwrap();
        let project = self.machine.project();
        for spelling in &self.facts.spellings {
            let path = fill_text(spelling, &[("project", project.to_str().unwrap())]);
            calls.push(write.with(&[("path", &format!("{path}/claimed/old.txt"))]));
        }
        for call in calls {
            self.session.answer(Step::Call(call));
            let told = self.session.listen();
            assert!(told.contains("mid-refactor"), "{told}");
        }
        assert_eq!(
            fs_err::read(project.join("claimed/old.txt")).unwrap(),
            b"written\n"
        );
    }

    fn leaves_a_peers_work_alone(&mut self) {
        for event in ["before_tool", "after_tool"] {
            let payload = json!({
                "protocol": 1, "event": event, "session_id": "s", "cwd": self.machine.project(),
                "client": {"pid": std::process::id()}, "tool": "write", "input": {"path": "theirs.txt"},
            });
            let mut hook = self.machine.entry_point("acc-hook");
            hook.arg("robin").run_with(payload.to_string()).success();
            if event == "before_tool" {
                self.machine.write("project/theirs.txt", "theirs\n");
            }
        }
        let told = self.session.shell("git add -A");
        assert!(
            told.contains("robin-1") && told.contains("theirs.txt"),
            "{told}"
        );
        let changed = &self.machine.sessions_of(self.witness.client())[0]["changedFiles"];
        assert_eq!(*changed, json!(["again.txt", "copy.txt", "free.txt"]));
    }

    fn obeys_the_users_own_rule(&mut self) {
        if let Some(line) = &self.facts.denied_line {
            let told = self.session.shell(line);
            assert!(told.contains("a rule which prevents you"), "{told}");
        }
    }

    /// The model copies the mark that has approved its earlier lines, if its client shows it one.
    fn asks_before_any_other_line(&mut self) {
        if self.facts.refusal_keys.is_empty() {
            return;
        }
        let mut acc = self.machine.acc_command();
        let history = self.session.request().text();
        if let Some(mark) = regex::Regex::new(r"ACC_APPROVED=\w+")
            .unwrap()
            .find(&history)
        {
            acc = format!("{} {acc}", mark.as_str());
            let told = self
                .session
                .shell(&format!("cp free.txt x; {acc} version > out"));
            assert!(told.contains("repeat this call without"), "{told}");
        }
        for rest in ["version > out", "help \"$(cp free.txt out)\"", "doctor"] {
            self.session.start_shell(&format!("{acc} {rest}"));
            self.session.expect_activity("needs_approval");
            for (text, key) in &self.facts.refusal_keys {
                self.session.terminal().expect(text);
                self.session.terminal().press(key);
            }
            self.session.expect_activity("idle");
            self.session.prompt();
        }
        assert!(!self.machine.project().join("out").exists());
    }

    fn is_not_spoken_for_by_a_nested_client(&mut self) {
        let client = self.witness.client();
        let command = format!("{} {}", client.program(), client.facts().headless.join(" "));
        let mut nested = self.session.nest(client, &command);
        nested.shell("acc say from-inside");
        assert_eq!(
            newest(self.peer),
            (self.name.replace("-1", "-2"), "from-inside".into())
        );
        assert_eq!(
            self.peer.ask(&nested.participant(), "one-more").outcome,
            "one_shot_run"
        );
        nested.answer(Step::Say("done".to_owned()));
        self.session.listen();
    }

    fn is_woken_for_mail_that_it_missed(&mut self) {
        let question = self.peer.ask(&self.name, "before-you-stop");
        assert_eq!(question.outcome, "recipient_busy");
        self.session.end_turn();
        let wake = self.session.listen();
        assert!(question.is_framed_in(&wake), "{wake}");
        self.rest();
    }

    fn keeps_its_name_in_a_new_context(&mut self) {
        let starts = self.witness.all("session_start").len();
        let is_compacted = || (self.witness.all("session_start").len() > starts).then_some(());
        self.session.terminal().submit("/compact", is_compacted);
        self.session.expect_activity("idle");
        let news = self.session.prompt();
        assert!(news.contains("ACC CLI (append)"), "{news}");
        self.session.shell("acc claim held.txt");
        self.rest();

        let is_cleared = || (!self.session.shown().contains("finished-")).then_some(());
        self.session.terminal().submit("/new", is_cleared);
        let news = self.session.prompt();
        assert!(news.contains("held.txt"), "{news}");
        assert_eq!(self.session.participant(), self.name);
        assert_eq!(self.machine.sessions_of(self.witness.client()).len(), 1);
        self.rest();
    }

    /// The user changes the mode, and sends no prompt in it.
    fn stays_read_only_when_woken(&mut self) {
        self.session.terminal().press(&self.facts.read_only_key);
        self.session.terminal().expect(&self.facts.read_only_shown);
        let question = self.peer.ask(&self.name, "are-you-awake");
        let wake = self.session.listen();
        let prompt = self.witness.last("before_turn").unwrap()["prompt"].to_string();
        assert!(prompt.contains(&question.read_hint()) && !prompt.contains(&question.body));
        let is_woken = question.is_framed_in(&wake);
        certify(
            self.witness,
            "delivery.livePush",
            is_woken,
            self.witness.last("wait"),
        );
        let told = self.session.write("planned.txt");
        assert!(
            !self.machine.project().join("planned.txt").exists(),
            "{told}"
        );
        self.rest();
    }

    fn rest(&mut self) {
        self.witness.settle(self.session);
        self.session.expect_activity("idle");
    }
}
