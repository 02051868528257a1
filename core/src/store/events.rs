//! The event log.

use serde_json::Value;

use super::db::{Json, json};
use super::{Db, StoreResult};
use crate::Timestamp;
use crate::events::Event;
use crate::id::{EventId, SessionId};

impl Db<'_> {
    pub(crate) fn insert_event(
        &self,
        id: &EventId,
        actor: &SessionId,
        kind: &str,
        at: Timestamp,
        payload: &Value,
    ) -> StoreResult<()> {
        self.run(
            "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)",
            (id, actor, kind, at, Json(payload)),
        )
    }

    pub(crate) fn events_after(&self, sequence: i64, limit: usize) -> StoreResult<Vec<Event>> {
        self.first(
            limit,
            "SELECT * FROM events WHERE sequence > ? ORDER BY sequence",
            [sequence],
            |row| {
                Ok(Event {
                    stamp: self.stamp(),
                    sequence: format!("{:016}", row.get::<_, i64>(0)?),
                    event_id: row.get(1)?,
                    actor_session_id: row.get(2)?,
                    kind: row.get(3)?,
                    occurred_at: row.get(4)?,
                    payload: json(row, 5)?,
                })
            },
        )
    }
}
