//! These queries record which decisions have replaced or withdrawn which.
//!
//! Decisions that are connected by such changes form a family, which is named after the smallest id
//! among its original decisions. Each row holds its family, so finding the current decision never walks
//! a chain.

use rusqlite::Row;

use super::{Db, StoreResult};
use crate::Timestamp;
use crate::id::MessageId;

#[derive(Debug, Clone)]
pub(crate) struct Decision {
    pub(crate) id: MessageId,
    pub(crate) family: MessageId,
    /// This is true until a later decision replaces or withdraws this one.
    pub(crate) is_head: bool,
    pub(crate) is_withdrawal: bool,
}

impl Db<'_> {
    pub(crate) fn decision(&self, id: &MessageId) -> StoreResult<Option<Decision>> {
        self.one("SELECT * FROM decisions WHERE id = ?", [id], read_decision)
    }

    pub(crate) fn current_decisions_of(&self, family: &MessageId) -> StoreResult<Vec<Decision>> {
        let sql = "SELECT * FROM decisions INDEXED BY decisions_by_family WHERE family = ? AND is_head = 1";
        self.all(sql, [family], read_decision)
    }

    pub(crate) fn insert_decision(
        &self,
        decision: &Decision,
        sent_at: Timestamp,
    ) -> StoreResult<()> {
        let values = (
            &decision.id,
            &decision.family,
            decision.is_head,
            decision.is_withdrawal,
            sent_at,
        );
        self.run("INSERT INTO decisions VALUES (?, ?, ?, ?, ?)", values)
    }

    /// Records that a later decision has replaced or withdrawn this one.
    pub(crate) fn mark_changed(&self, id: &MessageId) -> StoreResult<()> {
        self.run("UPDATE decisions SET is_head = 0 WHERE id = ?", [id])
    }

    /// Merges the family `from` into the family `to`.
    pub(crate) fn rename_family(&self, from: &MessageId, to: &MessageId) -> StoreResult<()> {
        let sql = "UPDATE decisions SET family = ? WHERE family = ?";
        self.run(sql, [to, from])
    }
}

fn read_decision(row: &Row<'_>) -> rusqlite::Result<Decision> {
    Ok(Decision {
        id: row.get(0)?,
        family: row.get(1)?,
        is_head: row.get(2)?,
        is_withdrawal: row.get(3)?,
    })
}
