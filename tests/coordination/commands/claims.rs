//! Taking, contesting and releasing claims.

use insta::assert_snapshot;

use super::ALICE_AND_BOB;
use crate::transcript::transcript;

const ALICE_GUARDS_A_FILE: &str = "
    alice: claim --resource file:./src/a.rs --enforcement guarded --reason refactoring
    alice: claim --resource file:src/a.rs --lease 600
    ";

const BOTH_SHARE_A_PORT: &str = "
    bob: claim --resource port:8080 --resource 'file:my notes.md' --mode shared
    alice: claim --resource port:8080 --mode shared
    ";

#[test]
fn a_second_claim_renews_the_first_however_the_path_is_spelt() {
    let setup = [ALICE_AND_BOB];
    let script = "
        alice: claim --resource file:./src/a.rs --enforcement guarded --reason refactoring
        alice: claim --resource file:src/a.rs --lease 600
        status
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn one_conflict_refuses_every_resource_of_a_claim() {
    let setup = [ALICE_AND_BOB, ALICE_GUARDS_A_FILE];
    let script = "
        bob: claim --resource port:8080 --resource file:src/**
        status
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn two_sessions_can_share_a_resource() {
    let setup = [ALICE_AND_BOB];
    let script = "
        bob: claim --resource port:8080 --resource 'file:my notes.md' --mode shared
        alice: claim --resource port:8080 --mode shared
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn an_intent_that_meets_a_claim_is_shown_to_both_sessions() {
    let setup = [ALICE_AND_BOB, ALICE_GUARDS_A_FILE, BOTH_SHARE_A_PORT];
    let script = "
        bob: work --summary 'Fixing a bug' --hint file:src
        alice: status
        bob: status
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_finished_intent_no_longer_contends_for_a_claim() {
    let setup = [
        ALICE_AND_BOB,
        ALICE_GUARDS_A_FILE,
        BOTH_SHARE_A_PORT,
        "bob: work --summary 'Fixing a bug' --hint file:src",
    ];
    let script = "
        bob: work --summary 'Fixed it' --hint file:src --state done
        alice: status
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_resource_that_would_cover_nothing_is_refused() {
    let setup = [ALICE_AND_BOB];
    let script = "
        bob: claim --resource file:src
        bob: claim --resource file:src/*.rs
        bob: claim --resource src/a.rs
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn only_a_humans_authority_releases_the_claim_of_another_session() {
    let setup = [ALICE_AND_BOB, ALICE_GUARDS_A_FILE, BOTH_SHARE_A_PORT];
    let script = "
        bob: release --resource file:src/a.rs
        bob: release --resource file:src/a.rs --authority human --reason 'the user said so'
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_release_must_name_exactly_one_claim() {
    let setup = [ALICE_AND_BOB, BOTH_SHARE_A_PORT];
    let script = "
        bob: release --resource port:8080 --authority human
        bob: release --claim claim_unknown
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn releasing_all_claims_leaves_those_of_other_sessions() {
    let setup = [ALICE_AND_BOB, BOTH_SHARE_A_PORT];
    let script = "
        bob: release --all
        bob: release --all
        alice: release --resource port:8080
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn released_claims_free_the_whole_tree_and_appear_in_the_event_log() {
    let setup = [
        ALICE_AND_BOB,
        ALICE_GUARDS_A_FILE,
        BOTH_SHARE_A_PORT,
        "bob: work --summary 'Fixing a bug' --hint file:src",
        "bob: work --summary 'Fixed it' --hint file:src --state done",
        "bob: release --resource file:src/a.rs --authority human --reason 'the user said so'",
        "bob: release --all",
        "alice: release --resource port:8080",
    ];
    let script = "
        alice: claim --resource file:**
        sync --cursor 0000000000000010
        ";
    assert_snapshot!(transcript(&setup, script));
}
