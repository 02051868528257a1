//! Reads the present state of a workspace, for `acc status` and `acc watch`.

use clap::Args;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Coordinator;
use crate::Result;
use crate::id::{Credentials, MessageId, ParticipantId};
use crate::records::{Attention, Message};
use crate::rules::{SessionPresence, SessionRow, Status, Thread, Transaction};
use crate::store::StoreResult;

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
    /// Returns whose attention items `caller` asks for.
    pub fn viewer(&self, caller: Viewer) -> Viewer {
        match &self.participant {
            Some(name) => Viewer::Participant(name.clone()),
            None => caller,
        }
    }
}

/// Who is reading, which decides whose attention items are shown.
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

impl Coordinator<'_> {
    /// Returns the state of the workspace. Offline sessions are listed only with `include_offline`.
    pub fn status(&mut self, viewer: &Viewer, include_offline: bool) -> Result<Status> {
        let (mut status, listed) = self.read_for(viewer, |tx, live, attention| {
            let status = tx.status(&live, attention)?;
            if include_offline {
                return Ok((status, tx.all_sessions()?));
            }
            Ok((status, live))
        })?;
        // This comes after the transaction, because it may have to wait for an endpoint.
        let reports = self.waker.reachability(&listed);
        for (entry, (reachability, binding)) in listed.into_iter().zip(reports) {
            let row = SessionRow::new(entry, reachability);
            status.participants.push(row);
            status.delivery_bindings.extend(binding);
        }
        Ok(status)
    }

    /// Returns the threads that wait for someone and then the other recent ones, each newest first.
    pub fn threads(&mut self) -> Result<Vec<Thread>> {
        self.store.read(|tx| tx.threads())
    }

    /// Returns a thread's first message and its newest replies, oldest first.
    pub fn thread(&mut self, id: &MessageId) -> Result<Vec<Message>> {
        self.store.read(|tx| tx.thread(id))
    }

    /// Runs `work` in a read transaction, and gives it the live sessions and the viewer's attention items.
    pub(super) fn read_for<T>(
        &mut self,
        viewer: &Viewer,
        work: impl FnOnce(&Transaction<'_>, Vec<SessionPresence>, Vec<Attention>) -> StoreResult<T>,
    ) -> Result<T> {
        match viewer {
            Viewer::Public => self
                .store
                .read(|tx| work(tx, tx.live_sessions()?, Vec::new())),
            Viewer::Participant(name) => self.store.read(|tx| {
                let live = tx.live_sessions()?;
                let attention = tx.attention(&ParticipantId::parse(name)?, None, &live)?;
                work(tx, live, attention)
            }),
            Viewer::Owner(credentials) => self.read_as(credentials, |tx, session| {
                let live = tx.live_sessions_with(session)?;
                let attention = tx.attention(&session.participant_id, Some(session), &live)?;
                work(tx, live, attention)
            }),
        }
    }
}
