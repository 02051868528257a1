//! Removing old history. A message that is unread or owed stays, and so does a decision in force.

use std::time::Duration;

use serde::Serialize;
use serde_json::json;

use super::{Coordinator, Tx};
use crate::store::{Outcome, Stretch};
use crate::vocabulary::SessionState;
use crate::{Result, Timestamp};

/// How much a prune removed, or would.
#[derive(Debug, Default, Serialize)]
pub struct Pruned {
    /// Sessions that closed or died.
    pub sessions: usize,
    /// Claims that lapsed.
    pub claims: usize,
    /// Messages that every recipient has settled.
    pub messages: usize,
    /// Events.
    pub events: usize,
}

impl Coordinator<'_> {
    /// Counts what ended more than `age` ago, and with `apply` removes it.
    pub fn prune(&mut self, age: Duration, apply: bool) -> Result<Pruned> {
        if !self.store.exists()? {
            return Ok(Pruned::default());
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
        if apply && pruned.messages + pruned.events + pruned.sessions > 0 {
            self.store.compact()?;
        }
        Ok(pruned)
    }

    fn sweep<T>(
        &mut self,
        apply: bool,
        find: impl Fn(&Tx<'_>, i64) -> Outcome<Stretch<T>>,
        remove: impl Fn(&Tx<'_>, &[T]) -> Outcome<()>,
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
        work: impl FnOnce(&Tx<'_>) -> Outcome<T>,
    ) -> Result<T> {
        if is_change {
            self.change(work)
        } else {
            self.view(work)
        }
    }
}

impl Tx<'_> {
    fn prune_ended(&self, cutoff: Timestamp, apply: bool) -> Outcome<Pruned> {
        let mut claims = self.db.claims_after(Timestamp::EPOCH)?;
        claims.retain(|claim| claim.expires_at.max(claim.renewed_at) < cutoff);
        let mut sessions = self.db.all_sessions()?;
        sessions.retain(|session| session.heartbeat_at < cutoff && session.has_ended());
        let pruned = Pruned {
            sessions: sessions.len(),
            claims: claims.len(),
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
}
