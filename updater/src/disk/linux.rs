//! Syncing on Linux, as `fsync(2)` and `syncfs(2)` describe it.

use std::io;
use std::path::{Path, PathBuf};

use fs_err::File;

/// Each `fsync` waits for the disk. One `syncfs` waits once, but also for what others have written.
const MOST_SINGLE_SYNCS: usize = 64;

pub(super) fn sync_tree(directory: &Path, entries: &[PathBuf]) -> io::Result<()> {
    let directory = File::open(directory)?;
    if entries.len() > MOST_SINGLE_SYNCS {
        nix::unistd::syncfs(directory.file())?;
    } else {
        for entry in entries {
            File::open(entry)?.sync_all()?;
        }
    }
    directory.sync_all()
}
