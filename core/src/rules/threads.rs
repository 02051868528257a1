//! Conversations, for a person who is looking on. Nothing here moves a receipt.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Coordinator;
use crate::id::{MessageId, ParticipantId};
use crate::records::{Message, Summary};
use crate::store::HistoryFilter;
use crate::{Result, Timestamp};

/// How many messages are looked at, of the newest and of those that are owed.
const WINDOW: usize = 200;

/// A message and its replies.
#[derive(Debug)]
pub struct Thread {
    /// The first message, or the oldest that is left of it.
    pub root: Summary,
    /// When it last grew.
    pub last_at: Timestamp,
    /// Who still owes a reply or an acknowledgement.
    pub waiting_on: Vec<ParticipantId>,
}

impl Coordinator<'_> {
    /// The threads that wait for someone, and then the other recent ones, each newest first.
    pub fn threads(&mut self) -> Result<Vec<Thread>> {
        self.view(|tx| {
            let recent = tx.db.history(HistoryFilter::All, None, WINDOW)?.into_iter();
            let recent = recent.map(|position| (position.id, None));
            let owed = tx
                .db
                .all_owed(WINDOW)?
                .into_iter()
                .map(|receipt_row| receipt_row.receipt);
            let owed = owed.map(|owed| (owed.message_id, Some(owed.recipient_participant_id)));
            let mut threads = BTreeMap::new();
            for (id, owing) in recent.chain(owed) {
                let message = tx.summary(&id)?;
                let (thread_id, last_at) = (message.thread_id.clone(), message.sent_at);
                let root = tx.db.summary(&thread_id)?.unwrap_or(message);
                let thread = threads.entry(thread_id).or_insert(Thread {
                    root,
                    last_at,
                    waiting_on: Vec::new(),
                });
                thread.waiting_on.extend(owing);
            }
            let mut threads: Vec<_> = threads.into_values().collect();
            threads.sort_by_key(|thread| (thread.waiting_on.is_empty(), Reverse(thread.last_at)));
            Ok(threads)
        })
    }

    /// A thread's first message and its newest replies, oldest first.
    pub fn thread(&mut self, id: &MessageId) -> Result<Vec<Message>> {
        self.view(|tx| {
            let replies = tx.db.replies(id, WINDOW)?;
            let ids = std::iter::once(id).chain(replies.iter().rev());
            ids.filter_map(|id| tx.db.message(id).transpose()).collect()
        })
    }
}
