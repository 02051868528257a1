//! The short forms: `ask`, `say`, `withdraw`, and operands in place of options.

use insta::assert_snapshot;

use super::{ALICE_AND_BOB, ALICE_AND_BOB_IN_CODEX};
use crate::transcript::{play, transcript};

fn text(setup: &[&str], script: &str) -> String {
    play(&setup.join("\n"), script, &[])
}

#[test]
fn a_question_and_its_answer_need_only_a_name_and_a_number() {
    let script = "
        alice: ask codex 'Is parse() final?'
        bob: inbox
        bob: reply 1 Yes
        alice: ack #2
        ";
    assert_snapshot!(transcript(&[ALICE_AND_BOB_IN_CODEX], script));
}

#[test]
fn a_note_goes_to_everyone_or_to_a_client_by_its_short_name() {
    let setup = [
        ALICE_AND_BOB,
        "attach --participant carol --harness claude_code",
        "attach --participant dave --harness gemini_cli",
    ];
    let script = "
        alice: say 'Rebasing main now'
        alice: say '- a list' --to claude --to gemini
        alice: message --to claude-code --body 'No subject'
        carol: inbox
        ";
    assert_snapshot!(text(&setup, script));
}

#[test]
fn a_withdrawn_question_is_owed_by_nobody_and_its_recipient_is_told_once() {
    let setup = [ALICE_AND_BOB, "alice: ask bob 'Is parse() final?'"];
    let script = "
        alice: withdraw 1
        alice: withdraw 1
        bob: inbox
        bob: inbox 1
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn only_an_open_question_or_a_request_of_ones_own_can_be_withdrawn() {
    let setup = [
        ALICE_AND_BOB,
        "alice: ask bob Ready?",
        "alice: say Hello",
        "alice: message --type decision --body 'Use SQLite'",
        "alice: request --to bob --title 'Review the parser'",
        "bob: reply 1 Yes",
        "bob: reply 4 'I have begun'",
    ];
    let script = "
        bob: withdraw 4
        alice: withdraw 1
        alice: withdraw 2
        alice: withdraw 3
        alice: withdraw 99
        alice: withdraw 4
        ";
    assert_snapshot!(text(&setup, script));
}

#[test]
fn a_wait_that_ends_unanswered_says_that_the_question_was_sent() {
    let script = "
        alice: ask bob Ready? --wait 601
        alice: ask bob Ready? --wait 1
        ";
    assert_snapshot!(transcript(&[ALICE_AND_BOB], script));
}

#[test]
fn a_number_works_wherever_an_id_does() {
    let setup = [
        ALICE_AND_BOB,
        "alice: message --type decision --body First",
        "alice: say Second",
    ];
    let script = "
        alice: message --type decision --supersedes #1 --body Third
        sync --scope history --cursor 3
        bob: inbox --cursor 3
        bob: reply --message 2 --body Seen
        bob: reply 3 --body Seen
        bob: ack message_
        bob: ack 'no such'
        ";
    assert_snapshot!(text(&setup, script));
}

#[test]
fn a_slip_in_a_short_form_sends_nothing() {
    let script = "
        alice: say Rebasing main now
        alice: say --too
        alice: say ''
        alice: say
        alice: ask bob
        alice: ask 'Is parse() final?'
        alice: reply
        alice: reply 1 Yes --body No
        log
        ";
    assert_snapshot!(text(&[ALICE_AND_BOB], script));
}

#[test]
fn an_unknown_command_is_answered_with_the_one_that_was_meant() {
    let script = "
        who
        rename a b
        send hello
        clam
        stat
        dance
        help who
        ";
    assert_snapshot!(text(&[], script));
}

#[test]
fn paths_and_other_resources_are_claimed_and_released_as_operands() {
    let script = "
        alice: claim src/a.rs docs/ issue:123
        bob: claim src
        bob: claim issue:123 --wait 1
        alice: release src/a.rs issue:999
        alice: release src/a.rs ./src/a.rs docs/
        alice: release issue:123
        ";
    assert_snapshot!(transcript(&[ALICE_AND_BOB], script));
}

#[test]
fn a_path_is_relative_to_the_working_directory() {
    let script = "
        alice: claim --cwd src a.rs new.rs ../README.md --enforcement guarded
        alice: claim --cwd src src/a.rs
        alice: claim --cwd src a.rs:10
        alice: claim --cwd src *.rs
        alice: claim --cwd src .
        alice: claim .
        alice: release --cwd src a.rs .
        ";
    assert_snapshot!(text(&[ALICE_AND_BOB], script));
}
