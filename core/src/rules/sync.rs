//! Catching up: events since a cursor, a snapshot, or the history of messages. None moves a receipt.
#![expect(
    missing_docs,
    reason = "the fields are documented once, in the protocol"
)]

use super::page::Paging;
use crate::events::Event;
use serde::Serialize;

use super::{Coordinator, Page, SessionPresence, Transaction};
use crate::id::{MessageId, ParticipantId, SessionId};
use crate::operations::{SyncArgs, Viewer};
use crate::records::{
    Attention, Claim, Intent, Message, Participant, Receipt, Session, Summary, WorkspaceRecord,
};
use crate::store::{HistoryFilter, Position, StoreResult};
use crate::vocabulary::{MessageKind, Presence, Scope};
use crate::{Error, Result, Timestamp};

const START: &str = "0000000000000000";
/// A snapshot holds the newest messages. The history has them all.
const SNAPSHOT_MESSAGES: usize = 500;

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

#[derive(Debug, Serialize)]
#[serde(tag = "view", rename_all = "lowercase")]
pub enum History {
    Summary(Page<Summary>),
    Message(Page<Message>),
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RosterRow {
    pub session_id: SessionId,
    pub participant_id: ParticipantId,
    pub parent_session_id: Option<SessionId>,
    pub harness: String,
    pub branch: Option<String>,
    pub presence: Presence,
}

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

impl Coordinator<'_> {
    /// Reads one of the three scopes.
    pub fn sync(&mut self, viewer: &Viewer, request: &SyncArgs) -> Result<Synced> {
        let scope = request.scope.unwrap_or(Scope::Delta);
        if scope == Scope::History {
            let history = match viewer {
                Viewer::Owner(credentials) => {
                    self.view_as(credentials, |tx, _| tx.history(request))
                }
                _ => self.view(|tx| tx.history(request)),
            }?;
            return Ok(Synced::History { scope, history });
        }
        if request.message_id.is_some() || request.kind.is_some() || request.current {
            return Err(
                Error::usage("`--message`, `--type` and `--current` read the history")
                    .hint("add `--scope history`"),
            );
        }
        let cursor = request.cursor.as_deref().unwrap_or(START);
        let (after, limit) = (sequence(cursor)?, request.paging().limit_or(100)?);
        self.view_for(viewer, |tx, live, attention| {
            let events = tx.db.events_after(after, limit)?;
            Ok(Synced::Delta(Box::new(Delta {
                cursor: events
                    .last()
                    .map_or(cursor, |event| &event.sequence)
                    .to_owned(),
                scope,
                solo: live.len() <= 1 && attention.is_empty() && !tx.db.has_claims()?,
                attention,
                roster: tx.everyone()?.into_iter().map(RosterRow::from).collect(),
                events,
                snapshot: (scope == Scope::Full).then(|| tx.snapshot()).transpose()?,
            })))
        })
    }

    /// Every session that has been recorded.
    pub fn roster(&mut self) -> Result<Vec<RosterRow>> {
        self.view(|tx| Ok(tx.everyone()?.into_iter().map(RosterRow::from).collect()))
    }

    /// Every record but the older messages.
    pub fn snapshot(&mut self) -> Result<Snapshot> {
        self.view(|tx| tx.snapshot())
    }
}

impl Transaction<'_> {
    fn history(&self, request: &SyncArgs) -> StoreResult<History> {
        let paging = &request.paging();
        if request.current
            && (request.kind != Some(MessageKind::Decision) || request.message_id.is_some())
        {
            return Err(Error::usage("`--current` lists decisions")
                .hint("use it with `--type decision` and without `--message`")
                .into());
        }
        if let Some(id) = &request.message_id {
            if paging.cursor.is_some() || paging.limit.is_some() || request.kind.is_some() {
                return Err(Error::usage("`--message` reads one message")
                    .hint("leave out `--cursor`, `--limit` and `--type`")
                    .into());
            }
            return Ok(History::Message(Page {
                items: vec![self.message(&MessageId::parse(id)?)?],
                next_cursor: None,
            }));
        }
        let filter = if request.current {
            HistoryFilter::Heads
        } else {
            request.kind.map_or(HistoryFilter::All, HistoryFilter::Kind)
        };
        let before = paging
            .cursor
            .as_ref()
            .map(|cursor| self.history_position(cursor, request.kind, paging))
            .transpose()?;
        let positions = self
            .db
            .history(filter, before.as_ref(), paging.candidates()?)?;
        Page::fill(paging, positions, |Position { id, .. }| {
            self.summary(&id).map(|summary| (id, summary))
        })
        .map(History::Summary)
    }

    fn history_position(
        &self,
        cursor: &str,
        kind: Option<MessageKind>,
        paging: &Paging,
    ) -> StoreResult<Position> {
        let id = MessageId::parse(cursor).map_err(|_| paging.unknown_cursor())?;
        let summary = self
            .db
            .summary(&id)?
            .filter(|summary| kind.is_none_or(|kind| kind == summary.kind));
        Ok(Position {
            sent_at: summary.ok_or_else(|| paging.unknown_cursor())?.sent_at,
            id,
        })
    }

    fn snapshot(&self) -> StoreResult<Snapshot> {
        let (mut messages, mut receipts) = (Vec::new(), Vec::new());
        for Position { id, .. } in self
            .db
            .history(HistoryFilter::All, None, SNAPSHOT_MESSAGES)?
            .iter()
            .rev()
        {
            messages.extend(self.db.message(id)?);
            receipts.extend(
                self.db
                    .receipts_of(id)?
                    .into_iter()
                    .map(|receipt_row| receipt_row.receipt),
            );
        }
        let sessions = self.db.all_sessions()?;
        let intent = |session: &Session| {
            Some(Intent {
                stamp: self.db.stamp(),
                session_id: session.session_id.clone(),
                work: session.work.clone()?,
            })
        };
        Ok(Snapshot {
            workspace: if self.db.has_history()? {
                self.db.workspace()?
            } else {
                None
            },
            participants: self.db.participants()?,
            intents: sessions.iter().filter_map(intent).collect(),
            sessions,
            claims: self.db.claims_after(Timestamp::EPOCH)?,
            older_messages: (self.db.message_count()? as usize)
                .checked_sub(messages.len())
                .filter(|older| *older > 0),
            messages,
            receipts,
        })
    }
}

impl SyncArgs {
    fn paging(&self) -> Paging {
        Paging {
            cursor: self.cursor.clone(),
            limit: self.limit,
        }
    }
}

fn sequence(cursor: &str) -> Result<i64> {
    let is_well_formed =
        cursor.len() == START.len() && cursor.bytes().all(|byte| byte.is_ascii_digit());
    cursor
        .parse()
        .ok()
        .filter(|_| is_well_formed)
        .ok_or_else(|| {
            Error::usage("an event cursor has 16 digits")
                .hint("use the `cursor` of the last sync, or leave it out to start again")
                .detail("cursor", cursor)
        })
}

impl From<SessionPresence> for RosterRow {
    fn from(SessionPresence { session, presence }: SessionPresence) -> Self {
        Self {
            session_id: session.session_id,
            participant_id: session.participant_id,
            parent_session_id: session.parent_session_id,
            harness: session.harness,
            branch: session.branch,
            presence,
        }
    }
}
