//! Implements the locks between updaters. They are `flock` locks, which end when the last process
//! that has the file open exits, so there is never a stale one.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::Duration;

use acc_platform::files;
use acc_platform::lock::{self, Lock};
use acc_platform::paths::parent;
use acc_platform::test_seams::checkpoint;

/// Grants the right to change the pointer, the generations, `channel.json` and the scratch directory.
/// A function that needs this right takes the lock as an argument.
pub(crate) struct UpdateLock(pub(crate) File);

/// Locks the file at `path` exclusively. Returns `None` if another process keeps it beyond `timeout`.
pub(crate) fn lock_file(path: &Path, timeout: Duration) -> io::Result<Option<File>> {
    let file = files::create_options(files::PRIVATE).open(path)?;
    match lock::acquire(file.into_file(), Lock::Exclusive, timeout) {
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Ok(None),
        locked => locked.map(Some),
    }
}

/// Creates an empty file for launchers to lock, unless it exists.
pub(crate) fn create_lock_file(path: &Path) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    files::create_directories(parent(path))?;
    checkpoint("create", path)?;
    let file = files::create_options(files::PRIVATE).open(path)?;
    file.sync_all()?;
    files::sync(parent(path))
}
