//! Reading mail. A receipt moves only forward, and only by its recipient.

use super::page::Paging;
use crate::operations::{Inbox, InboxArgs};
use serde::Serialize;
use serde_json::json;

use super::{Coordinator, Page, Transaction};
use crate::id::{Credentials, MessageId, ParticipantId};
use crate::records::{Message, Receipt, Session, Summary};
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
    /// Lists the inbox, reads one message of it, or waits for a new one.
    pub fn inbox(&mut self, credentials: &Credentials, request: &InboxArgs) -> Result<Inbox> {
        let paging = Paging {
            cursor: request.cursor.clone(),
            limit: request.limit,
        };
        match (&request.message_id, request.wait_seconds) {
            (Some(id), None) if paging.cursor.is_none() && paging.limit.is_none() => {
                Ok(Inbox::Message(Box::new([self.read(credentials, id)?])))
            }
            (Some(_), _) => Err(Error::usage(
                "`messageId` takes no `cursor`, `limit` or `waitSeconds`",
            )),
            (None, Some(_)) if paging.cursor.is_some() => {
                Err(Error::usage("`waitSeconds` takes no `cursor`"))
            }
            (None, Some(seconds)) => self
                .wait_for_mail(
                    credentials,
                    &paging,
                    std::time::Duration::from_secs(seconds),
                )
                .map(Inbox::Page),
            (None, None) => self.list_inbox(credentials, &paging).map(Inbox::Page),
        }
    }

    /// Lists what is unread or still owed. It shows no body and moves no receipt.
    pub fn list_inbox(
        &mut self,
        credentials: &Credentials,
        paging: &Paging,
    ) -> Result<Page<Entry>> {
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
                .map(|(message, receipt_row)| InboxMessage {
                    message,
                    receipt: receipt_row.receipt,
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
            tx.advance(&session, &tx.own_receipt(&session, id)?, to)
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
        let receipt_row = self.own_receipt(session, id)?;
        Ok((self.message(id)?, receipt_row))
    }

    fn own_receipt(&self, session: &Session, id: &MessageId) -> StoreResult<ReceiptRow> {
        Ok(self
            .db
            .receipt_row(id, &session.participant_id)?
            .ok_or_else(|| {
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
        let receipt_row = self
            .db
            .receipt_row(&id, me)?
            .ok_or_else(|| paging.unknown_cursor())?;
        Ok(Position {
            sent_at: receipt_row.sent_at,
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
        let mut receipt_row = before.clone();
        if receipt_row.receipt.state >= to {
            return Ok(receipt_row.receipt);
        }
        (receipt_row.receipt.state, receipt_row.receipt.updated_at) = (to, self.now);
        let last = if receipt_row.obligation == Obligation::None {
            ReceiptState::Retrieved
        } else {
            ReceiptState::Acknowledged
        };
        receipt_row.is_listed &= to < last;
        if receipt_row.wake == WakeState::Deferred {
            receipt_row.wake = WakeState::Unsent;
        }
        self.db.save_receipt(Some(before), &receipt_row)?;
        // An offer has an event of its own, which names the transport.
        if to > ReceiptState::Offered {
            let payload = json!({"messageId": receipt_row.receipt.message_id, "recipientParticipantId": recipient.participant_id});
            self.record(&recipient.session_id, &format!("message.{to}"), &payload)?;
        }
        Ok(receipt_row.receipt)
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
