//! Removing old history. A message that is unread or owed stays, and so does a decision in force.

use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::{Coordinator, Transaction};
use crate::records::Session;
use crate::store::{Batch, StoreResult};
use crate::vocabulary::{Presence, SessionState};
use crate::{Result, Timestamp};
use acc_platform::process::Liveness;

/// Left between two of a prune's transactions, or it would take the lock again before a waiter woke.
const PAUSE: Duration = Duration::from_millis(3);

/// How much a prune removed, or would.
#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    /// Sessions that closed, died or were abandoned.
    pub sessions: usize,
    /// Claims that lapsed.
    pub claims: usize,
    /// Messages that every recipient has settled.
    pub messages: usize,
    /// Events.
    pub events: usize,
    /// Whether it was removed, or only counted.
    pub applied: bool,
}

impl Coordinator<'_> {
    /// Counts what ended more than `age` ago, and with `apply` removes it.
    pub fn prune(&mut self, age: Duration, apply: bool) -> Result<Pruned> {
        if !self.store.exists()? {
            return Ok(Pruned {
                applied: apply,
                ..Pruned::default()
            });
        }
        let cutoff = self.host.world.now().earlier_by(age);
        let pruned = Pruned {
            events: self.sweep(
                apply,
                |tx, after| tx.db.old_events(after, cutoff),
                |tx, old| tx.db.delete_events(old),
            )?,
            messages: self.sweep(
                apply,
                |tx, after| tx.db.settled_messages(after, cutoff),
                |tx, old| tx.db.delete_messages(old),
            )?,
            ..self.transact(apply, |tx| tx.prune_ended(cutoff, apply))?
        };
        while apply && self.transact(apply, |tx| tx.db.release_pages())? {}
        Ok(pruned)
    }

    fn sweep<T>(
        &mut self,
        apply: bool,
        find: impl Fn(&Transaction<'_>, i64) -> StoreResult<Batch<T>>,
        remove: impl Fn(&Transaction<'_>, &[T]) -> StoreResult<()>,
    ) -> Result<usize> {
        let (mut next, mut count) = (Some(0), 0);
        while let Some(after) = next {
            let stretch = self.transact(apply, |tx| {
                let stretch = find(tx, after)?;
                if apply && !stretch.removable.is_empty() {
                    remove(tx, &stretch.removable)?;
                }
                Ok(stretch)
            })?;
            (next, count) = (stretch.next, count + stretch.removable.len());
        }
        Ok(count)
    }

    fn transact<T>(
        &mut self,
        is_change: bool,
        work: impl FnOnce(&Transaction<'_>) -> StoreResult<T>,
    ) -> Result<T> {
        if is_change {
            std::thread::sleep(PAUSE);
            self.change(work)
        } else {
            self.view(work)
        }
    }
}

impl Transaction<'_> {
    fn prune_ended(&self, cutoff: Timestamp, apply: bool) -> StoreResult<Pruned> {
        let mut claims = self.db.claims_after(Timestamp::EPOCH)?;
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
            claims
                .iter()
                .try_for_each(|claim| self.db.delete_claim(&claim.claim_id))?;
            for session in sessions {
                let id = session.session_id.clone();
                if session.state == SessionState::Open {
                    self.close(session, |_| json!({}))?;
                }
                self.db.delete_session(&id)?;
            }
        }
        Ok(pruned)
    }

    /// Offline, with no process seen to run and no claim in force. Nothing else would ever end
    /// such a session, and every room message would be queued for it.
    fn is_abandoned(&self, session: &Session) -> StoreResult<bool> {
        let is_running =
            (session.process.as_ref()).is_some_and(|process| process.liveness() == Liveness::Alive);
        if is_running || session.presence(self.now) != Presence::Offline {
            return Ok(false);
        }
        let claims = self.db.claims_of(&session.session_id, Timestamp::END)?;
        Ok(claims.iter().all(|claim| claim.expires_at <= self.now))
    }
}
