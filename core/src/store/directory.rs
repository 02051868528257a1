//! Creates, opens and removes the directory of one store.
//!
//! SQLite cannot survive its files being replaced beneath it. So whoever has the database open holds
//! a shared lock on the directory, and removing it needs the exclusive lock. A sandbox can write
//! here, so no link is ever followed.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use acc_platform::files::{self, Directory, EntryKind, Replacement};
use acc_platform::lock::{self, Lock};
use acc_platform::{Attempt, paths, retry};

use super::{StoreError, StoreResult};

/// How long anyone waits for a lock. Only a stopped process holds one for this long.
pub(crate) const LOCK_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) const DATABASE: &str = "store.sqlite";
const JOURNAL: &str = "store.sqlite-journal";
/// SQLite would use these files if the database's header told it to.
const LOG_FILES: [&str; 2] = ["store.sqlite-wal", "store.sqlite-shm"];
const DRAFT: &str = "store.draft";
const WRITER_LOCK: &str = "writers.lock";
/// How many times a writer waits for [`LOCK_TIMEOUT`], as long as other writers get through.
const MAX_WAITS: u32 = 6;

#[derive(Debug)]
pub(super) struct StoreDirectory {
    directory: Directory,
    /// Whether its writes go ahead of the writers that are waiting.
    pub(super) is_urgent: bool,
}

impl StoreDirectory {
    /// Opens the directory, if it has a store.
    pub(super) fn open(path: &Path) -> StoreResult<Option<Self>> {
        match Self::open_directory(path)? {
            Some(directory) if directory.has(DATABASE)? => Ok(Some(directory)),
            _ => Ok(None),
        }
    }

    /// Opens the directory. If it has no store, this creates one with the bytes that `image` returns.
    pub(super) fn create(
        path: &Path,
        image: impl FnOnce() -> StoreResult<Vec<u8>>,
    ) -> StoreResult<Self> {
        // A lone session that is just leaving may remove the directory between these two steps.
        let store = loop {
            files::create_directories(path)?;
            if let Some(store) = Self::open_directory(path)? {
                break store;
            }
        };
        let _lock = store.lock_for_writing()?;
        if !store.has(DATABASE)? {
            let directory = &store.directory;
            directory.remove_file(JOURNAL)?;
            Replacement::new(directory, DATABASE)
                .with_draft(directory, DRAFT)
                .write(&image()?, files::PRIVATE)?
                .commit()?;
        }
        Ok(store)
    }

    fn open_directory(path: &Path) -> StoreResult<Option<Self>> {
        match Directory::open_shared(path, LOCK_TIMEOUT) {
            Ok(directory) => Ok(Some(Self {
                directory,
                is_urgent: false,
            })),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) if error.kind() == ErrorKind::NotADirectory => Err(StoreError::Damaged(
                "a link or a file stands in place of its directory".to_owned(),
            )),
            Err(error) => Err(error.into()),
        }
    }

    /// Returns the database's path for SQLite, which refuses a link anywhere in it. The links above
    /// the store's own directory are the user's, so they are resolved here.
    pub(super) fn database(&self) -> StoreResult<PathBuf> {
        for name in [JOURNAL].iter().chain(&LOG_FILES) {
            self.has(name)?;
        }
        Ok(paths::resolve_parent(self.directory.path()).join(DATABASE))
    }

    /// Waits for the writers that came earlier. The lock ends when the file is closed.
    pub(super) fn lock_for_writing(&self) -> io::Result<File> {
        let kind = if self.is_urgent {
            Lock::ExclusiveUrgent
        } else {
            Lock::Exclusive
        };
        retry(MAX_WAITS, |_| {
            let before = self.written_at();
            let file = self.directory.open_lock_file(WRITER_LOCK);
            match file.and_then(|file| lock::acquire(file, kind, LOCK_TIMEOUT)) {
                // The kernel's queue is not strictly in order, so a long wait is fine while it moves.
                Err(error)
                    if error.kind() == ErrorKind::TimedOut
                        && !self.is_urgent
                        && self.written_at() != before =>
                {
                    Attempt::Again(Err(error), Duration::ZERO)
                }
                result => Attempt::Done(result),
            }
        })
    }

    fn written_at(&self) -> Option<SystemTime> {
        let database = self.directory.path().join(DATABASE).symlink_metadata();
        database.and_then(|file| file.modified()).ok()
    }

    /// Takes the directory for this process alone, unless another has it open.
    pub(super) fn try_lock_alone(&self) -> io::Result<bool> {
        self.directory.try_lock_alone()
    }

    /// Removes a directory that this process has [locked alone](Self::try_lock_alone).
    pub(super) fn remove(self) -> io::Result<()> {
        for name in [DATABASE, JOURNAL, DRAFT, WRITER_LOCK] {
            self.directory.remove_file(name)?;
        }
        match std::fs::remove_dir(self.directory.path()) {
            Err(error) if error.kind() != ErrorKind::DirectoryNotEmpty => Err(error),
            _ => Ok(()),
        }
    }

    /// Returns whether a file is there. Anything but a plain file is damage, since a write to it
    /// could land elsewhere.
    fn has(&self, name: &str) -> StoreResult<bool> {
        match self.directory.kind_of(name)? {
            EntryKind::PlainFile => Ok(true),
            EntryKind::Missing => Ok(false),
            EntryKind::Other => Err(StoreError::Damaged(format!(
                "`{name}` is a link or is not a regular file"
            ))),
        }
    }
}
