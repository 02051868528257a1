//! The updater's locks and records, and the files that they are kept in.

mod lock;
pub(crate) mod record;

use std::io;
use std::path::Path;

use acc_platform::files;
use acc_platform::paths::parent;
use acc_platform::test_seams::checkpoint;
pub(crate) use lock::{RecordsLock, UpdateLock};

/// Creates an empty file for others to lock, unless it is there.
pub(crate) fn create_lock_file(path: &Path) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    files::create_directories(parent(path))?;
    checkpoint("create", path)?;
    files::create_options(files::PRIVATE)
        .open(path)?
        .sync_all()?;
    files::sync(parent(path))
}

/// Makes an empty directory for temporary work, in place of whatever an earlier run left there.
pub(crate) fn fresh_directory(path: &Path) -> io::Result<()> {
    files::remove(path)?;
    files::create_directories(parent(path))?;
    checkpoint("create", path)?;
    files::create_unsynced_directory(path)
}
