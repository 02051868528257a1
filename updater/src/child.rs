//! Runs a candidate, which may crash, hang or print without end.

use std::io::{self, ErrorKind, Read};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use crate::checkpoint::hasten;

const MOST_OUTPUT_BYTES: u64 = 1 << 20;

/// The output of a command that succeeds within `limit`, or else what it did in place of that.
pub(crate) fn output(command: &mut Command, limit: Duration) -> Result<String, String> {
    let deadline = Instant::now() + hasten("candidate", limit);
    let remaining = || deadline.saturating_duration_since(Instant::now());
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = spawn(command).map_err(|cause| format!("it does not start: {cause}"))?;
    let streams = [collect(child.stdout.take()), collect(child.stderr.take())];
    let [stdout, stderr] = streams.map(|text| text.recv_timeout(remaining()).unwrap_or_default());

    let status = loop {
        match child.try_wait().map_err(|cause| cause.to_string())? {
            Some(status) => break status,
            None if remaining().is_zero() => {
                child
                    .kill()
                    .and_then(|()| child.wait())
                    .map_err(|cause| cause.to_string())?;
                return Err(format!("it did not answer within {} s", limit.as_secs()));
            }
            None => thread::sleep(Duration::from_micros(200)),
        }
    };
    let ending = match (status.code(), status.signal().map(Signal::try_from)) {
        (Some(0), _) => return Ok(stdout),
        (Some(code), _) => format!("it exited with code {code}"),
        (None, Some(Ok(signal))) => format!("it was ended by {signal}"),
        (None, _) => format!("it was ended by {status}"),
    };
    Err(match stderr.lines().find(|line| !line.trim().is_empty()) {
        Some(line) => format!("{ending}: {line:.300}"),
        None => ending,
    })
}

/// A scanner, or a child forked while the file was written, may have it open for a moment. That
/// must not condemn a good release.
fn spawn(command: &mut Command) -> io::Result<Child> {
    for _ in 0..200 {
        match command.spawn() {
            Err(error) if error.kind() == ErrorKind::ExecutableFileBusy => {
                thread::sleep(Duration::from_millis(10));
            }
            spawned => return spawned,
        }
    }
    command.spawn()
}

/// The thread is not joined, since a grandchild may keep the pipe open for ever.
fn collect(stream: Option<impl Read + Send + 'static>) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut bytes = Vec::new();
        stream?
            .take(MOST_OUTPUT_BYTES)
            .read_to_end(&mut bytes)
            .ok()?;
        sender
            .send(String::from_utf8_lossy(&bytes).into_owned())
            .ok()
    });
    receiver
}
