//! How decisions are linked. A family is all the decisions that links connect, named after its
//! smallest root, so that a status costs the same at the end of any chain.

use super::{Db, StoreResult};
use crate::Timestamp;
use crate::id::MessageId;

#[derive(Debug, Clone)]
pub(crate) struct Decision {
    pub(crate) id: MessageId,
    pub(crate) family: MessageId,
    pub(crate) is_head: bool,
    pub(crate) is_withdrawal: bool,
}

impl Db<'_> {
    pub(crate) fn decision(&self, id: &MessageId) -> StoreResult<Option<Decision>> {
        self.one("SELECT * FROM decisions WHERE id = ?", [id], read)
    }

    pub(crate) fn current_decisions_of(&self, family: &MessageId) -> StoreResult<Vec<Decision>> {
        self.all("SELECT * FROM decisions INDEXED BY decisions_by_family WHERE family = ? AND is_head = 1", [family], read)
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

    pub(crate) fn mark_changed(&self, id: &MessageId) -> StoreResult<()> {
        self.run("UPDATE decisions SET is_head = 0 WHERE id = ?", [id])
    }

    pub(crate) fn rename_family(&self, from: &MessageId, to: &MessageId) -> StoreResult<()> {
        self.run(
            "UPDATE decisions SET family = ? WHERE family = ?",
            [to, from],
        )
    }
}

fn read(row: &rusqlite::Row<'_>) -> rusqlite::Result<Decision> {
    Ok(Decision {
        id: row.get(0)?,
        family: row.get(1)?,
        is_head: row.get(2)?,
        is_withdrawal: row.get(3)?,
    })
}
