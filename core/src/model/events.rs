//! The entries of a workspace's event log. `docs/protocol.md` lists their types and payloads.
//!
//! A payload is stored and printed as JSON, so the order of its fields is part of the format.
#![expect(missing_docs, reason = "the protocol documents each field")]

use serde::{Deserialize, Serialize};
use serde_json::from_str;
use strum::IntoStaticStr;

use crate::id::{ClaimId, EventId, MessageId, ParticipantId, SessionId};
use crate::model::delivery::WakeRefusal;
use crate::records::Stamp;
use crate::vocabulary::{Authority, ClaimMode, IntentMode, IntentState};
use crate::{Resource, Timestamp};

/// One change to a workspace, with the session that made it and its time.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Event {
    #[serde(flatten)]
    pub stamp: Stamp,
    pub sequence: String,
    pub event_id: EventId,
    pub actor_session_id: SessionId,
    /// This repeats the payload's type, because the protocol prints the two apart.
    #[serde(rename = "type")]
    pub(crate) type_name: &'static str,
    pub occurred_at: Timestamp,
    pub(crate) payload: Payload,
}

impl Event {
    /// Returns the event's type as the protocol spells it, such as `claim.acquired`.
    pub fn type_name(&self) -> String {
        self.type_name.to_owned()
    }

    /// Returns the resource or the message id that the event is about, if there is one.
    pub fn subject(&self) -> Option<&str> {
        match &self.payload {
            Payload::ClaimAcquired(grant) | Payload::ClaimRenewed(grant) => {
                Some(grant.resource.as_str())
            }
            Payload::ClaimReleased(release) | Payload::ClaimForceReleased(release) => {
                Some(release.resource.as_str())
            }
            Payload::SessionClosed(SessionClosed::Finished { message_id, .. })
            | Payload::MessageRecorded(MessageRecorded { message_id, .. })
            | Payload::MessageRetrieved(ReceiptChange { message_id, .. })
            | Payload::MessageAcknowledged(ReceiptChange { message_id, .. })
            | Payload::OfferSucceeded(Offer { message_id, .. })
            | Payload::OfferFailed(Offer { message_id, .. }) => Some(message_id.as_str()),
            Payload::WorkspaceMaterialised(_)
            | Payload::SessionOpened(_)
            | Payload::SessionClosed(SessionClosed::Plain {})
            | Payload::IntentPublished(_)
            | Payload::IntentCleared {} => None,
        }
    }
}

/// What happened. There is one variant for each type of event.
#[derive(Debug, Clone, Serialize, IntoStaticStr)]
#[serde(untagged)]
pub(crate) enum Payload {
    #[strum(serialize = "workspace.materialised")]
    WorkspaceMaterialised(HistoryStart),
    #[strum(serialize = "session.opened")]
    SessionOpened(SessionOpened),
    #[strum(serialize = "session.closed")]
    SessionClosed(SessionClosed),
    #[strum(serialize = "intent.published")]
    IntentPublished(IntentPublished),
    #[strum(serialize = "intent.cleared")]
    IntentCleared {},
    #[strum(serialize = "claim.acquired")]
    ClaimAcquired(ClaimGrant),
    #[strum(serialize = "claim.renewed")]
    ClaimRenewed(ClaimGrant),
    #[strum(serialize = "claim.released")]
    ClaimReleased(ClaimRelease),
    #[strum(serialize = "claim.force_released")]
    ClaimForceReleased(ClaimRelease),
    #[strum(serialize = "message.recorded")]
    MessageRecorded(MessageRecorded),
    #[strum(serialize = "message.retrieved")]
    MessageRetrieved(ReceiptChange),
    #[strum(serialize = "message.acknowledged")]
    MessageAcknowledged(ReceiptChange),
    #[strum(serialize = "message.offer_succeeded")]
    OfferSucceeded(Offer),
    #[strum(serialize = "message.offer_failed")]
    OfferFailed(Offer),
}

impl Payload {
    pub(crate) fn type_name(&self) -> &'static str {
        self.into()
    }

    /// Reads a stored payload. Returns `None` if the type is unknown or the JSON does not fit it.
    pub(crate) fn parse(type_name: &str, json: &str) -> Option<Self> {
        let parsed = match type_name {
            "workspace.materialised" => from_str(json).map(Self::WorkspaceMaterialised),
            "session.opened" => from_str(json).map(Self::SessionOpened),
            "session.closed" => from_str(json).map(Self::SessionClosed),
            "intent.published" => from_str(json).map(Self::IntentPublished),
            "intent.cleared" => Ok(Self::IntentCleared {}),
            "claim.acquired" => from_str(json).map(Self::ClaimAcquired),
            "claim.renewed" => from_str(json).map(Self::ClaimRenewed),
            "claim.released" => from_str(json).map(Self::ClaimReleased),
            "claim.force_released" => from_str(json).map(Self::ClaimForceReleased),
            "message.recorded" => from_str(json).map(Self::MessageRecorded),
            "message.retrieved" => from_str(json).map(Self::MessageRetrieved),
            "message.acknowledged" => from_str(json).map(Self::MessageAcknowledged),
            "message.offer_succeeded" => from_str(json).map(Self::OfferSucceeded),
            "message.offer_failed" => from_str(json).map(Self::OfferFailed),
            _ => return None,
        };
        // The parser's error is dropped because it quotes the text, which a sandbox may have written.
        parsed.ok()
    }
}

/// Why a workspace began to keep history.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(tag = "reason", rename_all = "snake_case")]
pub(crate) enum HistoryStart {
    SecondLiveSession,
    #[serde(rename = "durable_object")]
    FirstClaimOrMessage,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(crate) enum SessionOpened {
    /// The session was already open when history began.
    BeforeHistory { session_id: SessionId },
    /// The session has just opened, possibly under the id of one that had ended.
    Now { replaced: Option<SessionId> },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(crate) enum SessionClosed {
    /// The session ran `acc finish`, which recorded this handoff.
    Finished {
        cause: CloseCause,
        message_id: MessageId,
        released_claim_ids: Vec<ClaimId>,
    },
    /// The session ended in any other way.
    Plain {},
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CloseCause {
    Finish,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub(crate) enum IntentPublished {
    /// The session already had an intent when history began.
    BeforeHistory { session_id: SessionId },
    /// The session has just declared its intent.
    Now {
        mode: IntentMode,
        state: IntentState,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClaimGrant {
    pub(crate) claim_id: ClaimId,
    pub(crate) resource: Resource,
    pub(crate) mode: ClaimMode,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ClaimRelease {
    pub(crate) claim_id: ClaimId,
    pub(crate) resource: Resource,
    pub(crate) owner_session_id: SessionId,
    pub(crate) authority: Option<Authority>,
    pub(crate) reason: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct MessageRecorded {
    pub(crate) message_id: MessageId,
    pub(crate) thread_id: MessageId,
    pub(crate) recipient_participant_ids: Vec<ParticipantId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReceiptChange {
    pub(crate) message_id: MessageId,
    pub(crate) recipient_participant_id: ParticipantId,
}

/// An attempt to bring a message to a session, either by a wake or in a hook's context.
#[derive(Debug, Clone, Serialize, Deserialize)]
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
mod tests {
    use super::Payload;

    /// Each line has the types that share a payload, and that payload as the first release stored it.
    const STORED: &str = r#"workspace.materialised {"reason":"second_live_session"}
workspace.materialised {"reason":"durable_object"}
session.opened {"replaced":null}
session.opened {"replaced":"s"}
session.opened,intent.published {"sessionId":"s"}
session.closed,intent.cleared {}
session.closed {"cause":"finish","messageId":"m","releasedClaimIds":["c"]}
intent.published {"mode":"edit","state":"active"}
claim.acquired,claim.renewed {"claimId":"c","resource":"file:a","mode":"shared"}
claim.released,claim.force_released {"claimId":"c","resource":"file:a","ownerSessionId":"s","authority":null,"reason":"r"}
message.recorded {"messageId":"m","threadId":"t","recipientParticipantIds":["p"]}
message.retrieved,message.acknowledged {"messageId":"m","recipientParticipantId":"p"}
message.offer_succeeded {"messageId":"m","recipientParticipantId":"p","targetSessionId":"s","transport":"t","adapterId":"a","clientVersion":null}
message.offer_failed {"messageId":"m","recipientParticipantId":"p","targetSessionId":"s","transport":"t","adapterId":"a","clientVersion":"1","safeErrorCode":"recipient_busy"}"#;

    #[test]
    fn every_stored_payload_is_written_back_unchanged() {
        for line in STORED.lines() {
            let (type_names, json) = line.split_once(' ').unwrap();
            for type_name in type_names.split(',') {
                let payload = Payload::parse(type_name, json).expect(line);
                assert_eq!(payload.type_name(), type_name);
                assert_eq!(serde_json::to_string(&payload).unwrap(), json);
            }
        }
    }

    #[test]
    fn an_unknown_type_or_a_payload_of_another_shape_is_refused() {
        assert!(Payload::parse("claim.stolen", "{}").is_none());
        assert!(Payload::parse("claim.acquired", "{}").is_none());
        assert!(Payload::parse("session.closed", "not JSON").is_none());
    }
}
