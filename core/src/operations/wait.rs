//! Lets an operation sleep until the store changes. It holds no lock meanwhile.

use std::io;
use std::time::Duration;

use acc_platform::Deadline;
use acc_platform::watch::{FileWatcher, WaitResult};

use super::Coordinator;
use crate::{Error, Result, text};

const MAX_WAIT_SECONDS: u64 = 600;
/// A waiting session reads the store at least this often. Reading records a heartbeat, which keeps
/// it online.
pub(super) const HEARTBEAT_INTERVAL: Duration = Duration::from_mins(1);
/// A wait that has been cancelled ends within this time.
const CANCEL_INTERVAL: Duration = Duration::from_millis(200);

/// Stands for the time that a caller has agreed to wait.
pub(super) struct Wait {
    length: Duration,
    deadline: Deadline,
    watcher: Option<FileWatcher>,
}

impl Wait {
    pub(super) fn new(seconds: u64) -> Result<Self> {
        if !(1..=MAX_WAIT_SECONDS).contains(&seconds) {
            return Err(Error::usage("the wait must be from 1 to 600 seconds")
                .hint("write it as `--wait 60`"));
        }
        let length = Duration::from_secs(seconds);
        Ok(Self {
            length,
            deadline: Deadline::after(length),
            watcher: None,
        })
    }

    /// Sleeps until the store may have changed, but no longer than `longest`. The caller should then
    /// look again. It returns false without sleeping if the time is up.
    pub(super) fn sleep(&mut self, core: &mut Coordinator<'_>, longest: Duration) -> Result<bool> {
        let Some(watcher) = &mut self.watcher else {
            // The caller looks once more, in case a change came just before the watch began.
            self.watcher = Some(core.changes()?);
            return Ok(true);
        };
        if self.deadline.has_passed() {
            return Ok(false);
        }
        core.sleep(watcher, Some(self.deadline.remaining().min(longest)))?;
        core.check_not_cancelled()?;
        Ok(true)
    }

    pub(super) fn remaining(&self) -> Duration {
        self.deadline.remaining()
    }

    /// Returns the whole length of the wait in words.
    pub(super) fn describe(&self) -> String {
        text::duration(self.length)
    }
}

impl<'a> Coordinator<'a> {
    /// Makes a wait fail once `is_cancelled` returns true. Otherwise it would go on to mark an answer
    /// as read, or to take a claim, for a caller who never learns of it.
    pub fn cancel_waits_when(&mut self, is_cancelled: &'a dyn Fn() -> bool) {
        self.is_cancelled = Some(is_cancelled);
    }

    pub(super) fn check_not_cancelled(&self) -> Result<()> {
        if self.is_cancelled.is_some_and(|is_cancelled| is_cancelled()) {
            return Err(Error::data("the wait was cancelled"));
        }
        Ok(())
    }

    /// Starts to watch the store. The watcher reports every change that is made after this call.
    pub fn changes(&mut self) -> Result<FileWatcher> {
        FileWatcher::new(self.store.database.file()).map_err(cannot_watch)
    }

    pub(super) fn sleep(
        &mut self,
        watcher: &mut FileWatcher,
        timeout: Option<Duration>,
    ) -> Result<()> {
        // An open store cannot be removed. The next read opens it again.
        self.store.database.close();
        if let Some(link) = &mut self.link {
            link.keep_running();
        }
        let (Some(timeout), Some(is_cancelled)) = (timeout, self.is_cancelled) else {
            watcher.wait(timeout, None).map_err(cannot_watch)?;
            return Ok(());
        };
        let deadline = Deadline::after(timeout);
        while !deadline.has_passed() && !is_cancelled() {
            let part = deadline.remaining().min(CANCEL_INTERVAL);
            if watcher.wait(Some(part), None).map_err(cannot_watch)? != WaitResult::TimedOut {
                break;
            }
        }
        Ok(())
    }
}

#[expect(clippy::needless_pass_by_value, reason = "`map_err` passes a value")]
fn cannot_watch(error: io::Error) -> Error {
    Error::data(format!("cannot watch the store for changes: {error}"))
        .hint("close some programs that watch files, or raise the system's limit on watches")
}
