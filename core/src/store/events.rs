//! Appends to the event log and reads it back.

use rusqlite::Row;
use rusqlite::types::Type;

use super::StoreResult;
use super::db::{Db, Json};
use crate::Timestamp;
use crate::events::{Event, Payload};
use crate::id::{EventId, SessionId};

impl Db<'_> {
    pub(crate) fn insert_event(
        &self,
        id: &EventId,
        actor: &SessionId,
        at: Timestamp,
        payload: &Payload,
    ) -> StoreResult<()> {
        self.run(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)",
            (id, actor, payload.type_name(), at, Json(payload)),
        )
    }

    /// Returns up to `limit` of the events that follow `sequence`, oldest first.
    pub(crate) fn events_after(&self, sequence: i64, limit: usize) -> StoreResult<Vec<Event>> {
        let sql = "SELECT * FROM events WHERE sequence > ? ORDER BY sequence";
        self.first(limit, sql, [sequence], |row| self.read_event(row))
    }

    fn read_event(&self, row: &Row<'_>) -> rusqlite::Result<Event> {
        let (type_name, json): (String, String) = (row.get(3)?, row.get(5)?);
        let Some(payload) = Payload::parse(&type_name, &json) else {
            // The store is reported as damaged, as it is for a bad value in any other column.
            let column = "payload".to_owned();
            return Err(rusqlite::Error::InvalidColumnType(5, column, Type::Text));
        };
        Ok(Event {
            stamp: self.stamp(),
            sequence: format!("{:016}", row.get::<_, i64>(0)?),
            event_id: row.get(1)?,
            actor_session_id: row.get(2)?,
            type_name: payload.type_name(),
            occurred_at: row.get(4)?,
            payload,
        })
    }
}
