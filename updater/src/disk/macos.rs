//! Syncing on macOS, as `fsync(2)` and `fcntl(2)` describe it: `fsync` only hands data to the
//! drive, and `F_FULLFSYNC`, which is what `sync_all` calls, makes the drive store all that it has.

use std::io;
use std::path::{Path, PathBuf};

use fs_err::File;

pub(super) fn sync_tree(directory: &Path, entries: &[PathBuf]) -> io::Result<()> {
    for entry in entries {
        nix::unistd::fsync(File::open(entry)?.file())?;
    }
    File::open(directory)?.sync_all()
}
