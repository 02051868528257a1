//! These queries count the wakes that each participant has had since a person last prompted it.

use super::{Db, StoreResult};
use crate::Timestamp;
use crate::id::{MessageId, ParticipantId};
use crate::records::Message;

impl Db<'_> {
    pub(crate) fn insert_wake(
        &self,
        recipient: &ParticipantId,
        message: &Message,
        now: Timestamp,
    ) -> StoreResult<()> {
        let values = (recipient, &message.message_id, &message.thread_id, now);
        self.run("REPLACE INTO wakes VALUES (?, ?, ?, ?)", values)
    }

    pub(crate) fn delete_wake(&self, recipient: &ParticipantId, id: &MessageId) -> StoreResult<()> {
        let sql = "DELETE FROM wakes WHERE recipient = ? AND message = ?";
        self.run(sql, (recipient, id))
    }

    pub(crate) fn delete_wakes_before(
        &self,
        recipient: &ParticipantId,
        time: Timestamp,
    ) -> StoreResult<()> {
        let sql = "DELETE FROM wakes WHERE recipient = ? AND woken_at < ?";
        self.run(sql, (recipient, time))
    }

    pub(crate) fn wakes_since(
        &self,
        recipient: &ParticipantId,
        time: Timestamp,
    ) -> StoreResult<u32> {
        let sql = "SELECT count(*) FROM wakes WHERE recipient = ? AND woken_at > ?";
        Ok(self.value(sql, (recipient, time))?.unwrap_or(0))
    }

    /// Counts the other messages in the thread of `message` that have woken its sender or `recipient`.
    pub(crate) fn wakes_in_thread(
        &self,
        recipient: &ParticipantId,
        message: &MessageId,
    ) -> StoreResult<u32> {
        let sql = "SELECT count(DISTINCT message) FROM messages CROSS JOIN wakes
                   WHERE id = ? AND recipient IN (?, sender) AND wakes.thread = messages.thread AND message != id";
        Ok(self.value(sql, (message, recipient))?.unwrap_or(0))
    }

    /// Returns whether `answer` is the first that its sender has given to a question or a request.
    pub(crate) fn is_first_answer(&self, answer: &Message) -> StoreResult<bool> {
        let sql = "SELECT 1 FROM messages WHERE id = ?1 AND obligation = 'reply' AND NOT EXISTS (
                     SELECT 1 FROM messages INDEXED BY replies
                     WHERE thread = ?2 AND in_reply_to = ?1 AND sender = ?3 AND id != ?4)";
        let (asked, sender) = (&answer.content.in_reply_to, &answer.from_participant_id);
        self.is_true(sql, (asked, &answer.thread_id, sender, &answer.message_id))
    }
}
