//! Notes which stores and configs a hook uses, and which of them fail.
//!
//! A hook carries on after many errors, as when the guard skips a store that it cannot read. An error
//! is therefore noted where it arises, like a log line, so that no caller can drop it unseen. Outside
//! a hook there is no trace, and these functions do nothing.

use std::cell::RefCell;
use std::path::Path;
use std::time::Duration;

use acc_platform::Deadline;

use super::error::Error;
use super::failure::Fault;

thread_local! {
    static TRACE: RefCell<Option<Trace>> = const { RefCell::new(None) };
}

struct Trace {
    deadline: Deadline,
    uses: Vec<FileUse>,
}

/// One use of a store or a config.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct FileUse {
    pub(crate) file: String,
    pub(crate) is_write: bool,
    /// How it failed, and the error's message, by which the same error is recognised later.
    pub(crate) failure: Option<(Fault, String)>,
}

/// Starts a trace on this thread. No wait for a store's lock will outlast `deadline`.
pub(crate) fn begin(deadline: Deadline) {
    let uses = Vec::new();
    TRACE.set(Some(Trace { deadline, uses }));
}

/// Notes that `file` was used, and any error with the fault that it stands for.
pub(crate) fn note(file: &Path, is_write: bool, failure: Option<(Fault, &Error)>) {
    TRACE.with_borrow_mut(|trace| {
        let Some(trace) = trace else {
            return;
        };
        let mut used = FileUse {
            file: file.display().to_string(),
            is_write,
            failure: None,
        };
        if let Some((mut fault, error)) = failure {
            fault.file = Some(used.file.clone());
            used.failure = Some((fault, error.message.clone()));
        }
        if !trace.uses.contains(&used) {
            trace.uses.push(used);
        }
    });
}

/// Runs `work` on a store that the hook can do without. It waits no longer than `wait`, and is not noted.
pub(crate) fn aside<T>(wait: Duration, work: impl FnOnce() -> T) -> T {
    let deadline = Deadline::after(limit_wait(wait));
    let outer = TRACE.take();
    begin(deadline);
    let result = work();
    TRACE.set(outer);
    result
}

/// Returns what has been noted so far.
pub(crate) fn uses() -> Vec<FileUse> {
    TRACE.with_borrow(|trace| match trace {
        Some(trace) => trace.uses.clone(),
        None => Vec::new(),
    })
}

/// Shortens `wait` to the time that the hook has left. A hook that gives up by itself can name the
/// locked store, and still guard the other workspaces.
pub(crate) fn limit_wait(wait: Duration) -> Duration {
    TRACE.with_borrow(|trace| match trace {
        Some(trace) => wait.min(trace.deadline.remaining()),
        None => wait,
    })
}
