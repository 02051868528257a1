//! The help of a command, however it is asked for.

use insta::assert_snapshot;

use crate::transcript::transcript;

#[test]
fn there_is_no_help_for_an_unknown_command() {
    let script = "
        stauts --help
        help nothing
        ";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn the_short_option_shows_help_even_after_other_options() {
    let script = "claim --resource file:a -h";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn the_help_of_a_group_lists_its_subcommands() {
    let script = "help config";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn a_subcommand_has_help_of_its_own() {
    let script = "config init --help";
    assert_snapshot!(transcript(&[], script));
}
