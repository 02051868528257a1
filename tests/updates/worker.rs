//! Tests the background worker, which does the daily check and repairs interrupted activations.

use std::sync::{Arc, RwLock};
use std::time::{Duration, SystemTime};

use acc_tests::registry::Reply;
use acc_tests::{Run, wait_for};
use fs_err as fs;

use crate::world::{Process, World, overwrite, set_modified};

const HOUR: Duration = Duration::from_hours(1);

fn automatic() -> World {
    let world = World::empty();
    world.install(&world.publish("1.0.0"), &[]).success();
    world
}

fn set_stamp(world: &World, name: &str, time: SystemTime) {
    set_modified(&world.runtime(name), time);
}

/// Counts the workers that have been started. Each start adds one to the length of the stamp file.
fn workers_started(world: &World, name: &str) -> u64 {
    fs::metadata(world.runtime(name)).map_or(0, |stamp| stamp.len())
}

fn let_an_hour_pass(world: &World) {
    let stamp = fs::metadata(world.runtime("check-stamp")).unwrap();
    set_stamp(world, "check-stamp", stamp.modified().unwrap() - HOUR);
}

fn wait_for_version(world: &World, version: &str) {
    wait_for(version, || (world.version() == version).then_some(()));
    world.wait_for_updater();
}

#[test]
fn a_burst_of_launches_after_an_install_starts_one_worker() {
    let world = automatic();
    world.publish("1.0.1");
    let launches: Vec<_> = (0..8)
        .map(|_| Process::start(world.entry_point("acc").arg("status")))
        .collect();
    for launch in launches {
        launch.finish().success();
    }
    wait_for_version(&world, "1.0.1");
    assert_eq!(workers_started(&world, "check-stamp"), 1);
    assert_eq!(world.registry.take_requests().len(), 3);
}

#[test]
fn a_check_is_due_after_a_day_or_when_the_clock_has_gone_back() {
    let world = automatic();
    world.update(&[]).success();
    let now = SystemTime::now();
    world.publish("1.0.1");
    set_stamp(&world, "check-stamp", now - 23 * HOUR);
    world.acc(["status"]).success();
    assert_eq!(workers_started(&world, "check-stamp"), 1);

    for (time, version) in [(now - 26 * HOUR, "1.0.2"), (now + 30 * 24 * HOUR, "1.0.3")] {
        world.publish(version);
        set_stamp(&world, "check-stamp", time);
        world.acc(["status"]).success();
        wait_for_version(&world, version);
    }
}

#[test]
fn the_previous_generation_fetches_a_damaged_one_again() {
    let world = automatic();
    world.publish("1.0.1");
    world.update(&[]).success();
    let program = world.generation("1.0.1").join("bin/acc-runtime");
    overwrite(&program, vec![0; fs::read(&program).unwrap().len()]);
    fs::remove_file(world.runtime("check-stamp")).unwrap();
    world.acc(["status"]).exits(4);
    wait_for_version(&world, "1.0.1");
}

#[test]
fn the_worker_holds_none_of_the_clients_pipes() {
    let world = automatic();
    world.publish("1.0.1");
    // The worker stops at its first checkpoint until the hook's caller has seen all its pipes close.
    let mut client = world.with_fault(world.command("sh"), "stop", "/runtime/");
    client
        .args(["-c", "exec \"$0\" claude_code 7>&1 8>&2"])
        .arg(world.runtime("bin/acc-hook"));
    client.run_with(world.payload("UserPromptSubmit")).success();
    wait_for("the worker", || {
        let mut steps = world.checkpoints().into_iter();
        steps.find(|step| step.contains("runtime/"))
    });
    world.resume();
    wait_for_version(&world, "1.0.1");
}

#[test]
fn the_cause_of_a_failure_is_kept_for_doctor_until_the_next_success() {
    let world = automatic();
    world
        .registry
        .intercept(|_, reply| *reply = Reply::new(403, ""));
    world.acc(["status"]).success();
    wait_for("the failure", || {
        world.runtime("check.json").exists().then_some(())
    });
    world.wait_for_updater();
    world
        .acc(["doctor"])
        .prints("the last update failed")
        .prints("HTTP status 403");

    world.registry.intercept(|_, _| {});
    world.update(&[]).success();
    assert!(world.diagnosis()["lastCheck"]["error"].is_null());
}

#[test]
fn nothing_is_scheduled_or_fetched_when_that_is_switched_off() {
    let mut world = automatic();
    world.publish("1.0.1");
    world.set("ACC_NO_UPDATE_CHECK", "1");
    world.acc(["status"]).success();
    for options in [&["--json"][..], &["--check", "--json"]] {
        assert_eq!(world.update(options).data()["reason"], "network_disabled");
    }
    assert_eq!(workers_started(&world, "check-stamp"), 0);

    world.set("ACC_NO_UPDATE_CHECK", "");
    world.update(&["--auto", "off"]).success();
    world.acc(["status"]).success();
    world.wait_for_updater();
    assert!(world.registry.take_requests().is_empty());

    world.update(&["--auto", "on"]).success();
    world.acc(["status"]).success();
    wait_for_version(&world, "1.0.1");
}

#[test]
fn an_uninstall_pauses_automatic_updates_and_a_reinstall_restores_the_choice() {
    let world = automatic();
    for is_on in [true, false] {
        world
            .update(&["--auto", if is_on { "on" } else { "off" }])
            .success();
        world.acc(["uninstall"]).success();
        assert_eq!(world.diagnosis()["auto"], false);
        world.acc(["install", "--adapter", "claude_code"]).success();
        assert_eq!(world.diagnosis()["auto"], is_on);
    }
}

#[test]
fn a_repair_that_keeps_failing_backs_off() {
    let world = World::outdated();
    world.kill_update_at("refresh");
    let file = world.data().join("installs.json");
    let record = fs::read(&file).unwrap();
    fs::write(&file, "{").unwrap();

    assert!(world.hook("SessionStart").success().has_no_reply());
    wait_for("the repair to fail", || {
        world.diagnosis()["lastCheck"]["error"].as_str().map(drop)
    });
    world.wait_for_updater();
    fs::write(file, record).unwrap();
    world.acc(["status"]).exits(4);
    assert_eq!(workers_started(&world, "repair-stamp"), 1);

    set_stamp(&world, "repair-stamp", SystemTime::now() - HOUR);
    world.acc(["status"]).exits(4);
    wait_for_version(&world, "1.0.1");
    assert_eq!(workers_started(&world, "repair-stamp"), 0);
    // The session that began while admission was closed joins at its next prompt.
    world.hook("UserPromptSubmit").success().prints("--session");
}

/// Starts a purge while a worker is stopped at the first checkpoint whose name contains `checkpoint`.
fn purge_beside_worker(world: &World, checkpoint: &str) -> Process {
    world.publish("1.0.1");
    let mut launch = world.with_fault(world.entry_point("acc"), "stop", checkpoint);
    launch.arg("status").run().success();
    world.wait_for_checkpoint(checkpoint);
    assert!(!world.runtime("policy.json").exists());
    let arguments = ["uninstall", "--purge", "--yes"];
    Process::start(world.entry_point("acc").args(arguments))
}

#[test]
fn a_purge_waits_for_a_worker_that_is_staging_so_that_nothing_comes_back() {
    let world = automatic();
    let purge = purge_beside_worker(&world, "scratch/home");
    wait_for("the pause", || {
        world.runtime("policy.json").exists().then_some(())
    });
    world.resume();
    purge.finish().success();
    assert!(!world.data().exists());
}

#[test]
fn a_purge_ends_a_worker_that_is_downloading() {
    let world = automatic();
    let purge = purge_beside_worker(&world, "runtime/download");
    purge.finish().success();
    assert!(!world.data().exists());
}

#[test]
fn a_check_that_cannot_reach_the_registry_is_repeated_after_an_hour() {
    let world = automatic();
    world
        .registry
        .intercept(|_, reply| *reply = Reply::new(503, ""));
    world.acc(["status"]).success();
    wait_for("the failure", || {
        world.runtime("check.json").exists().then_some(())
    });
    world.wait_for_updater();
    world.acc(["status"]).success();
    assert_eq!(workers_started(&world, "check-stamp"), 1);

    world.registry.intercept(|_, _| {});
    world.publish("1.0.1");
    let_an_hour_pass(&world);
    world.acc(["status"]).success();
    wait_for_version(&world, "1.0.1");
    let_an_hour_pass(&world);
    world.acc(["status"]).success();
    assert_eq!(workers_started(&world, "check-stamp"), 2);
}

#[test]
fn a_users_command_takes_over_from_a_worker_that_waits_for_the_registry() {
    let world = World::new();
    world.move_to("1.0.1");
    world.publish("1.0.2");
    for (command, is_stuck_on_tarball, result) in [
        (&["update", "--rollback"][..], false, "Went back"),
        (&["uninstall"], true, "Claude Code"),
    ] {
        // The registry answers nothing more until the command has ended.
        let gate = Arc::new(RwLock::new(()));
        let (_shut, waiting) = (gate.write().unwrap(), gate.clone());
        world.registry.intercept(move |request, _| {
            if request.is_for_tarball() == is_stuck_on_tarball {
                drop(waiting.read());
            }
        });
        world.registry.take_requests();
        world.update(&["--auto", "on"]).success();
        world.acc(["status"]).success();
        wait_for("the worker's request", || {
            let mut requests = world.registry.take_requests().into_iter();
            requests.find(|request| request.is_for_tarball() == is_stuck_on_tarball)
        });
        world.acc(command).success().prints(result);
        // A worker that had waited for its own time limit would have recorded that.
        assert!(world.diagnosis()["lastCheck"]["error"].is_null());
    }
    world.assert_runs("1.0.0");
}
