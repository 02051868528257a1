//! Records both ends of a message that goes from one workspace to another, or that follows its
//! conversation from one participant to another.

use acc_platform::process::Liveness;

use super::Transaction;
use crate::events::HistoryStart;
use crate::id::{self, BindingKey, MessageId, ParticipantId, WorkspaceId};
use crate::records::{Message, Receipt};
use crate::store::{ReceiptRow, StoreResult};
use crate::vocabulary::MessageKind;

/// One hook moves at most this many of a participant's messages.
const MAX_MOVED: usize = 200;

/// A message that waits for a participant that is not running.
pub(crate) struct LeftMail {
    pub(crate) receipt: Receipt,
    message: Message,
}

impl Transaction<'_> {
    /// Puts another workspace's message in the inbox of `recipient`, unless it has been there before.
    pub(crate) fn record_forwarded(
        &self,
        original: &Message,
        sender: &ParticipantId,
        recipient: &ParticipantId,
    ) -> StoreResult<Message> {
        let message = match self.db.message(&original.message_id)? {
            Some(message) => message,
            None => self.insert_copy(original, sender, vec![recipient.clone()])?,
        };
        self.queue_copy(&message, std::slice::from_ref(recipient), false)?;
        Ok(message)
    }

    /// Puts a message from elsewhere in the inbox of each of `recipients` that has not had it. One that
    /// `is_new` gets its event even if it has no recipient here.
    pub(super) fn queue_copy(
        &self,
        message: &Message,
        recipients: &[ParticipantId],
        is_new: bool,
    ) -> StoreResult<()> {
        let mut missing = Vec::new();
        for recipient in recipients {
            if self
                .db
                .receipt_row(&message.message_id, recipient)?
                .is_none()
            {
                self.db.add_participant(recipient, self.now)?;
                missing.push(recipient.clone());
            }
        }
        if missing.is_empty() && !is_new {
            return Ok(());
        }
        self.queue_receipts(message, missing)
    }

    /// Records a message from another workspace or machine, with the names that are used here.
    pub(super) fn insert_copy(
        &self,
        original: &Message,
        sender: &ParticipantId,
        to: Vec<ParticipantId>,
    ) -> StoreResult<Message> {
        let mut message = original.clone();
        message.stamp = self.db.stamp();
        message.number = self.db.last_number()?.next();
        message.answers = self.number_answered_by(&message.content)?;
        message.from_participant_id = sender.clone();
        message.addressed_as = to.iter().map(ToString::to_string).collect();
        message.to_participant_ids = to;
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
        self.apply_withdrawal(&message)?;
        if message.content.kind == MessageKind::Decision {
            self.record_decision(&message)?;
        }
        Ok(message)
    }

    /// Stops waiting for a recipient here, because its receipt is now kept elsewhere, or can never be.
    pub(crate) fn mark_forwarded(
        &self,
        id: &MessageId,
        address: &ParticipantId,
    ) -> StoreResult<()> {
        let Some(before) = self.db.receipt_row(id, address)? else {
            return Ok(());
        };
        self.db.unlist_receipt(&before)
    }

    /// Returns the mail of each participant but `own` that a conversation could be resumed as now.
    pub(crate) fn mail_left_by(
        &self,
        conversation: &BindingKey,
        own: Option<&ParticipantId>,
    ) -> StoreResult<Vec<LeftMail>> {
        let mut mail = Vec::new();
        for earlier in self.db.conversation(conversation)? {
            if earlier.is_superseded || own == Some(&earlier.participant) {
                continue;
            }
            let rows = self.db.waiting(&earlier.participant, MAX_MOVED)?;
            if rows.is_empty() || self.is_running(&earlier.participant)? {
                continue;
            }
            for ReceiptRow { receipt, .. } in rows {
                if let Some(message) = self.db.message(&receipt.message_id)? {
                    mail.push(LeftMail { receipt, message });
                }
            }
        }
        Ok(mail)
    }

    fn is_running(&self, participant: &ParticipantId) -> StoreResult<bool> {
        for session in self.sessions_not_left()? {
            if session.participant_id == *participant && session.liveness() == Liveness::Alive {
                return Ok(true);
            }
        }
        let mut live = self.live_sessions()?.into_iter();
        Ok(live.any(|entry| entry.session.participant_id == *participant))
    }

    /// Puts mail from the workspace `source` in the inbox of `successor`. What was shown is not shown again.
    pub(crate) fn adopt_mail(
        &self,
        mail: &[LeftMail],
        source: &WorkspaceId,
        successor: &ParticipantId,
    ) -> StoreResult<()> {
        let here = &self.workspace.id;
        for LeftMail { receipt, message } in mail {
            let from = &message.from_participant_id;
            let sender = match from.without_workspace() {
                Some(name) if name.at(here) == *from => name,
                Some(_) => from.clone(),
                None => from.at(source),
            };
            self.record_forwarded(message, &sender, successor)?;
            // The message may have been here before, if the conversation has come back.
            if let Some(before) = self.db.receipt_row(&message.message_id, successor)?
                && before.receipt.state <= receipt.state
            {
                let mut row = before.clone();
                (row.receipt.state, row.is_listed) = (receipt.state, true);
                self.db.save_receipt(Some(&before), &row)?;
            }
        }
        Ok(())
    }
}
