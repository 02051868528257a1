//! These tests wake real clients whose endpoints are dead, hang, or belong to another session.

use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::path::Path;

use acc_tests::report_skipped;
use fs_err as fs;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{AccessFlags, Uid, access};

use super::Recipient;
use crate::rig::{Client, Machine, Session};

#[test]
fn a_dead_or_replaced_claude_code_socket_loses_no_mail() {
    let machine = Machine::new(&[Client::ClaudeCode]);
    let mut recipient = Recipient::start(&machine, Client::ClaudeCode);
    let mut sockets = fs::read_dir(machine.root().join("run/cc-socks")).unwrap();
    survives_a_broken_socket(&mut recipient, &sockets.next().unwrap().unwrap().path());
}

#[test]
fn a_dead_hung_or_replaced_codex_daemon_loses_no_mail() {
    let machine = Machine::new(&[Client::Codex]);
    let mut recipient = Recipient::start(&machine, Client::Codex);
    let daemon = machine.processes_with("--managed-daemon")[0];
    kill(daemon, Signal::SIGSTOP).unwrap();
    let question = recipient.ask("to-a-hung-daemon");
    kill(daemon, Signal::SIGCONT).unwrap();
    assert_eq!(question.outcome, "transport_error");
    recipient.assert_waiting(&[&question]);

    survives_a_broken_socket(&mut recipient, &machine.codex_socket());
}

fn survives_a_broken_socket(recipient: &mut Recipient, socket: &Path) {
    let aside = socket.with_extension("old");
    fs::rename(socket, &aside).unwrap();
    let to_nobody = recipient.ask("to-a-missing-socket");
    assert_eq!(to_nobody.outcome, "transport_error");

    recipient.assert_route("next_turn", "does not answer");

    let stranger = UnixListener::bind(socket).unwrap();
    let to_a_stranger = recipient.ask("to-a-replaced-socket");
    assert_eq!(to_a_stranger.outcome, "transport_rejected");
    stranger.set_nonblocking(true).unwrap();
    while let Ok((mut connection, _)) = stranger.accept() {
        assert_eq!(connection.read_to_end(&mut Vec::new()).unwrap(), 0);
    }
    recipient.assert_waiting(&[&to_nobody, &to_a_stranger]);

    fs::rename(aside, socket).unwrap();
    let question = recipient.ask("to-the-mended-socket");
    let context = recipient.expect_wake(&question);
    assert!(to_nobody.is_framed_in(&context) && to_a_stranger.is_framed_in(&context));
}

#[test]
fn a_claude_code_with_a_reused_pid_and_socket_gets_only_its_own_wakes() {
    const LAST_PID: &str = "/proc/sys/kernel/ns_last_pid";
    if access(LAST_PID, AccessFlags::W_OK).is_err() || !Uid::effective().is_root() {
        report_skipped("only root can choose the next pid of the suite's namespace");
        return;
    }
    let machine = Machine::new(&[Client::ClaudeCode]);
    let mut recipient = Recipient::start(&machine, Client::ClaudeCode);
    let pid = machine.processes_with("--permission-mode")[0];
    kill(pid, Signal::SIGKILL).unwrap();

    let link = machine.root().join("bin/claude");
    let real = fs::read_link(&link).unwrap();
    let script = format!(
        "#!/bin/bash\nuntil echo $(({pid} - 1)) > {LAST_PID}; ([ $BASHPID = {pid} ] && exec '{}' \"$@\"); do :; done\n",
        real.display()
    );
    fs::remove_file(&link).unwrap();
    fs::write(&link, script).unwrap();
    fs::set_permissions(&link, PermissionsExt::from_mode(0o755)).unwrap();
    recipient.session = Session::interactive(&machine, Client::ClaudeCode, &[]);
    recipient.session.prompt();
    let successor = recipient.session.participant();
    recipient.settle();
    assert!(
        machine
            .root()
            .join(format!("run/cc-socks/{pid}.sock"))
            .exists()
    );
    assert!(machine.processes_with("--permission-mode").contains(&pid));

    let for_the_dead = recipient.ask("for-the-first-session");
    assert_eq!(for_the_dead.outcome, "recipient_unavailable");
    recipient.expect_wake(&recipient.peer.ask(&successor, "for-the-second-session"));
    assert!(
        !recipient
            .session
            .request()
            .text()
            .contains(&for_the_dead.body)
    );
}
