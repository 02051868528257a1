//! The entries of a workspace's history.
#![expect(missing_docs, reason = "the protocol documents each field")]

use serde::Serialize;

use crate::Timestamp;
use crate::id::{EventId, SessionId};
use crate::records::Stamp;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[serde(flatten)]
    pub stamp: Stamp,
    pub sequence: String,
    pub event_id: EventId,
    pub actor_session_id: SessionId,
    #[serde(rename = "type")]
    pub kind: String,
    pub occurred_at: Timestamp,
    pub payload: serde_json::Value,
}

impl Event {
    /// Returns the event's type as the protocol spells it, such as `claim.acquired`.
    pub fn type_name(&self) -> String {
        self.kind.clone()
    }

    /// Returns the resource or the message id that the event is about, if there is one.
    pub fn subject(&self) -> Option<&str> {
        self.payload["resource"]
            .as_str()
            .or(self.payload["messageId"].as_str())
    }
}
