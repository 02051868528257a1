//! This module sets up a repository with sessions in it, some attached by hand and some through
//! hooks.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::files::paths;
use crate::{Output, Run, TestContext};

/// A stage is a scratch machine whose project is shared by several sessions.
pub struct Stage(pub TestContext);

/// This holds a session's credentials, as given by `--session S --generation G`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pair(pub Vec<String>);

impl Pair {
    /// Reads the credentials from the owner line of a context.
    pub fn in_text(text: &str) -> Self {
        Self(
            text.split_once("ACC CLI (append): ")
                .unwrap()
                .1
                .split_whitespace()
                .take(4)
                .map(str::to_owned)
                .collect(),
        )
    }
}

impl Deref for Stage {
    type Target = TestContext;

    fn deref(&self) -> &TestContext {
        &self.0
    }
}

impl Stage {
    /// Makes a new git repository with one file, `src/a.rs`.
    #[expect(clippy::new_without_default, reason = "it creates directories")]
    pub fn new() -> Self {
        let context = TestContext::new();
        context.git(&["init", "-q"]);
        context.write("project/src/a.rs", "");
        Self(context)
    }

    /// Opens a session by hand.
    pub fn attach(&self, name: &str) -> Pair {
        let data = self.acc(["attach", "--participant", name, "--json"]).data();
        let word = |key: &str| data[key].as_str().unwrap().to_owned();
        Pair(vec![
            "--session".to_owned(),
            word("sessionId"),
            "--generation".to_owned(),
            word("generation"),
        ])
    }

    /// Prepares `acc` to run with a session's credentials.
    pub fn owned(&self, pair: &Pair, arguments: &[&str]) -> Command {
        let mut command = self.entry_point("acc");
        command.args(arguments).args(&pair.0);
        command
    }

    /// Returns the `data` of a command that must succeed.
    #[track_caller]
    pub fn call(&self, pair: &Pair, arguments: &[&str]) -> Value {
        self.owned(pair, arguments).arg("--json").run().data()
    }

    /// Runs `acc` as the person would.
    pub fn person(&self, arguments: &[&str]) -> Output {
        self.on_a_terminal(self.entry_point("acc").args(arguments))
    }

    /// Runs a command with a terminal as its input. It starts only once its parent has gone, so that
    /// it has no client above it even if these tests are run from one.
    pub fn on_a_terminal(&self, command: &Command) -> Output {
        const ORPHAN: &str = r#"exec 3<&0
            (while kill -0 $$ 2>/dev/null; do sleep 0.01; done; "$@" <&3; printf '\n%s' $? >&2) &"#;
        let terminal = nix::pty::openpty(None, None).unwrap();
        let mut shell = self.wrap("sh", &["-c", ORPHAN, "sh"], command);
        shell.current_dir(command.get_current_dir().unwrap());
        shell.stdin(terminal.slave);
        shell.stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut parent = shell.spawn().unwrap();
        parent.wait().unwrap();
        let output = Output::from(parent.wait_with_output().unwrap());
        let (stderr, code) = output.stderr.rsplit_once('\n').unwrap();
        Output {
            code: code.parse().unwrap(),
            stderr: stderr.to_owned(),
            stdout: output.stdout,
        }
    }

    /// Takes a guarded claim.
    pub fn guard(&self, pair: &Pair, resource: &str) -> Value {
        self.call(
            pair,
            &[
                "claim",
                "--resource",
                resource,
                "--enforcement",
                "guarded",
                "--reason",
                "refactoring",
            ],
        )
    }

    /// Asks a question, and returns its id.
    pub fn ask(&self, pair: &Pair, to: &str, body: &str) -> String {
        let sent = self.call(
            pair,
            &[
                "message",
                "--to",
                to,
                "--type",
                "question",
                "--subject",
                "subject",
                "--body",
                body,
            ],
        );
        sent["message"]["messageId"].as_str().unwrap().to_owned()
    }

    /// Returns the workspace's status, as anyone can see it.
    pub fn status(&self) -> Value {
        self.acc(["status", "--json"]).data()
    }

    /// Lists everything under the data home.
    pub fn files(&self) -> Vec<PathBuf> {
        paths(&self.data()).split_off(1)
    }

    /// Returns the database of the only workspace.
    pub fn store(&self) -> PathBuf {
        let mut files = paths(&self.data().join("workspaces")).into_iter();
        files.find(|file| file.ends_with("store.sqlite")).unwrap()
    }

    /// Makes a Claude Code session, played by a process that only stays alive.
    pub fn client(&self, session: &str) -> Client<'_> {
        let process = self.command("cat").stdin(Stdio::piped()).spawn().unwrap();
        Client {
            stage: self,
            session: session.to_owned(),
            cwd: self.project(),
            version: "2-1-358",
            process,
        }
    }
}

/// This plays a session of a client that calls hooks.
pub struct Client<'a> {
    pub(crate) stage: &'a Stage,
    /// The client has this id for the session.
    pub session: String,
    /// The session reports this working directory.
    pub cwd: PathBuf,
    /// The client reports this version, with hyphens for dots.
    pub version: &'static str,
    process: Child,
}

impl Client<'_> {
    /// Prepares `acc-hook` as this client would start it.
    pub fn hook_command(&self) -> Command {
        let mut command = self.stage.entry_point("acc-hook");
        command
            .arg("claude_code")
            .env("CLAUDE_PID", self.process.id().to_string());
        command.env("AI_AGENT", format!("claude-code_{}_harness", self.version));
        command
    }

    /// Builds a payload from `more` and the fields that every event has.
    pub fn payload(&self, event: &str, mut more: Value) -> String {
        more["session_id"] = json!(self.session);
        more["cwd"] = json!(self.cwd);
        more["hook_event_name"] = json!(event);
        more.to_string()
    }

    /// Runs a hook, which must exit 0.
    pub fn raw(&self, event: &str, more: Value) -> Output {
        self.hook_command()
            .run_with(self.payload(event, more))
            .success()
    }

    /// Returns one field of a hook's reply, or an empty string. The hook must not warn.
    #[track_caller]
    pub fn field(&self, event: &str, more: Value, field: &str) -> String {
        let output = self.raw(event, more);
        assert_eq!(output.stderr, "");
        let reply = if output.stdout.is_empty() {
            Value::Null
        } else {
            output.json()
        };
        reply["hookSpecificOutput"][field]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }

    /// Returns what a hook gives the model.
    #[track_caller]
    pub fn context(&self, event: &str, more: Value) -> String {
        self.field(event, more, "additionalContext")
    }

    /// Returns the context that a prompt is given.
    #[track_caller]
    pub fn turn(&self) -> String {
        self.context("UserPromptSubmit", json!({"prompt": "a private prompt"}))
    }

    /// Takes a turn, and returns the session's credentials. If the model has been given them
    /// before, the conversation is compacted so that it is given them again.
    pub fn pair(&self) -> Pair {
        let mut context = self.turn();
        if !context.starts_with("ACC CLI") {
            context = self.context("SessionStart", json!({"source": "compact"}));
        }
        Pair::in_text(&context)
    }

    /// Returns why a write to `path` is refused, or an empty string.
    #[track_caller]
    pub fn write(&self, path: impl AsRef<Path>) -> String {
        self.field(
            "PreToolUse",
            write_call(&self.cwd.join(path)),
            "permissionDecisionReason",
        )
    }

    /// Returns why a shell command is refused, or an empty string.
    #[track_caller]
    pub fn shell(&self, command: &str) -> String {
        self.field(
            "PreToolUse",
            json!({"tool_name": "Bash", "tool_input": {"command": command}}),
            "permissionDecisionReason",
        )
    }

    /// Kills the client's process.
    pub fn crash(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        self.crash();
    }
}

/// Returns the fields of a call to the `Write` tool.
pub fn write_call(path: &Path) -> Value {
    json!({"tool_name": "Write", "tool_input": {"file_path": path, "content": "private content"}})
}
