//! Decides which sessions and claims `acc prune` removes.

use acc_platform::process::Liveness;
use serde::Serialize;

use super::Transaction;
use crate::Timestamp;
use crate::records::Session;
use crate::store::StoreResult;
use crate::vocabulary::{Presence, SessionState};

/// How many records a prune removed, or would remove.
#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    /// The number of sessions that closed, died or were abandoned.
    pub sessions: usize,
    /// The number of expired claims.
    pub claims: usize,
    /// The number of messages that no recipient still has to read or answer.
    pub messages: usize,
    /// The number of events.
    pub events: usize,
    /// Whether the records were removed, and not only counted.
    pub applied: bool,
}

impl Transaction<'_> {
    /// Counts the sessions and claims that ended before `cutoff`, and removes them if `apply` is set.
    pub(crate) fn prune_ended(&self, cutoff: Timestamp, apply: bool) -> StoreResult<Pruned> {
        let mut claims = self.db.claims_expiring_from(Timestamp::EPOCH)?;
        claims.retain(|claim| claim.expires_at.max(claim.renewed_at) < cutoff);
        let mut sessions = Vec::new();
        for session in self.db.all_sessions()? {
            if session.heartbeat_at < cutoff
                && (session.has_ended() || self.is_abandoned(&session)?)
            {
                sessions.push(session);
            }
        }
        let pruned = Pruned {
            sessions: sessions.len(),
            claims: claims.len(),
            applied: apply,
            ..Pruned::default()
        };
        if apply {
            for claim in claims {
                self.db.delete_claim(&claim.claim_id)?;
            }
            for session in sessions {
                let id = session.session_id.clone();
                if session.state == SessionState::Open {
                    self.close_session(session, None)?;
                }
                self.db.delete_session(&id)?;
            }
        }
        Ok(pruned)
    }

    /// Returns whether a session is offline, is not seen to run, and has no claim in force. Only a
    /// prune ends such a session. Until then, every message to the room is queued for it.
    fn is_abandoned(&self, session: &Session) -> StoreResult<bool> {
        let is_running =
            matches!(&session.process, Some(process) if process.liveness() == Liveness::Alive);
        if is_running || session.presence(self.now) != Presence::Offline {
            return Ok(false);
        }
        let claims = self.db.claims_of(&session.session_id, Timestamp::MAX)?;
        Ok(claims.iter().all(|claim| claim.expires_at <= self.now))
    }
}
