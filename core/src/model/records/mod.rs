//! These records are what the store keeps and commands return. `docs/protocol.md` explains the fields.
#![expect(missing_docs, reason = "docs/protocol.md lists the fields")]

mod message;
mod session;

use std::time::Duration;

use serde::Serialize;

pub use self::message::{
    Content, DecisionChange, DecisionStatus, FROM_PERSON, Handoff, Message, Receipt, Summary,
    UNTRUSTED,
};
pub use self::session::{Intent, Session, Work};
pub(crate) use self::session::{MCP, short_client_name};
use crate::id::{ClaimId, ParticipantId, SessionId, WorkspaceId};
use crate::model::resource::Location;
use crate::vocabulary::{AttentionKind, ClaimMode, Enforcement, Source};
use crate::{Resource, Timestamp};

/// Holds the two fields that start every record in JSON: the format's version and the workspace's id.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RecordHeader {
    schema_version: u32,
    pub workspace_id: WorkspaceId,
}

impl RecordHeader {
    pub(crate) fn new(workspace_id: WorkspaceId) -> Self {
        Self {
            schema_version: 3,
            workspace_id,
        }
    }
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct WorkspaceRecord {
    #[serde(flatten)]
    pub stamp: RecordHeader,
    pub display_name: String,
    pub source: Source,
    pub roots: Vec<String>,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Participant {
    #[serde(flatten)]
    pub stamp: RecordHeader,
    pub participant_id: ParticipantId,
    pub display_name: ParticipantId,
    pub kind: &'static str,
    pub created_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Claim {
    #[serde(flatten)]
    pub stamp: RecordHeader,
    pub claim_id: ClaimId,
    pub owner_session_id: SessionId,
    pub resource: Resource,
    #[serde(skip)]
    pub(crate) location: Location,
    pub mode: ClaimMode,
    pub enforcement: Enforcement,
    pub reason: String,
    pub acquired_at: Timestamp,
    pub expires_at: Timestamp,
    #[serde(skip)]
    pub(crate) renewed_at: Timestamp,
    /// This says whether the room has a claim that was just granted. It is `None` if no other machine is concerned.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confirmed: Option<bool>,
}

impl Claim {
    /// JSON has this in place of a reason that was not given.
    pub(crate) const NO_REASON: &str = "unspecified";

    /// Returns the holder's reason, if it gave one.
    pub fn given_reason(&self) -> Option<&str> {
        (self.reason != Self::NO_REASON).then_some(&self.reason)
    }

    /// Returns the resource relative to the claim's root. A location is stored as a key, which has lost
    /// the case of its letters where that is ignored, so the holder's own spelling is preferred.
    pub(crate) fn resource_in_root(&self) -> &Resource {
        if self.resource.key() == self.location.resource.key() {
            &self.resource
        } else {
            &self.location.resource
        }
    }

    /// Returns how long the claim was last granted for.
    pub fn duration(&self) -> Duration {
        self.expires_at.since(self.renewed_at)
    }
}

/// Describes something that a session should act on, such as an unanswered question.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Attention {
    pub kind: AttentionKind,
    pub priority: u8,
    pub source_id: String,
    pub summary: String,
}

impl Attention {
    pub(crate) fn new(kind: AttentionKind, source_id: &str, summary: String) -> Self {
        Self {
            kind,
            priority: kind as u8 + 1,
            source_id: source_id.to_owned(),
            summary,
        }
    }
}
