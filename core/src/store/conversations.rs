//! These queries record which participants each conversation has been.

use acc_platform::process::Identity;
use rusqlite::{Params, params};

use super::db::{Json, json};
use super::{Db, StoreResult};
use crate::Timestamp;
use crate::id::{BindingKey, ParticipantId, SessionId};

/// Records that a conversation is, or once was, a participant.
#[derive(Debug)]
pub(crate) struct Conversation {
    pub(crate) participant: ParticipantId,
    /// The latest session in which the conversation was this participant.
    pub(crate) session: SessionId,
    /// Another conversation has had a turn as this participant since.
    pub(crate) is_superseded: bool,
    /// The client has not been seen to leave the conversation.
    pub(crate) is_running: bool,
    /// The process that started it, if it is an MCP server.
    pub(crate) parent: Option<Identity>,
}

impl Db<'_> {
    /// Returns the participants that a conversation has been, the original one first.
    pub(crate) fn conversation(&self, key: &BindingKey) -> StoreResult<Vec<Conversation>> {
        let sql = "SELECT * FROM conversations WHERE key = ? ORDER BY place";
        self.query_conversations(sql, [key])
    }

    /// Returns the conversations whose client has not been seen to leave them.
    pub(crate) fn running_conversations(&self) -> StoreResult<Vec<Conversation>> {
        self.query_conversations("SELECT * FROM conversations WHERE ended_at IS NULL", [])
    }

    pub(crate) fn conversations_ended_between(
        &self,
        from: Timestamp,
        to: Timestamp,
    ) -> StoreResult<Vec<Conversation>> {
        let sql = "SELECT * FROM conversations WHERE ended_at BETWEEN ? AND ?";
        self.query_conversations(sql, (from, to))
    }

    fn query_conversations(
        &self,
        sql: &str,
        values: impl Params,
    ) -> StoreResult<Vec<Conversation>> {
        self.all(sql, values, |row| {
            Ok(Conversation {
                participant: row.get(1)?,
                session: row.get(2)?,
                is_superseded: row.get(3)?,
                is_running: row.get::<_, Option<Timestamp>>(4)?.is_none(),
                parent: json(row, 6)?,
            })
        })
    }

    pub(crate) fn has_conversation(&self, participant: &ParticipantId) -> StoreResult<bool> {
        let sql = "SELECT 1 FROM conversations WHERE participant = ?";
        self.is_true(sql, [participant])
    }

    pub(crate) fn start_conversation(
        &self,
        key: &BindingKey,
        participant: &ParticipantId,
        session: &SessionId,
    ) -> StoreResult<()> {
        let sql = "INSERT INTO conversations VALUES (?1, ?2, ?3, 0, NULL,
                     (SELECT ifnull(max(place), 0) + 1 FROM conversations WHERE key = ?1), 'null')
                   ON CONFLICT (key, participant)
                   DO UPDATE SET session = ?3, is_superseded = 0, ended_at = NULL";
        self.run(sql, params![key, participant, session])
    }

    pub(crate) fn set_parent(
        &self,
        key: &BindingKey,
        participant: &ParticipantId,
        parent: Option<&Identity>,
    ) -> StoreResult<()> {
        let sql = "UPDATE conversations SET parent = ? WHERE key = ? AND participant = ?";
        self.run(sql, (Json(parent), key, participant))
    }

    pub(crate) fn end_conversation(&self, session: &SessionId, now: Timestamp) -> StoreResult<()> {
        let sql = "UPDATE conversations SET ended_at = ? WHERE ended_at IS NULL AND session = ?";
        self.run(sql, (now, session))
    }

    /// Returns whether a conversation other than `key` could still be resumed as `participant`.
    pub(crate) fn has_earlier_conversations(
        &self,
        key: &BindingKey,
        participant: &ParticipantId,
    ) -> StoreResult<bool> {
        let sql =
            "SELECT 1 FROM conversations WHERE participant = ? AND NOT is_superseded AND key != ?";
        self.is_true(sql, (participant, key))
    }

    pub(crate) fn supersede_earlier_conversations(
        &self,
        key: &BindingKey,
        participant: &ParticipantId,
    ) -> StoreResult<()> {
        let sql = "UPDATE conversations SET is_superseded = 1
                   WHERE participant = ? AND NOT is_superseded AND key != ?";
        self.run(sql, (participant, key))
    }

    pub(crate) fn supersede_conversation(
        &self,
        key: &BindingKey,
        participant: &ParticipantId,
    ) -> StoreResult<()> {
        let sql = "UPDATE conversations SET is_superseded = 1 WHERE key = ? AND participant = ?";
        self.run(sql, (key, participant))
    }
}

#[cfg(test)]
mod tests {
    use rusqlite::Connection;

    use crate::store::format;

    #[test]
    fn a_migration_gives_a_participant_to_the_conversation_that_last_started_as_it() {
        let store = Connection::open_in_memory().unwrap();
        store.execute_batch(include_str!("schema.sql")).unwrap();
        let sessions = "INSERT INTO sessions (id, binding, participant, started_at, heartbeat_at)
            VALUES (1, 'cleared', 'a', 1, 1), (2, 'successor', 'a', 2, 2),
              (3, 'resumed', 'b', 1, 1), (4, 'left', 'b', 2, 2), (5, 'resumed', 'b', 3, 3)";
        store.execute_batch(sessions).unwrap();
        format::migrate(&store, 1).unwrap();

        let sql =
            "SELECT group_concat(key ORDER BY key) FROM conversations WHERE NOT is_superseded";
        let owners: String = store.query_row(sql, [], |row| row.get(0)).unwrap();
        assert_eq!(owners, "resumed,successor");
    }
}
