//! This module checks a store's format, migrates older stores and builds empty ones.
//!
//! The format number is SQLite's `user_version`, so it changes in the same transaction as the schema.

use rusqlite::Connection;

#[cfg(feature = "test-seams")]
use super::test_seams;
use super::{StoreError, StoreResult};

/// Entry `n` takes a store from format `n` to `n + 1`. A released migration is never edited.
const MIGRATIONS: [&str; FORMAT as usize] = [include_str!("schema.sql")];
const FORMAT: u32 = 1;

/// Returns the format that this version writes. It refuses a store with a higher one.
pub fn store_format() -> u32 {
    #[cfg(feature = "test-seams")]
    if test_seams::simulated_format() > FORMAT {
        return test_seams::simulated_format();
    }
    FORMAT
}

/// Returns the store's format if it needs a migration, and fails if this version cannot use the store.
pub(super) fn outdated_format(connection: &Connection) -> StoreResult<Option<u32>> {
    let mut statement = connection.prepare_cached("PRAGMA user_version")?;
    let supported = store_format();
    match statement.query_row([], |row| row.get(0))? {
        // A store is created atomically with its schema, so even a new one never has format 0.
        0 => Err(StoreError::Damaged(
            "it has been emptied or replaced".to_owned(),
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
    test_seams::migrate(connection, from.max(FORMAT))?;
    Ok(connection.execute_batch(&format!("PRAGMA user_version = {}", store_format()))?)
}

pub(super) fn empty_in_memory() -> StoreResult<Connection> {
    let connection = Connection::open_in_memory()?;
    // This lets `acc prune` free disk space in small batches. It cannot be turned on later.
    connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
    migrate(&connection, 0)?;
    Ok(connection)
}

/// Returns the contents of the database file of an empty store.
pub(super) fn empty_file() -> StoreResult<Vec<u8>> {
    Ok(empty_in_memory()?.serialize(rusqlite::MAIN_DB)?.to_vec())
}
