//! Reads messages and updates their receipts.
//!
//! A receipt goes from queued to offered, retrieved and acknowledged. It never goes back, and only
//! its recipient moves it.

use serde::Serialize;

use super::{Page, Paging, Transaction};
use crate::Error;
use crate::events::{Payload, ReceiptChange};
use crate::id::{MessageId, ParticipantId};
use crate::records::{Message, Receipt, Session, Summary};
use crate::store::{Position, ReceiptRow, StoreResult, WakeState};
use crate::vocabulary::{Obligation, ReceiptState};

/// A message in the caller's inbox, with the caller's receipt for it.
#[derive(Debug, Serialize)]
#[expect(missing_docs, reason = "the protocol documents each field")]
pub struct InboxMessage<M = Message> {
    pub message: M,
    pub receipt: Receipt,
}

/// A line in the listing of an inbox, which has no message body.
pub type InboxEntry = InboxMessage<Summary>;

impl Transaction<'_> {
    /// Returns one page of the messages that `recipient` has not read or still owes something for.
    pub(crate) fn inbox_page(
        &self,
        recipient: &ParticipantId,
        paging: &Paging,
    ) -> StoreResult<Page<InboxEntry>> {
        let mut before = None;
        if let Some(id) = paging.cursor_id()? {
            let Some(ReceiptRow { sent_at, .. }) = self.db.receipt_row(&id, recipient)? else {
                return Err(paging.unknown_cursor().into());
            };
            before = Some(Position { sent_at, id });
        }
        let limit = paging.rows_to_fetch()?;
        let rows = self.db.inbox(recipient, before.as_ref(), limit)?;
        Page::fill(paging, rows, |ReceiptRow { receipt, .. }| {
            let message = self.summary(&receipt.message_id)?;
            Ok((receipt.message_id.clone(), InboxEntry { message, receipt }))
        })
    }

    /// Returns the caller's receipt for a message. It fails if the message was not sent to the caller.
    pub(crate) fn own_receipt(&self, caller: &Session, id: &MessageId) -> StoreResult<ReceiptRow> {
        let recipient = &caller.participant_id;
        match self.db.receipt_row(id, recipient)? {
            Some(row) => Ok(row),
            None => Err(
                Error::conflict(format!("no message `{id}` was sent to {recipient}"))
                    .hint("`acc inbox` lists yours")
                    .detail("messageId", id)
                    .into(),
            ),
        }
    }

    /// Moves a receipt forward to `state`. A receipt that is that far already stays as it is.
    pub(crate) fn move_receipt(
        &self,
        recipient: &Session,
        before: &ReceiptRow,
        state: ReceiptState,
    ) -> StoreResult<Receipt> {
        let mut row = before.clone();
        if row.receipt.state >= state {
            return Ok(row.receipt);
        }
        row.receipt.state = state;
        row.receipt.updated_at = self.now;
        let leaves_inbox_at = match row.obligation {
            Obligation::None => ReceiptState::Retrieved,
            Obligation::Reply | Obligation::Acknowledge => ReceiptState::Acknowledged,
        };
        if state >= leaves_inbox_at {
            row.is_listed = false;
        }
        // The recipient has seen the message, so a wake that was put off is no longer needed.
        if row.wake == WakeState::Deferred {
            row.wake = WakeState::Unsent;
        }
        self.db.save_receipt(Some(before), &row)?;

        let event = match state {
            ReceiptState::Retrieved => Payload::MessageRetrieved,
            ReceiptState::Acknowledged => Payload::MessageAcknowledged,
            // Whoever offers a message records that event, because it names the transport.
            ReceiptState::Queued | ReceiptState::Offered => return Ok(row.receipt),
        };
        let change = ReceiptChange {
            message_id: row.receipt.message_id.clone(),
            recipient_participant_id: recipient.participant_id.clone(),
        };
        self.record_event(&recipient.session_id, &event(change))?;
        Ok(row.receipt)
    }

    /// Changes a receipt's wake state if it is still `from`, and returns whether it was.
    pub(crate) fn change_wake_state(
        &self,
        message: &MessageId,
        recipient: &ParticipantId,
        from: WakeState,
        to: WakeState,
    ) -> StoreResult<bool> {
        match self.db.receipt_row(message, recipient)? {
            Some(before) if before.wake == from => {
                let mut row = before.clone();
                row.wake = to;
                self.db.save_receipt(Some(&before), &row)?;
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// Returns a whole message, with its status if it is a decision.
    pub(crate) fn message(&self, id: &MessageId) -> StoreResult<Message> {
        let message = self.db.message(id)?.ok_or_else(|| unknown_message(id))?;
        Ok(Message {
            decision_status: self.decision_status(message.content.kind, id)?,
            ..message
        })
    }

    /// Returns a message without its body, with its status if it is a decision.
    pub(crate) fn summary(&self, id: &MessageId) -> StoreResult<Summary> {
        let summary = self.db.summary(id)?.ok_or_else(|| unknown_message(id))?;
        Ok(Summary {
            decision_status: self.decision_status(summary.kind, id)?,
            ..summary
        })
    }
}

fn unknown_message(id: &MessageId) -> Error {
    Error::data(format!("this workspace has no message `{id}`"))
        .hint("`acc sync --scope history` lists them")
        .detail("messageId", id)
}
