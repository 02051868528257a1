//! These queries keep the other names that `acc name` gives.

use super::{Db, StoreResult};
use crate::id::ParticipantId;

impl Db<'_> {
    /// Returns the participant that has been given `name` as another name.
    pub(crate) fn named(&self, name: &str) -> StoreResult<Option<ParticipantId>> {
        let sql = "SELECT id FROM other_names JOIN participants ON id = participant WHERE name = ?";
        self.value(sql, [name])
    }

    /// Returns the last name that a participant has been given.
    pub(crate) fn given_name(&self, id: &ParticipantId) -> StoreResult<Option<ParticipantId>> {
        let sql = "SELECT name FROM other_names WHERE participant = ? ORDER BY rowid DESC";
        self.value(sql, [id])
    }

    pub(crate) fn give_name(&self, id: &ParticipantId, name: &ParticipantId) -> StoreResult<()> {
        self.run("REPLACE INTO other_names VALUES (?, ?)", (name, id))
    }
}
