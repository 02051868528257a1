//! Command lines that the argument parser refuses, or could misread.

use insta::assert_snapshot;

use super::{ALICE_AND_BOB, ALICE_AND_BOB_IN_CODEX};
use crate::transcript::transcript;

#[test]
fn a_misspelt_command_or_option_gets_a_suggestion() {
    let script = "
        stauts
        status --al
        ";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn a_stray_argument_is_refused() {
    let script = "
        status stray
        status --
        ";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn an_option_needs_its_value() {
    let script = "
        status --participant=
        message --subject --body text
        ";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn a_flag_takes_no_value_and_is_given_once() {
    let script = "
        status --all=yes
        status --all --all
        ";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn an_option_takes_one_value_at_a_time() {
    let script = "
        message --subject two words --body text
        ";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn an_unknown_choice_is_answered_with_the_known_ones() {
    let setup = ["attach --participant alice"];
    let script = "
        message --subject s --body b --type it's
        alice: work --summary x --mode nope
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn missing_options_are_named() {
    let setup = [ALICE_AND_BOB];
    let script = "
        message
        claim
        alice: work
        bob: release
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn options_that_contradict_each_other_are_refused() {
    let setup = ["attach --participant alice"];
    let script = "alice: work --clear --summary x";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_number_must_be_whole_and_above_zero() {
    let setup = [ALICE_AND_BOB];
    let script = "
        inbox --limit 1.5
        attach --participant carol --cadence 0
        bob: claim --resource file:b --lease -1
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn an_age_needs_a_number_and_a_unit() {
    let script = "prune --older-than soon";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn a_missing_subcommand_is_asked_for() {
    let script = "
        --cwd .
        config
        ";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn a_body_may_look_like_the_help_option() {
    let setup = [ALICE_AND_BOB_IN_CODEX];
    let script = "
        alice: message --to codex --type question --subject 'Is parse() final?' --body --help --client-message-id one
        alice: message --to bob --type question --subject 'Is parse() final?' --body --help --client-message-id one
        bob: inbox --message 1
        ";
    assert_snapshot!(transcript(&setup, script));
}
