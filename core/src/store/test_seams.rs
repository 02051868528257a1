//! Tests use this module to make one build act as a release with a later store format.

use std::sync::atomic::{AtomicU32, Ordering};

use rusqlite::Connection;

static SIMULATED_FORMAT: AtomicU32 = AtomicU32::new(0);

/// Makes this process write stores in `format`, if that is later than the real one.
pub fn simulate_store_format(format: u32) {
    SIMULATED_FORMAT.store(format, Ordering::Relaxed);
}

pub(super) fn simulated_format() -> u32 {
    SIMULATED_FORMAT.load(Ordering::Relaxed)
}

/// Adds one unused table for each simulated format after `from`.
pub(super) fn migrate(connection: &Connection, from: u32) -> rusqlite::Result<()> {
    for format in from..simulated_format() {
        connection.execute_batch(&format!("CREATE TABLE format_{} (unused)", format + 1))?;
    }
    Ok(())
}
