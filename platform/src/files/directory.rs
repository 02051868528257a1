//! Keeps a directory open, through which files are reached without following any link.
//!
//! This is for a directory that somebody less trusted can write. If they put a link in place of the
//! directory or of a file in it, nothing here is led to a file elsewhere.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::{self, AtFlags, OFlag};
use nix::sys::stat::{Mode, SFlag, fstatat};
use nix::unistd::{UnlinkatFlags, unlinkat};

use super::{FileTime, Stamp, with_path};
use crate::Deadline;
use crate::lock::{self, Lock};
use crate::test_seams::checkpoint;

/// Holds a directory that stays the same one, whatever happens to its path.
#[derive(Debug)]
pub struct Directory {
    pub(super) handle: File,
    path: PathBuf,
}

/// Says what has a certain name in a [`Directory`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EntryKind {
    /// Nothing has that name.
    Missing,
    /// It is a regular file with no other name, so a write to it changes nothing elsewhere.
    PlainFile,
    /// It is a link, a file with several names, a directory or a special file.
    Other,
}

impl Directory {
    /// Opens a directory with a shared lock, so that nobody can [lock it exclusively](Self::try_lock_exclusive)
    /// while it is open. A link in its place is the error [`io::ErrorKind::NotADirectory`].
    pub fn open_shared(path: &Path, timeout: std::time::Duration) -> io::Result<Self> {
        let flags = OFlag::O_RDONLY | OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
        let deadline = Deadline::after(timeout);
        loop {
            let handle = match fcntl::open(path, flags, Mode::empty()) {
                Ok(handle) => lock::acquire(handle.into(), Lock::Shared, deadline.remaining())?,
                Err(Errno::ELOOP) => return Err(Errno::ENOTDIR.into()),
                Err(error) => return Err(error.into()),
            };
            // While we waited, a holder of the exclusive lock may have removed or replaced the directory.
            if path.symlink_metadata()?.ino() == handle.metadata()?.ino() {
                let path = path.to_owned();
                return Ok(Self { handle, path });
            } else if deadline.has_passed() {
                return Err(io::ErrorKind::TimedOut.into());
            }
        }
    }

    /// Opens a directory of the user's own, following links and taking no lock.
    pub fn open(path: &Path) -> io::Result<Self> {
        let (handle, path) = fs_err::File::open(path)?.into_parts();
        Ok(Self { handle, path })
    }

    /// Returns the path at which it was opened.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Takes an exclusive lock unless another process has a lock on the directory, and returns whether
    /// it did. The attempt releases this process's shared lock even if it fails.
    pub fn try_lock_exclusive(&self) -> io::Result<bool> {
        // On macOS a failed upgrade keeps the shared lock, so two processes could each keep the other out.
        self.handle.unlock()?;
        // In the moment without a lock, somebody else may have removed the directory.
        Ok(lock::try_acquire(&self.handle, Lock::Exclusive)?
            && lock::is_still_at(&self.handle, &self.path)?)
    }

    /// Returns what kind of thing has this name.
    pub fn kind_of(&self, name: &str) -> io::Result<EntryKind> {
        let found = match fstatat(&self.handle, name, AtFlags::AT_SYMLINK_NOFOLLOW) {
            Err(Errno::ENOENT) => return Ok(EntryKind::Missing),
            found => found?,
        };
        match SFlag::from_bits_truncate(found.st_mode) & SFlag::S_IFMT {
            SFlag::S_IFREG if found.st_nlink <= 1 => Ok(EntryKind::PlainFile),
            _ => Ok(EntryKind::Other),
        }
    }

    /// Returns the stamp of the file at a relative path, unless it is missing or a directory. For many
    /// files that is quicker than by their whole paths. Links among the path's directories are followed.
    pub fn stamp_of(&self, path: &Path) -> Option<Stamp> {
        let found = fstatat(&self.handle, path, AtFlags::AT_SYMLINK_NOFOLLOW).ok()?;
        let is_directory =
            SFlag::from_bits_truncate(found.st_mode) & SFlag::S_IFMT == SFlag::S_IFDIR;
        (!is_directory).then(|| Stamp {
            changed_at: FileTime::from_parts(found.st_ctime, found.st_ctime_nsec),
            length: found.st_size.unsigned_abs(),
        })
    }

    /// Opens a file that exists only to be locked, and creates it if it is missing.
    pub fn open_lock_file(&self, name: &str) -> io::Result<File> {
        Ok(self.create(name.as_ref(), OFlag::O_RDWR)?)
    }

    /// Waits until the directory's entries are on disk.
    pub fn sync(&self) -> io::Result<()> {
        checkpoint("sync", &self.path)?;
        super::sync_file(&self.handle)
    }

    /// Removes a file or a link, if it is there.
    pub fn remove_file(&self, name: impl AsRef<OsStr>) -> io::Result<()> {
        let name = name.as_ref();
        // On a read-only disk even the removal of a missing file fails.
        if let Err(Errno::ENOENT) = fstatat(&self.handle, name, AtFlags::AT_SYMLINK_NOFOLLOW) {
            return Ok(());
        }
        match unlinkat(&self.handle, name, UnlinkatFlags::NoRemoveDir) {
            Ok(()) | Err(Errno::ENOENT) => Ok(()),
            Err(cause) => Err(with_path(cause, "remove", &self.path.join(name))),
        }
    }

    pub(super) fn create(&self, name: &OsStr, flags: OFlag) -> nix::Result<File> {
        let always = OFlag::O_CREAT | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
        let mode = Mode::S_IRUSR | Mode::S_IWUSR;
        Ok(fcntl::openat(&self.handle, name, flags | always, mode)?.into())
    }
}
