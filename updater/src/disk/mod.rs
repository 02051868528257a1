//! Every change that the updater makes on disk. Each is private to the user, passes a
//! [`checkpoint`], and has reached the disk when it returns unless it says otherwise.

mod lock;
pub(crate) mod record;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;
use fs_err::{self as fs, File, OpenOptions};

use crate::checkpoint;
pub(crate) use lock::{RecordsLock, UpdateLock};

pub(crate) const DATA: u32 = 0o600;
pub(crate) const EXECUTABLE: u32 = 0o700;

/// Options that write a private file, creating it if need be.
pub(crate) fn private(mode: u32) -> OpenOptions {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(mode);
    options
}

/// `None` in place of the error that there is no such file.
pub(crate) fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        result => result.map(Some),
    }
}

/// Creates a directory and those above it.
pub(crate) fn create_directories(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    create_directories(parent(path))?;
    checkpoint("create", path)?;
    match create_unsynced_directory(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists || !path.is_dir() => Err(error),
        _ => sync(parent(path)),
    }
}

pub(crate) fn create_unsynced_directory(path: &Path) -> io::Result<()> {
    let created = std::fs::DirBuilder::new().mode(EXECUTABLE).create(path);
    created.map_err(|cause| {
        let message = format!("failed to create directory `{}`: {cause}", path.display());
        io::Error::new(cause.kind(), message)
    })
}

/// Creates an empty file for others to lock, unless it is there.
pub(crate) fn create_lock_file(path: &Path) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    create_directories(parent(path))?;
    checkpoint("create", path)?;
    private(DATA).open(path)?.sync_all()?;
    sync(parent(path))
}

/// Replaces a small file, whole or not at all. The caller holds the lock that guards it.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    Replacement::prepare(path, path.with_added_extension("new"), contents, DATA)?.commit()
}

/// A file that is on disk under a temporary name, so that putting it in place is quick and needs
/// next to no space.
pub(crate) struct Replacement {
    temporary: PathBuf,
    destination: PathBuf,
}

impl Replacement {
    pub(crate) fn prepare(
        destination: &Path,
        temporary: PathBuf,
        contents: &[u8],
        mode: u32,
    ) -> io::Result<Self> {
        checkpoint("write", &temporary)?;
        let mut file = private(mode).truncate(true).open(&temporary)?;
        file.write_all(contents)?;
        checkpoint("sync", &temporary)?;
        file.sync_all()?;
        Ok(Self {
            temporary,
            destination: destination.to_owned(),
        })
    }

    pub(crate) fn commit(self) -> io::Result<()> {
        Self::commit_all(&[self])
    }

    /// Puts files of one directory in place.
    pub(crate) fn commit_all(files: &[Self]) -> io::Result<()> {
        for file in files {
            rename_unsynced(&file.temporary, &file.destination)?;
        }
        let last = files.last();
        last.map_or(Ok(()), |file| sync(parent(&file.destination)))
    }
}

pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    rename_unsynced(from, to)?;
    sync(parent(to))
}

fn rename_unsynced(from: &Path, to: &Path) -> io::Result<()> {
    checkpoint("publish", to)?;
    fs::rename(from, to)
}

pub(crate) fn sync(path: &Path) -> io::Result<()> {
    checkpoint("sync", path)?;
    File::open(path)?.sync_all()
}

/// Syncs a new directory and `entries`, which are all the files and directories in it.
pub(crate) fn sync_tree(directory: &Path, entries: &[PathBuf]) -> io::Result<()> {
    checkpoint("sync", directory)?;
    system::sync_tree(directory, entries)
}

/// Removes a file or a tree if it is there. A removal that a power cut undoes is simply repeated.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    let Some(found) = optional(fs::symlink_metadata(path))? else {
        return Ok(());
    };
    checkpoint("remove", path)?;
    if found.is_dir() {
        fs::remove_dir_all(path)
    } else {
        fs::remove_file(path)
    }
}

/// An empty directory for temporary work, in place of whatever an earlier run left there.
pub(crate) fn fresh_directory(path: &Path) -> io::Result<()> {
    remove(path)?;
    create_directories(parent(path))?;
    checkpoint("create", path)?;
    create_unsynced_directory(path)
}

pub(crate) fn parent(path: &Path) -> &Path {
    match path.parent() {
        Some(parent) if !parent.as_os_str().is_empty() => parent,
        _ => Path::new("."),
    }
}
