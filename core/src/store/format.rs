//! The store's format and its migrations. The format is SQLite's `user_version`, so it changes in
//! the same transaction as the schema.

use std::sync::atomic::{AtomicU32, Ordering};

use rusqlite::Connection;

use super::{StoreError, StoreResult};

/// Step `n` takes a store from format `n` to `n + 1`. A released step is never edited.
const STEPS: [&str; FORMAT as usize] = [include_str!("schema.sql")];
const FORMAT: u32 = 1;

static PRETENDED: AtomicU32 = AtomicU32::new(0);

/// The format that this runtime writes. It refuses a store with a higher one.
pub fn store_format() -> u32 {
    FORMAT.max(PRETENDED.load(Ordering::Relaxed))
}

/// Makes this process a runtime with a later format, each further step adding one table, so that
/// tests can pack one build as releases on both sides of a format change.
#[cfg(feature = "test-seams")]
pub fn pretend_store_format(format: u32) {
    PRETENDED.store(format, Ordering::Relaxed);
}

/// The format to migrate from, if the store is behind.
pub(super) fn pending(connection: &Connection) -> StoreResult<Option<u32>> {
    match connection
        .prepare_cached("PRAGMA user_version")?
        .query_row([], |row| row.get(0))?
    {
        // A store appears whole or not at all, so this is never a new one.
        0 => Err(StoreError::Damaged(
            "it has been emptied or replaced".to_owned(),
        )),
        format if format > store_format() => Err(StoreError::Newer { format }),
        format => Ok((format < store_format()).then_some(format)),
    }
}

pub(super) fn migrate(connection: &Connection, from: u32) -> StoreResult<()> {
    for format in from..store_format() {
        match STEPS.get(format as usize) {
            Some(step) => connection.execute_batch(step)?,
            None => {
                connection
                    .execute_batch(&format!("CREATE TABLE format_{} (unused)", format + 1))?;
            }
        }
    }
    Ok(connection.execute_batch(&format!("PRAGMA user_version = {}", store_format()))?)
}

/// An empty store in memory.
pub(super) fn empty() -> StoreResult<Connection> {
    let connection = Connection::open_in_memory()?;
    // So that a prune can give space back a little at a time. It cannot be turned on later.
    connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
    migrate(&connection, 0)?;
    Ok(connection)
}

/// The bytes of an empty store.
pub(super) fn empty_image() -> StoreResult<Vec<u8>> {
    Ok(empty()?.serialize(rusqlite::MAIN_DB)?.to_vec())
}
