//! The guard stops the file tools of the reference filesystem server, under each client's names for them.

use acc_tests::clients::ToolCall;
use acc_tests::model::Step;
use fs_err as fs;
use serde_json::{Value, json};

use crate::rig::{self, Client, Machine, Peer, Session};

fn server(machine: &Machine) -> Value {
    let script = rig::package("@modelcontextprotocol/server-filesystem").join("dist/index.js");
    json!({"command": "node", "args": [script, machine.project()]})
}

/// Writes a client's list of MCP servers, in the shape that most clients have.
fn list_server(machine: &Machine, file: &str) -> String {
    let list = json!({"mcpServers": {"files": server(machine)}});
    machine.write(file, list.to_string()).display().to_string()
}

fn the_tools_are_guarded(machine: &Machine, mut session: Session<'_>, prefix: &str) {
    let locked = machine.write("project/locked.txt", "old\n");
    let free = machine.project().join("free.txt");
    let peer = Peer::attach(machine);
    peer.run("claim --resource file:locked.txt --enforcement guarded --reason Rewriting");
    session.prompt();

    let written = json!({"path": free, "content": "new\n"});
    let told = call(&mut session, format!("{prefix}write_file"), written);
    assert!(free.exists(), "{told}");

    let edits = json!([{"oldText": "old", "newText": "new"}]);
    for (tool, input) in [
        (
            "write_file",
            json!({"path": "locked.txt", "content": "new\n"}),
        ),
        ("edit_file", json!({"path": locked, "edits": edits})),
        (
            "move_file",
            json!({"source": locked, "destination": "moved.txt"}),
        ),
    ] {
        let told = call(&mut session, format!("{prefix}{tool}"), input);
        assert!(told.contains("Rewriting"), "{tool}: {told}");
        assert_eq!(fs::read_to_string(&locked).unwrap(), "old\n");
    }
    session.end_turn();
}

fn call(session: &mut Session<'_>, name: String, input: Value) -> String {
    session.answer(Step::Call(ToolCall {
        name,
        input,
        namespace: None,
    }));
    session.listen()
}

#[test]
fn claude_code_is_stopped_in_an_mcp_file_tool() {
    let machine = Machine::installed(&[Client::ClaudeCode]);
    let list = format!("--mcp-config={}", list_server(&machine, "servers.json"));
    let session = Session::headless(&machine, Client::ClaudeCode)
        .with_options(&[&list, "--allowedTools=mcp__files"]);
    the_tools_are_guarded(&machine, session, "mcp__files__");
}

#[test]
fn codex_is_stopped_in_an_mcp_file_tool() {
    let machine = Machine::installed(&[Client::Codex]);
    let setting = format!(
        "mcp_servers.files={{command='node', args={}, required=true, default_tools_approval_mode='approve'}}",
        server(&machine)["args"]
    );
    let session = Session::headless(&machine, Client::Codex).with_options(&["-c", &setting]);
    the_tools_are_guarded(&machine, session, "mcp__files__");
}

#[test]
fn gemini_cli_is_stopped_in_an_mcp_file_tool() {
    let machine = Machine::installed(&[Client::GeminiCli]);
    list_server(&machine, "project/.gemini/settings.json");
    let session = Session::unrestricted(&machine, Client::GeminiCli);
    the_tools_are_guarded(&machine, session, "mcp_files_");
}

#[test]
fn kimi_is_stopped_in_an_mcp_file_tool() {
    let machine = Machine::installed(&[Client::Kimi]);
    list_server(&machine, ".kimi-code/mcp.json");
    let session = Session::unrestricted(&machine, Client::Kimi);
    the_tools_are_guarded(&machine, session, "mcp__files__");
}
