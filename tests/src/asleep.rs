//! These functions wait until a child process has gone to sleep.
//!
//! A test that wakes a process too early passes without the process ever having slept. So these
//! functions ask the kernel what the process is doing.

#[cfg(target_os = "linux")]
use nix::libc;

use crate::wait_for;

/// Returns once the process sleeps until a file that it watches changes.
#[cfg(target_os = "linux")]
#[track_caller]
pub fn wait_until_watching(pid: u32) {
    let calls = [
        libc::SYS_ppoll,
        #[cfg(target_arch = "x86_64")]
        libc::SYS_poll,
    ];
    wait_until_blocked_in(pid, &calls, "the process to watch for changes");
}

/// Returns once the process sleeps until a file that it watches changes.
#[cfg(not(target_os = "linux"))]
#[track_caller]
pub fn wait_until_watching(pid: u32) {
    use std::process::Command;

    use crate::Run;

    // macOS does not name the system call, but a watcher has a kernel queue open.
    let pid = pid.to_string();
    wait_for("the process to watch for changes", || {
        let files = Command::new("/usr/sbin/lsof").args(["-p", &pid]).run();
        let state = Command::new("/bin/ps")
            .args(["-o", "state=", "-p", &pid])
            .run();
        let is_asleep = state.stdout.trim_start().starts_with(['S', 'I']);
        (is_asleep && files.stdout.contains("KQUEUE")).then_some(())
    });
}

/// Returns once the process sleeps for a fixed time, as it does between two attempts.
#[cfg(target_os = "linux")]
#[track_caller]
pub fn wait_until_pausing(pid: u32) {
    let calls = [libc::SYS_clock_nanosleep, libc::SYS_nanosleep];
    wait_until_blocked_in(pid, &calls, "the process to pause");
}

#[cfg(target_os = "linux")]
#[track_caller]
fn wait_until_blocked_in(pid: u32, calls: &[libc::c_long], what: &str) {
    wait_for(what, || {
        let status = fs_err::read_to_string(format!("/proc/{pid}/status")).unwrap();
        assert!(
            !status.contains("(zombie)"),
            "waited for {what}, but it has ended"
        );
        // The file starts with the number of the call, or else with `running`.
        let call = fs_err::read_to_string(format!("/proc/{pid}/syscall")).ok()?;
        let number = call.split(' ').next()?.parse().ok()?;
        calls.contains(&number).then_some(())
    });
}
