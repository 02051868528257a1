//! Keeps the numbers of events and messages from being used twice when a prune has removed their whole store.
//!
//! One small file beside `workspaces/` holds the highest number of any removed store, and a new store
//! numbers its events from there. So a cursor from the old store cannot skip events of the new one.
//! A message's number must stay short, so a second file has the last one of each removed workspace.

use std::io;
use std::path::{Path, PathBuf};

use acc_platform::files;
use rusqlite::Connection;

use super::{Db, StoreResult};

const MESSAGES_FILE: &str = "last-pruned-messages";
/// A cursor has 16 digits. A higher number than this was planted in a store, and is not passed on.
const MAX_SEQUENCE: i64 = 10_i64.pow(15);
/// The last message numbers of this many removed workspaces are kept, the newest first.
const MAX_REMEMBERED: usize = 1000;
/// That many lines fit in this size, each with a workspace's id, a space and a number.
const MAX_FILE_BYTES: u64 = 256 << 10;

impl Db<'_> {
    /// Returns the highest sequence number that has been used, or zero.
    pub(crate) fn last_sequence(&self) -> StoreResult<i64> {
        let sql = "SELECT ifnull(max(sequence), 0) FROM events";
        Ok(self.value(sql, [])?.unwrap_or(0))
    }

    /// Notes this store's last numbers before it is removed. `database` is its file.
    pub(crate) fn retire_sequence(&self, database: &Path) -> StoreResult<()> {
        let store = database.parent().unwrap_or(database);
        let file = &file_for(store);
        let last = self.last_sequence()?;
        if last > read(file)? && last < MAX_SEQUENCE {
            files::replace(file, last.to_string().as_bytes())?;
        }
        let last = self.last_number()?.digits();
        if (1..MAX_SEQUENCE).contains(&last) {
            let mut lines = read_lines(store)?;
            lines.retain(|line| !line.starts_with(&line_start(store)));
            lines.insert(0, format!("{}{last}", line_start(store)));
            lines.truncate(MAX_REMEMBERED);
            files::replace(
                &file.with_file_name(MESSAGES_FILE),
                lines.join("\n").as_bytes(),
            )?;
        }
        Ok(())
    }
}

/// Gives a new store a row with no kind, which is not an event and only sets the next number. Its
/// payload is the last message number, which the workspace's row takes over when it is made.
pub(super) fn continue_numbering(new: &Connection, store: &Path) -> StoreResult<()> {
    let last = read(&file_for(store))?;
    if last > 0 {
        let (lines, start) = (read_lines(store)?, line_start(store));
        let number = lines
            .iter()
            .find_map(|line| line.strip_prefix(&start)?.parse::<i64>().ok());
        new.execute(
            "INSERT INTO events (sequence, payload) VALUES (?, ?)",
            (last, number),
        )?;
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

fn read_lines(store: &Path) -> io::Result<Vec<String>> {
    let file = file_for(store).with_file_name(MESSAGES_FILE);
    let bytes = files::optional(files::read_start(&file, MAX_FILE_BYTES))?;
    let text = String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned();
    Ok(text.lines().map(str::to_owned).collect())
}

/// A store's directory is named after its workspace's id.
fn line_start(store: &Path) -> String {
    format!("{} ", store.file_name().unwrap_or_default().display())
}
