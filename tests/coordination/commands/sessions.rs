//! Attaching, saying what a session is doing, and detaching.

use insta::assert_snapshot;

use crate::transcript::transcript;

const ALICE_AT_WORK: &str = "
    attach --participant alice
    alice: work --summary 'Reading the code' --mode explore
    ";

const BOB_JOINS: &str =
    "attach --participant bob --harness codex --cadence 60000 --parent session_1";

#[test]
fn an_empty_workspace_has_nobody_in_it() {
    let script = "status";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn a_lone_session_shows_its_intent_and_has_nothing_to_sync() {
    let script = "
        attach --participant alice
        alice: work --summary 'Reading the code' --mode explore
        alice: status
        alice: sync
        ";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn a_second_session_starts_the_event_log_which_is_read_in_pages() {
    let setup = [ALICE_AT_WORK];
    let script = "
        attach --participant bob --harness codex --cadence 60000 --parent session_1
        sync --limit 2
        sync --cursor 0000000000000002
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn the_id_of_an_open_session_cannot_be_taken() {
    let setup = [ALICE_AT_WORK, BOB_JOINS];
    let script = "attach --participant carol --session session_2";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_participant_needs_a_valid_id() {
    let script = "attach --participant 'not an id'";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn a_heartbeat_needs_the_sessions_own_generation() {
    let setup = [ALICE_AT_WORK, BOB_JOINS];
    let script = "
        bob: heartbeat
        heartbeat --session session_1 --generation generation_2
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn an_intent_can_be_cleared() {
    let setup = [ALICE_AT_WORK, BOB_JOINS];
    let script = "
        alice: work --clear
        status
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_session_detaches_once_and_is_then_listed_as_offline() {
    let setup = [ALICE_AT_WORK, BOB_JOINS, "alice: work --clear"];
    let script = "
        bob: detach
        bob: detach
        status --all
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_reopened_session_refuses_its_old_generation() {
    let setup = [ALICE_AT_WORK, BOB_JOINS, "bob: detach"];
    let script = "
        attach --participant bob --session session_2
        heartbeat --session session_2 --generation generation_2
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn an_intent_needs_a_session() {
    let script = "work --summary anything";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn an_intent_cannot_be_blank() {
    let setup = [ALICE_AT_WORK];
    let script = "alice: work --summary ' '";
    assert_snapshot!(transcript(&setup, script));
}
