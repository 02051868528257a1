//! This module lets a played session really change files, with the hooks before and after each tool call.

use std::sync::atomic::{AtomicU64, Ordering};

use fs_err as fs;
use serde_json::{Value, json};

use crate::Run;
use crate::stage::{Client, Stage};

/// This says how a tool call went.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The guard refused the call for this reason, which is empty if the call ran.
    pub refusal: String,
    /// The two hooks gave the model this context.
    pub context: String,
}

impl Outcome {
    /// Checks that the call ran, and that the model heard nothing from `acc`.
    #[track_caller]
    pub fn silent(&self) {
        assert_eq!(*self, Self::default());
    }

    /// Checks that the call ran, and returns what the model was told.
    #[track_caller]
    pub fn allowed(self) -> String {
        assert_eq!(self.refusal, "");
        self.context
    }

    /// Checks that the call was refused, and returns the reason.
    #[track_caller]
    pub fn refused(self) -> String {
        assert_ne!(self.refusal, "", "the call was allowed");
        self.refusal
    }
}

/// This stands for a tool call between its two hooks.
pub struct Running {
    call: Value,
    outcome: Outcome,
}

impl Stage {
    /// Makes a repository with one commit, which holds these files.
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let stage = Self::new();
        let identity = "[user]\nname = test\nemail = test@example.invalid\n";
        stage.write(".gitconfig", identity);
        for (path, content) in files {
            stage.write(stage.project().join(path), content);
        }
        stage.git(&["add", "-A"]);
        stage.git(&["commit", "-qm", "start"]);
        stage
    }

    /// Makes a Claude Code session that has started.
    pub fn started(&self, session: &str) -> Client<'_> {
        let client = self.client(session);
        client.context("SessionStart", json!({"source": "startup"}));
        client
    }

    /// Returns the text of a file in the project.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.project().join(path)).unwrap()
    }
}

impl Client<'_> {
    /// Appends to a file with the tool that edits a part.
    #[track_caller]
    pub fn edit(&self, path: &str, addition: &str) -> Outcome {
        let file = self.cwd.join(path);
        let input = json!({"file_path": file, "old_string": "", "new_string": addition});
        self.use_tool("Edit", &input, || {
            fs::write(&file, fs::read_to_string(&file).unwrap() + addition).unwrap();
        })
    }

    /// Writes a whole file.
    #[track_caller]
    pub fn overwrite(&self, path: &str, content: &str) -> Outcome {
        let file = self.cwd.join(path);
        let input = json!({"file_path": file, "content": content});
        self.use_tool("Write", &input, || _ = self.stage.write(&file, content))
    }

    /// Runs a shell command, which must succeed.
    #[track_caller]
    pub fn run(&self, command: &str) -> Outcome {
        self.use_tool("Bash", &json!({"command": command}), || {
            self.execute(command);
        })
    }

    /// Runs shell commands from a file, where the guard cannot see them.
    #[track_caller]
    pub fn script(&self, commands: &str) -> Outcome {
        self.use_tool("Bash", &json!({"command": "make"}), || {
            self.execute(commands);
        })
    }

    /// Runs shell commands with no hook.
    pub fn execute(&self, commands: &str) {
        let mut shell = self.stage.command("bash");
        shell.args(["-ec", commands]).current_dir(&self.cwd);
        shell.run().success();
    }

    /// Calls the hook before a tool call.
    #[track_caller]
    pub fn begin(&self, tool: &str, input: &Value) -> Running {
        static CALLS: AtomicU64 = AtomicU64::new(0);
        let id = format!("call_{}", CALLS.fetch_add(1, Ordering::Relaxed));
        let call = json!({"tool_name": tool, "tool_input": input, "tool_use_id": id});
        let output = self.raw("PreToolUse", call.clone());
        assert_eq!(output.stderr, "");
        let reply: Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        let text = |field| {
            reply["hookSpecificOutput"][field]
                .as_str()
                .unwrap_or_default()
        };
        let outcome = Outcome {
            refusal: text("permissionDecisionReason").to_owned(),
            context: text("additionalContext").to_owned(),
        };
        Running { call, outcome }
    }

    /// Calls the hook after a tool call, which Claude Code does for a refused one too.
    #[track_caller]
    pub fn end(&self, running: Running) -> Outcome {
        let Running { call, mut outcome } = running;
        outcome.context += &self.context("PostToolBatch", json!({"tool_calls": [call]}));
        outcome
    }

    #[track_caller]
    fn use_tool(&self, tool: &str, input: &Value, work: impl FnOnce()) -> Outcome {
        let running = self.begin(tool, input);
        if running.outcome.refusal.is_empty() {
            work();
        }
        self.end(running)
    }

    /// Returns what the session is told at its next tool call, which does nothing.
    #[track_caller]
    pub fn news(&self) -> String {
        self.use_tool("Bash", &json!({"command": "true"}), || ())
            .allowed()
    }

    /// Returns the session's row in `acc status`.
    pub fn row(&self) -> Value {
        let session = &self.pair().0[1];
        let status = self.stage.status();
        let mut rows = status["participants"].as_array().unwrap().iter();
        rows.find(|row| row["sessionId"] == *session)
            .unwrap()
            .clone()
    }

    /// Returns the session's participant.
    pub fn name(&self) -> String {
        self.row()["participantId"].as_str().unwrap().to_owned()
    }

    /// Returns the files that `acc status` says the session has changed.
    pub fn changed_files(&self) -> Vec<String> {
        serde_json::from_value(self.row()["changedFiles"].clone()).unwrap()
    }
}

/// Returns the first command that a refusal or a notice advises.
#[track_caller]
pub fn advice_in(text: &str) -> &str {
    text.split('`').nth(1).expect("the text advises a command")
}
