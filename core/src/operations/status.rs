//! Reads a workspace for `acc status`, `acc sync` and `acc watch`: its present state, the events since a
//! cursor, a snapshot, or past messages. A *cursor* names the last event or message that the caller has
//! seen. An *attention item* is one thing that needs attention, and a *live* session is online or stale.

use clap::Args;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Coordinator;
use crate::delivery::MailRoute;
use crate::id::{Credentials, MessageId, ParticipantId};
use crate::records::{Attention, Message};
use crate::rules::{
    Delta, History, Page, Paging, RosterRow, SessionPresence, SessionRow, Snapshot, Status, Synced,
    Thread, Transaction,
};
use crate::store::StoreResult;
use crate::vocabulary::{MessageKind, Scope};
use crate::{Error, MessageName, Result};

/// Show who is here, what they are doing and what they have claimed
///
/// A session that asks is also shown what needs its attention.
#[derive(Debug, Clone, Default, Args, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StatusArgs {
    /// Show what waits for this participant instead
    #[arg(long, value_name = "ID")]
    pub participant: Option<String>,
    /// List offline sessions too
    #[arg(long)]
    #[serde(default)]
    pub all: bool,
}

impl StatusArgs {
    /// Returns whose attention items to show: those of `--participant` if it is given, or else the
    /// caller's.
    pub fn viewer(&self, caller: Viewer) -> Viewer {
        match &self.participant {
            Some(name) => Viewer::Participant(name.clone()),
            None => caller,
        }
    }
}

/// Says who is reading, which decides whose attention items are shown.
#[derive(Debug, Clone, Default)]
pub enum Viewer {
    /// The reader is not a session, and is shown no attention items.
    #[default]
    Public,
    /// The reader is this session, and is shown its own items.
    Owner(Credentials),
    /// The reader asks about a participant. Claims belong to sessions, so only items about mail are shown.
    Participant(String),
}

/// Says how much a status holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// It leaves out what takes time to find: changed files, and whether a session can be woken.
    Glance,
    /// It has everything about the sessions that are not offline.
    Live,
    /// It has the offline sessions too.
    All,
}

const CURSOR_DIGITS: usize = 16;
const DEFAULT_EVENTS: usize = 100;

/// Read the events since a cursor, a snapshot, or the history of messages
///
/// It moves no receipt.
#[derive(Debug, Clone, Default, Args, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SyncArgs {
    /// Events (the default), events and a snapshot, or messages
    #[arg(long)]
    pub scope: Option<Scope>,
    /// Continue after this event, or in the history before this message
    #[arg(long)]
    pub cursor: Option<String>,
    /// At most this many, up to 500 (default 100 events or 20 messages)
    #[arg(long, value_name = "NUMBER")]
    pub limit: Option<usize>,
    /// In the history, list only this type
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: Option<MessageKind>,
    /// In the history, read this message whole
    #[arg(long = "message", value_name = "NUMBER")]
    pub message_id: Option<String>,
    /// Among decisions, list only those that nothing has changed
    #[arg(long)]
    #[serde(default)]
    pub current: bool,
}

impl Coordinator<'_> {
    /// Returns the state of the workspace. Offline sessions are listed only with `include_offline`.
    pub fn status(&mut self, viewer: &Viewer, include_offline: bool) -> Result<Status> {
        self.status_at(
            viewer,
            if include_offline {
                Depth::All
            } else {
                Depth::Live
            },
        )
    }

    /// Returns as much of the workspace's state as `depth` asks for.
    pub fn status_at(&mut self, viewer: &Viewer, depth: Depth) -> Result<Status> {
        if depth != Depth::Glance {
            self.wait_for_start();
        }
        let outside = self.store.claims_from_outside();
        let (mut status, listed, names_and_limits) =
            self.read_for(viewer, |tx, live, attention| {
                let mut status = tx.status(&live, attention, outside)?;
                status.awaiting = match viewer {
                    Viewer::Public => Vec::new(),
                    Viewer::Owner(caller) => {
                        tx.awaited_by(&tx.authenticate(caller)?.participant_id)?
                    }
                    Viewer::Participant(name) => tx.awaited_by(&viewed_participant(tx, name)?)?,
                };
                let listed = if depth == Depth::All {
                    tx.all_sessions()?
                } else {
                    live
                };
                let mut names_and_limits = Vec::new();
                for SessionPresence { session, .. } in &listed {
                    let participant = &session.participant_id;
                    names_and_limits.push((
                        tx.db.given_name(participant)?,
                        tx.limit_on_mail(participant)?,
                    ));
                }
                Ok((status, listed, names_and_limits))
            })?;
        // This may wait for handshakes, so it comes after the transaction, when the store is not locked.
        let reports = self.waker.reachability(&listed, depth != Depth::Glance);
        let sessions = listed.into_iter().zip(names_and_limits).zip(reports);
        for ((entry, (name, limit)), (mut reachability, binding)) in sessions {
            if reachability.route != MailRoute::Inbox
                && let Some(limit) = limit
            {
                reachability.hold(limit);
            }
            let whereabouts = self.waker.bindings.whereabouts(&entry.session);
            let mut row = SessionRow::new(entry, reachability);
            row.display_name = name;
            row.is_caller =
                matches!(viewer, Viewer::Owner(caller) if caller.session_id == row.session_id);
            if let Some(known) = whereabouts.filter(|_| row.activity.is_some()) {
                (row.activity, row.activity_since) = (Some(known.activity), known.since);
                row.terminal = known.terminal;
            }
            status.participants.push(row);
            status.delivery_bindings.extend(binding);
        }
        status.paused = self.pauses.of(&self.workspace().id);
        // Who is here and what is claimed is worth showing even if git's files cannot be read.
        if depth != Depth::Glance
            && let Err(error) =
                (self.ledgers).add_changed_files(self.workspace(), &mut status.participants)
        {
            log::debug!("some changed files are not listed: {error}");
        }
        self.add_link(&mut status)?;
        let (root, store) = (&self.workspace().root, self.store.database.file());
        status.hook_failures = self.failures.failures_in(root, &store, status.now);
        Ok(status)
    }

    /// Returns the message threads in which someone still owes a reply or an acknowledgement, and
    /// then the other recent ones. Both groups are sorted newest first.
    pub fn threads(&mut self) -> Result<Vec<Thread>> {
        self.store.read(|tx| tx.threads())
    }

    /// Returns a thread's first message and its newest replies, oldest first.
    pub fn thread(&mut self, id: &MessageId) -> Result<Vec<Message>> {
        self.store.read(|tx| tx.thread(id))
    }

    /// Runs `work` in a read transaction, and gives it the live sessions and the viewer's attention items.
    fn read_for<T>(
        &mut self,
        viewer: &Viewer,
        work: impl FnOnce(&Transaction<'_>, Vec<SessionPresence>, Vec<Attention>) -> StoreResult<T>,
    ) -> Result<T> {
        match viewer {
            Viewer::Public => self.store.read(|tx| work(tx, tx.live_sessions()?, vec![])),
            Viewer::Participant(name) => self.store.read(|tx| {
                let live = tx.live_sessions()?;
                let id = viewed_participant(tx, name)?;
                let attention = tx.attention(&id, None, &live)?;
                work(tx, live, attention)
            }),
            Viewer::Owner(credentials) => self.read_as(credentials, |tx, session| {
                let live = tx.live_sessions_with(session)?;
                let attention = tx.attention(&session.participant_id, Some(session), &live)?;
                work(tx, live, attention)
            }),
        }
    }

    /// Reads the events, the snapshot or the past messages that `args` asks for.
    pub fn sync(&mut self, viewer: &Viewer, args: &SyncArgs) -> Result<Synced> {
        let scope = args.scope.unwrap_or(Scope::Delta);
        let (cursor, limit) = (args.cursor.clone(), args.limit);
        let paging = &Paging { cursor, limit };
        if scope == Scope::History {
            let history = match viewer {
                Viewer::Owner(caller) => {
                    self.read_as(caller, |tx, _| read_history(tx, args, paging))?
                }
                _ => self.store.read(|tx| read_history(tx, args, paging))?,
            };
            return Ok(Synced::History { scope, history });
        }
        if args.message_id.is_some() || args.kind.is_some() || args.current {
            let error = Error::usage("`--message`, `--type` and `--current` read the history");
            return Err(error.hint("add `--scope history`"));
        }
        let cursor = args.cursor.as_deref().map(parse_event_cursor).transpose()?;
        let limit = paging.limit_or(DEFAULT_EVENTS)?;
        self.read_for(viewer, |tx, live, attention| {
            let page = tx.events_page(cursor, limit)?;
            let sessions = match scope {
                Scope::Full => tx.all_sessions()?,
                _ => tx.sessions_around(&page.events)?,
            };
            Ok(Synced::Delta(Box::new(Delta {
                cursor: format!("{:0CURSOR_DIGITS$}", page.last),
                scope,
                solo: live.len() <= 1 && attention.is_empty() && !tx.db.has_claims()?,
                attention,
                roster: sessions.into_iter().map(RosterRow::from).collect(),
                numbers: tx.numbers_in(&page.events)?,
                events: page.events,
                gap: page.has_gap,
                snapshot: match scope {
                    Scope::Full => Some(tx.snapshot()?),
                    _ => None,
                },
            })))
        })
    }

    /// Returns every session that has been recorded.
    pub fn roster(&mut self) -> Result<Vec<RosterRow>> {
        let sessions = self.store.read(|tx| tx.all_sessions())?;
        Ok(sessions.into_iter().map(RosterRow::from).collect())
    }

    /// Returns a *snapshot*, which is every record of the workspace except its events and its older
    /// messages.
    pub fn snapshot(&mut self) -> Result<Snapshot> {
        self.store.read(|tx| tx.snapshot())
    }
}

/// Returns the participant that `--participant` names. An unknown one is no error, and has no mail.
fn viewed_participant(tx: &Transaction<'_>, name: &str) -> StoreResult<ParticipantId> {
    let id = ParticipantId::parse(name)?;
    Ok(tx.db.participant(name)?.unwrap_or(id))
}

/// Checks the arguments of `--scope history`, and reads a page of messages or one whole message.
fn read_history(tx: &Transaction<'_>, args: &SyncArgs, paging: &Paging) -> StoreResult<History> {
    if args.current && (args.kind != Some(MessageKind::Decision) || args.message_id.is_some()) {
        let hint = "use it with `--type decision` and without `--message`";
        return Err(Error::usage("`--current` lists decisions")
            .hint(hint)
            .into());
    }
    let Some(id) = &args.message_id else {
        let page = tx.history_page(args.kind, args.current, paging)?;
        return Ok(History::Summary(page));
    };
    if args.cursor.is_some() || args.limit.is_some() || args.kind.is_some() {
        let hint = "leave out `--cursor`, `--limit` and `--type`";
        return Err(Error::usage("`--message` reads one message")
            .hint(hint)
            .into());
    }
    Ok(History::Message(Page {
        items: vec![tx.named_message(&MessageName::parse(id)?)?],
        next_cursor: None,
    }))
}

fn parse_event_cursor(cursor: &str) -> Result<i64> {
    if cursor.len() == CURSOR_DIGITS
        && cursor.bytes().all(|byte| byte.is_ascii_digit())
        && let Ok(sequence) = cursor.parse()
    {
        return Ok(sequence);
    }
    Err(Error::usage("an event cursor has 16 digits")
        .hint("use the `cursor` of the last sync, or leave it out to start again")
        .detail("cursor", cursor))
}
