//! Every way in which a hook fails is recorded, reported, told once, and cleared when the hook works.

use std::process::{Child, Stdio};

use acc_tests::files::set_mode;
use acc_tests::stage::{Client, Stage, write_call};
use acc_tests::{Output, Run, wait_for};
use fs_err as fs;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

/// Returns the failures that doctor lists, even if it also ends with an error.
fn failures(stage: &Stage) -> Vec<Value> {
    let report = stage.acc(["doctor", "--json"]).json();
    let listed = report["data"]["hookFailures"].as_array().cloned();
    listed.unwrap_or_else(|| panic!("{report}"))
}

fn causes(stage: &Stage) -> Vec<String> {
    let failures = failures(stage).into_iter();
    let causes = failures.map(|failure| failure["cause"].as_str().unwrap().to_owned());
    causes.collect()
}

/// Returns what a hook tells the person.
fn notice(output: &Output) -> String {
    assert_eq!(output.code, 0, "{output}");
    if output.stdout.is_empty() {
        return String::new();
    }
    let reply = output.json();
    reply["systemMessage"].as_str().unwrap_or_default().into()
}

fn write(client: &Client<'_>) -> Output {
    client.raw("PreToolUse", write_call(&client.cwd.join("src/a.rs")))
}

fn misnamed_write(client: &Client<'_>) -> Output {
    let input = json!({"path": "secret.rs", "content": "secret"});
    client.raw(
        "PreToolUse",
        json!({"tool_name": "Write", "tool_input": input}),
    )
}

fn guarded_stage() -> Stage {
    let stage = Stage::new();
    stage.guard(&stage.attach("alice"), "file:src/a.rs");
    stage
}

#[test]
fn an_unreadable_payload_is_recorded_until_the_same_tool_is_read_again() {
    let stage = guarded_stage();
    let client = stage.client("secret");
    write(&client).prints("claimed by alice");
    assert!(notice(&misnamed_write(&client)).contains("no usable `file_path`"));
    assert_eq!(notice(&misnamed_write(&client)), "");
    client.turn();
    client.shell("ls");

    let [failure] = &failures(&stage)[..] else {
        panic!("expected one failure");
    };
    let keys = ["client", "event", "tool", "field", "cause", "count"];
    assert_eq!(
        json!(keys.map(|key| &failure[key])),
        json!([
            "claude_code",
            "PreToolUse",
            "Write",
            "file_path",
            "field_missing",
            2
        ])
    );
    assert!(failure["lastSuccessAt"].is_string());
    assert_eq!(stage.status()["hookFailures"], json!([failure]));
    for command in ["doctor", "status"] {
        let output = stage.acc([command]).success();
        output.prints("PreToolUse for Write failed 2 times");
    }
    let record = fs::read_to_string(stage.data().join("hook-failures")).unwrap();
    assert!(!record.contains("secret"));

    write(&client).prints("claimed by alice");
    assert!(failures(&stage).is_empty());
    assert!(stage.status().get("hookFailures").is_none());
}

#[test]
fn each_session_is_told_and_a_fault_that_comes_and_goes_does_not_nag() {
    let stage = guarded_stage();
    let (one, two) = (stage.client("one"), stage.client("two"));
    let mut times_told = 0;
    for _ in 0..6 {
        times_told += usize::from(!notice(&misnamed_write(&one)).is_empty());
        write(&one);
    }
    assert_eq!(times_told, 3);
    assert_ne!(notice(&misnamed_write(&two)), "");
}

#[test]
fn a_zeroed_page_of_claims_is_recorded_until_the_guard_reads_them_again() {
    let stage = guarded_stage();
    let client = stage.client("one");
    let mut outsider = stage.client("outsider");
    outsider.cwd = stage.home().join("elsewhere");
    fs::create_dir(&outsider.cwd).unwrap();
    client.turn();
    let store = stage.store();
    let whole = fs::read(&store).unwrap();
    let sql = "SELECT (rootpage - 1) * page_size, rootpage * page_size \
               FROM sqlite_schema, pragma_page_size WHERE name = 'claims'";
    let connection = rusqlite::Connection::open(stage.store()).unwrap();
    let page = connection.query_row(sql, [], |row| Ok((row.get(0)?, row.get(1)?)));
    let (start, end): (u32, u32) = page.unwrap();
    let mut damaged = whole.clone();
    damaged[start as usize..end as usize].fill(0);
    fs::write(&store, damaged).unwrap();

    assert!(notice(&write(&client)).contains("store.sqlite` is damaged"));
    assert_eq!(notice(&write(&client)), "");
    // This hook goes on to succeed in its own workspace.
    let from_outside = outsider.raw("PreToolUse", write_call(&client.cwd.join("src/a.rs")));
    assert!(notice(&from_outside).contains("is damaged"));
    stage.acc(["doctor"]).exits(4).prints("failed 3 times");

    fs::write(&store, whole).unwrap();
    client.shell("ls");
    outsider.write("b.rs");
    assert_eq!(causes(&stage), ["store_damaged"]);
    write(&client).prints("claimed by alice");
    assert!(failures(&stage).is_empty());
}

#[test]
fn an_invalid_config_is_told_at_the_start_and_to_a_session_that_carries_on() {
    let stage = guarded_stage();
    let (early, late) = (stage.client("early"), stage.client("late"));
    early.turn();
    let config = stage.write("project/acc.workspace.json", "secret");
    let told = notice(&late.raw("SessionStart", json!({})));
    assert!(told.contains("acc.workspace.json` is not a valid workspace config"));
    assert_eq!(notice(&late.raw("UserPromptSubmit", json!({}))), "");
    let both = notice(&write(&early).prints("claimed by alice"));
    let (refusal, failure) = both.split_once('\n').unwrap();
    assert!(refusal.starts_with("acc refused a tool call"), "{refusal}");
    assert_eq!(failure, told);
    stage.acc(["doctor"]).exits(4).prints("hook SessionStart");

    fs::remove_file(config).unwrap();
    assert!(failures(&stage).is_empty());
}

#[test]
fn a_failure_after_the_reply_is_told_by_the_next_hook() {
    let stage = Stage::new();
    let (alice, client) = (stage.attach("alice"), stage.client("one"));
    client.turn();
    stage.ask(&alice, "claude_code", "the body");
    let turn = || {
        let mut hook = stage.as_user("acc-hook");
        hook.envs(
            client
                .hook_command()
                .get_envs()
                .filter_map(|(name, value)| Some((name, value?))),
        );
        hook.arg("claude_code")
            .run_with(client.payload("UserPromptSubmit", json!({})))
    };
    let status = || stage.as_user("acc").args(["status", "--json"]).run().data();
    set_mode(&stage.store(), 0o400);
    assert_eq!(notice(&turn().prints("the body")), "");
    assert!(notice(&turn()).contains("cannot be written"));
    assert_eq!(status()["hookFailures"][0]["cause"], "access_denied");

    set_mode(&stage.store(), 0o600);
    turn();
    assert!(status().get("hookFailures").is_none());
}

#[test]
fn a_locked_store_is_named() {
    let stage = guarded_stage();
    let client = stage.client("one");
    client.turn();
    let writer = rusqlite::Connection::open(stage.store()).unwrap();
    writer.execute_batch("BEGIN EXCLUSIVE").unwrap();
    assert_ne!(notice(&write(&client)), "");
    drop(writer);
    assert_eq!(causes(&stage)[0], "locked");
    write(&client).prints("claimed by alice");
    assert!(failures(&stage).is_empty());
}

/// Starts a guard hook that meets `fault` once it has read its payload.
fn start_with_fault(stage: &Stage, client: &Client<'_>, fault: &str, cause: &str) -> Child {
    let trace = stage.write("trace", "");
    let call = write_call(&client.cwd.join("src/a.rs"));
    let payload = stage.write("payload", client.payload("PreToolUse", call));
    let mut hook = client.hook_command();
    if cause == "timeout" {
        hook.env("UPDATER_TEST_PATIENCE", "report");
    }
    hook.env("UPDATER_TEST_TRACE", &trace);
    hook.env("UPDATER_TEST_FAULT", format!("{fault}:answer"));
    hook.stdin(std::fs::File::open(payload).unwrap());
    let hook = hook.stdout(Stdio::piped()).stderr(Stdio::piped());
    let child = hook.spawn().unwrap();
    wait_for("the hook to read its payload", || {
        (trace.metadata().unwrap().len() > 0).then_some(())
    });
    child
}

#[test]
fn a_panic_a_crash_and_the_time_limit_are_recorded_and_told() {
    let stage = guarded_stage();
    for (fault, signal, cause) in [
        ("panic", None, "panic"),
        ("stop", Some(Signal::SIGSEGV), "crash"),
        ("stop", Some(Signal::SIGILL), "crash"),
        ("stop", None, "timeout"),
    ] {
        let client = stage.client(cause);
        let hook = start_with_fault(&stage, &client, fault, cause);
        kill(Pid::from_raw(hook.id().cast_signed()), signal).unwrap();
        let output = hook.wait_with_output().unwrap().into();
        assert!(notice(&output).contains("acc doctor"), "{cause}: {output}");
        client.shell("ls");
        assert_eq!(causes(&stage), [cause]);
        write(&client).prints("claimed by alice");
        assert!(failures(&stage).is_empty());
    }
}

#[test]
fn a_renamed_event_and_a_patch_without_a_file_are_recorded() {
    let stage = Stage::new();
    let client = stage.client("one");
    client.raw("Notification", json!({}));
    assert!(failures(&stage).is_empty());
    client.raw("BeforeToolUse", write_call(&client.cwd.join("a")));
    let patch = json!({"tool_name": "apply_patch", "tool_input": {"command": "--- a\n+++ a"}});
    let mut codex = stage.entry_point("acc-hook");
    codex
        .arg("codex")
        .run_with(client.payload("PreToolUse", patch));
    assert_eq!(causes(&stage), ["no_path_in_patch", "unknown_event"]);
}

#[test]
fn the_record_is_bounded_and_a_damaged_one_stops_nothing() {
    let stage = guarded_stage();
    let record = stage.data().join("hook-failures");
    fs::write(&record, "x".repeat(100_000)).unwrap();
    let mut client = stage.client("one");
    write(&client).prints("claimed by alice");
    for number in 0..70 {
        client.session = format!("session {number}");
        let config = stage.write(format!("{number}/acc.workspace.json"), "");
        client.cwd = config.parent().unwrap().to_owned();
        client.raw("SessionStart", json!({}));
    }
    assert_eq!(failures(&stage).len(), 32);
    assert!(record.metadata().unwrap().len() < 64 << 10);
    assert!(stage.status().get("hookFailures").is_none());
}
