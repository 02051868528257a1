//! Tests the bad releases that are stopped before anyone uses them: by the health check, or while they
//! are activated.

use acc_tests::release::Runtime;
use acc_tests::{Run, binaries, wait_for};
use fs_err as fs;
use serde_json::json;

use crate::world::{World, names};

/// These shell commands use up the whole time limit at once, and then go on without an answer.
const HANG: &str = "echo UPDATER_TEST_TAKES=90; exec sleep 600";

fn offer_after(world: &World, version: &str, script: &str) {
    world.offer(world.publisher.pack(version, Runtime::After(script), &[]));
}

fn only_in_hooks(fault: &str) -> String {
    format!("case $ACC_LAUNCH in *acc-hook*) {fault};; esac")
}

#[test]
fn a_release_that_crashes_hangs_or_is_something_else_is_refused() {
    let world = World::new();
    for (script, cause) in [
        ("ulimit -c 0; kill -SEGV $$", "it was ended by SIGSEGV"),
        (
            "echo no library >&2; exit 127",
            "it exited with code 127: no library",
        ),
        ("exit 0", "it does not answer as this program does"),
        (
            r#"echo '{"version": "1.0.0", "storeFormat": 1}'; exit"#,
            "it reports version 1.0.0",
        ),
        (HANG, "it did not answer within 90 s"),
    ] {
        offer_after(&world, "1.0.1", script);
        world.assert_refuses(&format!("1.0.1 failed its health check: {cause}"));
    }
}

#[test]
fn a_first_start_that_is_scanned_for_long_is_waited_for() {
    let world = World::new();
    let script = r#"[ "$2" != prove ] || echo UPDATER_TEST_TAKES=40"#;
    offer_after(&world, "1.0.1", script);
    world.assert_updates();
}

#[test]
fn a_release_whose_hooks_or_sends_do_not_work_is_refused() {
    let world = World::new();
    for (script, cause) in [
        // Its own idea of a payload is just as wrong, so only the running version's payloads show this.
        (
            world.build_that_misreads("hook_event_name"),
            "no message reaches a session that the claude_code hook opened",
        ),
        (
            only_in_hooks("ulimit -c 0; kill -SEGV $$"),
            "the claude_code hook failed: it was ended by SIGSEGV",
        ),
        (
            r#"[ "$1" != message ] || exit 0"#.to_owned(),
            "the claude_code hook does not show a waiting message",
        ),
        (
            r#"[ "$1" != claim ] || exit 0"#.to_owned(),
            "the claude_code hook does not guard a claimed file",
        ),
        (
            only_in_hooks(HANG),
            "the claude_code hook failed: it did not answer within 90 s",
        ),
    ] {
        offer_after(&world, "1.0.1", &script);
        world.assert_refuses(&format!("1.0.1 failed its health check: {cause}"));
    }
}

#[test]
fn a_slow_machine_and_a_users_own_hook_leave_no_client_untried() {
    let mut world = World::new();
    world.acc(["install", "--adapter", "gemini_cli"]).success();
    let mut hook = world.entry_point("acc-hook");
    let payload = json!({
        "hook_event_name": "AddedByTheUser", "session_id": "one", "cwd": world.project(),
        "tool_name": "write_file",
    });
    hook.arg("gemini_cli")
        .run_with(payload.to_string())
        .success();
    let failures = fs::read_to_string(world.data().join("hook-failures")).unwrap();
    assert!(failures.contains("unknown_event"), "{failures}");

    world.set("UPDATER_TEST_HASTE", "clients");
    let script = "case $1 in attach) sleep 0.1;; gemini_cli) exit 3;; esac";
    offer_after(&world, "1.0.1", script);
    world.assert_refuses("the gemini_cli hook failed");
}

#[test]
fn a_release_that_fails_only_once_at_each_stage_is_taken() {
    let world = World::new();
    let marks = world.root().join("marks");
    fs::create_dir(&marks).unwrap();
    let script = format!(
        "case $2 in prove|activate|describe) ! mkdir '{}'/$2 2>/dev/null || exit 1;; esac",
        marks.display()
    );
    offer_after(&world, "1.0.1", &script);
    world.assert_updates();
    assert_eq!(names(&marks), ["activate", "describe", "prove"]);
    assert!(!world.runtime("failed.json").exists());
}

#[test]
fn a_downgrade_need_not_know_every_client() {
    let world = World::new();
    let older = world
        .publisher
        .pack("0.9.0", Runtime::After(&only_in_hooks("exit 0")), &[]);
    world.install(&older, &["--downgrade"]).success();
    world.assert_runs("0.9.0");
}

#[test]
fn a_release_that_no_updater_examines_tries_the_hooks_of_every_client_itself() {
    let world = World::new();
    let home = world.root().join("throwaway");
    fs::create_dir(&home).unwrap();
    let generation = world.generation("1.0.0");
    let mut step = world.command(generation.join("bin/acc-runtime"));
    step.args(["--updater-step", "prove"])
        .args([&home, &generation]);
    step.run().success().prints("1.0.0");
    let record = fs::read_to_string(home.join("acc/hook-failures")).unwrap();
    assert!(
        record.contains("PreToolUse") && record.contains(r#""failures": []"#),
        "{record}"
    );
}

#[test]
fn a_running_version_with_broken_hooks_fetches_its_fix_and_does_not_judge_it() {
    let world = World::empty();
    let broken = Runtime::After(&world.build_that_misreads("hook_event_name"));
    world
        .install(&world.publisher.pack("1.0.0", broken, &[]), &[])
        .success();
    world.publish("1.0.1");
    world
        .hook("SessionStart")
        .success()
        .warns("coordination unavailable");
    wait_for("the fix", || {
        world.active().starts_with("1.0.1").then_some(())
    });
    world.wait_for_updater();
    world.hook("SessionStart").success().prints("--session");
}

#[test]
fn a_failed_health_check_is_remembered_whatever_stops_the_record_from_being_written() {
    let world = World::new();
    offer_after(&world, "1.0.1", "exit 3");
    for (fault, step) in [
        ("kill", "write"),
        ("full", "write"),
        ("kill", "publish"),
        ("full", "sync"),
    ] {
        let place = format!("{step} `{}", world.runtime("failed.json").display());
        let mut update = world.with_fault(world.updater(&[]), fault, place);
        let code = update.run().code;
        assert_eq!(code, if fault == "kill" { 137 } else { 4 });
        world.assert_runs("1.0.0");
    }
    world.assert_refuses("it exited with code 3");
    let doctor = world
        .acc(["doctor"])
        .prints("acc 1.0.1 failed its health check at");
    assert_eq!(
        doctor.stdout.matches("exited with code 3").count(),
        1,
        "{doctor}"
    );
    assert_eq!(
        world.update(&["--check", "--json"]).data()["reason"],
        "failed"
    );

    world.registry.take_requests();
    world.update(&["--auto", "on"]).success();
    world.acc(["status"]).success();
    let mut requests = wait_for("the check", || {
        Some(world.registry.take_requests()).filter(|it| !it.is_empty())
    });
    world.wait_for_updater();
    requests.extend(world.registry.take_requests());
    assert!(requests.iter().all(|request| !request.is_for_tarball()));

    let record = fs::read_to_string(world.runtime("failed.json")).unwrap();
    fs::write(
        world.runtime("failed.json"),
        record.replace(r#""time": "20"#, r#""time": "19"#),
    )
    .unwrap();
    assert_eq!(world.update(&["--check", "--json"]).data()["newer"], true);

    world.move_to("1.0.2");
    assert!(!world.acc(["doctor"]).stdout.contains("health check"));
}

#[test]
fn a_release_that_crashes_while_it_is_activated_is_undone() {
    for step in ["switch", "refresh"] {
        let world = World::new();
        let script = format!(
            r#"[ "$2" != activate ] || export UPDATER_TEST_TRACE=~/trace UPDATER_TEST_FAULT=panic:{step}; : >~/trace"#
        );
        offer_after(&world, "1.0.1", &script);
        world.assert_refuses("while it was activated, it exited with code 101");
        assert_eq!(world.update(&["--json"]).data()["reason"], "failed");
    }
}

#[test]
fn a_launcher_that_crashes_only_once_it_is_installed_is_undone() {
    let world = World::new();
    let directory = world.root().join("binaries");
    fs::create_dir(&directory).unwrap();
    let real = binaries();
    let crash = "case $0 in */runtime/bin/*) ulimit -c 0; kill -SEGV $$;; esac";
    for (name, first) in [("acc", crash), ("acc-runtime", "")] {
        let script = format!(
            "#!/bin/sh\n{first}\nexec '{}' \"$@\"\n",
            real.join(name).display()
        );
        fs::write(directory.join(name), script).unwrap();
    }

    std::os::unix::fs::symlink(real.join("acc-release"), directory.join("acc-release")).unwrap();
    let publisher = world.publisher.switched_to(&directory);
    world.offer(publisher.pack("1.0.1", Runtime::Whole, &[]));

    world.assert_refuses("once installed, it was ended by SIGSEGV");
    world.acc(["doctor"]).prints("acc 1.0.1 was rolled back at");
}
