//! Finding and removing history. Messages and events go a stretch at a time, so that no hook
//! waits long behind a prune.

use super::{Db, StoreResult};
use crate::Timestamp;
use crate::id::{MessageId, SessionId};

/// One stretch of a table: the rows in it that may go, and the sequence that the next starts after.
pub(crate) struct Batch<T> {
    pub(crate) removable: Vec<T>,
    pub(crate) next: Option<i64>,
}

const STRETCH: usize = 500;

impl Db<'_> {
    /// Messages from before `cutoff` that are not a decision in force, and that every recipient
    /// has been shown and owes nothing for.
    pub(crate) fn settled_messages(
        &self,
        after: i64,
        cutoff: Timestamp,
    ) -> StoreResult<Batch<MessageId>> {
        let sql = "SELECT sequence, id, sent_at < ?2
                     AND NOT EXISTS (SELECT 1 FROM receipts WHERE message = messages.id
                       AND (updated_at >= ?2 OR is_listed AND (state = 'queued' OR obligation != 'none')))
                     AND NOT EXISTS (SELECT 1 FROM decisions WHERE decisions.id = messages.id AND is_head)
                   FROM messages WHERE sequence > ?1 ORDER BY sequence";
        self.stretch(sql, after, cutoff)
    }

    /// Events from before `cutoff`. The newest always stays, so that no cursor is ever reused.
    pub(crate) fn old_events(&self, after: i64, cutoff: Timestamp) -> StoreResult<Batch<i64>> {
        let sql = "SELECT sequence, sequence, occurred_at < ?2 AND sequence < (SELECT max(sequence) FROM events)
                   FROM events WHERE sequence > ?1 ORDER BY sequence";
        self.stretch(sql, after, cutoff)
    }

    fn stretch<T: rusqlite::types::FromSql>(
        &self,
        sql: &str,
        after: i64,
        cutoff: Timestamp,
    ) -> StoreResult<Batch<T>> {
        let rows: Vec<(i64, T, bool)> = self.first(STRETCH, sql, (after, cutoff), |row| {
            Ok((row.get(0)?, row.get(1)?, row.get(2)?))
        })?;
        Ok(Batch {
            next: rows.last().map(|(sequence, ..)| *sequence),
            removable: rows
                .into_iter()
                .filter_map(|(_, key, is_removable)| is_removable.then_some(key))
                .collect(),
        })
    }

    pub(crate) fn delete_messages(&self, ids: &[MessageId]) -> StoreResult<()> {
        let mut remaining = self.message_count()?;
        for id in ids {
            self.run("DELETE FROM receipts WHERE message = ?", [id])?;
            self.run("DELETE FROM decisions WHERE id = ?", [id])?;
            self.run("DELETE FROM messages WHERE id = ?", [id])?;
            remaining = remaining.saturating_sub(1);
        }
        self.run(
            "UPDATE workspace SET pruned = ifnull((SELECT max(sequence) FROM messages), 0) - ?",
            [remaining],
        )
    }

    pub(crate) fn delete_events(&self, sequences: &[i64]) -> StoreResult<()> {
        sequences
            .iter()
            .try_for_each(|sequence| self.run("DELETE FROM events WHERE sequence = ?", [sequence]))
    }

    /// Gives some free pages back to the file system, and says whether there were any.
    pub(crate) fn release_pages(&self) -> StoreResult<bool> {
        let released = self.all(&format!("PRAGMA incremental_vacuum({STRETCH})"), [], |_| {
            Ok(())
        })?;
        Ok(!released.is_empty())
    }

    /// Its participant stays, so that it can still be written to.
    pub(crate) fn delete_session(&self, id: &SessionId) -> StoreResult<()> {
        self.delete_notices(id)?;
        self.run("DELETE FROM sessions WHERE id = ?", [id])
    }
}
