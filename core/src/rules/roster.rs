//! Lists the sessions of a workspace, each with its presence: online, stale or offline.

use serde::Serialize;

use super::Transaction;
use crate::id::{ParticipantId, SessionId};
use crate::records::Session;
use crate::store::StoreResult;
use crate::vocabulary::Presence;

/// A session and its presence at the time of the transaction.
#[derive(Debug, Clone)]
pub(crate) struct SessionPresence {
    pub(crate) session: Session,
    pub(crate) presence: Presence,
}

/// A session as `acc sync` lists it.
#[expect(missing_docs, reason = "the protocol documents each field")]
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

impl Transaction<'_> {
    /// Returns the sessions that are not offline, oldest first.
    pub(crate) fn live_sessions(&self) -> StoreResult<Vec<SessionPresence>> {
        let mut sessions = self.with_presence(self.db.sessions_open_at(self.now)?);
        sessions.retain(|entry| entry.presence != Presence::Offline);
        Ok(sessions)
    }

    /// Returns the live sessions, and counts `caller` as online however long it has been silent.
    pub(crate) fn live_sessions_with(&self, caller: &Session) -> StoreResult<Vec<SessionPresence>> {
        let mut live = self.live_sessions()?;
        if caller.presence(self.now) != Presence::Online && !caller.has_ended() {
            live.retain(|entry| entry.session.session_id != caller.session_id);
            live.push(SessionPresence {
                session: caller.clone(),
                presence: Presence::Online,
            });
        }
        Ok(live)
    }

    /// Returns every recorded session, including the offline ones, oldest first.
    pub(crate) fn all_sessions(&self) -> StoreResult<Vec<SessionPresence>> {
        Ok(self.with_presence(self.db.all_sessions()?))
    }

    /// Returns a row for every recorded session.
    pub(crate) fn roster(&self) -> StoreResult<Vec<RosterRow>> {
        let mut rows = Vec::new();
        for SessionPresence { session, presence } in self.all_sessions()? {
            rows.push(RosterRow {
                session_id: session.session_id,
                participant_id: session.participant_id,
                parent_session_id: session.parent_session_id,
                harness: session.harness,
                branch: session.branch,
                presence,
            });
        }
        Ok(rows)
    }

    fn with_presence(&self, sessions: Vec<Session>) -> Vec<SessionPresence> {
        let mut entries = Vec::new();
        for session in sessions {
            let presence = session.presence(self.now);
            entries.push(SessionPresence { session, presence });
        }
        entries
    }
}
