//! Builds the results of `acc sync`: the events since a cursor, a snapshot of all records, and the
//! list of past messages. Reading them changes no receipt.
#![expect(missing_docs, reason = "the protocol documents each field")]

use serde::Serialize;

use super::{Page, Paging, RosterRow, Transaction};
use crate::Timestamp;
use crate::events::Event;
use crate::records::{
    Attention, Claim, Intent, Message, Participant, Receipt, Session, Summary, WorkspaceRecord,
};
use crate::store::{HistoryFilter, Position, StoreResult};
use crate::vocabulary::{MessageKind, Scope};

/// A snapshot holds only this many of the newest messages.
const MAX_MESSAGES: usize = 500;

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

/// The events since a cursor, and the present sessions.
#[derive(Debug, Serialize)]
pub struct Delta {
    pub cursor: String,
    pub scope: Scope,
    pub solo: bool,
    pub attention: Vec<Attention>,
    pub roster: Vec<RosterRow>,
    pub events: Vec<Event>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<Snapshot>,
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

impl Transaction<'_> {
    /// Returns one page of past messages of any `kind` or of one. With `only_current`, it lists the
    /// decisions that no later decision has changed.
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
        if let Some(id) = paging.cursor_id()? {
            let sent_at = match self.db.summary(&id)? {
                Some(summary) if kind.is_none() || kind == Some(summary.kind) => summary.sent_at,
                _ => return Err(paging.unknown_cursor().into()),
            };
            before = Some(Position { sent_at, id });
        }
        let limit = paging.rows_to_fetch()?;
        let positions = self.db.history(filter, before.as_ref(), limit)?;
        Page::fill(paging, positions, |Position { id, .. }| {
            let summary = self.summary(&id)?;
            Ok((id, summary))
        })
    }

    pub(crate) fn snapshot(&self) -> StoreResult<Snapshot> {
        let newest = self.db.history(HistoryFilter::All, None, MAX_MESSAGES)?;
        let (mut messages, mut receipts) = (Vec::new(), Vec::new());
        for Position { id, .. } in newest.iter().rev() {
            messages.extend(self.db.message(id)?);
            receipts.extend(self.db.receipts_of(id)?.into_iter().map(|row| row.receipt));
        }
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
        Ok(Snapshot {
            workspace: if self.has_history()? {
                self.db.workspace()?
            } else {
                None
            },
            participants: self.db.participants()?,
            sessions,
            intents,
            claims: self.db.claims_expiring_from(Timestamp::EPOCH)?,
            messages,
            receipts,
            older_messages: (older > 0).then_some(older),
        })
    }
}
