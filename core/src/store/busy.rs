//! This module decides how long a process waits when SQLite finds the database locked.
//!
//! A commit needs every reader to finish, and keeps new readers out while it waits. Behind a reader
//! that has been stopped, that wait would switch the guard off. So a writer makes sure that the
//! readers are moving before it begins, in short tries between which new readers get in. If they are
//! not, it marks the store as stalled, and later hooks give up their writes at once.

use std::cell::Cell;
use std::fs::File;
use std::io::ErrorKind;
use std::thread;
use std::time::Duration;

use acc_platform::Deadline;
use rusqlite::{Connection, ErrorCode};

use super::directory::{LOCK_TIMEOUT, StoreDirectory};
use super::{StoreError, StoreResult};
use crate::model::trace;

thread_local! {
    /// The longest that the present statement waits. SQLite's handler can be given no argument.
    static MAX_WAIT: Cell<Duration> = const { Cell::new(LOCK_TIMEOUT) };
}

/// A commit waits this long for readers that began during the write, which is well within a hook's time.
pub(super) const COMMIT_WAIT: Duration = Duration::from_secs(1);
const TRY_WAIT: Duration = Duration::from_millis(20);
const TRY_WAIT_WHEN_STALLED: Duration = Duration::from_millis(2);
/// The readers count as stalled after this many tries, which take about 0.4 seconds together.
const MAX_TRIES: u32 = 16;
const PAUSE: Duration = Duration::from_millis(5);
const PAUSE_WHEN_STALLED: Duration = Duration::from_millis(50);

/// Takes the writers' lock at a moment when no reader is in the way of a commit.
pub(super) fn lock_for_writing(
    connection: &Connection,
    directory: &StoreDirectory,
) -> StoreResult<File> {
    let mut deadline = None;
    loop {
        let lock = directory.lock_for_writing()?;
        let deadline = *deadline.get_or_insert(Deadline::after(LOCK_TIMEOUT));
        if directory.is_stalled()? {
            if have_readers_left(connection, TRY_WAIT_WHEN_STALLED)? {
                directory.set_stalled(false)?;
                return Ok(lock);
            }
        } else {
            for _ in 0..MAX_TRIES {
                if have_readers_left(connection, TRY_WAIT)? {
                    return Ok(lock);
                }
                thread::sleep(PAUSE);
            }
            log::debug!("a reader is not moving, so the store is marked as stalled");
            directory.set_stalled(true)?;
        }
        // The lock is free during the pause, so that no hook queues behind this writer.
        drop(lock);
        if directory.is_urgent || deadline.has_passed() {
            return Err(StoreError::File(ErrorKind::TimedOut.into()));
        }
        thread::sleep(PAUSE_WHEN_STALLED);
    }
}

/// Keeps new readers out for as long as `wait` allows, and returns whether the others finished.
fn have_readers_left(connection: &Connection, wait: Duration) -> StoreResult<bool> {
    // Unlike a failed commit, a failed `BEGIN` gives up all its locks.
    match execute_within(wait, connection, "BEGIN EXCLUSIVE; ROLLBACK") {
        Ok(()) => Ok(true),
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Runs `sql`, which waits for a lock no longer than `wait`.
pub(super) fn execute_within(
    wait: Duration,
    connection: &Connection,
    sql: &str,
) -> rusqlite::Result<()> {
    let usual = MAX_WAIT.replace(wait);
    let result = connection.execute_batch(sql);
    MAX_WAIT.set(usual);
    result
}

/// Sleeps briefly when SQLite finds the database locked, and returns whether to try again. SQLite's
/// own handler sleeps for a millisecond or more, which is longer than a whole commit takes.
pub(super) fn sleep_while_busy(earlier_tries: i32) -> bool {
    let tries = earlier_tries.unsigned_abs();
    let slept: Duration = (0..tries).map(sleep_after).sum();
    if trace::limit_wait(MAX_WAIT.get().saturating_sub(slept)).is_zero() {
        return false;
    }
    thread::sleep(sleep_after(tries));
    true
}

fn sleep_after(tries: u32) -> Duration {
    (Duration::from_micros(25) * (tries + 1)).min(Duration::from_millis(2))
}
