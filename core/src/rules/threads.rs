//! Groups messages into conversations for `acc watch`. Reading them changes no receipt.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Transaction;
use crate::Timestamp;
use crate::id::{MessageId, ParticipantId};
use crate::records::{Message, Summary};
use crate::store::{HistoryFilter, ReceiptRow, StoreResult};

/// No query here loads more messages than this.
const MAX_MESSAGES: usize = 200;

/// A message and its replies.
#[derive(Debug)]
pub struct Thread {
    /// The first message, or a later one if the first has been pruned.
    pub root: Summary,
    /// The time of the newest message.
    pub last_at: Timestamp,
    /// The participants that still owe a reply or an acknowledgement.
    pub waiting_on: Vec<ParticipantId>,
}

impl Transaction<'_> {
    /// Returns the threads that wait for someone and then the other recent ones, each newest first.
    pub(crate) fn threads(&self) -> StoreResult<Vec<Thread>> {
        let mut threads = BTreeMap::new();
        for position in self.db.history(HistoryFilter::All, None, MAX_MESSAGES)? {
            self.add_thread_of(&position.id, &mut threads)?;
        }
        for ReceiptRow { receipt, .. } in self.db.all_owed(MAX_MESSAGES)? {
            let thread = self.add_thread_of(&receipt.message_id, &mut threads)?;
            thread.waiting_on.push(receipt.recipient_participant_id);
        }
        let mut threads: Vec<_> = threads.into_values().collect();
        threads.sort_by_key(|thread| (thread.waiting_on.is_empty(), Reverse(thread.last_at)));
        Ok(threads)
    }

    /// Returns the thread of a message, after adding it to `threads` if it is not there yet.
    fn add_thread_of<'t>(
        &self,
        id: &MessageId,
        threads: &'t mut BTreeMap<MessageId, Thread>,
    ) -> StoreResult<&'t mut Thread> {
        let message = self.summary(id)?;
        let (thread_id, last_at) = (message.thread_id.clone(), message.sent_at);
        let root = self.db.summary(&thread_id)?.unwrap_or(message);
        Ok(threads.entry(thread_id).or_insert(Thread {
            root,
            last_at,
            waiting_on: Vec::new(),
        }))
    }

    /// Returns a thread's first message and its newest replies, oldest first.
    pub(crate) fn thread(&self, id: &MessageId) -> StoreResult<Vec<Message>> {
        let mut messages = Vec::from_iter(self.db.message(id)?);
        for reply in self.db.replies(id, MAX_MESSAGES)?.iter().rev() {
            messages.extend(self.db.message(reply)?);
        }
        Ok(messages)
    }
}
