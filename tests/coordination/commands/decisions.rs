//! Decisions that replace each other, and the history that lists them.

use insta::assert_snapshot;

use super::ALICE_AND_BOB;
use crate::transcript::transcript;

const A_DECISION_IS_REPLACED: &str = "
    alice: message --type decision --to bob --obligation acknowledge --subject 'Use SQLite' --body text
    bob: detach
    alice: message --type decision --supersedes 1 --subject 'Use files' --body text
    alice: message --subject 'A note' --body text
    attach --participant bob
    ";

#[test]
fn a_replacement_reaches_the_first_decisions_reader_who_was_offline() {
    let setup = [ALICE_AND_BOB];
    let script = "
        alice: message --type decision --to bob --obligation acknowledge --subject 'Use SQLite' --body text
        bob: detach
        alice: message --type decision --supersedes 1 --subject 'Use files' --body text
        alice: message --subject 'A note' --body text
        attach --participant bob
        bob: inbox
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_replaced_decision_reads_as_superseded() {
    let setup = [ALICE_AND_BOB, A_DECISION_IS_REPLACED];
    let script = "bob: inbox --message 1";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn the_history_is_listed_in_pages_from_the_newest_message() {
    let setup = [ALICE_AND_BOB, A_DECISION_IS_REPLACED];
    let script = "
        sync --scope history --limit 2
        sync --scope history --cursor 2
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn the_history_can_be_narrowed_to_a_type_or_to_current_decisions() {
    let setup = [ALICE_AND_BOB, A_DECISION_IS_REPLACED];
    let script = "
        sync --scope history --type decision --current
        sync --scope history --type request
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_withdrawn_decision_says_so_in_the_history() {
    let setup = [ALICE_AND_BOB, A_DECISION_IS_REPLACED];
    let script = "
        alice: message --type decision --withdraws 2 --subject 'Never mind' --body text
        sync --scope history --message 2
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn only_a_decision_replaces_and_only_a_decision_is_replaced() {
    let setup = [ALICE_AND_BOB, A_DECISION_IS_REPLACED];
    let script = "
        alice: message --supersedes 1 --subject s --body b
        alice: message --type decision --supersedes 3 --subject s --body b
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_decision_makes_one_kind_of_change_and_names_each_target_once() {
    let setup = [ALICE_AND_BOB, A_DECISION_IS_REPLACED];
    let script = "
        alice: message --type decision --supersedes 1 --withdraws 2 --subject s --body b
        alice: message --type decision --supersedes 1 --supersedes 1 --subject s --body b
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_filter_is_refused_where_it_cannot_apply() {
    let setup = [ALICE_AND_BOB, A_DECISION_IS_REPLACED];
    let script = "
        sync --type decision
        sync --scope history --current
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_cursor_must_come_from_the_same_listing() {
    let setup = [ALICE_AND_BOB, A_DECISION_IS_REPLACED];
    let script = "
        sync --cursor 12
        sync --scope history --type note --cursor 1
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn an_unknown_message_is_not_in_the_history() {
    let setup = [ALICE_AND_BOB, A_DECISION_IS_REPLACED];
    let script = "sync --scope history --message message_unknown";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn two_replacements_of_one_decision_are_shown_as_a_conflict() {
    let setup = [
        ALICE_AND_BOB,
        A_DECISION_IS_REPLACED,
        "bob: inbox --message 1",
        "alice: message --type decision --withdraws 2 --subject 'Never mind' --body text",
    ];
    let script = "
        bob: message --type decision --supersedes 1 --subject Fork --body text
        alice: inbox --message 5
        ";
    assert_snapshot!(transcript(&setup, script));
}
