//! Sending, listing, reading and answering messages.

use insta::assert_snapshot;

use super::ALICE_AND_BOB_IN_CODEX;
use crate::transcript::transcript;

const ALICE_SENDS_THREE: &str = "
    alice: message --to bob --type question --subject 'Is parse() final?' --body text --client-message-id one
    alice: message --subject 'For everyone' --body text
    alice: request --to bob --title 'Review the parser'
    ";

const BOB_ANSWERS: &str = "
    bob: inbox --message 2
    bob: ack --message 3
    bob: reply --message 1 --body Yes
    bob: reply --message 3 --body 'A reply may follow an ack' --subject Done
    ";

#[test]
fn a_retry_key_repeats_its_own_message_and_no_other() {
    let setup = [ALICE_AND_BOB_IN_CODEX];
    let script = "
        alice: message --to codex --type question --subject 'Is parse() final?' --body text --client-message-id one
        alice: message --to bob --type question --subject 'Is parse() final?' --body text --client-message-id one
        alice: message --to bob --subject Other --body text --client-message-id one
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_note_for_everyone_and_a_request_ask_nothing_of_their_sender() {
    let setup = [
        ALICE_AND_BOB_IN_CODEX,
        "alice: message --to bob --type question --subject 'Is parse() final?' --body text",
    ];
    let script = "
        alice: message --subject 'For everyone' --body text
        alice: request --to bob --title 'Review the parser'
        status --participant alice
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn the_inbox_is_listed_in_pages_from_the_newest_message() {
    let setup = [ALICE_AND_BOB_IN_CODEX, ALICE_SENDS_THREE];
    let script = "
        bob: inbox --limit 2
        bob: inbox --cursor 1
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_message_is_framed_as_untrusted_and_says_whether_to_answer() {
    let setup = [ALICE_AND_BOB_IN_CODEX, ALICE_SENDS_THREE];
    let script = "
        bob: inbox --message 1
        bob: inbox --message 2
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn an_acknowledgement_settles_a_request_but_reading_does_not_settle_a_question() {
    let setup = [
        ALICE_AND_BOB_IN_CODEX,
        ALICE_SENDS_THREE,
        "bob: inbox --message 1",
        "bob: inbox --message 2",
    ];
    let script = "
        bob: ack --message 3
        bob: status
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn replies_empty_the_inbox_and_may_follow_an_acknowledgement() {
    let setup = [
        ALICE_AND_BOB_IN_CODEX,
        ALICE_SENDS_THREE,
        "bob: inbox --message 1",
        "bob: inbox --message 2",
        "bob: ack --message 3",
    ];
    let script = "
        bob: reply --message 1 --body Yes
        bob: reply --message 3 --body 'A reply may follow an ack' --subject Done
        bob: inbox
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_wait_with_no_new_mail_times_out() {
    let setup = [ALICE_AND_BOB_IN_CODEX, ALICE_SENDS_THREE, BOB_ANSWERS];
    let script = "bob: inbox --wait 1";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_wait_returns_mail_that_is_there_already() {
    let setup = [ALICE_AND_BOB_IN_CODEX, ALICE_SENDS_THREE, BOB_ANSWERS];
    let script = "alice: inbox --wait 1 --limit 1";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn an_inbox_knows_only_the_messages_sent_to_it() {
    let setup = [ALICE_AND_BOB_IN_CODEX, ALICE_SENDS_THREE, BOB_ANSWERS];
    let script = "
        alice: inbox --message 1
        alice: inbox --cursor 1
        alice: ack --message message_unknown
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_page_and_a_wait_have_upper_limits() {
    let setup = [ALICE_AND_BOB_IN_CODEX];
    let script = "
        alice: inbox --limit 501
        alice: inbox --wait 601
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn each_recipient_must_exist_and_be_named_once() {
    let setup = [ALICE_AND_BOB_IN_CODEX];
    let script = "
        alice: message --to nobody --subject s --body b
        alice: message --to bob --to codex --subject s --body b
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_question_needs_a_recipient() {
    let setup = [ALICE_AND_BOB_IN_CODEX];
    let script = "alice: message --type question --subject s --body b";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn an_answer_is_sent_only_as_a_reply() {
    let setup = [ALICE_AND_BOB_IN_CODEX];
    let script = "alice: message --to bob --type answer --subject s --body b";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_note_cannot_ask_for_a_reply() {
    let setup = [ALICE_AND_BOB_IN_CODEX];
    let script = "alice: message --to bob --obligation reply --subject s --body b";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_message_cannot_give_away_its_senders_generation() {
    let setup = [ALICE_AND_BOB_IN_CODEX];
    let script = "alice: message --to bob --subject s --body generation_1";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_client_with_two_sessions_is_no_address() {
    let setup = [ALICE_AND_BOB_IN_CODEX];
    let script = "
        attach --participant carol --harness codex
        alice: message --to codex --subject s --body b
        ";
    assert_snapshot!(transcript(&setup, script));
}
