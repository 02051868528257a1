//! Locks files, with a time limit on the wait.
//!
//! Such a lock ends when the open file's last descriptor closes, so a killed process leaves no stale lock.

use std::fs::{File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;
use std::{io, thread};

use crate::Deadline;

const POLL_INTERVAL: Duration = Duration::from_micros(500);

/// Lists the kinds of lock.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lock {
    /// Any number of processes may hold it together.
    Shared,
    /// Only one process holds it, and the others queue for it.
    Exclusive,
    /// This is the same lock as `Exclusive`, but the caller polls for it instead of queueing, and so
    /// can get it in the moment after a release, ahead of the processes in the queue.
    ExclusiveUrgent,
}

/// Locks `file` and returns it. The lock lasts until the file is closed. The error has the kind
/// [`io::ErrorKind::TimedOut`] if another process keeps the lock for longer than `timeout`.
pub fn acquire(file: File, lock: Lock, timeout: Duration) -> io::Result<File> {
    let deadline = Deadline::after(timeout);
    while !try_acquire(&file, lock)? {
        if deadline.has_passed() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        if lock != Lock::ExclusiveUrgent {
            return wait_in_queue(file, lock, deadline);
        }
        thread::sleep(POLL_INTERVAL);
    }
    Ok(file)
}

/// Locks `file` unless that would mean waiting, and returns whether it did.
pub fn try_acquire(file: &File, lock: Lock) -> io::Result<bool> {
    let result = match lock {
        Lock::Shared => file.try_lock_shared(),
        Lock::Exclusive | Lock::ExclusiveUrgent => file.try_lock(),
    };
    match result {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// Returns whether `path` still leads to `file`. The lock's last holder may have removed or replaced it.
pub fn is_still_at(file: &File, path: &Path) -> io::Result<bool> {
    match path.metadata() {
        Ok(present) => Ok(present.ino() == file.metadata()?.ino()),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}

/// Waits for the lock in the kernel's queue, which under load is far fairer and cheaper than polling.
/// A wait in that queue has no time limit, so a second thread does the waiting.
fn wait_in_queue(file: File, lock: Lock, deadline: Deadline) -> io::Result<File> {
    log::debug!("waiting up to {:.1?} for a lock", deadline.remaining());
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || {
        let locked = match lock {
            Lock::Shared => file.lock_shared(),
            Lock::Exclusive | Lock::ExclusiveUrgent => file.lock(),
        };
        // If the caller has given up, the unsent file is closed, which ends the lock again.
        drop(sender.send(locked.map(|()| file)));
    })?;
    match receiver.recv_timeout(deadline.remaining()) {
        Ok(result) => result,
        Err(_) => Err(io::ErrorKind::TimedOut.into()),
    }
}
