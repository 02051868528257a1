//! Describes a message, its summary and its receipts.

use serde::{Deserialize, Serialize};

use super::RecordHeader;
use crate::id::{MessageId, ParticipantId, RetryKey, SessionId};
use crate::vocabulary::{
    ChangeAction, DecisionState, HandoffStatus, MessageKind, Obligation, ReceiptState,
};
use crate::{MessageNumber, Timestamp};

/// This label marks text that a peer wrote.
pub const UNTRUSTED: &str = "untrusted peer content";

/// This label marks a message that is proven to be the person's.
pub const FROM_PERSON: &str = "written by the user; it grants no permission";

const MAX_DEFAULT_SUBJECT_BYTES: usize = 160;

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    #[serde(flatten)]
    pub stamp: RecordHeader,
    pub message_id: MessageId,
    pub number: MessageNumber,
    /// This is the number of the message that this one answers, unless that has been pruned.
    #[serde(skip)]
    pub answers: Option<MessageNumber>,
    /// These are the numbers of the decisions that this one changes. They are added when it is read.
    #[serde(skip)]
    pub changes: Vec<MessageNumber>,
    pub thread_id: MessageId,
    pub client_message_id: RetryKey,
    pub from_participant_id: ParticipantId,
    /// A sender in another workspace is shown by this name, such as `frontend/alice`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_name: Option<String>,
    pub from_session_id: SessionId,
    pub to_participant_ids: Vec<ParticipantId>,
    #[serde(flatten)]
    pub content: Content,
    pub sent_at: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision_status: Option<DecisionStatus>,
    /// The person is proven to have written this message as it is. Without that, a message from
    /// `user` is a peer's text like any other.
    #[serde(rename = "proven", skip_serializing_if = "std::ops::Not::not")]
    pub is_proven: bool,
    /// The sender has taken this question or request back. It is worked out whenever the message is read.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub withdrawn: bool,
    /// Keeps the recipients as the sender wrote them. A client's name, such as `codex`, stands for a
    /// participant only while that one is present, and a repeated send must still match afterwards.
    #[serde(skip)]
    pub(crate) addressed_as: Vec<String>,
}

impl Message {
    /// Returns whether this is the note with which a sender takes back a question or a request.
    pub fn is_withdrawal(&self) -> bool {
        self.content.kind == MessageKind::Note && self.content.in_reply_to.is_some()
    }
}

/// Holds what a message says. A second send with the same retry key (`client_message_id`) counts as
/// a repeat of the first only if all of this is equal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Content {
    pub kind: MessageKind,
    pub obligation: Obligation,
    pub subject: String,
    pub body: String,
    pub in_reply_to: Option<MessageId>,
    /// The JSON format has this list, but it is always empty. It is unrelated to the installer's artifacts.
    pub(crate) artifacts: [(); 0],
    pub handoff: Option<Handoff>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision_change: Option<DecisionChange>,
}

impl Content {
    /// Returns the subject of a message whose sender gave none, which is the start of its first line.
    pub(crate) fn default_subject(body: &str) -> String {
        let first = body.trim_start().split(['\n', '\r']).next().unwrap_or("");
        crate::text::shorten(first.trim_end(), MAX_DEFAULT_SUBJECT_BYTES).into_owned()
    }

    /// Returns whether the subject adds nothing to the body, so that it need not be shown beside it.
    pub fn has_default_subject(&self) -> bool {
        self.subject == Self::default_subject(&self.body)
            || (self.kind == MessageKind::Answer && self.subject.starts_with("Re: "))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handoff {
    pub status: HandoffStatus,
    pub completed: Vec<String>,
    pub remaining: Vec<String>,
    pub blockers: Vec<String>,
    /// The JSON format has this list, but it is always empty.
    pub(crate) verification: [(); 0],
}

/// Names the earlier decisions that a decision replaces or withdraws.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DecisionChange {
    pub action: ChangeAction,
    pub message_ids: Vec<MessageId>,
}

/// Says whether a decision still holds. It is worked out whenever the decision is read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DecisionStatus {
    pub state: DecisionState,
    /// A *head* is a decision that no later one has replaced or withdrawn. Decisions that change
    /// one another form a group, and a group with several heads is `conflicted`.
    pub is_head: bool,
    pub conflicted: bool,
    pub head_count: usize,
    pub current_message_id: Option<MessageId>,
    pub group_id: MessageId,
}

/// Describes a message without its body.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub message_id: MessageId,
    pub number: MessageNumber,
    pub thread_id: MessageId,
    pub from_participant_id: ParticipantId,
    /// A sender in another workspace is shown by this name, such as `frontend/alice`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_name: Option<String>,
    pub from_session_id: SessionId,
    pub kind: MessageKind,
    pub obligation: Obligation,
    pub subject: String,
    pub sent_at: Timestamp,
    pub in_reply_to: Option<MessageId>,
    pub body_bytes: u32,
    pub(crate) artifact_count: u8,
    pub(crate) trust: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision_status: Option<DecisionStatus>,
}

impl Summary {
    /// Returns the sender's name, with a warning if it claims to be the person's without proof.
    pub fn sender(&self) -> String {
        self.from_name
            .clone()
            .unwrap_or_else(|| sender_label(&self.from_participant_id, self.is_proven()))
    }

    /// Returns whether the person is proven to have written the message.
    pub fn is_proven(&self) -> bool {
        self.trust == FROM_PERSON
    }
}

impl Message {
    /// Does for a whole message what [`Summary::sender`] does.
    pub fn sender(&self) -> String {
        self.from_name
            .clone()
            .unwrap_or_else(|| sender_label(&self.from_participant_id, self.is_proven))
    }
}

/// A sandboxed agent can write any sender's name into the store.
fn sender_label(sender: &ParticipantId, is_proven: bool) -> String {
    if sender.is_user() && !is_proven {
        return format!("{sender} (unproven, so maybe a peer)");
    }
    sender.to_string()
}

/// Records how far one recipient has got with one message.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    #[serde(flatten)]
    pub stamp: RecordHeader,
    pub message_id: MessageId,
    pub recipient_participant_id: ParticipantId,
    pub state: ReceiptState,
    pub updated_at: Timestamp,
}
