//! A hooked session's life, the context that it gets, and failing open.

mod ending;
mod failures;
mod heartbeats;
mod news;
mod quiet;

use std::process::Stdio;

use acc_tests::stage::{Pair, Stage};
use acc_tests::{Output, Run, wait_for};
use serde_json::json;

fn participant(stage: &Stage, pair: &Pair) -> String {
    let status = stage.status();
    let row = status["participants"]
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row["sessionId"] == pair.0[1])
        .unwrap();
    row["participantId"].as_str().unwrap().to_owned()
}

#[test]
fn a_lone_session_gets_its_owner_line_and_leaves_nothing() {
    let stage = Stage::new();
    let client = stage.client("one");
    let line = client.context("SessionStart", json!({"source": "startup"}));
    assert_eq!(
        line,
        format!("ACC CLI (append): {}", Pair::in_text(&line).0.join(" "))
    );
    assert_eq!(client.turn(), "");
    assert_eq!(
        client.context("SessionStart", json!({"source": "compact"})),
        line
    );
    assert_eq!(stage.status()["counts"]["live"], 1);

    client.raw("SessionEnd", json!({"reason": "other"}));
    assert!(
        stage
            .files()
            .iter()
            .all(|path| path.parent() == Some(&stage.data())),
        "{:?}",
        stage.files()
    );
}

#[test]
fn a_body_past_the_budget_or_the_clients_limit_stays_queued() {
    let stage = Stage::new();
    stage.write(
        "project/acc.workspace.json",
        r#"{"schemaVersion":1,"workspaceId":"w","policy":{"contextBudgetBytes":64000}}"#,
    );
    let (alice, client) = (stage.attach("alice"), stage.client("one"));
    let pair = client.pair();
    stage.ask(&alice, "claude_code", &"x".repeat(8000));
    stage.ask(&alice, "claude_code", &"y".repeat(11_000));
    let context = client.turn();
    assert!(context.contains(&"x".repeat(8000)) && !context.contains("yyy"));
    assert!(context.ends_with("question; read it with `acc inbox 2`"));
    assert_eq!(
        stage.call(&pair, &["inbox"])["items"][0]["receipt"]["state"],
        "queued"
    );
    assert_eq!(
        client.context("PostToolBatch", json!({})),
        "",
        "it is not pointed at after every tool"
    );
}

#[test]
fn a_budget_too_small_for_the_pair_is_reported() {
    let stage = Stage::new();
    stage.write(
        "project/acc.workspace.json",
        r#"{"schemaVersion":1,"workspaceId":"w","policy":{"contextBudgetBytes":50}}"#,
    );
    assert_eq!(
        stage
            .client("one")
            .raw("UserPromptSubmit", json!({}))
            .warns("budget is too small for the owner arguments")
            .stdout,
        ""
    );
}

#[test]
fn mail_goes_to_the_main_agent_between_tools_and_never_to_a_subagent() {
    let stage = Stage::new();
    let (alice, client) = (stage.attach("alice"), stage.client("one"));
    assert_eq!(
        client.context("PostToolBatch", json!({})),
        "",
        "any event attaches, and says nothing without news"
    );
    stage.ask(&alice, "claude_code", "the body");
    assert_eq!(
        client.context("PostToolBatch", json!({"agent_id": "child"})),
        ""
    );
    assert!(
        client
            .context("PostToolBatch", json!({}))
            .contains("the body")
    );
    assert_eq!(client.context("PostToolBatch", json!({})), "");
}

#[test]
fn an_uncertified_version_is_told_to_poll_and_a_later_one_inherits() {
    let stage = Stage::new();
    let alice = stage.attach("alice");
    stage.guard(&alice, "file:a");
    for (version, is_capable) in [("1-0-0", false), ("9-0-0", true)] {
        let mut client = stage.client(version);
        client.version = version;
        client.turn();
        stage.ask(&alice, "claude_code", "the body");
        let context = client.turn();
        assert_eq!(context.contains("the body"), is_capable);
        assert_eq!(context.ends_with("read it with `acc inbox 1`"), !is_capable);
        assert_eq!(
            stage.status()["participants"][1]["enforcement"] == "guarded",
            is_capable
        );
    }
}

#[test]
fn a_message_is_offered_only_once_it_has_been_written() {
    let stage = Stage::new();
    let (alice, client) = (stage.attach("alice"), stage.client("one"));
    client.turn();
    stage.ask(&alice, "claude_code", "the body");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let payload =
        std::fs::File::open(stage.write("payload", client.payload("UserPromptSubmit", json!({}))))
            .unwrap();
    client
        .hook_command()
        .stdin(payload)
        .stdout(writer)
        .run()
        .success();
    assert!(client.turn().contains("the body"));
}

#[test]
fn clearing_keeps_the_participant_and_its_open_questions() {
    let stage = Stage::new();
    let (alice, mut client) = (stage.attach("alice"), stage.client("one"));
    let before = client.pair();
    let name = participant(&stage, &before);
    stage.ask(&alice, &name, "still open");

    client.raw("SessionEnd", json!({"reason": "clear"}));
    client.session = "two".to_owned();
    let after = Pair::in_text(&client.context("SessionStart", json!({"source": "clear"})));
    assert_eq!(participant(&stage, &after), name);
    assert!(client.turn().contains("still open"));
    stage.owned(&before, &["inbox"]).run().exits(5);
    assert_eq!(
        stage
            .files()
            .iter()
            .filter(|path| path.extension().is_some_and(|name| name == "json"))
            .count(),
        1
    );
}

#[test]
fn a_dead_client_is_offline_at_once_and_a_restart_gets_a_new_pair() {
    let stage = Stage::new();
    let (alice, mut client) = (stage.attach("alice"), stage.client("one"));
    let before = client.pair();
    let name = participant(&stage, &before);
    stage.guard(&before, "file:a");
    client.crash();
    assert_eq!(
        stage.status()["counts"],
        json!({"live": 1, "stale": 0, "claims": 0, "messages": 0})
    );
    stage.guard(&alice, "file:a");

    let resumed = stage.client("one");
    let after = Pair::in_text(&resumed.context("SessionStart", json!({"source": "resume"})));
    assert_eq!(participant(&stage, &after), name);
    stage.owned(&before, &["inbox"]).run().exits(5);
}

#[test]
fn doctor_finds_no_fault_in_a_session_that_is_idle_or_has_exited() {
    let stage = Stage::new();
    let before = stage.acc(["doctor", "--json"]).data();
    stage
        .acc(["attach", "--participant", "idle", "--cadence", "1"])
        .success();
    let mut client = stage.client("one");
    client.turn();
    client.crash();
    wait_for("the session to go stale", || {
        (stage.status()["counts"]["stale"] == 1).then_some(())
    });

    let after = stage.acc(["doctor", "--json"]).data();
    let sessions = after["sessions"].as_array().unwrap();
    assert_eq!(
        (sessions.len(), &sessions[0]["presence"]),
        (1, &"stale".into())
    );
    assert_eq!(
        after["remediation"].as_array().unwrap(),
        before["remediation"].as_array().unwrap()
    );
}

#[test]
fn the_next_prompt_rejoins_after_a_detach_but_a_tool_does_not() {
    let stage = Stage::new();
    let client = stage.client("one");
    let before = client.pair();
    stage.call(&before, &["detach"]);
    client.shell("ls");
    assert_eq!(stage.status()["counts"]["live"], 0);
    assert_ne!(client.pair(), before);
}

#[test]
fn a_session_stays_in_its_workspace_when_it_changes_directory() {
    let stage = Stage::new();
    let (alice, mut client) = (stage.attach("alice"), stage.client("one"));
    let pair = client.pair();
    stage.ask(&alice, "claude_code", "the body");
    client.cwd = stage.home().to_owned();
    let context = client.turn();
    assert!(context.contains("the body") && client.pair() == pair);
}

#[test]
fn a_lone_session_follows_its_folder_into_a_new_repository() {
    let stage = Stage(acc_tests::TestContext::new());
    let client = stage.client("one");
    client.turn();
    stage.git(&["init", "-q"]);
    stage.attach("alice");
    assert!(client.turn().contains("also here: alice"));
}

#[test]
fn a_variable_pins_the_participant() {
    let mut stage = Stage::new();
    stage.0.set("ACC_PARTICIPANT", " front end / 1 ");
    assert_eq!(
        participant(&stage, &stage.client("one").pair()),
        "front-end-1"
    );
}

#[test]
fn bad_input_fails_open_and_is_never_echoed() {
    let stage = Stage::new();
    let client = stage.client("one");
    let good = client.payload("UserPromptSubmit", json!({}));
    let is_open = |output: Output| {
        assert!(
            output.code == 0
                && output.has_no_reply()
                && !output.to_string().contains("confidential"),
            "{output}"
        );
    };
    for arguments in [&[][..], &["--help"], &["confidential"]] {
        is_open(
            stage
                .entry_point("acc-hook")
                .args(arguments)
                .run_with(&good),
        );
    }
    for payload in [
        "",
        "confidential",
        "[]",
        r#"{"hook_event_name":"UserPromptSubmit","prompt":"confidential"}"#,
        &"[".repeat(100_000),
    ] {
        is_open(client.hook_command().run_with(payload));
    }
    stage.write("project/acc.workspace.json", "confidential");
    is_open(
        client
            .hook_command()
            .run_with(&good)
            .warns("acc: coordination unavailable"),
    );
}

#[test]
fn a_stdin_that_never_closes_ends_with_the_time_budget() {
    let stage = Stage::new();
    let (reader, _writer) = std::io::pipe().unwrap();
    let output = stage
        .client("one")
        .hook_command()
        .env_remove("UPDATER_TEST_PATIENCE")
        .stdin(reader)
        .stdout(Stdio::piped())
        .run()
        .success();
    assert_eq!(output.warns("coordination unavailable").stdout, "");
}

#[test]
fn no_prompt_or_file_content_is_stored() {
    let stage = Stage::new();
    let (_alice, client) = (stage.attach("alice"), stage.client("one"));
    client.turn();
    client.write("src/a.rs");
    client.shell("echo private > src/a.rs");
    for file in stage.files().iter().filter(|path| path.is_file()) {
        let stored = String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned();
        assert!(
            // A Mac's temporary directory is in `/private`.
            !stored.replace("/private/", "").contains("private"),
            "{}",
            file.display()
        );
    }
}
