//! A hook of the user's own, beside those of `acc`, that keeps every payload the client sends.

use std::fmt::Write;
use std::path::PathBuf;

use acc_tests::{Run, wait_for};
use fs_err as fs;
use serde_json::{Value, json};

use super::{Client, Machine, Session};

pub(crate) struct Witness<'a> {
    pub(super) machine: &'a Machine,
    client: Client,
    log: PathBuf,
}

impl<'a> Witness<'a> {
    /// Adds the hook to the client's own configuration.
    pub(crate) fn install(machine: &'a Machine, client: Client) -> Self {
        let log = machine.write(format!("{}.payloads", client.id()), "");
        let command = format!("cat >> {}", log.display());
        let common = "SessionStart SessionEnd UserPromptSubmit PreToolUse Stop";
        let (file, events) = match client {
            Client::ClaudeCode => (".claude/settings.json", format!("{common} PostToolBatch")),
            Client::Codex => (".codex/hooks.json", format!("{common} PostToolUse")),
            Client::Kimi => (
                ".kimi-code/config.toml",
                format!("{common} SessionHeartbeat"),
            ),
            Client::GeminiCli => (
                ".gemini/settings.json",
                "SessionStart SessionEnd BeforeAgent BeforeTool AfterTool AfterAgent".to_owned(),
            ),
        };
        let mut text = fs::read_to_string(machine.home().join(file)).unwrap_or("{}".to_owned());
        for event in events.split(' ') {
            if client == Client::Kimi {
                write!(
                    text,
                    "\n[[hooks]]\nevent = \"{event}\"\ncommand = \"{command}\"\n"
                )
                .unwrap();
            } else {
                let mut settings: Value = serde_json::from_str(&text).unwrap();
                settings["hooks"][event] =
                    json!([{"hooks": [{"type": "command", "command": command}]}]);
                text = format!("{settings:#}\n");
            }
        }
        machine.write(file, text);
        Self {
            machine,
            client,
            log,
        }
    }

    pub(crate) fn client(&self) -> Client {
        self.client
    }

    /// The payloads so far of the events with one of these names, separated by spaces.
    pub(crate) fn all(&self, events: &str) -> Vec<Value> {
        let log = fs::read(&self.log).unwrap();
        let payloads = serde_json::Deserializer::from_slice(&log).into_iter::<Value>();
        let is_wanted = |payload: &Value| {
            events
                .split(' ')
                .any(|name| payload["hook_event_name"] == name)
        };
        payloads.map_while(Result::ok).filter(is_wanted).collect()
    }

    pub(crate) fn last(&self, events: &str) -> Option<Value> {
        self.all(events).pop()
    }

    /// Ends the session's turn, and waits until no stop hook could continue it any more.
    #[track_caller]
    pub(crate) fn settle(&self, session: &mut Session) {
        let stops = self.all("Stop AfterAgent").len();
        session.end_turn();
        wait_for("the stop hooks to finish", || {
            (self.all("Stop AfterAgent").len() > stops && self.is_idle()).then_some(())
        });
    }

    /// Goes by the records of the two clients that can be woken.
    fn is_idle(&self) -> bool {
        let (directory, busy, idle) = match self.client {
            Client::ClaudeCode => (
                ".claude/sessions",
                "\"status\":\"busy\"",
                "\"status\":\"idle\"",
            ),
            Client::Codex => (".codex/sessions", "\"task_started\"", "\"task_complete\""),
            Client::GeminiCli | Client::Kimi => return true,
        };
        let mut grep = self.machine.command("grep");
        grep.args(["-rhoF", "-e", busy, "-e", idle])
            .arg(self.machine.home().join(directory));
        grep.run().stdout.lines().last() == Some(idle)
    }
}
