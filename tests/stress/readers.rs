//! A reader that has stopped in the middle of a transaction, and the writers behind it.

use std::process::Stdio;
use std::thread;

use acc_tests::stage::{Stage, write_call};
use acc_tests::{Run, wait_for};
use rusqlite::Connection;
use serde_json::json;

/// Begins a read that lasts until the connection is dropped.
fn stopped_reader(stage: &Stage) -> Connection {
    let reader = Connection::open(stage.store()).unwrap();
    let read = "BEGIN; SELECT count(*) FROM claims";
    reader.execute_batch(read).unwrap();
    reader
}

#[test]
fn the_guard_holds_while_a_command_waits_behind_a_stopped_reader() {
    let stage = Stage::new();
    let (alice, client) = (stage.attach("alice"), stage.client("one"));
    stage.guard(&alice, "file:src/a.rs");
    client.turn();
    stage.ask(&alice, "claude_code", "the body");
    let stalled = stage.store().with_file_name("stalled");

    let reader = stopped_reader(&stage);
    let mut work = stage.owned(&alice, &["work", "--summary", "waiting"]);
    let mut work = work.stdout(Stdio::null()).spawn().unwrap();
    wait_for("the writer to meet the reader", || {
        stalled.exists().then_some(())
    });
    let call = write_call(&stage.project().join("src/a.rs"));
    client.raw("PreToolUse", call).prints("claimed by alice");
    // This hook has a receipt to write, which it gives up without waiting for its time limit.
    let mut turn = client.hook_command();
    turn.env("ACC_LOG", "debug");
    let turn = turn.run_with(client.payload("UserPromptSubmit", json!({})));
    turn.prints("the body").warns("giving up: the store");

    drop(reader);
    assert!(work.wait().unwrap().success());
    assert!(!stalled.exists());
    assert!(client.turn().contains("the body"));
}

#[test]
fn doctor_and_a_writer_name_a_reader_that_stays() {
    let stage = Stage::new();
    let alice = stage.attach("alice");
    let _reader = stopped_reader(&stage);
    thread::scope(|scope| {
        scope.spawn(|| stage.acc(["doctor"]).exits(4).warns("stayed locked"));
        let work = stage.owned(&alice, &["work", "--summary", "s"]).run();
        work.exits(5).warns("lsof");
    });
}

#[test]
fn a_doctor_that_is_stopped_in_its_check_holds_up_no_write() {
    let stage = Stage::new();
    let (alice, client) = (stage.attach("alice"), stage.client("one"));
    let trace = stage.write("trace", "");
    let mut doctor = stage.entry_point("acc");
    doctor.arg("doctor").stdout(Stdio::null());
    doctor.env("UPDATER_TEST_TRACE", &trace);
    let mut doctor = doctor
        .env("UPDATER_TEST_FAULT", "stop:check")
        .spawn()
        .unwrap();
    wait_for("doctor to read the store", || {
        let steps = fs_err::read_to_string(&trace).unwrap();
        steps.contains("check").then_some(())
    });
    stage.guard(&alice, "file:src/a.rs");
    assert!(client.write("src/a.rs").contains("claimed by alice"));
    fs_err::remove_file(trace).unwrap();
    assert!(doctor.wait().unwrap().success());
}

#[test]
fn ctrl_z_stops_a_command_only_between_transactions() {
    use std::os::unix::process::CommandExt;

    use nix::sys::signal::{Signal, kill};
    use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};

    let stage = Stage::new();
    let alice = stage.attach("alice");
    let trace = stage.write("trace", "");
    let mut work = stage.owned(&alice, &["work", "--summary", "s"]);
    work.stdout(Stdio::null()).process_group(0);
    work.env("UPDATER_TEST_TRACE", &trace);
    let mut work = work
        .env("UPDATER_TEST_FAULT", "stop:commit")
        .spawn()
        .unwrap();
    wait_for("the transaction", || {
        let steps = fs_err::read_to_string(&trace).unwrap();
        steps.contains("commit").then_some(())
    });
    let pid = nix::unistd::Pid::from_raw(work.id().cast_signed());
    kill(pid, Signal::SIGTSTP).unwrap();
    fs_err::remove_file(trace).unwrap();
    let waited = waitpid(pid, Some(WaitPidFlag::WUNTRACED)).unwrap();
    assert_eq!(waited, WaitStatus::Stopped(pid, Signal::SIGTSTP));

    let claim = stage
        .owned(&alice, &["claim", "--resource", "file:a"])
        .run();
    kill(pid, Signal::SIGCONT).unwrap();
    claim.success();
    assert!(work.wait().unwrap().success());
}
