//! A store's directory: how it appears, is held and goes away.
//!
//! Whoever has the database open holds a shared lock on the directory, and removal needs the
//! exclusive one, because SQLite cannot survive its files being replaced beneath it. A sandbox can
//! write here, so files are reached through the directory's descriptor and no link is followed.

use std::fs::{DirBuilder, File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use nix::errno::Errno;
use nix::fcntl::{self, AtFlags, OFlag};
use nix::sys::stat::{Mode, SFlag, fstatat};
use nix::sys::statvfs::statvfs;
use nix::unistd::{AccessFlags, UnlinkatFlags, access, unlinkat};

use super::{Fault, Outcome};
use crate::lock;

pub(super) const DATABASE: &str = "store.sqlite";
const JOURNAL: &str = "store.sqlite-journal";
/// SQLite would use these if the database's header told it to.
const LOG_FILES: [&str; 2] = ["store.sqlite-wal", "store.sqlite-shm"];
const DRAFT: &str = "store.draft";
const QUEUE: &str = "writers.lock";
/// How many times a writer waits [`lock::PATIENCE`] while others get through.
const MOST_ROUNDS: u32 = 6;

#[derive(Debug)]
pub(super) struct Directory {
    handle: File,
    path: PathBuf,
    /// Its turns come before those of waiting writers.
    pub(super) is_urgent: bool,
}

impl Directory {
    /// Holds the directory, if it has a store.
    pub(super) fn open(path: &Path) -> Outcome<Option<Self>> {
        match Self::hold(path)? {
            Some(directory) if directory.has(DATABASE)? => Ok(Some(directory)),
            _ => Ok(None),
        }
    }

    /// Holds the directory, after making it and a store with the bytes of `image` if need be.
    pub(super) fn create(path: &Path, image: impl FnOnce() -> Outcome<Vec<u8>>) -> Outcome<Self> {
        // A lone session that is just leaving may remove the directory between the two steps.
        let directory = loop {
            create_private(path)?;
            if let Some(directory) = Self::hold(path)? {
                break directory;
            }
        };
        let _turn = directory.take_turn()?;
        if !directory.has(DATABASE)? {
            for leftover in [DRAFT, JOURNAL] {
                directory.unlink(leftover)?;
            }
            let mut draft = directory.open_file(DRAFT, OFlag::O_WRONLY | OFlag::O_EXCL)?;
            draft.write_all(&image()?)?;
            draft.sync_all()?;
            fcntl::renameat(&directory.handle, DRAFT, &directory.handle, DATABASE)?;
            directory.handle.sync_all()?;
        }
        Ok(directory)
    }

    fn hold(path: &Path) -> Outcome<Option<Self>> {
        loop {
            let flags = OFlag::O_RDONLY | OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW | OFlag::O_CLOEXEC;
            let handle = match fcntl::open(path, flags, Mode::empty()) {
                Ok(handle) => lock::shared(handle.into())?,
                Err(Errno::ENOENT) => return Ok(None),
                Err(Errno::ELOOP | Errno::ENOTDIR) => {
                    return Err(Fault::Damaged(
                        "a link or a file stands in place of its directory".to_owned(),
                    ));
                }
                Err(error) => return Err(error.into()),
            };
            let held = handle.metadata()?.ino();
            if path
                .symlink_metadata()
                .is_ok_and(|named| named.ino() == held)
            {
                return Ok(Some(Self {
                    handle,
                    path: path.to_owned(),
                    is_urgent: false,
                }));
            }
        }
    }

    /// The database's path for SQLite, which refuses a link anywhere in it. Links above
    /// `workspaces/` are the user's own.
    pub(super) fn database(&self) -> Outcome<PathBuf> {
        for name in [JOURNAL].iter().chain(&LOG_FILES) {
            self.has(name)?;
        }
        let workspaces = self.path.parent().unwrap_or(&self.path).canonicalize()?;
        Ok(workspaces
            .join(self.path.file_name().unwrap_or_default())
            .join(DATABASE))
    }

    /// Waits for the writers that came earlier. The turn ends when the file is closed.
    pub(super) fn take_turn(&self) -> Outcome<File> {
        let mut rounds = 0;
        loop {
            let queue = self.open_file(QUEUE, OFlag::O_RDWR)?;
            if self.is_urgent {
                return Ok(lock::exclusive_out_of_turn(queue)?);
            }
            if queue.try_lock().is_ok() {
                return Ok(queue);
            }
            let before = self.written_at();
            match lock::exclusive(queue) {
                Err(error) if error.kind() == io::ErrorKind::TimedOut => {
                    rounds += 1;
                    // The kernel's queue is not strictly in order, so a long wait in a moving one is no fault.
                    if self.written_at() == before || rounds == MOST_ROUNDS {
                        return Err(error.into());
                    }
                }
                turn => return Ok(turn?),
            }
        }
    }

    fn written_at(&self) -> Option<SystemTime> {
        let database = self.path.join(DATABASE).symlink_metadata();
        database.and_then(|file| file.modified()).ok()
    }

    /// Takes the directory for this process alone, unless another holds it. Either way the shared
    /// lock is gone.
    pub(super) fn seize(&self) -> Outcome<bool> {
        match self.handle.try_lock() {
            Ok(()) => Ok(true),
            Err(TryLockError::WouldBlock) => Ok(false),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// Removes a directory that has been seized.
    pub(super) fn remove(self) -> Outcome<()> {
        for name in [DATABASE, JOURNAL, DRAFT, QUEUE] {
            self.unlink(name)?;
        }
        match std::fs::remove_dir(&self.path) {
            Err(error) if error.kind() != io::ErrorKind::DirectoryNotEmpty => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Whether a file is there. Writing to anything but a plain file with one name could write elsewhere.
    fn has(&self, name: &str) -> Outcome<bool> {
        match fstatat(&self.handle, name, AtFlags::AT_SYMLINK_NOFOLLOW) {
            Ok(file)
                if file.st_mode & SFlag::S_IFMT.bits() == SFlag::S_IFREG.bits()
                    && file.st_nlink <= 1 =>
            {
                Ok(true)
            }
            Ok(_) => Err(Fault::Damaged(format!(
                "`{name}` is a link or is not a regular file"
            ))),
            Err(Errno::ENOENT) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    fn open_file(&self, name: &str, flags: OFlag) -> Outcome<File> {
        let flags =
            flags | OFlag::O_CREAT | OFlag::O_NOFOLLOW | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
        Ok(fcntl::openat(&self.handle, name, flags, Mode::S_IRUSR | Mode::S_IWUSR)?.into())
    }

    fn unlink(&self, name: &str) -> Outcome<()> {
        match unlinkat(&self.handle, name, UnlinkatFlags::NoRemoveDir) {
            Ok(()) | Err(Errno::ENOENT) => Ok(()),
            Err(error) => Err(error.into()),
        }
    }
}

/// Fails if nothing could be written in `directory`, which need not exist yet.
pub(crate) fn check_writable(directory: &Path) -> io::Result<()> {
    let mut ancestors = directory.ancestors();
    let nearest = ancestors.find(|path| path.exists()).unwrap_or(directory);
    let check = || {
        access(nearest, AccessFlags::W_OK | AccessFlags::X_OK)?;
        match statvfs(nearest)? {
            disk if disk.blocks() > 0 && disk.blocks_available() == 0 => Err(Errno::ENOSPC),
            _ => Ok(()),
        }
    };
    check().map_err(|error| {
        let error = io::Error::from(error);
        let cause = format!("cannot write in `{}`: {error}", nearest.display());
        io::Error::new(error.kind(), cause)
    })
}

/// Makes a directory, and those above it, that only this user can enter and that survive power loss.
pub(crate) fn create_private(path: &Path) -> io::Result<()> {
    let Some(parent) = path.parent().filter(|_| !path.is_dir()) else {
        return Ok(());
    };
    create_private(parent)?;
    if parent.metadata()?.uid() != 0 && nix::unistd::geteuid().is_root() {
        // What root made there would lock the owner out.
        let cause = format!(
            "`{}` belongs to another user, and this is root",
            parent.display()
        );
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, cause));
    }
    match DirBuilder::new().mode(0o700).create(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => File::open(parent)?.sync_all(),
    }
}
