//! Defines where the updater keeps its files, and how it locks, creates and reads them. Its locks
//! end when the last process that has the file open exits, so there is never a stale one.

mod layout;

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

use acc_platform::files::{self, Directory, Replacement};
use acc_platform::lock::{self, Lock};
use acc_platform::paths::parent;
use acc_platform::record::Format;
use acc_platform::test_seams::checkpoint;
pub(crate) use layout::Layout;

/// Every JSON file of the updater has this format.
pub(crate) const FORMAT: Format = Format::new(1);

/// Grants the right to change the pointer, the generations, `channel.json` and the scratch directory.
/// A function that needs this right takes the lock as an argument.
pub(crate) struct UpdateLock(pub(crate) File);

/// Locks the file at `path` exclusively. Returns `None` if another process keeps it beyond `timeout`.
pub(crate) fn lock_file(path: &Path, timeout: Duration) -> io::Result<Option<File>> {
    let file = files::create_options(files::PRIVATE).open(path)?;
    match lock::acquire(file.into_file(), Lock::Exclusive, timeout) {
        Err(error) if error.kind() == ErrorKind::TimedOut => Ok(None),
        locked => locked.map(Some),
    }
}

/// Creates an empty file for launchers to lock, unless it exists.
pub(crate) fn create_lock_file(path: &Path) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    files::create_directories_unchecked(parent(path))?;
    checkpoint("create", path)?;
    let file = files::create_options(files::PRIVATE).open(path)?;
    file.sync_all()?;
    files::sync(parent(path))
}

/// Replaces one of the updater's small files. Every release calls the draft `<name>.new`, so each one
/// clears away the draft that a killed updater of another release has left.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let directory = Directory::open(parent(path))?;
    let name = path.file_name().unwrap_or_default();
    Replacement::new(&directory, name)
        .with_draft(&directory, &format!("{}.new", name.display()))
        .write(contents, files::PRIVATE)?
        .commit()
}

/// Makes an empty directory for temporary work, in place of whatever an earlier run left there.
pub(crate) fn fresh_directory(path: &Path) -> io::Result<()> {
    files::remove(path)?;
    files::create_directories_unchecked(parent(path))?;
    checkpoint("create", path)?;
    files::create_unsynced_directory(path)
}

/// Reads a file if it exists. The error has the kind `FileTooLarge` if it is over `max_bytes` long.
pub(crate) fn read_limited(path: &Path, max_bytes: u64) -> io::Result<Option<Vec<u8>>> {
    let Some(file) = files::optional(fs_err::File::open(path))? else {
        return Ok(None);
    };
    let mut bytes = Vec::new();
    if file.take(max_bytes + 1).read_to_end(&mut bytes)? as u64 > max_bytes {
        return Err(ErrorKind::FileTooLarge.into());
    }
    Ok(Some(bytes))
}
