//! Kernel locks with a limit on the wait. They end with their process, so none is ever stale.

use std::fs::{File, TryLockError};
use std::io;
use std::sync::mpsc;
use std::time::{Duration, Instant};

/// How long anyone waits for a lock. Only a stopped process holds one for this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

/// Gives `file` back with an exclusive lock, which lasts until it is closed.
pub(crate) fn exclusive(file: File) -> io::Result<File> {
    acquire(file, File::try_lock, File::lock)
}

/// Like [`exclusive`], ahead of those who wait in the queue: it takes the lock as it changes hands.
pub(crate) fn exclusive_out_of_turn(file: File) -> io::Result<File> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(_) if Instant::now() >= deadline => return Err(io::ErrorKind::TimedOut.into()),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_micros(500)),
        }
    }
}

/// Gives `file` back with a shared lock.
pub(crate) fn shared(file: File) -> io::Result<File> {
    acquire(file, File::try_lock_shared, File::lock_shared)
}

/// Waiters sleep in the kernel's queue, which under load is far fairer and cheaper than polling.
/// That wait has no time limit of its own, so a thread does it.
fn acquire(
    file: File,
    attempt: fn(&File) -> Result<(), TryLockError>,
    wait: fn(&File) -> io::Result<()>,
) -> io::Result<File> {
    match attempt(&file) {
        Ok(()) => return Ok(file),
        Err(TryLockError::Error(error)) => return Err(error),
        Err(TryLockError::WouldBlock) => {}
    }
    let (sender, receiver) = mpsc::channel();
    // If the caller has given up, the unsent file is closed and the lock goes with it.
    std::thread::Builder::new().spawn(move || drop(sender.send(wait(&file).map(|()| file))))?;
    receiver
        .recv_timeout(PATIENCE)
        .unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()))
}
