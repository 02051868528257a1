//! Lists the messages to which a participant still awaits an answer.
#![expect(missing_docs, reason = "docs/protocol.md lists the fields")]

use serde::Serialize;

use super::Transaction;
use crate::Timestamp;
use crate::id::{MessageId, ParticipantId};
use crate::model::number::MessageNumber;
use crate::store::StoreResult;

/// At most this many are listed, so that a long backlog does not slow every status.
const MAX_AWAITED: usize = 20;

/// One recipient has yet to answer or acknowledge one message.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Awaited {
    pub message_id: MessageId,
    pub number: MessageNumber,
    pub subject: String,
    pub sent_at: Timestamp,
    pub participant_id: ParticipantId,
}

impl Transaction<'_> {
    pub(crate) fn awaited_by(&self, sender: &ParticipantId) -> StoreResult<Vec<Awaited>> {
        let mut awaited = Vec::new();
        let mut next = self.db.next_owing_participant(sender, "")?;
        while awaited.len() < MAX_AWAITED
            && let Some(recipient) = next
        {
            for row in self
                .db
                .awaited(sender, &recipient, MAX_AWAITED - awaited.len())?
            {
                let message = self.summary(&row.receipt.message_id)?;
                awaited.push(Awaited {
                    message_id: message.message_id,
                    number: message.number,
                    subject: message.subject,
                    sent_at: message.sent_at,
                    participant_id: recipient.clone(),
                });
            }
            next = self.db.next_owing_participant(sender, recipient.as_str())?;
        }
        awaited.sort_by_key(|each| each.sent_at);
        Ok(awaited)
    }
}
