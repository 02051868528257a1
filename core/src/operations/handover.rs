//! Gives a conversation the mail and the claims that an earlier run of it has left behind.

use super::Coordinator;
use crate::Result;
use crate::id::{BindingKey, Credentials, ParticipantId, SessionId, WorkspaceId};
use crate::rules::{ClaimTerms, LeftMail, Transaction};
use crate::store::{StoreError, StoreResult};

impl Coordinator<'_> {
    /// Moves to `successor` the mail of the other participants that `conversation` has been in `source`,
    /// which may be this workspace. A move that fails half way is completed by the next.
    pub(crate) fn move_mail(
        &mut self,
        conversation: &BindingKey,
        source: &WorkspaceId,
        successor: &ParticipantId,
    ) -> Result<()> {
        let here = self.workspace().id.clone();
        let find = |tx: &Transaction<'_>| tx.mail_that_follows(conversation, successor, &here);
        if *source == here {
            if self.store.read(find)?.is_empty() {
                return Ok(());
            }
            return self.store.write(|tx| {
                let mail = find(tx)?;
                tx.adopt_mail(&mail, source, successor)?;
                mark_moved(tx, &mail)
            });
        }
        let mut there = self.open_neighbour(source.clone());
        let mail = there.read(find)?;
        if mail.is_empty() {
            return Ok(());
        }
        self.store
            .write(|tx| tx.adopt_current_mail(&mail, source, successor))?;
        there.write(|tx| mark_moved(tx, &mail))
    }

    /// Claims again what `predecessor` held when its end closed it, unless a peer has taken it since.
    pub(crate) fn retake_claims(
        &mut self,
        caller: &Credentials,
        predecessor: &SessionId,
    ) -> Result<()> {
        let now = self.store.world.now();
        let claims = self.store.read(|tx| tx.db.left_claims(predecessor, now))?;
        if claims.is_empty() {
            return Ok(());
        }
        let store = &self.store;
        let (_lock, wanted) =
            store.lock_neighbours(|| Ok(claims.iter().map(|old| store.names_of(old)).collect()))?;
        let outside = store.claims_of_neighbours(&wanted);
        self.write_as(caller, |tx, session| {
            for (index, old) in claims.iter().enumerate() {
                let terms = ClaimTerms {
                    mode: Some(old.mode),
                    enforcement: Some(old.enforcement),
                    reason: Some(old.reason.clone()),
                    duration: Some(old.duration()),
                };
                let (wanted, outside) = (&wanted[index..=index], &outside[index..=index]);
                match tx.acquire(&session.session_id, wanted, outside, &terms) {
                    Ok(_) => {}
                    Err(StoreError::Refused(error)) => log::debug!("a claim is lost: {error}"),
                    Err(error) => return Err(error),
                }
            }
            Ok(())
        })
    }
}

fn mark_moved(tx: &Transaction<'_>, mail: &[LeftMail]) -> StoreResult<()> {
    for LeftMail { receipt, .. } in mail {
        tx.mark_forwarded(&receipt.message_id, &receipt.recipient_participant_id)?;
    }
    Ok(())
}
