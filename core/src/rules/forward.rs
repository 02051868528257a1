//! Records both ends of a message that goes from one workspace to another.

use super::Transaction;
use crate::escape;
use crate::events::{HistoryStart, MessageRecorded, Payload};
use crate::id::{self, MessageId, ParticipantId};
use crate::records::{Message, Receipt};
use crate::store::{Priority, ReceiptRow, StoreResult, WakeState};
use crate::vocabulary::{MessageKind, ReceiptState};

impl Transaction<'_> {
    /// Puts another workspace's message in the inbox of `recipient`, unless it has been there before.
    pub(crate) fn record_forwarded(
        &self,
        original: &Message,
        sender: &ParticipantId,
        recipient: &ParticipantId,
    ) -> StoreResult<Message> {
        let (id, actor) = (&original.message_id, &original.from_session_id);
        let message = match self.db.message(id)? {
            Some(message) => message,
            None => self.insert_copy(original, sender, recipient)?,
        };
        if self.db.receipt_row(id, recipient)?.is_some() {
            return Ok(message);
        }
        self.db.add_participant(recipient, self.now)?;
        let content = &message.content;
        let size = escape::inline(&content.subject).len() + escape::block(&content.body).len();
        let row = ReceiptRow {
            receipt: Receipt {
                stamp: self.db.stamp(),
                message_id: id.clone(),
                recipient_participant_id: recipient.clone(),
                state: ReceiptState::Queued,
                updated_at: self.now,
            },
            sender: sender.clone(),
            obligation: message.content.obligation,
            sent_at: message.sent_at,
            is_listed: true,
            wake: WakeState::Unsent,
            priority: Priority::of(&message),
            size: u32::try_from(size).unwrap_or(u32::MAX),
            is_named: false,
        };
        self.db.save_receipt(None, &row)?;
        let recorded = MessageRecorded {
            message_id: id.clone(),
            thread_id: message.thread_id.clone(),
            recipient_participant_ids: vec![recipient.clone()],
        };
        self.record_event(actor, &Payload::MessageRecorded(recorded))?;
        Ok(message)
    }

    fn insert_copy(
        &self,
        original: &Message,
        sender: &ParticipantId,
        recipient: &ParticipantId,
    ) -> StoreResult<Message> {
        let mut message = original.clone();
        message.stamp = self.db.stamp();
        message.number = self.db.last_number()?.next();
        message.answers = self.number_answered_by(&message.content)?;
        message.from_participant_id = sender.clone();
        message.to_participant_ids = vec![recipient.clone()];
        message.addressed_as = vec![recipient.to_string()];
        // The sender's own store recognises its retries, and may allow a key again after a prune.
        message.client_message_id = id::generate("client", self.world);
        // A decision can change only those that have reached this workspace too.
        if let Some(mut change) = message.content.decision_change.take() {
            for id in std::mem::take(&mut change.message_ids) {
                if self.db.decision(&id)?.is_some() {
                    change.message_ids.push(id);
                }
            }
            message.content.decision_change = (!change.message_ids.is_empty()).then_some(change);
        }
        self.start_history(&message.from_session_id, HistoryStart::FirstClaimOrMessage)?;
        self.db.add_participant(sender, self.now)?;
        self.db.insert_message(&message)?;
        if message.content.kind == MessageKind::Decision {
            self.record_decision(&message)?;
        }
        Ok(message)
    }

    /// Stops waiting for a recipient here, because its receipt is now kept in its own workspace.
    pub(crate) fn mark_forwarded(
        &self,
        id: &MessageId,
        address: &ParticipantId,
    ) -> StoreResult<()> {
        let Some(before) = self.db.receipt_row(id, address)? else {
            return Ok(());
        };
        let mut row = before.clone();
        row.is_listed = false;
        self.db.save_receipt(Some(&before), &row)
    }
}
