//! Defines where the updater keeps its files, and how it locks, creates and reads them.

mod layout;
mod lock;

use std::io::{self, ErrorKind, Read};
use std::path::Path;

use acc_platform::files;
use acc_platform::paths::parent;
use acc_platform::record::Format;
use acc_platform::test_seams::checkpoint;
pub(crate) use layout::Layout;
pub(crate) use lock::{UpdateLock, create_lock_file, lock_file};

/// Every JSON file of the updater has this format.
pub(crate) const FORMAT: Format = Format::new(1);

/// Makes an empty directory for temporary work, in place of whatever an earlier run left there.
pub(crate) fn fresh_directory(path: &Path) -> io::Result<()> {
    files::remove(path)?;
    files::create_directories(parent(path))?;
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
