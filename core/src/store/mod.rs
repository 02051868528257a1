//! One SQLite database per workspace.
//!
//! It uses a rollback journal, which is faster than a write-ahead log for processes that live for
//! one transaction and is the only mode that a read-only sandbox can read. Every commit is synced.
//! Writers queue on a kernel lock first, so SQLite's polling is left only the short waits between
//! a writer and its readers. This module holds the SQL; the rules are in `coordinator`.

mod claims;
mod columns;
mod db;
mod decisions;
mod directory;
mod error;
mod events;

mod format;
mod messages;
mod prune;
mod receipts;
mod sessions;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

pub(crate) use self::db::Db;
pub(crate) use self::decisions::Decision;
pub(crate) use self::directory::LOCK_TIMEOUT;
use self::directory::StoreDirectory;
pub(crate) use self::error::StoreError;
#[cfg(feature = "test-seams")]
pub use self::format::pretend_store_format;
pub use self::format::store_format;
pub(crate) use self::messages::{HistoryFilter, Position};
pub(crate) use self::prune::Batch;
pub(crate) use self::receipts::{InboxCounts, InboxFilter, ReceiptRow, WakeState};
use crate::Result;
use crate::id::WorkspaceId;
use crate::records::Stamp;

/// A workspace's store, which may not exist. It is opened when it is first used.
#[derive(Debug)]
pub(crate) struct Store {
    path: PathBuf,
    stamp: Stamp,
    open: Option<Open>,
    /// It writes ahead of waiting commands, for a hook, which has a client waiting and little time.
    pub(crate) is_urgent: bool,
}

#[derive(Debug)]
struct Open {
    // Declared first, so that it closes while the directory is still held.
    connection: Connection,
    directory: StoreDirectory,
}

/// The result of work inside a transaction.
pub(crate) type StoreResult<T> = std::result::Result<T, StoreError>;

impl Store {
    pub(crate) fn new(workspaces: &Path, id: &WorkspaceId) -> Self {
        Self {
            path: workspaces.join(id.as_str()),
            stamp: Stamp::new(id.clone()),
            open: None,
            is_urgent: false,
        }
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.path.join(directory::DATABASE)
    }

    pub(crate) fn exists(&mut self) -> Result<bool> {
        self.explained(Self::connect)
    }

    /// Makes the store if there is none.
    pub(crate) fn create(&mut self) -> Result<()> {
        self.explained(|store| {
            if !store.connect()? {
                let directory = StoreDirectory::create(&store.path, format::empty_image)?;
                store.open = Some(Open::new(directory, store.is_urgent)?);
            }
            Ok(())
        })
    }

    /// Runs `work` on one consistent view. A store that does not exist reads as an empty one.
    pub(crate) fn read<T>(&mut self, work: impl FnOnce(&Db<'_>) -> StoreResult<T>) -> Result<T> {
        self.transact(Access::Read, work)
    }

    /// Runs `work` as one transaction, which is on disk when this returns.
    pub(crate) fn write<T>(&mut self, work: impl FnOnce(&Db<'_>) -> StoreResult<T>) -> Result<T> {
        self.transact(Access::Write, work)
    }

    fn transact<T>(
        &mut self,
        access: Access,
        work: impl FnOnce(&Db<'_>) -> StoreResult<T>,
    ) -> Result<T> {
        self.explained(|store| {
            store.connect()?;
            let Some(open) = &store.open else {
                return work(&Db::new(&format::empty()?, &store.stamp));
            };
            let transaction = open.begin(access)?;
            let result = work(&Db::new(&open.connection, &store.stamp));
            open.end(transaction, result)
        })
    }

    /// Starts a transaction that later calls become part of.
    pub(crate) fn begin_batch(&mut self) -> Result<OpenTransaction> {
        self.create()?;
        self.explained(|store| store.opened().begin(Access::Write))
    }

    pub(crate) fn end_batch<T>(
        &mut self,
        transaction: OpenTransaction,
        result: Result<T>,
    ) -> Result<T> {
        self.explained(|store| {
            store
                .opened()
                .end(transaction, result.map_err(StoreError::from))
        })
    }

    /// Fails if a write could not be made now. It changes nothing.
    pub(crate) fn probe(&mut self) -> Result<()> {
        self.explained(|store| {
            acc_platform::files::check_can_create_in(&store.path)?;
            if store.connect()? {
                store.opened().directory.lock_for_writing()?;
            }
            Ok(())
        })
    }

    /// Removes the store if nobody else has it open and `is_worthless` says so.
    pub(crate) fn discard_if(
        &mut self,
        is_worthless: impl Fn(&Db<'_>) -> StoreResult<bool>,
    ) -> Result<()> {
        if !self.read(&is_worthless)? {
            return Ok(());
        }
        let Some(open) = self.open.take_if(|open| open.connection.is_autocommit()) else {
            return Ok(());
        };
        self.explained(|store| {
            // Asked again once nobody can join any more.
            if open.directory.try_lock_alone()?
                && is_worthless(&Db::new(&open.connection, &store.stamp))?
            {
                drop(open.connection);
                open.directory.remove()?;
            }
            Ok(())
        })
    }

    /// Lets go of the store, so that a process that now sleeps keeps nothing from happening.
    pub(crate) fn close(&mut self) {
        self.open = None;
    }

    fn connect(&mut self) -> StoreResult<bool> {
        if self.open.is_none() {
            self.open = StoreDirectory::open(&self.path)?
                .map(|directory| Open::new(directory, self.is_urgent))
                .transpose()?;
        }
        Ok(self.open.is_some())
    }

    fn opened(&self) -> &Open {
        self.open.as_ref().expect("the store was opened before")
    }

    fn explained<T>(&mut self, work: impl FnOnce(&mut Self) -> StoreResult<T>) -> Result<T> {
        work(self).map_err(|fault| fault.explain(&self.file()))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Access {
    Read,
    Write,
}

/// An open transaction.
pub(crate) enum OpenTransaction {
    Outermost { _turn: Option<std::fs::File> },
    Nested,
}

impl Open {
    fn new(mut directory: StoreDirectory, is_urgent: bool) -> StoreResult<Self> {
        directory.is_urgent = is_urgent;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
            | OpenFlags::SQLITE_OPEN_NO_MUTEX
            | OpenFlags::SQLITE_OPEN_NOFOLLOW;
        let mut connection = Connection::open_with_flags(directory.database()?, flags)?;
        connection.busy_handler(Some(wait_for_lock))?;
        connection.set_prepared_statement_cache_capacity(64);
        // The file may have been written from a sandbox, so it gets to run nothing of its own.
        for feature in [
            DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER,
            DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW,
        ] {
            connection.set_db_config(feature, false)?;
        }
        Ok(Self {
            connection,
            directory,
        })
    }

    fn begin(&self, access: Access) -> StoreResult<OpenTransaction> {
        if !self.connection.is_autocommit() {
            self.connection.execute_batch("SAVEPOINT nested")?;
            return Ok(OpenTransaction::Nested);
        }
        let (turn, statements) = match access {
            Access::Read => (None, "BEGIN"),
            Access::Write => {
                // Done before queueing, because it also loads the schema. Only `fullfsync` makes a
                // sync reach the disk on macOS.
                self.connection.execute_batch(
                    "PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = 1048576; PRAGMA fullfsync = ON",
                )?;
                (Some(self.directory.lock_for_writing()?), "BEGIN IMMEDIATE")
            }
        };
        self.connection.execute_batch(statements)?;
        let transaction = OpenTransaction::Outermost { _turn: turn };
        match (format::pending(&self.connection), access) {
            (Ok(None), _) => Ok(transaction),
            (Ok(Some(from)), Access::Write) => match format::migrate(&self.connection, from) {
                Ok(()) => Ok(transaction),
                Err(fault) => self.end(transaction, Err(fault)),
            },
            (Ok(Some(_)), Access::Read) => {
                self.end(transaction, Ok(()))?;
                self.begin(Access::Write)
            }
            (Err(fault), _) => self.end(transaction, Err(fault)),
        }
    }

    fn end<T>(&self, transaction: OpenTransaction, result: StoreResult<T>) -> StoreResult<T> {
        let (commit, rollback) = match transaction {
            OpenTransaction::Outermost { .. } => ("COMMIT", "ROLLBACK"),
            OpenTransaction::Nested => ("RELEASE nested", "ROLLBACK TO nested; RELEASE nested"),
        };
        let result =
            result.and_then(|value| Ok(self.connection.execute_batch(commit).map(|()| value)?));
        if result.is_err() {
            // The first error is the one to report. If this fails too, the journal undoes the work.
            drop(self.connection.execute_batch(rollback));
        }
        drop(transaction);
        result
    }
}

/// SQLite's own handler sleeps for a millisecond or more, which is longer than a whole commit.
fn wait_for_lock(attempt: i32) -> bool {
    const LONGEST: Duration = Duration::from_millis(2);
    let attempt = attempt.unsigned_abs();
    std::thread::sleep((Duration::from_micros(25) * (attempt + 1)).min(LONGEST));
    LONGEST * attempt < LOCK_TIMEOUT
}
