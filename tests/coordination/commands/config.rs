//! Writing, checking and finding a workspace's config.

use insta::assert_snapshot;

use crate::transcript::transcript;

#[test]
fn a_project_needs_no_config() {
    let script = "config validate";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn a_config_is_not_written_without_consent() {
    let script = "config init";
    assert_snapshot!(transcript(&[], script));
}

#[test]
fn a_config_that_would_strand_a_session_must_be_forced() {
    let setup = ["attach --participant alice"];
    let script = "
        config init --yes
        config init --yes --force
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_config_is_not_written_over() {
    let setup = ["config init --yes"];
    let script = "config init --yes";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_new_config_is_valid_and_starts_an_empty_workspace() {
    let setup = ["attach --participant alice", "config init --yes --force"];
    let script = "
        config validate
        status
        ";
    assert_snapshot!(transcript(&setup, script));
}

#[test]
fn a_missing_config_or_directory_is_named() {
    let script = "
        status --workspace missing.json
        status --cwd missing
        ";
    assert_snapshot!(transcript(&[], script));
}
