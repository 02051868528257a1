//! Input past a limit is refused, in little memory and processor time. Only Linux can cap both.
#![cfg(target_os = "linux")]

use std::process::Command;
use std::time::Duration;

use acc_tests::mcp::Server;
use acc_tests::stage::{Stage, write_call};
use acc_tests::{Run, wait_at_most};
use serde_json::json;

use crate::in_shell;

/// `command` with `megabytes` of memory and 20 seconds of processor time, and then `redirection`.
fn capped(stage: &Stage, megabytes: usize, command: &Command, redirection: &str) -> Command {
    let kilobytes = megabytes << 10;
    let script = format!(r#"ulimit -d {kilobytes} && ulimit -t 20 && exec "$@" {redirection}"#);
    in_shell(stage, &script, command)
}

fn acc(stage: &Stage, line: &str) -> Command {
    let mut command = capped(stage, 64, &stage.entry_point("acc"), "");
    command.args(line.split(' '));
    command
}

fn nested(open: &str, close: &str) -> String {
    open.repeat(100_000) + &close.repeat(100_000)
}

/// A file of 8 GiB that takes no room.
fn write_huge(stage: &Stage, path: &str) {
    let file = std::fs::File::create(stage.write(path, "")).unwrap();
    file.set_len(8 << 30).unwrap();
}

#[test]
fn endless_input() {
    let stage = Stage::new();
    let send = ["message", "--subject", "s", "--body-stdin"];
    let send = stage.owned(&stage.attach("alice"), &send);
    let output = capped(&stage, 64, &send, "</dev/zero").run();
    output.exits(4).warns("longer than 64 KiB");

    for send in [&["say", "-"][..], &["ask", "alice", "-"]] {
        let send = stage.owned(&stage.attach("bob"), send);
        let output = capped(&stage, 64, &send, "</dev/zero").run();
        output.exits(4).warns("longer than 64 KiB");
    }

    // With too little memory for the largest payload, too.
    for megabytes in [64, 600] {
        let hook = stage.client("one").hook_command();
        let output = capped(&stage, megabytes, &hook, "</dev/zero").run();
        assert!(output.success().warns("unavailable").has_no_reply());
    }
}

#[test]
fn a_payload_is_guarded_at_any_depth() {
    let stage = Stage::new();
    stage.guard(&stage.attach("alice"), "file:src/a.rs");
    let client = stage.client("one");
    let shell = |command| json!({"tool_name": "Bash", "tool_input": {"command": command}});
    for call in [
        write_call(&stage.project().join("src/a.rs")),
        shell(format!("rm src/a.rs\n{}", nested("$(", ")"))),
        shell(format!("rm src/a.rs {}", "a/".repeat(100_000))),
    ] {
        let payload = client.payload("PreToolUse", call);
        let payload = payload.replace(r#""private content""#, &nested("[", "]"));
        let output = capped(&stage, 64, &client.hook_command(), "").run_with(payload);
        output.success().prints("claimed by alice");
    }
}

#[test]
fn long_values_and_lists() {
    let stage = Stage::new();
    let alice = stage.attach("alice");
    let long = "x".repeat(100_000);
    for (line, cause) in [
        (
            format!("message --body b --subject {long}"),
            "longer than 500",
        ),
        (format!("work --summary {long}"), "longer than 280"),
        (format!("claim --resource file:{long}"), "longer than 1024"),
        (
            format!("claim --resource a:b --reason {long}"),
            "longer than 500",
        ),
        (format!("ack --message {long}"), "is not a message"),
        (format!("say {long}"), "longer than 64 KiB"),
        (format!("ask {long} text"), "nobody here is called"),
        (format!("ask {long}/a text"), "no workspace"),
        (format!("withdraw {long}"), "is not a message"),
        (format!("name alice {long}"), "is not a valid name"),
        (
            format!("claim{}", " --resource a:b".repeat(1001)),
            "more than 1000",
        ),
        (
            format!("work --summary s{}", " --hint a:b".repeat(65)),
            "more than 64",
        ),
    ] {
        let output = acc(&stage, &line)
            .args(&alice.0)
            .run()
            .exits(4)
            .warns(cause);
        assert!(output.stderr.len() < 500, "{output}");
    }
}

#[test]
fn a_reason_for_a_pause() {
    let stage = Stage::new();
    let pause = acc(&stage, &format!("pause {}", "x".repeat(100_000)));
    stage
        .on_a_terminal(&pause)
        .exits(4)
        .warns("longer than 500");
}

#[test]
fn a_databases_address_and_the_files_that_it_names() {
    let stage = Stage::new();
    write_huge(&stage, "project/huge");
    let long = "x".repeat(100_000);
    for (rest, code, cause) in [
        (format!("{long} --room r"), 2, "at most 4,096 bytes"),
        (format!(" --room {long}"), 4, "`--room` is not a valid"),
        (format!(" --room r --name {long}"), 4, "up to 40 letters"),
        (
            "?passfile=huge --room r".to_owned(),
            4,
            "huge`, which is over 1 MiB",
        ),
        (
            "?sslmode=verify-full&sslrootcert=huge --room r".to_owned(),
            4,
            "huge`, which is over 1 MiB",
        ),
    ] {
        let line = format!("link postgres://acc@127.0.0.1:1/acc{rest}");
        let output = acc(&stage, &line).run().exits(code).warns(cause);
        assert!(output.stderr.len() < 500, "{output}");
    }
}

#[test]
fn a_changed_file_that_is_too_large_to_copy() {
    let stage = Stage::new();
    let (_peer, client) = (stage.started("peer"), stage.started("one"));
    let call = write_call(&stage.project().join("huge"));
    client.raw("PreToolUse", call.clone());
    write_huge(&stage, "project/huge");
    let payload = client.payload("PostToolBatch", json!({"tool_calls": [call]}));
    let output = capped(&stage, 64, &client.hook_command(), "").run_with(payload);
    assert_eq!(output.success().stderr, "");
    acc(&stage, "status").run().success().prints("huge");
    acc(&stage, "restore huge").run().exits(4).warns("no copy");
}

#[test]
fn a_line_to_the_mcp_server() {
    let stage = Stage::new();
    let mut server = Server::start_as(&mut capped(&stage, 64, &stage.entry_point("acc-mcp"), ""));
    for line in ["x".repeat(80 << 20), nested("[", "]")] {
        assert!(server.exchange(&line)["error"]["code"].is_i64());
    }
    assert_eq!(server.call("acc_status", &json!({}))["counts"]["live"], 1);
}

#[test]
fn calls_that_wait_in_the_mcp_server() {
    let stage = Stage::new();
    // Each wait has a thread, whose stack counts in full although little of it is used.
    let mut server = Server::start_as(&mut capped(&stage, 128, &stage.entry_point("acc-mcp"), ""));
    let wait = json!({"name": "acc_inbox", "arguments": {"waitSeconds": 45}});
    for id in 100..132 {
        let call = json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": wait});
        server.say(&call.to_string());
    }
    let short = json!({"waitSeconds": 1});
    let refusal = server.call("acc_inbox", &short).to_string();
    assert!(refusal.contains("32 calls are waiting"), "{refusal}");

    for id in 100..132 {
        let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
        server.say(&cancel.to_string());
    }
    wait_at_most(
        Duration::from_secs(30),
        "the cancelled calls to make room",
        || {
            let answer = server.call("acc_inbox", &short).to_string();
            (!answer.contains("calls are waiting")).then_some(())
        },
    );
}

#[test]
fn a_workspace_config() {
    let stage = Stage::new();
    write_huge(&stage, "project/acc.workspace.json");
    acc(&stage, "status").run().exits(4).warns("at most 1 MiB");
    let deep = format!(r#"{{"extensions": {}}}"#, nested("[", "]"));
    stage.write("project/acc.workspace.json", deep);
    acc(&stage, "status").run().exits(4).warns("nesting depth");
}

#[test]
fn a_clients_config() {
    let keys = "a.".repeat(100_000);
    let json = vec![format!(r#"{{"a": {}}}"#, nested("[", "]"))];
    let toml = vec![
        format!("a = {}", nested("[", "]")),
        format!("a = {}", nested("{a=", "}")),
        format!("{keys}a = 1"),
        format!("[{keys}a]"),
    ];
    for (adapter, file, texts) in [
        ("claude_code", ".claude/settings.json", json),
        ("codex", ".codex/config.toml", toml),
    ] {
        let stage = Stage::new();
        let install = || acc(&stage, &format!("install --dry-run --adapter {adapter}")).run();
        write_huge(&stage, file);
        install().exits(4).warns(file).warns("4 MiB");
        for text in texts {
            stage.write(file, text);
            install().exits(4).warns(file);
        }
    }
}

#[test]
fn a_clients_session_id() {
    let stage = Stage::new();
    let client = stage.client(&"x".repeat(1 << 20));
    client.raw("SessionStart", json!({})).warns("unavailable");
    assert_eq!(stage.files(), [stage.data().join("hook-failures")]);
    stage.acc(["doctor"]).prints("`session_id`");
}

#[test]
fn a_full_sync_of_the_largest_messages() {
    let stage = Stage::new();
    let alice = stage.attach("alice");
    let first = stage.call(
        &alice,
        &[
            "message",
            "--subject",
            "s",
            "--body",
            &"\"".repeat(64 << 10),
        ],
    );
    // Copying the row is much faster than sending it 500 times.
    let copy = "WITH RECURSIVE copies(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < 500)
        INSERT INTO messages SELECT NULL, id || n, thread, sender, session, kind, obligation, subject, sent_at - n,
        in_reply_to, body_bytes, retry_key || n, recipients, addressed_as, change, handoff, body FROM messages, copies";
    rusqlite::Connection::open(stage.store())
        .unwrap()
        .execute_batch(copy)
        .unwrap();

    let synced = acc(&stage, "sync --scope full --json").run().data();
    let mut server = Server::start_as(&mut capped(&stage, 64, &stage.entry_point("acc-mcp"), ""));
    let by_tool = server.call("acc_sync", &json!({"scope": "full"}));
    for snapshot in [
        &synced["snapshot"],
        &by_tool["snapshot"],
        &server.read("acc://snapshot"),
    ] {
        let messages = snapshot["messages"].as_array().unwrap();
        assert_eq!(
            messages.last().unwrap()["messageId"],
            first["message"]["messageId"]
        );
        assert_eq!(snapshot["olderMessages"], 501 - messages.len());
    }
}
