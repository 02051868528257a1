//! Tests configs that belong to another user or group, which only root can set up.

use std::os::unix::fs::{MetadataExt, chown};

use acc_tests::files::set_mode;
use acc_tests::{NOBODY, Output, Run, TestContext, report_skipped};

use crate::machine::Machine;

const CONFIG: &str = ".kimi-code/config.toml";
/// No user and no group has this id.
const UNKNOWN: u32 = 54321;

/// Installs as an ordinary user, into a config with this owner, group and mode.
fn install(owner: u32, group: u32, mode: u32) -> Option<(TestContext, Output)> {
    if !nix::unistd::geteuid().is_root() {
        report_skipped("only root can give a file away");
        return None;
    }
    let context = TestContext::new().with_clients(&["kimi"]);
    let config = context.write(CONFIG, "a = 1\n");
    let mut command = context.as_user("acc");
    chown(&config, Some(owner), Some(group)).unwrap();
    set_mode(&config, mode);
    let output = command.arg("install").run();
    Some((context, output))
}

#[test]
fn a_config_that_cannot_keep_its_owner_or_group_is_left_alone_and_they_are_named() {
    for (owner, group, mode, cause) in [
        (UNKNOWN, UNKNOWN, 0o644, "owned by uid 54321, is not writ"),
        (0, 0, 0o644, "owned by root, is not writable"),
        (UNKNOWN, NOBODY, 0o664, "belongs to the user uid 54321"),
        (NOBODY, UNKNOWN, 0o640, "belongs to the group gid 54321"),
    ] {
        let Some((context, output)) = install(owner, group, mode) else {
            return;
        };
        output.exits(4).warns(cause).prints("by hand");
        assert_eq!(context.read(CONFIG), "a = 1\n");
    }
}

#[test]
fn a_config_whose_group_has_no_rights_of_its_own_is_edited() {
    for mode in [0o600, 0o644] {
        let Some((context, output)) = install(NOBODY, UNKNOWN, mode) else {
            return;
        };
        output.success();
        assert!(context.read(CONFIG).contains("[[hooks]]"));
        assert_eq!(
            context.path(CONFIG).metadata().unwrap().mode() & 0o777,
            mode
        );
    }
}
