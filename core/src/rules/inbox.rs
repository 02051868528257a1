//! Reading mail. A receipt moves only forward, and only by its recipient.

use serde::Serialize;
use serde_json::json;

use super::{Coordinator, Page, Transaction};
use crate::id::{Credentials, MessageId, ParticipantId};
use crate::records::{Message, Receipt, Session, Summary};
use crate::requests::Paging;
use crate::store::{Position, ReceiptRow, StoreResult, WakeState};
use crate::vocabulary::{Obligation, ReceiptState};
use crate::{Error, Result};

/// A line of the inbox.
#[derive(Debug, Serialize)]
pub struct Entry {
    /// The message, without its body.
    pub message: Summary,
    /// The caller's receipt.
    pub receipt: Receipt,
}

/// A whole message from the inbox.
#[derive(Debug, Serialize)]
pub struct InboxMessage {
    /// The message.
    pub message: Message,
    /// The caller's receipt.
    pub receipt: Receipt,
}

impl Coordinator<'_> {
    /// Lists what is unread or still owed. It shows no body and moves no receipt.
    pub fn inbox(&mut self, credentials: &Credentials, paging: &Paging) -> Result<Page<Entry>> {
        self.view_as(credentials, |tx, session| {
            let me = &session.participant_id;
            let before = paging
                .cursor
                .as_ref()
                .map(|cursor| tx.inbox_position(me, cursor, paging))
                .transpose()?;
            let slots = tx.db.inbox(me, before.as_ref(), paging.candidates()?)?;
            Page::fill(paging, slots, |ReceiptRow { receipt, .. }| {
                Ok((
                    receipt.message_id.clone(),
                    Entry {
                        message: tx.summary(&receipt.message_id)?,
                        receipt,
                    },
                ))
            })
        })
    }

    /// Gives one whole message and marks it retrieved.
    pub fn read(&mut self, credentials: &Credentials, message: &str) -> Result<InboxMessage> {
        let id = MessageId::parse(message)?;
        let mut letter = self.view_as(credentials, |tx, session| {
            tx.addressed(session, &id)
                .map(|(message, slot)| InboxMessage {
                    message,
                    receipt: slot.receipt,
                })
        })?;
        if letter.receipt.state < ReceiptState::Retrieved {
            match self.move_receipt(credentials, &id, ReceiptState::Retrieved) {
                Ok(receipt) => letter.receipt = receipt,
                // On a full or read-only disk it can still be read. It stays unread, as its receipt says.
                Err(error) if error.is_unwritable() => {}
                Err(error) => return Err(error),
            }
        }
        Ok(letter)
    }

    /// Settles a message without answering it.
    pub fn acknowledge(&mut self, credentials: &Credentials, message: &str) -> Result<Receipt> {
        self.move_receipt(
            credentials,
            &MessageId::parse(message)?,
            ReceiptState::Acknowledged,
        )
    }

    fn move_receipt(
        &mut self,
        credentials: &Credentials,
        id: &MessageId,
        to: ReceiptState,
    ) -> Result<Receipt> {
        self.change_as(credentials, |tx, session| {
            tx.advance(&session, &tx.own_slot(&session, id)?, to)
        })
    }
}

impl Transaction<'_> {
    /// A message that was sent to `session`'s participant.
    pub(super) fn addressed(
        &self,
        session: &Session,
        id: &MessageId,
    ) -> StoreResult<(Message, ReceiptRow)> {
        let slot = self.own_slot(session, id)?;
        Ok((self.message(id)?, slot))
    }

    fn own_slot(&self, session: &Session, id: &MessageId) -> StoreResult<ReceiptRow> {
        Ok(self.db.slot(id, &session.participant_id)?.ok_or_else(|| {
            Error::conflict(format!(
                "no message `{id}` was sent to {}",
                session.participant_id
            ))
            .hint("`acc inbox` lists yours")
            .detail("messageId", id)
        })?)
    }

    fn inbox_position(
        &self,
        me: &ParticipantId,
        cursor: &str,
        paging: &Paging,
    ) -> StoreResult<Position> {
        let id = MessageId::parse(cursor).map_err(|_| paging.unknown_cursor())?;
        let slot = self
            .db
            .slot(&id, me)?
            .ok_or_else(|| paging.unknown_cursor())?;
        Ok(Position {
            sent_at: slot.sent_at,
            id,
        })
    }

    /// Moves a receipt on to `to`. One that is there already, or further, stays as it is.
    pub(crate) fn advance(
        &self,
        recipient: &Session,
        before: &ReceiptRow,
        to: ReceiptState,
    ) -> StoreResult<Receipt> {
        let mut slot = before.clone();
        if slot.receipt.state >= to {
            return Ok(slot.receipt);
        }
        (slot.receipt.state, slot.receipt.updated_at) = (to, self.now);
        let last = if slot.obligation == Obligation::None {
            ReceiptState::Retrieved
        } else {
            ReceiptState::Acknowledged
        };
        slot.is_listed &= to < last;
        if slot.wake == WakeState::Deferred {
            slot.wake = WakeState::Unsent;
        }
        self.db.save_slot(Some(before), &slot)?;
        // An offer has an event of its own, which names the transport.
        if to > ReceiptState::Offered {
            let payload = json!({"messageId": slot.receipt.message_id, "recipientParticipantId": recipient.participant_id});
            self.record(&recipient.session_id, &format!("message.{to}"), &payload)?;
        }
        Ok(slot.receipt)
    }

    /// A whole message, with its decision status.
    pub(crate) fn message(&self, id: &MessageId) -> StoreResult<Message> {
        let message = self.db.message(id)?.ok_or_else(|| unknown_message(id))?;
        Ok(Message {
            decision_status: self.decision_status(message.content.kind, id)?,
            ..message
        })
    }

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
