//! Defines the events that make up a workspace's history. `docs/protocol.md` lists their types.
//!
//! In this file, a *payload* is the details of one event, and has nothing to do with a hook's
//! input. It is stored and printed as JSON, so the order of its fields is part of the format.
#![expect(missing_docs, reason = "docs/protocol.md lists the fields")]

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use strum::{Display, EnumString};

use crate::id::{ClaimId, EventId, MessageId, ParticipantId, SessionId};
use crate::model::delivery::WakeRefusal;
use crate::records::{Claim, RecordHeader};
use crate::vocabulary::{Authority, ClaimMode, IntentMode, IntentState};
use crate::{Resource, Timestamp};

/// Describes one change to a workspace, with its time and the session that made it.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    /// This adds the version of the JSON format and the workspace's id.
    #[serde(flatten)]
    pub stamp: RecordHeader,
    /// This is the event's position in the history, written with 16 digits.
    pub sequence: String,
    pub event_id: EventId,
    pub actor_session_id: SessionId,
    #[serde(rename = "type")]
    pub event_type: EventType,
    pub occurred_at: Timestamp,
    /// The details stay plain JSON, since parsing an unknown type of event would fail a whole listing.
    pub(crate) payload: Value,
}

impl Event {
    /// Returns whether the person caused the event. The person has no session to look up.
    pub fn is_by_person(&self) -> bool {
        self.actor_session_id.is_person()
    }

    /// Returns the resource that the event is about, if there is one.
    pub fn resource(&self) -> Option<Resource> {
        Resource::deserialize(&self.payload["resource"]).ok()
    }

    /// Returns the message that the event is about, if there is one.
    pub fn message_id(&self) -> Option<MessageId> {
        MessageId::deserialize(&self.payload["messageId"]).ok()
    }
}

/// Says what an event is about. The text is its name in JSON and in the store.
#[derive(Debug, Clone, PartialEq, Eq, Display, EnumString)]
pub enum EventType {
    #[strum(serialize = "workspace.materialised")]
    WorkspaceMaterialised,
    #[strum(serialize = "workspace.paused")]
    WorkspacePaused,
    #[strum(serialize = "workspace.resumed")]
    WorkspaceResumed,
    #[strum(serialize = "session.opened")]
    SessionOpened,
    #[strum(serialize = "session.closed")]
    SessionClosed,
    #[strum(serialize = "intent.published")]
    IntentPublished,
    #[strum(serialize = "intent.cleared")]
    IntentCleared,
    #[strum(serialize = "claim.acquired")]
    ClaimAcquired,
    #[strum(serialize = "claim.renewed")]
    ClaimRenewed,
    #[strum(serialize = "claim.released")]
    ClaimReleased,
    #[strum(serialize = "claim.force_released")]
    ClaimForceReleased,
    #[strum(serialize = "message.recorded")]
    MessageRecorded,
    #[strum(serialize = "message.retrieved")]
    MessageRetrieved,
    #[strum(serialize = "message.acknowledged")]
    MessageAcknowledged,
    #[strum(serialize = "message.offer_succeeded")]
    OfferSucceeded,
    #[strum(serialize = "message.offer_failed")]
    OfferFailed,
    /// This version records no event with this name.
    #[strum(default)]
    Unknown(String),
}

impl Serialize for EventType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Holds the type and the details of a new event. The two variants that end in `BeforeHistory` are
/// recorded when history starts, for each session and intent that exists already.
#[derive(Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(crate) enum Payload {
    /// The workspace has started to keep history, which JSON output calls being "materialised".
    WorkspaceMaterialised(HistoryStart),
    /// The reason for a pause is left out, because a sandbox could put words in the person's mouth here.
    WorkspacePaused {},
    WorkspaceResumed {},
    /// `replaced` is set if an ended session had the same id.
    SessionOpened {
        replaced: Option<SessionId>,
    },
    SessionBeforeHistory {
        session_id: SessionId,
    },
    SessionClosed {},
    SessionFinished(Finish),
    IntentPublished {
        mode: IntentMode,
        state: IntentState,
    },
    IntentBeforeHistory {
        session_id: SessionId,
    },
    IntentCleared {},
    ClaimAcquired(ClaimGrant),
    ClaimRenewed(ClaimGrant),
    ClaimReleased(ClaimRelease),
    ClaimForceReleased(ClaimRelease),
    MessageRecorded(MessageRecorded),
    MessageRetrieved(ReceiptChange),
    MessageAcknowledged(ReceiptChange),
    OfferSucceeded(Offer),
    OfferFailed(Offer),
}

impl Payload {
    pub(crate) fn event_type(&self) -> EventType {
        match self {
            Self::WorkspaceMaterialised { .. } => EventType::WorkspaceMaterialised,
            Self::WorkspacePaused { .. } => EventType::WorkspacePaused,
            Self::WorkspaceResumed { .. } => EventType::WorkspaceResumed,
            Self::SessionOpened { .. } | Self::SessionBeforeHistory { .. } => {
                EventType::SessionOpened
            }
            Self::SessionClosed { .. } | Self::SessionFinished { .. } => EventType::SessionClosed,
            Self::IntentPublished { .. } | Self::IntentBeforeHistory { .. } => {
                EventType::IntentPublished
            }
            Self::IntentCleared { .. } => EventType::IntentCleared,
            Self::ClaimAcquired { .. } => EventType::ClaimAcquired,
            Self::ClaimRenewed { .. } => EventType::ClaimRenewed,
            Self::ClaimReleased { .. } => EventType::ClaimReleased,
            Self::ClaimForceReleased { .. } => EventType::ClaimForceReleased,
            Self::MessageRecorded { .. } => EventType::MessageRecorded,
            Self::MessageRetrieved { .. } => EventType::MessageRetrieved,
            Self::MessageAcknowledged { .. } => EventType::MessageAcknowledged,
            Self::OfferSucceeded { .. } => EventType::OfferSucceeded,
            Self::OfferFailed { .. } => EventType::OfferFailed,
        }
    }
}

#[derive(Debug, Clone, Copy, Serialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub(crate) enum HistoryStart {
    SecondLiveSession,
    #[serde(rename = "durable_object")]
    FirstClaimOrMessage,
    Linked,
}

/// Holds the details of a session that was closed by `acc finish`. The message is its handoff.
#[derive(Debug, Serialize)]
#[serde(tag = "cause", rename = "finish", rename_all = "camelCase")]
pub(crate) struct Finish {
    pub(crate) message_id: MessageId,
    pub(crate) released_claim_ids: Vec<ClaimId>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClaimGrant {
    pub(crate) claim_id: ClaimId,
    pub(crate) resource: Resource,
    pub(crate) mode: ClaimMode,
}

impl ClaimGrant {
    pub(crate) fn of(claim: &Claim) -> Self {
        Self {
            claim_id: claim.claim_id.clone(),
            resource: claim.resource.clone(),
            mode: claim.mode,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClaimRelease {
    pub(crate) claim_id: ClaimId,
    pub(crate) resource: Resource,
    pub(crate) owner_session_id: SessionId,
    /// This says who decided to release another session's claim: a human or a policy.
    pub(crate) authority: Option<Authority>,
    pub(crate) reason: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct MessageRecorded {
    pub(crate) message_id: MessageId,
    pub(crate) thread_id: MessageId,
    pub(crate) recipient_participant_ids: Vec<ParticipantId>,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReceiptChange {
    pub(crate) message_id: MessageId,
    pub(crate) recipient_participant_id: ParticipantId,
}

/// Describes an attempt to bring a message to a session, either by a wake or in a hook's context.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Offer {
    pub(crate) message_id: MessageId,
    pub(crate) recipient_participant_id: ParticipantId,
    pub(crate) target_session_id: SessionId,
    pub(crate) transport: String,
    pub(crate) adapter_id: String,
    pub(crate) client_version: Option<String>,
    #[serde(rename = "safeErrorCode", skip_serializing_if = "Option::is_none")]
    pub(crate) refusal: Option<WakeRefusal>,
}

#[cfg(test)]
mod tests;
