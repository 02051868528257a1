//! This module decides how long a process waits when SQLite finds the database locked.
//!
//! A commit needs every reader to finish, and keeps new readers out while it waits. Behind a reader
//! that has been stopped, that wait would switch the guard off. So a writer makes sure that the
//! readers are moving before it begins, in short tries between which new readers get in. If they are
//! not, it marks the store as stalled, and later hooks give up their writes at once.

use std::fs::File;
use std::io::ErrorKind;
use std::thread;
use std::time::Duration;

use acc_platform::Deadline;
use rusqlite::{Connection, ErrorCode};

use super::directory::{LOCK_TIMEOUT, StoreDirectory};
use super::{StoreError, StoreResult};

/// SQLite calls this with the number of earlier tries, and tries again if it returns true.
type BusyHandler = fn(i32) -> bool;

/// Waits for a commit, which only a stopped process takes this long over.
pub(super) const WAIT_FOR_WRITER: BusyHandler = sleep_up_to::<{ LOCK_TIMEOUT.as_secs() * 1000 }>;
/// Waits for the readers that began during a write. It ends well within a hook's time limit.
pub(super) const WAIT_TO_COMMIT: BusyHandler = sleep_up_to::<1000>;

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
            if have_readers_left(connection, sleep_up_to::<2>)? {
                directory.set_stalled(false)?;
                return Ok(lock);
            }
        } else {
            for _ in 0..MAX_TRIES {
                if have_readers_left(connection, sleep_up_to::<20>)? {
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
fn have_readers_left(connection: &Connection, wait: BusyHandler) -> StoreResult<bool> {
    connection.busy_handler(Some(wait))?;
    // Unlike a failed commit, a failed `BEGIN` gives up all its locks.
    let result = connection.execute_batch("BEGIN EXCLUSIVE; ROLLBACK");
    connection.busy_handler(Some(WAIT_FOR_WRITER))?;
    match result {
        Ok(()) => Ok(true),
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => Ok(false),
        Err(error) => Err(error.into()),
    }
}

/// Sleeps briefly, unless the earlier sleeps add up to `MILLISECONDS`. SQLite's own handler sleeps
/// for a millisecond or more, which is longer than a whole commit takes.
fn sleep_up_to<const MILLISECONDS: u64>(earlier_tries: i32) -> bool {
    let tries = earlier_tries.unsigned_abs();
    let slept: Duration = (0..tries).map(sleep_after).sum();
    if slept >= Duration::from_millis(MILLISECONDS) {
        return false;
    }
    thread::sleep(sleep_after(tries));
    true
}

fn sleep_after(tries: u32) -> Duration {
    (Duration::from_micros(25) * (tries + 1)).min(Duration::from_millis(2))
}
