//! These tests share one data home between a host and its containers.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use acc_tests::Run;
use acc_tests::release::{Publisher, Runtime};

use crate::rig::Machine;

/// Prepares an entry point to run as process 1 of a pid namespace of its own.
fn contained(machine: &Machine, entry_point: &str) -> Command {
    let mut command = machine.command("unshare");
    command.args([
        "--map-current-user",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
    ]);
    command.arg(machine.data().join("runtime/bin").join(entry_point));
    command
}

/// Waits for the server's first answer, by which time it holds its lease.
fn start_server(machine: &Machine) -> Child {
    let mut command = contained(machine, "acc-mcp");
    let mut server = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let ping = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;
    writeln!(server.stdin.as_mut().unwrap(), "{ping}").unwrap();
    let answer = BufReader::new(server.stdout.as_mut().unwrap())
        .lines()
        .next();
    assert!(answer.unwrap().unwrap().contains("result"));
    server
}

#[test]
fn a_lease_holds_across_pid_namespaces_and_is_named_by_a_pid_that_means_something() {
    let mut machine = Machine::new(&[]);
    machine.set("ACC_NO_UPDATE_CHECK", "1");
    let publisher = Publisher::new(&machine, "http://127.0.0.1/unused");
    let [first, second] =
        ["1.0.0", "1.0.1"].map(|version| publisher.pack(version, Runtime::Thin, &[]).platform);
    let [first, second] = [&first, &second].map(|path| path.to_str().unwrap());
    machine.acc(["update", "--from", first]).success();
    machine.acc(["update", "--wait-for-idle", "on"]).success();
    let mut server = start_server(&machine);

    let holder = machine.acc(["update", "--from", second, "--json"]).data()["holders"][0].take();
    let status = fs_err::read_to_string(format!("/proc/{}/status", holder["pid"])).unwrap();
    assert!(
        status.contains(&format!("PPid:\t{}\n", server.id())),
        "{holder}"
    );
    // This updater is process 1 too.
    let held = contained(&machine, "acc").arg("update").run().success();
    held.prints("acc 1.0.0 in another container");

    drop(server.stdin.take());
    server.wait().unwrap();
    contained(&machine, "acc")
        .arg("update")
        .run()
        .success()
        .prints("to 1.0.1");
}
