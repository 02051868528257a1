//! This module opens a store's database, and begins and ends its transactions.
//!
//! The database uses a rollback journal. That is faster than a write-ahead log for processes that run one
//! transaction, and is the only mode that a read-only sandbox can read. Every commit is flushed to disk.
//! Writers first queue on a lock file of ours, so inside SQLite a writer waits only for readers.

use std::fs::File;
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};

use super::directory::{LOCK_TIMEOUT, StoreDirectory};
use super::{StoreResult, format};

/// These settings apply to every write. The journal file is kept for reuse, at up to 1 MiB. On
/// macOS, a flush reaches the disk only with `fullfsync`.
const WRITE_SETTINGS: &str =
    "PRAGMA journal_mode = PERSIST; PRAGMA journal_size_limit = 1048576; PRAGMA fullfsync = ON";

/// Holds an open database, and the directory lock that keeps it from being removed.
#[derive(Debug)]
pub(super) struct OpenStore {
    // Fields are dropped in order, and the connection must close before the directory is unlocked.
    pub(super) connection: Connection,
    pub(super) directory: StoreDirectory,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

/// Stands for a transaction that has begun. One that begins inside another is an SQLite savepoint,
/// which can be rolled back without undoing the outer one.
pub(crate) enum OpenTransaction {
    Outermost { _writer_lock: Option<File> },
    Nested,
}

impl OpenStore {
    pub(super) fn new(mut directory: StoreDirectory, is_urgent: bool) -> StoreResult<Self> {
        directory.is_urgent = is_urgent;
        let file = directory.database_path()?;
        log::debug!("opening the store `{}`", file.display());
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
            | OpenFlags::SQLITE_OPEN_NO_MUTEX
            | OpenFlags::SQLITE_OPEN_NOFOLLOW;
        let mut connection = Connection::open_with_flags(file, flags)?;
        connection.busy_handler(Some(sleep_while_busy))?;
        connection.set_prepared_statement_cache_capacity(64);
        // A sandboxed process can write the file, so SQL that is stored in it must never run.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER, false)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW, false)?;
        Ok(Self {
            connection,
            directory,
        })
    }

    /// Begins a transaction. A store in an older format is migrated to the present one as part of it.
    pub(super) fn begin(&self, access: Access) -> StoreResult<OpenTransaction> {
        if !self.connection.is_autocommit() {
            self.connection.execute_batch("SAVEPOINT nested")?;
            return Ok(OpenTransaction::Nested);
        }
        let (lock, statement) = match access {
            Access::Read => (None, "BEGIN"),
            Access::Write => {
                // Applying the settings makes SQLite load the schema, which takes time. It is done
                // before the lock is taken, so that other writers do not wait for it.
                self.connection.execute_batch(WRITE_SETTINGS)?;
                (Some(self.directory.lock_for_writing()?), "BEGIN IMMEDIATE")
            }
        };
        self.connection.execute_batch(statement)?;
        let transaction = OpenTransaction::Outermost { _writer_lock: lock };
        let old_format = match format::outdated_format(&self.connection) {
            Ok(None) => return Ok(transaction),
            Ok(Some(old_format)) => old_format,
            Err(error) => return self.end(transaction, Err(error)),
        };
        if access == Access::Read {
            // A migration writes, so the reader starts again as a writer.
            self.end(transaction, Ok(()))?;
            return self.begin(Access::Write);
        }
        log::debug!("migrating the store from format {old_format}");
        match format::migrate(&self.connection, old_format) {
            Ok(()) => Ok(transaction),
            Err(error) => self.end(transaction, Err(error)),
        }
    }

    /// Commits the transaction if `result` is a success. Rolls it back if not, or if the commit fails.
    pub(super) fn end<T>(
        &self,
        transaction: OpenTransaction,
        mut result: StoreResult<T>,
    ) -> StoreResult<T> {
        let (commit, rollback) = match transaction {
            OpenTransaction::Outermost { .. } => ("COMMIT", "ROLLBACK"),
            OpenTransaction::Nested => ("RELEASE nested", "ROLLBACK TO nested; RELEASE nested"),
        };
        if result.is_ok()
            && let Err(error) = self.connection.execute_batch(commit)
        {
            result = Err(error.into());
        }
        if result.is_err()
            && let Err(error) = self.connection.execute_batch(rollback)
        {
            // The caller gets the first error. SQLite's journal still undoes the changes.
            log::debug!("cannot roll back: {error}");
        }
        drop(transaction);
        result
    }
}

/// Sleeps briefly when SQLite finds the database locked, and returns whether to try again. SQLite's
/// own handler sleeps for a millisecond or more, which is longer than a whole commit takes.
fn sleep_while_busy(attempt: i32) -> bool {
    const MAX_SLEEP: Duration = Duration::from_millis(2);
    let attempt = attempt.unsigned_abs();
    std::thread::sleep((Duration::from_micros(25) * (attempt + 1)).min(MAX_SLEEP));
    MAX_SLEEP * attempt < LOCK_TIMEOUT
}
