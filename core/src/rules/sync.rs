//! Builds the results of `acc sync` and the message threads of `acc watch`, without changing any receipt.
//!
//! The *scope* of a sync says what it returns: new events, those and a snapshot, or past messages.
//! A *cursor* names the last event or message that the caller has seen.
#![expect(missing_docs, reason = "docs/protocol.md lists the fields")]

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{Page, Paging, RosterRow, Transaction};
use crate::events::{Event, EventType};
use crate::id::{MessageId, ParticipantId};
use crate::records::{
    Attention, Claim, Intent, Message, Participant, Receipt, Session, Summary, WorkspaceRecord,
};
use crate::store::{HistoryFilter, Position, ReceiptRow, StoreResult};
use crate::vocabulary::{MessageKind, Scope};
use crate::{MessageNumber, Timestamp};

const SNAPSHOT_LIMIT: usize = 500;
/// A snapshot's messages with their receipts end at about this much JSON, and so does a page of events.
const MAX_LIST_BYTES: usize = 2 << 20;
/// Events are loaded this many at a time, because one that names many recipients is large.
const EVENTS_PER_QUERY: usize = 20;

/// The result of `acc sync`, whose shape depends on the scope.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Synced {
    Delta(Box<Delta>),
    History {
        scope: Scope,
        #[serde(flatten)]
        history: History,
    },
}

/// Holds the events since a cursor, and the `roster`, which lists the live sessions and those that
/// caused the events. With a snapshot, it lists every recorded session.
#[derive(Debug, Serialize)]
pub struct Delta {
    pub cursor: String,
    pub scope: Scope,
    /// This is true if at most one session is present, nothing needs attention and nothing is claimed.
    pub solo: bool,
    pub attention: Vec<Attention>,
    pub roster: Vec<RosterRow>,
    pub events: Vec<Event>,
    /// These are the numbers of the messages that the events are about, for text output.
    #[serde(skip)]
    pub numbers: BTreeMap<MessageId, MessageNumber>,
    /// Some events after the caller's cursor were pruned.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub gap: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Snapshot>,
}

pub(crate) struct EventPage {
    pub(crate) events: Vec<Event>,
    /// The sequence number after which the next page starts.
    pub(crate) last: i64,
    pub(crate) has_gap: bool,
}

/// A page of past messages without their bodies, or one whole message.
#[derive(Debug, Serialize)]
#[serde(tag = "view", rename_all = "lowercase")]
pub enum History {
    Summary(Page<Summary>),
    Message(Page<Message>),
}

/// All records of a workspace, except its events and its older messages.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Snapshot {
    pub workspace: Option<WorkspaceRecord>,
    pub participants: Vec<Participant>,
    pub sessions: Vec<Session>,
    pub intents: Vec<Intent>,
    pub claims: Vec<Claim>,
    pub messages: Vec<Message>,
    pub receipts: Vec<Receipt>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub older_messages: Option<usize>,
}

/// Each query that loads messages for threads stops at this many.
const THREAD_LIMIT: usize = 200;

/// A message and its replies.
#[derive(Debug)]
pub struct Thread {
    /// The first message, or a later one if `acc prune` has deleted the first.
    pub root: Summary,
    /// The time of the newest message.
    pub last_at: Timestamp,
    /// The participants that still owe a reply or an acknowledgement.
    pub waiting_on: Vec<ParticipantId>,
}

impl Transaction<'_> {
    /// Returns one page of past messages, of the given `kind` or else of all kinds. With
    /// `only_current`, it lists the decisions that no later decision has replaced or withdrawn.
    pub(crate) fn history_page(
        &self,
        kind: Option<MessageKind>,
        only_current: bool,
        paging: &Paging,
    ) -> StoreResult<Page<Summary>> {
        let filter = match kind {
            _ if only_current => HistoryFilter::Heads,
            Some(kind) => HistoryFilter::Kind(kind),
            None => HistoryFilter::All,
        };
        let mut before = None;
        if let Some(id) = self.cursor_id(paging)? {
            let sent_at = match self.db.summary(&id)? {
                Some(summary) if kind.is_none() || kind == Some(summary.kind) => summary.sent_at,
                _ => return Err(paging.unknown_cursor().into()),
            };
            before = Some(Position { sent_at, id });
        }
        let limit = paging.rows_to_fetch()?;
        let positions = self.db.history(filter, before.as_ref(), limit)?;
        Page::fill(paging, positions, |position| {
            Ok((position.id.clone(), self.summary(&position.id)?))
        })
    }

    /// Returns up to `limit` events after the sequence number `cursor`, and whether any that belong
    /// before or among them were pruned. A reader without a cursor has missed nothing.
    pub(crate) fn events_page(&self, cursor: Option<i64>, limit: usize) -> StoreResult<EventPage> {
        let mut page = EventPage {
            events: Vec::new(),
            last: cursor.unwrap_or(0),
            has_gap: false,
        };
        // A cursor beyond the log comes from a store that was removed, so the reader starts again.
        if page.last > self.db.last_sequence()? {
            (page.last, page.has_gap) = (0, true);
        }
        let mut bytes = 0;
        while page.events.len() < limit && bytes < MAX_LIST_BYTES {
            let wanted = EVENTS_PER_QUERY.min(limit - page.events.len());
            let events = self.db.events_after(page.last, wanted)?;
            if events.is_empty() {
                break;
            }
            for event in events {
                let sequence = event.sequence.parse().unwrap_or(page.last);
                // A log need not start at one, but it always starts with this event.
                let is_start =
                    page.last == 0 && event.event_type == EventType::WorkspaceMaterialised;
                page.has_gap |= cursor.is_some() && !is_start && sequence - page.last != 1;
                page.last = sequence;
                bytes += json_bytes(&event);
                page.events.push(event);
            }
        }
        Ok(page)
    }

    pub(crate) fn numbers_in(
        &self,
        events: &[Event],
    ) -> StoreResult<BTreeMap<MessageId, MessageNumber>> {
        let mut numbers = BTreeMap::new();
        for id in events.iter().filter_map(Event::message_id) {
            if let Some(number) = self.db.number_of(&id)? {
                numbers.insert(id, number);
            }
        }
        Ok(numbers)
    }

    pub(crate) fn snapshot(&self) -> StoreResult<Snapshot> {
        let newest = self.db.history(HistoryFilter::All, None, SNAPSHOT_LIMIT)?;
        let (mut messages, mut receipts) = (Vec::new(), Vec::new());
        let mut bytes = 0;
        for Position { id, .. } in &newest {
            let message = self.db.message(id)?;
            let rows = self.db.receipts_of(id)?.into_iter().rev();
            let its_receipts: Vec<_> = rows.map(|row| row.receipt).collect();
            bytes += json_bytes(&(&message, &its_receipts));
            if bytes > MAX_LIST_BYTES && !messages.is_empty() {
                break;
            }
            messages.extend(message);
            receipts.extend(its_receipts);
        }
        messages.reverse();
        receipts.reverse();
        let older = (self.db.message_count()? as usize).saturating_sub(messages.len());
        let sessions = self.db.all_sessions()?;
        let mut intents = Vec::new();
        for session in &sessions {
            if let Some(work) = session.work.clone() {
                intents.push(Intent {
                    stamp: self.db.stamp(),
                    session_id: session.session_id.clone(),
                    work,
                });
            }
        }
        let has_history = self.db.has_history()?;
        Ok(Snapshot {
            workspace: self.db.workspace()?.filter(|_| has_history),
            participants: self.db.participants()?,
            sessions,
            intents,
            claims: self.db.claims_expiring_from(Timestamp::EPOCH)?,
            messages,
            receipts,
            older_messages: (older > 0).then_some(older),
        })
    }

    /// Returns the threads in which someone still owes a reply or an acknowledgement, and then the
    /// other recent ones. Both groups are sorted newest first.
    pub(crate) fn threads(&self) -> StoreResult<Vec<Thread>> {
        let mut messages = Vec::new();
        for position in self.db.history(HistoryFilter::All, None, THREAD_LIMIT)? {
            messages.push((position.id, None));
        }
        for ReceiptRow { receipt, .. } in self.db.all_owed(THREAD_LIMIT)? {
            messages.push((receipt.message_id, Some(receipt.recipient_participant_id)));
        }
        let mut threads = BTreeMap::new();
        for (id, owing_participant) in messages {
            let message = self.summary(&id)?;
            let (thread_id, last_at) = (message.thread_id.clone(), message.sent_at);
            let root = self.db.summary(&thread_id)?.unwrap_or(message);
            let thread = threads.entry(thread_id).or_insert(Thread {
                root,
                last_at,
                waiting_on: Vec::new(),
            });
            thread.waiting_on.extend(owing_participant);
        }
        let mut threads: Vec<_> = threads.into_values().collect();
        threads.sort_by_key(|thread| (thread.waiting_on.is_empty(), Reverse(thread.last_at)));
        Ok(threads)
    }

    /// Returns a thread's first message and its newest replies, oldest first.
    pub(crate) fn thread(&self, id: &MessageId) -> StoreResult<Vec<Message>> {
        let mut messages = Vec::from_iter(self.db.message(id)?);
        for reply in self.db.replies(id, THREAD_LIMIT)?.iter().rev() {
            messages.extend(self.db.message(reply)?);
        }
        for message in &mut messages {
            message.is_proven = self.is_proven(message);
        }
        Ok(messages)
    }
}

fn json_bytes(value: &impl Serialize) -> usize {
    serde_json::to_vec(value)
        .expect("records are plain JSON")
        .len()
}
