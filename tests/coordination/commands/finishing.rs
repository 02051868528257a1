//! Handing work over, and pruning what is left behind.

use insta::assert_snapshot;

use super::ALICE_AND_BOB_IN_CODEX;
use crate::transcript::transcript;

const ALICE_HANDS_OVER: &str = "
    alice: claim --resource file:src/a.rs
    alice: finish --goal Parser --to codex --completed Lexer --remaining Docs --blocker CI --client-message-id end
    ";

const BOB_ANSWERS: &str = "
    bob: inbox --message 1
    bob: reply --message 1 --body Thanks
    ";

#[test]
fn finishing_ends_the_session_and_can_only_be_repeated_exactly() {
    let script = "
        attach --participant alice
        attach --participant bob --harness codex
        alice: claim --resource file:src/a.rs
        alice: finish --goal Parser --to codex --completed Lexer --remaining Docs --blocker CI --client-message-id end
        alice: finish --goal Parser --to codex --completed Lexer --remaining Docs --blocker CI --client-message-id end
        alice: finish --goal Parser
        ";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn a_handoff_lists_what_is_done_and_what_is_left() {
    let setup = [ALICE_AND_BOB_IN_CODEX, ALICE_HANDS_OVER];
    let script = "bob: inbox --message 1";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_full_sync_shows_the_handoff_and_the_released_claim() {
    let setup = [
        ALICE_AND_BOB_IN_CODEX,
        ALICE_HANDS_OVER,
        "bob: inbox --message 1",
    ];
    let script = "bob: sync --scope full --cursor 0000000000000004";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_reply_to_a_handoff_waits_for_its_offline_sender() {
    let setup = [
        ALICE_AND_BOB_IN_CODEX,
        ALICE_HANDS_OVER,
        "bob: inbox --message 1",
    ];
    let script = "bob: reply --message 1 --body Thanks";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn pruning_spares_recent_records() {
    let setup = [ALICE_AND_BOB_IN_CODEX, ALICE_HANDS_OVER, BOB_ANSWERS];
    let script = "prune";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn pruning_removes_nothing_until_it_is_applied() {
    let setup = [ALICE_AND_BOB_IN_CODEX, ALICE_HANDS_OVER, BOB_ANSWERS];
    let script = "
        prune --older-than 0s
        prune --older-than 0s --apply
        ";
    assert_snapshot!(transcript(&setup, script));
}
