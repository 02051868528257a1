//! Named points before every durable step, at which a test can kill the process or fill the disk.
//! Release builds have none.
//!
//! With `UPDATER_TEST_TRACE=<file>`, each checkpoint appends its name to that file, from whichever
//! process reaches it. So one plain run lists the steps, and no test needs a list of its own.
//! `UPDATER_TEST_FAULT=<fault>:<n>` then strikes at line `n` and at every later one:
//!
//! | Fault | Effect |
//! |---|---|
//! | `kill` | the process gets `SIGKILL` |
//! | `full` | the step fails with `ENOSPC`, unless it removes something |
//! | `stop` | the process waits for as long as the trace file exists |

use std::io;
use std::path::Path;
use std::time::Duration;

/// Marks the moment before `action` (a verb such as `write`) is done to `path`.
#[inline]
pub fn checkpoint(action: &str, path: &Path) -> io::Result<()> {
    if cfg!(debug_assertions) {
        return strike(action, path);
    }
    Ok(())
}

/// `wait`, or a tenth of it for a test that sets `UPDATER_TEST_HASTE`.
pub(crate) fn hasten(wait: Duration) -> Duration {
    if cfg!(debug_assertions) && std::env::var_os("UPDATER_TEST_HASTE").is_some() {
        return wait / 10;
    }
    wait
}

fn strike(action: &str, path: &Path) -> io::Result<()> {
    use std::io::Write;

    use nix::sys::signal::{Signal, raise};

    let Some(trace) = std::env::var_os("UPDATER_TEST_TRACE") else {
        return Ok(());
    };
    let step = format!("{action} `{}`", path.display());
    let mut file = fs_err::File::options()
        .append(true)
        .create(true)
        .open(&trace)?;
    file.write_all(format!("{step}\n").as_bytes())?;
    let reached = fs_err::read_to_string(&trace)?.lines().count();

    let fault = std::env::var("UPDATER_TEST_FAULT").unwrap_or_default();
    let (fault, line) = fault.split_once(':').unwrap_or_default();
    let line = line.parse().unwrap_or(usize::MAX);
    match fault {
        "kill" if reached >= line => raise(Signal::SIGKILL)?,
        "full" if reached >= line && action != "remove" => {
            let cause = io::Error::from(nix::errno::Errno::ENOSPC);
            let message = format!("failed to {step}: {cause}");
            return Err(io::Error::new(cause.kind(), message));
        }
        "stop" if reached >= line => {
            while Path::new(&trace).exists() {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
        _ => {}
    }
    Ok(())
}
