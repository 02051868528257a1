//! A hook in the middle of a turn leaves its heartbeat to a process that the client does not wait for.

use acc_tests::stage::{Client, Stage, write_call};
use acc_tests::wait_for;
use rusqlite::Connection;
use serde_json::json;

/// Starts the only session, and opens its store, which a claim has given a history.
fn session_with_history(stage: &Stage) -> (Client<'_>, Connection) {
    let client = stage.client("one");
    stage.guard(&client.pair(), "file:other.rs");
    client.turn();
    (client, Connection::open(stage.store()).unwrap())
}

/// Makes the only session's heartbeat due, and returns the time that it then has.
fn age_heartbeat(store: &Connection) -> i64 {
    let update = "UPDATE sessions SET heartbeat_at = heartbeat_at - 45000";
    store.execute(update, []).unwrap();
    heartbeat(store)
}

fn heartbeat(store: &Connection) -> i64 {
    let query = "SELECT heartbeat_at FROM sessions";
    store.query_row(query, [], |row| row.get(0)).unwrap()
}

#[test]
fn every_hook_of_a_turn_renews_an_old_heartbeat() {
    let stage = Stage::new();
    let (client, store) = session_with_history(&stage);
    let write = write_call(&stage.project().join("a.rs"));
    for (event, fields) in [
        ("UserPromptSubmit", json!({})),
        ("PreToolUse", write),
        ("PostToolBatch", json!({})),
    ] {
        let old = age_heartbeat(&store);
        client.raw(event, fields).success();
        wait_for("the heartbeat", || (heartbeat(&store) > old).then_some(()));
    }

    let old = age_heartbeat(&store);
    client.raw("Stop", json!({})).success();
    assert!(heartbeat(&store) > old);
}

#[test]
fn a_heartbeat_that_cannot_be_written_holds_up_no_prompt_and_is_told_later() {
    let stage = Stage::new();
    let (client, store) = session_with_history(&stage);
    age_heartbeat(&store);
    store.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_eq!(client.raw("UserPromptSubmit", json!({})).stdout, "");

    let cause = wait_for("the failure to be recorded", || {
        Some(stage.status().get("hookFailures")?[0]["cause"].clone())
    });
    assert_eq!(cause, "locked");
    let next = client.raw("UserPromptSubmit", json!({})).json();
    assert!(next["systemMessage"].is_string(), "{next}");
}

#[test]
fn a_session_whose_process_is_unknown_has_its_heartbeat_at_once() {
    let stage = Stage::new();
    let (client, store) = session_with_history(&stage);
    store
        .execute("UPDATE sessions SET process = 'null'", [])
        .unwrap();
    let old = age_heartbeat(&store);
    client.turn();
    assert!(heartbeat(&store) > old);
}

#[test]
fn a_store_without_history_has_no_process_left_in_it_that_would_prevent_its_removal() {
    let stage = Stage::new();
    let client = stage.client("one");
    client.turn();
    let store = Connection::open(stage.store()).unwrap();
    let old = age_heartbeat(&store);
    client.turn();
    assert!(heartbeat(&store) > old);
}
