//! Calls hooks as each client does. This process stands for the client's own.

use std::ffi::CString;
use std::path::{Path, PathBuf};

use acc_core::id::Credentials;
use acc_tests::Output;
use serde_json::{Value, json};

use crate::measure::Series;
use crate::scene::{BODY, Scene};

/// A client's names for things.
pub(crate) struct Client {
    pub(crate) adapter: &'static str,
    program: &'static str,
    pub(crate) turn: &'static str,
    pub(crate) before_tool: &'static str,
    /// Its other events between a session's start and its end.
    pub(crate) others: &'static [&'static str],
    shell: &'static str,
    /// Its tool that writes a file, and that tool's input.
    write: (&'static str, fn(&Path) -> Value),
}

pub(crate) const CLAUDE_CODE: Client = Client {
    adapter: "claude_code",
    program: "claude",
    turn: "UserPromptSubmit",
    before_tool: "PreToolUse",
    others: &["PostToolBatch", "Stop"],
    shell: "Bash",
    write: ("Write", |path| json!({"file_path": path, "content": BODY})),
};

pub(crate) const CLIENTS: [Client; 5] = [
    CLAUDE_CODE,
    Client {
        adapter: "codex",
        program: "codex",
        others: &["PostToolUse", "Stop"],
        write: ("apply_patch", |path| {
            let change = format!("*** Update File: {}\n@@\n+{BODY}", path.display());
            json!({"command": format!("*** Begin Patch\n{change}\n*** End Patch\n")})
        }),
        ..CLAUDE_CODE
    },
    Client {
        adapter: "gemini_cli",
        program: "gemini",
        turn: "BeforeAgent",
        before_tool: "BeforeTool",
        others: &["AfterTool", "AfterAgent"],
        shell: "run_shell_command",
        write: ("write_file", CLAUDE_CODE.write.1),
    },
    Client {
        adapter: "grok",
        program: "grok",
        others: &["Stop"],
        shell: "run_terminal_command",
        write: ("write", CLAUDE_CODE.write.1),
        ..CLAUDE_CODE
    },
    Client {
        adapter: "kimi",
        program: "kimi",
        others: &["Stop", "SessionHeartbeat"],
        write: ("Write", |path| json!({"path": path, "content": BODY})),
        ..CLAUDE_CODE
    },
];

/// What a hook must print.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Reply<'a> {
    Silence,
    Denial,
    Text(&'a str),
}

pub(crate) const OWNER_LINE: &str = "ACC CLI (append): ";

/// One session of a client.
pub(crate) struct Session<'a> {
    scene: &'a Scene,
    client: &'a Client,
    id: String,
    pub(crate) cwd: PathBuf,
}

impl<'a> Session<'a> {
    pub(crate) fn new(scene: &'a Scene, client: &'a Client, id: &str) -> Self {
        Self {
            scene,
            client,
            id: id.to_owned(),
            cwd: scene.project(),
        }
    }

    /// Takes a turn, which starts the session if need be, and gives the pair in its owner line.
    pub(crate) fn pair(&self) -> Credentials {
        let reply = self.call(&mut Series::default(), &self.turn());
        let line = reply.stdout.split_once(OWNER_LINE).unwrap().1;
        let words: Vec<_> = line.split([' ', '\\', '"']).collect();
        Credentials::parse(words[1], words[3]).unwrap()
    }

    pub(crate) fn event(&self, name: &str) -> String {
        self.payload(name, json!({}))
    }

    pub(crate) fn turn(&self) -> String {
        self.payload(self.client.turn, json!({"prompt": BODY}))
    }

    pub(crate) fn write(&self, path: impl AsRef<Path>) -> String {
        let (tool, input) = self.client.write;
        self.tool(tool, &input(&self.cwd.join(path)))
    }

    pub(crate) fn shell(&self, command: &str) -> String {
        self.tool(self.client.shell, &json!({"command": command}))
    }

    pub(crate) fn tool(&self, name: &str, input: &Value) -> String {
        let call = json!({"tool_name": name, "tool_input": input});
        self.payload(self.client.before_tool, call)
    }

    fn payload(&self, event: &str, mut fields: Value) -> String {
        fields["hook_event_name"] = json!(event);
        fields["session_id"] = json!(self.id);
        fields["cwd"] = json!(self.cwd);
        fields.to_string()
    }

    /// Times a hook, and checks its reply.
    #[track_caller]
    pub(crate) fn hook(&self, series: &mut Series, payload: &str, expected: Reply<'_>) {
        let output = self.call(series, payload);
        match expected {
            Reply::Silence => assert_eq!(output.stdout, ""),
            Reply::Denial => drop(output.prints("\"deny\"").prints("is claimed by")),
            Reply::Text(text) => drop(output.prints(text)),
        }
    }

    /// Times a hook. One that fails open exits 0 as well, but says so on stderr.
    #[track_caller]
    pub(crate) fn call(&self, series: &mut Series, payload: &str) -> Output {
        // Claude Code names its process in the environment, and the others are found by name.
        nix::sys::prctl::set_name(&CString::new(self.client.program).unwrap()).unwrap();
        let mut command = self.scene.entry_point("acc-hook");
        command
            .arg(self.client.adapter)
            .env("CLAUDE_PID", std::process::id().to_string())
            .env("AI_AGENT", "claude-code_2-1-358_harness");
        let output = series.run(&mut command, payload);
        assert_eq!(output.stderr, "", "the hook failed open");
        output
    }
}
