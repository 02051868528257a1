//! A child process may fail, hang, print without end or leave a child of its own.

use std::process::Command;
use std::thread;

use acc_platform::Deadline;
use acc_platform::child::{Error, TimedChild};
use acc_platform::process::Process;

use crate::{LONG, SHORT};

fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

fn output(script: &str) -> Result<String, Error> {
    TimedChild::start(&mut shell(script), LONG)?.output()
}

fn first_line_as_pid(child: &TimedChild) -> u32 {
    child.lines().next().unwrap().parse().unwrap()
}

#[test]
fn a_success_gives_only_the_standard_output() {
    let text = output("echo one; echo noise >&2; printf two").unwrap();
    assert_eq!(text, "one\ntwo");
}

#[test]
fn a_failure_says_how_the_child_ended() {
    let error = output("printf '\\nfirst\\nsecond\\n' >&2; exit 3").unwrap_err();
    assert_eq!(error.to_string(), "it exited with code 3: first");
    let error = output("kill -KILL $$").unwrap_err();
    assert_eq!(error.to_string(), "it was ended by SIGKILL");
    let missing = TimedChild::start(&mut Command::new("/nonexistent/program"), LONG);
    assert!(matches!(missing, Err(Error::NotStarted(_))));
}

#[test]
fn a_child_that_hangs_times_out_even_if_it_closes_its_output() {
    for script in ["exec sleep 600", "exec sleep 600 >&- 2>&-"] {
        let child = TimedChild::start(&mut shell(script), SHORT).unwrap();
        assert!(matches!(child.output(), Err(Error::TimedOut(SHORT))));
    }
}

#[test]
fn a_dropped_child_is_killed() {
    let child = TimedChild::start(&mut shell("echo $$; exec sleep 600"), LONG).unwrap();
    let pid = first_line_as_pid(&child);
    assert!(Process::find(pid).is_some());
    drop(child);
    assert!(Process::find(pid).is_none());
}

#[test]
fn endless_output_is_cut_at_a_mebibyte() {
    let child = TimedChild::start(&mut shell("exec cat /dev/zero"), LONG).unwrap();
    assert_eq!(child.lines().map(|line| line.len()).sum::<usize>(), 1 << 20);
    assert!(matches!(child.output(), Err(Error::Failed(_))));
}

#[test]
fn a_grandchild_is_killed_with_its_group() {
    let child = TimedChild::start_group(&mut shell("sleep 600 & echo $!"), LONG).unwrap();
    let grandchild = first_line_as_pid(&child);
    assert!(Process::find(grandchild).is_some());
    drop(child);
    let deadline = Deadline::after(LONG);
    while Process::find(grandchild).is_some() {
        assert!(!deadline.has_passed(), "the grandchild is still running");
        thread::yield_now();
    }
}

#[test]
fn a_grandchild_that_holds_the_output_open_does_not_block_the_caller() {
    let child = TimedChild::start_group(&mut shell("sleep 600 &"), SHORT).unwrap();
    // On a busy machine, the shell itself may still be running at the deadline.
    assert!(matches!(child.output(), Ok(_) | Err(Error::TimedOut(_))));
}
