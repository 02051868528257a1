//! Tests each form of `acc update`.

use std::os::unix::fs::MetadataExt;

use acc_tests::Run;
use acc_tests::release::{PACKAGE, Publisher, Runtime};
use fs_err as fs;
use insta::assert_snapshot;

use crate::world::{World, changes, walk};

#[test]
fn an_update_switches_the_version_and_touches_no_file_of_a_client() {
    let world = World::new();
    assert_snapshot!(world.update(&[]), @"acc 1.0.0 is up to date");
    world.offer(world.publisher.pack("1.0.1", Runtime::Whole, &[]));
    assert_snapshot!(world.update(&["--check"]), @"acc 1.0.1 is available, and 1.0.0 is active; run `acc update`");
    let check = world.update(&["--check", "--json"]).data();
    assert_eq!(
        (&check["latest"], &check["newer"]),
        (&"1.0.1".into(), &true.into())
    );
    assert_eq!(world.generations(), ["1.0.0"]);

    let before = changes(&world.home().join(".claude"));
    assert_snapshot!(world.update(&["--apply", "--json"]).data(), @r#"{"running":"1.0.0","activated":true,"pending":null,"auto":false,"pin":null,"waitForIdle":false,"notice":"Updated acc from 1.0.0 to 1.0.1","version":"1.0.1","latest":"1.0.1"}"#);
    world.assert_runs("1.0.1");
    assert_eq!(changes(&world.home().join(".claude")), before);
    for (path, metadata) in walk(&world.data()) {
        assert_eq!(metadata.mode() & 0o077, 0, "{}", path.display());
    }
}

#[test]
fn bad_options_exit_2() {
    let world = World::empty();
    world
        .update(&["--auto", "on"])
        .exits(2)
        .warns("acc install");
    for options in [
        "--check --apply",
        "--check --auto on",
        "--check --pin none",
        "--check --wait-for-idle on",
        "--check --from a.tgz",
        "--check --rollback",
        "--rollback --from a.tgz",
        "--auto yes",
        "--pin 1.0",
        "--pin v1.0.0",
        "--pin 01.0.0",
        "--pin 1.0.0-rc.1",
        "--pin 1.0.0+build",
    ] {
        world
            .update(&options.split(' ').collect::<Vec<_>>())
            .exits(2);
    }
    assert!(!world.data().exists());
}

#[test]
fn only_a_stable_newer_version_that_is_not_deprecated_is_taken() {
    let world = World::outdated();
    world.registry.edit(PACKAGE, |packument| {
        packument["versions"]["1.0.1"]["deprecated"] = "do not use".into();
        packument["versions"]["0.0.1"] = "an odd old entry".into();
    });
    assert_snapshot!(world.update(&[]), @"acc 1.0.0 stays active: the registry offers 1.0.1, which is deprecated");
    for (version, reason) in [("2.0.0-rc.1", "prerelease"), ("0.9.0", "older")] {
        world.registry.publish_as(PACKAGE, version, Vec::new());
        assert_eq!(world.update(&["--json"]).data()["reason"], reason);
    }
    world.update(&["--pin", "1.0.1", "--apply"]).success();
    world.assert_runs("1.0.1");
}

#[test]
fn a_pin_holds_one_version() {
    let world = World::new();
    let newest = ["1.0.1", "1.0.2"].map(|version| world.publish(version))[1]
        .platform
        .clone();
    assert_snapshot!(world.update(&["--pin", "1.0.1"]), @r"
    Automatic updates: off; pin: 1.0.1; wait for idle: off
    Note: 1.0.0 is still active; `acc update` moves to 1.0.1
    ");
    world.update(&[]).success();
    assert_snapshot!(world.update(&[]), @"acc 1.0.1 is pinned; `acc update --pin none` follows the latest again");
    world
        .update(&["--pin", "1.0.0"])
        .exits(4)
        .warns("older than the active version");
    world
        .update(&["--from", newest.to_str().unwrap()])
        .exits(4)
        .warns("not the pinned version");
    world
        .update(&["--pin", "7.0.0", "--apply"])
        .exits(4)
        .warns("no version 7.0.0");
    world.update(&["--pin", "none", "--apply"]).success();
    world.assert_runs("1.0.2");
}

#[test]
fn a_rollback_is_offline_and_skips_the_version_that_it_left() {
    let world = World::new();
    world
        .update(&["--rollback"])
        .exits(4)
        .warns("no previous generation");
    world.move_to("1.0.1");
    world.update(&["--pin", "1.0.1"]).success();
    let hooks = fs::read(world.hooks()).unwrap();
    fs::remove_file(world.hooks()).unwrap();
    world.registry.take_requests();
    assert_snapshot!(world.update(&["--rollback"]), @"
    Went back from acc 1.0.1 to 1.0.0

    Updating changed these files, so restart the sessions that are open:
    Claude Code
      created  ~/.claude/skills/acc/hooks/hooks.json
    ");
    assert!(world.registry.take_requests().is_empty());
    assert_eq!(fs::read(world.hooks()).unwrap(), hooks);

    world
        .update(&["--rollback"])
        .exits(4)
        .warns("no previous generation");
    assert_eq!(world.update(&["--json"]).data()["reason"], "rolled_back");
    world.update(&["--pin", "1.0.1", "--apply"]).success();
    world.assert_runs("1.0.1");
    world.update(&["--rollback"]).success();
    world.move_to("1.0.2");
}

/// Returns a world in which 1.0.1 passes its health check but can never be activated. The activation
/// fails either before it changes anything, or half-way.
fn stuck(is_half_activated: bool) -> World {
    let world = World::new();
    let fault = if is_half_activated {
        "refresh"
    } else {
        "switch"
    };
    let script =
        format!("export UPDATER_TEST_TRACE=~/trace UPDATER_TEST_FAULT=full:{fault}; : >~/trace");
    world.offer(world.publisher.pack("1.0.1", Runtime::After(&script), &[]));
    world.update(&[]).exits(4);
    world.update(&[]).exits(4);
    world
        .acc(["status"])
        .exits(if is_half_activated { 4 } else { 0 });
    world
}

#[test]
fn there_is_always_a_way_out_of_a_pending_or_half_activated_release() {
    for is_half_activated in [false, true] {
        let world = stuck(is_half_activated);
        world.move_to("1.0.2");
        assert_eq!(world.generations(), ["1.0.0", "1.0.2"]);

        let world = stuck(is_half_activated);
        world
            .update(&["--from", world.pack("1.0.2").platform.to_str().unwrap()])
            .success();
        world.assert_runs("1.0.2");

        let world = stuck(is_half_activated);
        world.update(&["--rollback"]).success();
        world.assert_runs("1.0.0");
        assert!(world.diagnosis()["lastCheck"]["error"].is_null());
        assert_eq!(world.update(&["--json"]).data()["reason"], "rolled_back");
        assert_eq!(world.generations(), ["1.0.0"]);
    }
}

#[test]
fn a_pin_that_the_repair_would_overtake_is_refused() {
    let world = stuck(true);
    world
        .update(&["--pin", "1.0.0"])
        .exits(4)
        .warns("--rollback");
    assert!(world.diagnosis()["pin"].is_null());
    world.update(&["--pin", "1.0.2"]).success();
}

#[test]
fn a_pending_release_is_dropped_when_it_is_deprecated_or_another_is_pinned() {
    let world = stuck(false);
    assert!(world.update(&["--pin", "1.0.0", "--json"]).data()["pending"].is_null());

    let world = stuck(false);
    world.registry.edit(PACKAGE, |packument| {
        packument["versions"]["1.0.1"]["deprecated"] = true.into();
    });
    assert!(world.update(&["--json"]).data()["pending"].is_null());
}

#[test]
fn a_file_must_verify_against_the_recorded_channel() {
    let world = World::new();
    let from = |release: &acc_tests::release::Release| {
        world.update(&["--from", release.platform.to_str().unwrap()])
    };
    let stranger = Publisher::new(&world, &world.registry.url());
    from(&stranger.pack("1.0.1", Runtime::Thin, &[]))
        .exits(4)
        .warns("not the trusted key");
    from(&world.pack("0.9.0"))
        .exits(4)
        .warns("older than the active version");
    world
        .update(&["--from", "absent.tgz"])
        .exits(4)
        .warns("absent.tgz");
    let release = world.pack("1.0.1");
    world
        .update(&["--from", release.wrapper.to_str().unwrap()])
        .exits(4)
        .warns("no `release.json`");

    assert_snapshot!(from(&release), @"Updated acc from 1.0.0 to 1.0.1");
    assert_snapshot!(from(&release), @"acc 1.0.1 is already active");
    assert!(world.registry.take_requests().is_empty());
}

#[test]
fn a_build_from_source_has_no_channel_until_a_file_supplies_one() {
    let mut world = World::empty();
    let url = world.registry.url();
    world.set("npm_config_registry", url);
    let release = world.publish("1.0.0");
    world.update(&[]).success().prints("--from");
    world.acc(["install"]).success();
    world.acc(["status"]).success();
    for options in [&[][..], &["--check"]] {
        world
            .update(options)
            .success()
            .prints("built from source")
            .prints("--from");
    }
    assert!(world.registry.take_requests().is_empty());

    world
        .update(&[
            "--auto",
            "off",
            "--from",
            release.platform.to_str().unwrap(),
        ])
        .success();
    world.move_to("1.0.1");
}

#[test]
fn the_trusted_key_follows_a_rotation_and_never_moves_back() {
    let mut world = World::new();
    let retired = world.publisher.clone();
    // This machine never sees a release by the key in between.
    world.publisher = retired.rotated().rotated();
    world.move_to("1.0.1");
    world.update(&["--rollback"]).success();
    world
        .install(&retired.pack("1.0.0", Runtime::Thin, &[]), &[])
        .success();

    world.offer(retired.pack("1.0.2", Runtime::Thin, &[]));
    world.assert_refuses("not the trusted key");
    world.move_to("1.0.3");
}

#[test]
fn a_record_of_a_newer_format_is_refused_by_name_and_a_broken_one_is_never_ignored() {
    let world = World::outdated();
    for name in ["policy.json", "channel.json"] {
        let record = fs::read(world.runtime(name)).unwrap();
        fs::write(world.runtime(name), "{\"format\": 2}").unwrap();
        world.assert_refuses(&format!("{name}` has format 2"));
        fs::write(world.runtime(name), "").unwrap();
        world.assert_refuses(&format!("{name}`: EOF"));
        fs::write(world.runtime(name), record).unwrap();
    }
}

#[test]
fn a_broken_policy_does_not_stop_a_purge() {
    let world = World::outdated();
    fs::write(world.runtime("policy.json"), "").unwrap();
    world.acc(["uninstall", "--purge", "--yes"]).success();
    assert!(!world.runtime("").exists());
}

#[test]
fn an_update_needs_neither_the_temporary_nor_the_working_directory() {
    let world = World::outdated();
    let mut command = world.command("sh");
    command.args([
        "-c",
        "mkdir gone && cd gone && rm -r ../gone && exec \"$0\" update",
    ]);
    command
        .env("TMPDIR", "/nonexistent")
        .arg(world.runtime("bin/acc"))
        .run()
        .success();
    world.assert_runs("1.0.1");
}

#[test]
fn a_wrong_file_gets_the_name_of_the_right_one() {
    let hint = "`NAME-<os>-<cpu>-X.Y.Z.tgz`";
    let world = World::empty();
    world
        .update(&["--from", "absent.tgz"])
        .exits(4)
        .warns("absent.tgz")
        .warns(hint);
    assert!(!world.data().exists());
    let wrapper = world.pack("1.0.0").wrapper;
    world
        .update(&["--from", wrapper.to_str().unwrap()])
        .exits(4)
        .warns(hint);
}

#[test]
fn a_release_that_has_lost_its_channel_says_so_and_gets_it_back() {
    let world = World::outdated();
    fs::remove_file(world.runtime("channel.json")).unwrap();
    world.assert_refuses("channel.json` is missing");
    world.acc(["doctor"]).prints("channel.json` is missing");
    world.install(&world.pack("1.0.0"), &[]).success();
    world.assert_updates();
}
