//! Named points before every durable step, at which a test can kill the process or fill the disk.
//! Release builds have none.
//!
//! With `UPDATER_TEST_TRACE=<file>`, each checkpoint appends its name to that file, if it exists, from whichever
//! process reaches it. So one plain run lists the steps, and no test needs a list of its own.
//! `UPDATER_TEST_FAULT=<fault>:<where>` then strikes at the line with that number, or else at the
//! first line that holds that text, and at every later one:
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

/// `wait`, or a fiftieth of it for a test that sets `UPDATER_TEST_HASTE` to its `name`.
pub(crate) fn hasten(name: &str, wait: Duration) -> Duration {
    if cfg!(debug_assertions)
        && std::env::var_os("UPDATER_TEST_HASTE").is_some_and(|set| set == name)
    {
        return wait / 50;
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
    // Removing the trace is what lets a stopped process go on, to its end.
    let Some(mut file) = crate::disk::optional(fs_err::File::options().append(true).open(&trace))?
    else {
        return Ok(());
    };
    file.write_all(format!("{step}\n").as_bytes())?;

    let fault = std::env::var("UPDATER_TEST_FAULT").unwrap_or_default();
    let (fault, place) = fault.split_once(':').unwrap_or_default();
    let steps = fs_err::read_to_string(&trace).unwrap_or_default();
    let is_reached = place.parse().map_or_else(
        |_| steps.contains(place),
        |line| steps.lines().count() >= line,
    );
    match fault {
        "kill" if is_reached => raise(Signal::SIGKILL)?,
        "full" if is_reached && action != "remove" => {
            let cause = io::Error::from(nix::errno::Errno::ENOSPC);
            let message = format!("failed to {step}: {cause}");
            return Err(io::Error::new(cause.kind(), message));
        }
        "stop" if is_reached => {
            while Path::new(&trace).exists() {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
        _ => {}
    }
    Ok(())
}
