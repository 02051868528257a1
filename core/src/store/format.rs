//! This module checks a store's format, migrates older stores and builds empty ones.
//!
//! The format number is SQLite's `user_version`, so it changes in the same transaction as the schema.

#[cfg(feature = "test-seams")]
use std::sync::atomic::{AtomicU32, Ordering};

use rusqlite::Connection;

use super::{StoreError, StoreResult};

/// Entry `n` takes a store from format `n` to `n + 1`. A released migration is never edited.
const MIGRATIONS: [&str; FORMAT as usize] =
    [include_str!("schema.sql"), include_str!("format2.sql")];
const FORMAT: u32 = 2;

#[cfg(feature = "test-seams")]
static SIMULATED_FORMAT: AtomicU32 = AtomicU32::new(FORMAT);

/// Lets a test make this process act as a release with a later store format. The feature
/// `test-seams` adds such switches, and only builds for tests have it.
#[cfg(feature = "test-seams")]
pub fn simulate_store_format(format: u32) {
    SIMULATED_FORMAT.store(format.max(FORMAT), Ordering::Relaxed);
}

/// Returns the store format that this version writes. A store with a higher format is refused.
pub fn store_format() -> u32 {
    #[cfg(feature = "test-seams")]
    return SIMULATED_FORMAT.load(Ordering::Relaxed);
    #[cfg(not(feature = "test-seams"))]
    FORMAT
}

/// Returns the store's format if it needs a migration, and fails if this version cannot use the store.
pub(super) fn outdated_format(connection: &Connection) -> StoreResult<Option<u32>> {
    let mut statement = connection.prepare_cached("PRAGMA user_version")?;
    let supported = store_format();
    match statement.query_row([], |row| row.get(0))? {
        // A store is created atomically with its schema, so even a new one never has format 0.
        0 => Err(StoreError::Damaged(
            "it has been emptied or replaced".into(),
        )),
        format if format > supported => Err(StoreError::NewerFormat { format, supported }),
        format if format < supported => Ok(Some(format)),
        _ => Ok(None),
    }
}

pub(super) fn migrate(connection: &Connection, from: u32) -> StoreResult<()> {
    for migration in MIGRATIONS.iter().skip(from as usize) {
        connection.execute_batch(migration)?;
    }
    #[cfg(feature = "test-seams")]
    for format in from.max(FORMAT)..store_format() {
        connection.execute_batch(&format!("CREATE TABLE format_{} (unused)", format + 1))?;
    }
    Ok(connection.execute_batch(&format!("PRAGMA user_version = {}", store_format()))?)
}

pub(super) fn empty_in_memory() -> StoreResult<Connection> {
    let connection = Connection::open_in_memory()?;
    // This lets `acc prune` free disk space in small batches. It cannot be turned on later.
    connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
    migrate(&connection, 0)?;
    Ok(connection)
}
