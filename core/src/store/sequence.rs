//! Keeps an event's sequence number from being used twice when a prune has removed its whole store.
//!
//! One small file beside `workspaces/` holds the highest number of any removed store, and a new store
//! numbers its events from there. So a cursor from the old store cannot skip events of the new one.

use std::io;
use std::path::{Path, PathBuf};

use acc_platform::files;
use rusqlite::Connection;

use super::{Db, StoreResult};

/// A cursor has 16 digits. A higher number than this was planted in a store, and is not passed on.
const MAX_SEQUENCE: i64 = 10_i64.pow(15);

impl Db<'_> {
    /// Returns the highest sequence number that has been used, or zero.
    pub(crate) fn last_sequence(&self) -> StoreResult<i64> {
        let sql = "SELECT ifnull(max(sequence), 0) FROM events";
        Ok(self.value(sql, [])?.unwrap_or(0))
    }

    /// Notes this store's last sequence number before it is removed. `database` is its file.
    pub(crate) fn retire_sequence(&self, database: &Path) -> StoreResult<()> {
        let file = &file_for(database.parent().unwrap_or(database));
        let last = self.last_sequence()?;
        if last > read(file)? && last < MAX_SEQUENCE {
            files::replace(file, last.to_string().as_bytes())?;
        }
        Ok(())
    }
}

/// Gives a new store a row with no kind, which is not an event and only sets the next number.
pub(super) fn continue_numbering(new: &Connection, store: &Path) -> StoreResult<()> {
    let last = read(&file_for(store))?;
    if last > 0 {
        new.execute("INSERT INTO events (sequence) VALUES (?)", [last])?;
    }
    Ok(())
}

fn file_for(store: &Path) -> PathBuf {
    store
        .parent()
        .unwrap_or(store)
        .with_file_name("last-pruned-event")
}

/// A missing or damaged file counts as zero, since it must never keep a session from joining.
fn read(file: &Path) -> io::Result<i64> {
    let bytes = files::optional(files::read_start(file, 15))?.unwrap_or_default();
    Ok(String::from_utf8_lossy(&bytes).parse().unwrap_or(0))
}
