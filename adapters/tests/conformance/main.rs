//! What every adapter must do. A new client needs a [`Sample`] and passes the rest unchanged.
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod evidence;
mod hooks;
mod table;
mod wiring;

use acc_adapters::Adapter;
use serde_json::{Value, json};

/// One client's own words, written down apart from its adapter.
struct Sample {
    adapter: &'static Adapter,
    /// Its events for: before a turn, before a tool, the end of a turn.
    events: [&'static str; 3],
    /// Its tool that writes a file, and that tool's input for `src/a b.rs`.
    write: (&'static str, Value),
    shell: &'static str,
    marks_subagents: bool,
    /// Its replies with the text `T`.
    deny: Value,
    go_on: Option<Value>,
}

fn samples() -> impl Iterator<Item = Sample> {
    acc_adapters::ALL.iter().map(|adapter| sample(*adapter))
}

fn sample(adapter: &'static Adapter) -> Sample {
    let permission = |event| {
        json!({"hookSpecificOutput": {
            "hookEventName": event, "permissionDecision": "deny", "permissionDecisionReason": "T",
        }})
    };
    let decision = |decision| json!({"decision": decision, "reason": "T"});
    let by_file_path = json!({"file_path": "src/a b.rs", "content": "x"});
    let usual = Sample {
        adapter,
        events: ["UserPromptSubmit", "PreToolUse", "Stop"],
        write: ("Write", by_file_path.clone()),
        shell: "Bash",
        marks_subagents: true,
        deny: permission("PreToolUse"),
        go_on: Some(decision("block")),
    };
    match adapter.kind().id {
        "claude_code" => Sample {
            go_on: Some(
                json!({"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": "T"}}),
            ),
            ..usual
        },
        "codex" => Sample {
            write: (
                "apply_patch",
                json!({"command": "*** Begin Patch\n*** Add File: src/a b.rs\n+x\n*** End Patch"}),
            ),
            ..usual
        },
        "gemini_cli" => Sample {
            events: ["BeforeAgent", "BeforeTool", "AfterAgent"],
            write: ("write_file", by_file_path),
            shell: "run_shell_command",
            marks_subagents: false,
            deny: decision("deny"),
            ..usual
        },
        "grok" => Sample {
            events: ["user_prompt_submit", "pre_tool_use", "stop"],
            write: ("write", by_file_path),
            shell: "run_terminal_command",
            marks_subagents: false,
            deny: decision("deny"),
            go_on: None,
            ..usual
        },
        "kimi" => Sample {
            write: ("Write", json!({"path": "src/a b.rs", "content": "x"})),
            go_on: Some(permission("Stop")),
            ..usual
        },
        id => panic!("`{id}` has no sample"),
    }
}
