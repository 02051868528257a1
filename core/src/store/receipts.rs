//! Receipts. Each is written through [`Db::save_receipt`], which keeps the recipient's tallies true.

use super::columns::stored_as_text;
use rusqlite::{Params, params};
use strum::{AsRefStr, EnumString};

use super::{Db, Position, StoreResult};
use crate::Timestamp;
use crate::id::{MessageId, ParticipantId};
use crate::records::Receipt;
use crate::vocabulary::{Obligation, ReceiptState};

/// A receipt with what is kept beside it.
#[derive(Debug, Clone)]
pub(crate) struct ReceiptRow {
    pub(crate) receipt: Receipt,
    pub(crate) sender: ParticipantId,
    pub(crate) obligation: Obligation,
    pub(crate) sent_at: Timestamp,
    /// It still shows in the inbox.
    pub(crate) is_listed: bool,
    pub(crate) wake: WakeState,
}

/// Whether the recipient has been woken for a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, AsRefStr, EnumString)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum WakeState {
    Unsent,
    /// The sender could not reach it, so the sender's next hook will try.
    Deferred,
    Sent,
}

stored_as_text!(WakeState);

/// How many listed receipts a participant has, by what a turn says about them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct InboxCounts {
    pub(crate) queued: u32,
    /// Shown before, and still to be answered.
    pub(crate) replies: u32,
    /// Shown before, and still to be acknowledged.
    pub(crate) acknowledgements: u32,
}

/// The parts of an inbox that are read oldest first.
#[derive(Debug, Clone, Copy)]
pub(crate) enum InboxFilter {
    Queued,
    Owed,
}

impl ReceiptRow {
    pub(crate) fn is_queued(&self) -> bool {
        self.is_listed && self.receipt.state == ReceiptState::Queued
    }

    fn inbox_counts(&self) -> [i32; 3] {
        let is_owed =
            |obligation| self.is_listed && !self.is_queued() && self.obligation == obligation;
        [
            self.is_queued(),
            is_owed(Obligation::Reply),
            is_owed(Obligation::Acknowledge),
        ]
        .map(i32::from)
    }
}

impl Db<'_> {
    pub(crate) fn receipt_row(
        &self,
        message: &MessageId,
        recipient: &ParticipantId,
    ) -> StoreResult<Option<ReceiptRow>> {
        Ok(self
            .slots(
                1,
                "SELECT * FROM receipts WHERE message = ? AND recipient = ?",
                (message, recipient),
            )?
            .pop())
    }

    pub(crate) fn receipts_of(&self, message: &MessageId) -> StoreResult<Vec<ReceiptRow>> {
        self.slots(
            usize::MAX,
            "SELECT * FROM receipts WHERE message = ?",
            [message],
        )
    }

    /// Up to `limit` listed receipts from before `before`, newest first.
    pub(crate) fn inbox(
        &self,
        recipient: &ParticipantId,
        before: Option<&Position>,
        limit: usize,
    ) -> StoreResult<Vec<ReceiptRow>> {
        let (sent_at, id) = Position::bound(before);
        let sql = "SELECT * FROM receipts INDEXED BY inbox
                   WHERE is_listed AND recipient = ? AND (sent_at, message) < (?, ?)
                   ORDER BY sent_at DESC, message DESC";
        self.slots(limit, sql, (recipient, sent_at, id))
    }

    pub(crate) fn oldest_in_inbox(
        &self,
        recipient: &ParticipantId,
        part: InboxFilter,
        limit: usize,
    ) -> StoreResult<Vec<ReceiptRow>> {
        let sql = match part {
            InboxFilter::Queued => {
                "SELECT * FROM receipts INDEXED BY queued
                 WHERE is_listed AND state = 'queued' AND recipient = ? ORDER BY sent_at, message"
            }
            InboxFilter::Owed => {
                "SELECT * FROM receipts INDEXED BY owed
                 WHERE is_listed AND obligation != 'none' AND recipient = ? ORDER BY sent_at, message"
            }
        };
        self.slots(limit, sql, [recipient])
    }

    /// Up to `limit` receipts that anyone still owes something for.
    pub(crate) fn all_owed(&self, limit: usize) -> StoreResult<Vec<ReceiptRow>> {
        self.slots(
            limit,
            "SELECT * FROM receipts INDEXED BY owed WHERE is_listed AND obligation != 'none'",
            [],
        )
    }

    /// The first participant after `after` who owes `sender` something.
    pub(crate) fn next_owing_participant(
        &self,
        sender: &ParticipantId,
        after: &str,
    ) -> StoreResult<Option<ParticipantId>> {
        let sql = "SELECT recipient FROM receipts INDEXED BY awaited
                   WHERE is_listed AND obligation != 'none' AND sender = ? AND recipient > ? ORDER BY recipient";
        self.value(sql, (sender, after))
    }

    pub(crate) fn awaited(
        &self,
        sender: &ParticipantId,
        owing: &ParticipantId,
        limit: usize,
    ) -> StoreResult<Vec<ReceiptRow>> {
        let sql = "SELECT * FROM receipts INDEXED BY awaited
                   WHERE is_listed AND obligation != 'none' AND sender = ? AND recipient = ? ORDER BY sent_at";
        self.slots(limit, sql, [sender, owing])
    }

    pub(crate) fn deferred(
        &self,
        sender: &ParticipantId,
        limit: usize,
    ) -> StoreResult<Vec<ReceiptRow>> {
        self.slots(
            limit,
            "SELECT * FROM receipts INDEXED BY deferred WHERE wake = 'deferred' AND sender = ?",
            [sender],
        )
    }

    pub(crate) fn inbox_counts(&self, participant: &ParticipantId) -> StoreResult<InboxCounts> {
        let sql = "SELECT queued, replies, acknowledgements FROM participants WHERE id = ?";
        let inbox_counts = self.one(sql, [participant], |row| {
            Ok(InboxCounts {
                queued: row.get(0)?,
                replies: row.get(1)?,
                acknowledgements: row.get(2)?,
            })
        })?;
        Ok(inbox_counts.unwrap_or_default())
    }

    /// Writes `slot`, which `before` was read as in this transaction.
    pub(crate) fn save_receipt(
        &self,
        before: Option<&ReceiptRow>,
        receipt_row: &ReceiptRow,
    ) -> StoreResult<()> {
        let receipt = &receipt_row.receipt;
        self.run(
            "REPLACE INTO receipts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                receipt.message_id,
                receipt.recipient_participant_id,
                receipt.state,
                receipt.updated_at,
                receipt_row.sender,
                receipt_row.obligation,
                receipt_row.sent_at,
                receipt_row.is_listed,
                receipt_row.wake,
            ],
        )?;
        let (old, new) = (
            before.map(ReceiptRow::inbox_counts).unwrap_or_default(),
            receipt_row.inbox_counts(),
        );
        self.run(
            "UPDATE participants
             SET queued = queued + ?, replies = replies + ?, acknowledgements = acknowledgements + ? WHERE id = ?",
            (new[0] - old[0], new[1] - old[1], new[2] - old[2], &receipt.recipient_participant_id),
        )
    }

    fn slots(&self, limit: usize, sql: &str, values: impl Params) -> StoreResult<Vec<ReceiptRow>> {
        self.first(limit, sql, values, |row| {
            Ok(ReceiptRow {
                receipt: Receipt {
                    stamp: self.stamp(),
                    message_id: row.get(0)?,
                    recipient_participant_id: row.get(1)?,
                    state: row.get(2)?,
                    updated_at: row.get(3)?,
                },
                sender: row.get(4)?,
                obligation: row.get(5)?,
                sent_at: row.get(6)?,
                is_listed: row.get(7)?,
                wake: row.get(8)?,
            })
        })
    }
}
