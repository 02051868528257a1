//! The six things that a session should know without asking.

use super::claims::HeldClaim;
use super::{SessionPresence, Transaction};
use crate::Resource;
use crate::id::ParticipantId;
use crate::records::{Attention, Claim, Session, Summary};
use crate::store::{InboxFilter, StoreResult, WakeState};
use crate::vocabulary::{AttentionKind, Obligation, Presence};

/// The most items of one rule in one answer, so that a backlog costs nothing until it is read.
const MAX_ITEMS: usize = 100;

impl Transaction<'_> {
    /// All that applies to a participant, and to its session if one is given.
    pub(super) fn attention(
        &self,
        me: &ParticipantId,
        session: Option<&Session>,
        roster: &[SessionPresence],
    ) -> StoreResult<Vec<Attention>> {
        let mut items = Vec::new();
        for receipt_row in self.db.oldest_in_inbox(me, InboxFilter::Owed, MAX_ITEMS)? {
            items.extend(owed(&self.summary(&receipt_row.receipt.message_id)?));
        }
        items.extend(self.outward_attention(me, session, roster)?);
        items.sort();
        Ok(items)
    }

    /// Every rule but the two about the participant's own inbox.
    pub(crate) fn outward_attention(
        &self,
        me: &ParticipantId,
        session: Option<&Session>,
        roster: &[SessionPresence],
    ) -> StoreResult<Vec<Attention>> {
        let mut items = self.unavailable(me, roster)?;
        if let Some(session) = session {
            for mut rule in [
                self.conflicts(session)?,
                self.contended(session, roster)?,
                self.expired(session)?,
            ] {
                rule.sort();
                rule.dedup_by(|left, right| left.source_id == right.source_id);
                items.extend(rule.into_iter().take(MAX_ITEMS));
            }
        }
        items.sort();
        Ok(items)
    }

    fn unavailable(
        &self,
        me: &ParticipantId,
        roster: &[SessionPresence],
    ) -> StoreResult<Vec<Attention>> {
        let mut items = Vec::new();
        let mut next = self.db.next_owing_participant(me, "")?;
        while let Some(owing) = next.filter(|_| items.len() < MAX_ITEMS) {
            let sessions = roster
                .iter()
                .filter(|present| present.session.participant_id == owing);
            let presence = sessions
                .map(|present| present.presence)
                .min()
                .unwrap_or(Presence::Offline);
            if presence != Presence::Online {
                for receipt_row in self.db.awaited(me, &owing, MAX_ITEMS - items.len())? {
                    // An idle session that has been woken for the message is as good as online.
                    if presence == Presence::Stale && receipt_row.wake == WakeState::Sent {
                        continue;
                    }
                    let message = self.summary(&receipt_row.receipt.message_id)?;
                    let summary = format!(
                        "{owing} is {presence} and has not answered \"{}\"",
                        message.subject
                    );
                    items.push(Attention::new(
                        AttentionKind::RecipientUnavailable,
                        message.message_id.as_str(),
                        summary,
                    ));
                }
            }
            next = self.db.next_owing_participant(me, owing.as_str())?;
        }
        Ok(items)
    }

    fn conflicts(&self, me: &Session) -> StoreResult<Vec<Attention>> {
        let mut items = Vec::new();
        for hint in hints(me) {
            for HeldClaim { claim, owner } in self.held_over(hint)? {
                if owner.session_id != me.session_id {
                    let summary = format!(
                        "{} is claimed by {} (session {})",
                        claim.resource, owner.participant_id, owner.session_id
                    );
                    items.push(about(&claim, AttentionKind::ClaimConflict, summary));
                }
            }
        }
        Ok(items)
    }

    fn contended(&self, me: &Session, roster: &[SessionPresence]) -> StoreResult<Vec<Attention>> {
        let mut items = Vec::new();
        let sessions = roster.iter().map(|present| &present.session);
        for peer in sessions.filter(|peer| peer.session_id != me.session_id) {
            for hint in hints(peer) {
                for claim in self.db.claims_overlapping(hint)? {
                    if claim.owner_session_id == me.session_id && claim.expires_at > self.now {
                        let (peer, resource) = (&peer.participant_id, &claim.resource);
                        let summary = format!("{peer} means to work in your {resource}");
                        items.push(about(&claim, AttentionKind::ClaimContended, summary));
                    }
                }
            }
        }
        Ok(items)
    }

    fn expired(&self, me: &Session) -> StoreResult<Vec<Attention>> {
        let lapsed = self.db.claims_of(&me.session_id, self.now)?;
        let item = |claim: &Claim| {
            let resource = &claim.resource;
            let summary =
                format!("your claim on {resource} has lapsed; claim it again or release it");
            about(claim, AttentionKind::ClaimExpired, summary)
        };
        Ok(lapsed.iter().map(item).collect())
    }
}

fn hints(session: &Session) -> &[Resource] {
    session
        .current_work()
        .map_or(&[], |work| &work.resource_hints)
}

fn about(claim: &Claim, kind: AttentionKind, summary: String) -> Attention {
    Attention::new(kind, claim.claim_id.as_str(), summary)
}

/// What a message that has not been acknowledged asks for. It quotes nothing that the sender wrote.
pub(crate) fn owed(message: &Summary) -> Option<Attention> {
    let kind = match message.obligation {
        Obligation::None => return None,
        Obligation::Reply => AttentionKind::ReplyRequired,
        Obligation::Acknowledge => AttentionKind::AcknowledgementRequired,
    };
    let summary = format!("{} from {}", message.kind, message.from_participant_id);
    Some(Attention::new(kind, message.message_id.as_str(), summary))
}
