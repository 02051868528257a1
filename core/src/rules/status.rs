//! Who is here, what they hold, and how far that can be relied on.
#![expect(
    missing_docs,
    reason = "the fields are documented once, in the protocol"
)]

use serde::Serialize;

use super::{Coordinator, HeldClaim, SessionPresence, Transaction};
use crate::delivery::{DeliveryBinding, Mail};
use crate::id::{ClaimId, ParticipantId, SessionId, WorkspaceId};
use crate::operations::Viewer;
use crate::records::{Attention, Session};
use crate::store::StoreResult;
use crate::vocabulary::{ClaimMode, Enforcement, Lifecycle, Presence, Protection};
use crate::{Resource, Result, Timestamp};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    pub workspace_id: WorkspaceId,
    pub materialised: bool,
    pub protection: Protection,
    pub participants: Vec<SessionRow>,
    pub claims: Vec<ClaimRow>,
    pub delivery_bindings: Vec<DeliveryBinding>,
    pub attention: Vec<Attention>,
    pub counts: Counts,
    #[serde(skip)]
    pub now: Timestamp,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionRow {
    pub session_id: SessionId,
    pub participant_id: ParticipantId,
    pub harness: String,
    pub parent_session_id: Option<SessionId>,
    pub checkout_root: Option<String>,
    pub branch: Option<String>,
    pub enforcement: Enforcement,
    pub lifecycle: Lifecycle,
    pub presence: Presence,
    pub intent: Option<String>,
    pub mail: Mail,
    /// When silence will next change `presence`.
    #[serde(skip)]
    pub changes_at: Option<Timestamp>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClaimRow {
    pub claim_id: ClaimId,
    pub resource: Resource,
    pub mode: ClaimMode,
    pub enforcement: Enforcement,
    pub owner_session_id: SessionId,
    pub owner_participant_id: ParticipantId,
    pub reason: String,
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, Copy, Serialize)]
pub struct Counts {
    pub live: usize,
    pub stale: usize,
    pub claims: usize,
    pub messages: u32,
}

impl Coordinator<'_> {
    /// The state of the workspace. Offline sessions are listed only if `everyone` is asked for.
    pub fn status(&mut self, viewer: &Viewer, everyone: bool) -> Result<Status> {
        let (mut status, listed) = self.view_for(viewer, |tx, roster, attention| {
            let claims: Vec<_> = tx
                .in_force(tx.db.claims_after(tx.now)?)?
                .into_iter()
                .map(ClaimRow::from)
                .collect();
            let status = Status {
                workspace_id: tx.workspace.id.clone(),
                materialised: tx.db.has_history()?,
                protection: protection(&claims, &roster),
                counts: Counts {
                    live: roster.len(),
                    stale: roster
                        .iter()
                        .filter(|present| present.presence == Presence::Stale)
                        .count(),
                    claims: claims.len(),
                    messages: tx.db.message_count()?,
                },
                participants: Vec::new(),
                delivery_bindings: Vec::new(),
                claims,
                attention,
                now: tx.now,
            };
            Ok((status, if everyone { tx.everyone()? } else { roster }))
        })?;
        // Outside the transaction, because an endpoint may have to be asked.
        let routes = self.host.mail_routes(&listed);
        for (present, (mail, binding)) in listed.into_iter().zip(routes) {
            status.participants.push(SessionRow::new(present, mail));
            status.delivery_bindings.extend(binding);
        }
        Ok(status)
    }

    /// Runs a read with the live sessions and the viewer's attention.
    pub(super) fn view_for<T>(
        &mut self,
        viewer: &Viewer,
        work: impl FnOnce(&Transaction<'_>, Vec<SessionPresence>, Vec<Attention>) -> StoreResult<T>,
    ) -> Result<T> {
        match viewer {
            Viewer::Public => self.view(|tx| work(tx, tx.roster()?, Vec::new())),
            Viewer::Participant(name) => self.view(|tx| {
                let roster = tx.roster()?;
                let attention = tx.attention(&ParticipantId::parse(name)?, None, &roster)?;
                work(tx, roster, attention)
            }),
            Viewer::Owner(credentials) => self.view_as(credentials, |tx, me| {
                let roster = tx.roster_with(me)?;
                let attention = tx.attention(&me.participant_id, Some(me), &roster)?;
                work(tx, roster, attention)
            }),
        }
    }
}

impl Status {
    /// Such as `2 live; 1 claim; protection guarded`.
    pub fn headline(&self) -> String {
        let Counts {
            live,
            stale,
            claims,
            ..
        } = self.counts;
        let presence = match stale {
            0 => format!("{live} live"),
            _ if stale == live => format!("{live} present, none answering"),
            _ => format!("{live} live ({stale} not answering)"),
        };
        format!(
            "{presence}; {}; protection {}",
            crate::text::count(claims, "claim", "claims"),
            self.protection
        )
    }
}

impl Transaction<'_> {
    /// The live sessions. The caller is online by calling, however long it was silent before.
    fn roster_with(&self, caller: &Session) -> StoreResult<Vec<SessionPresence>> {
        let mut roster = self.roster()?;
        if caller.presence(self.now) != Presence::Online && !caller.has_ended() {
            roster.retain(|present| present.session.session_id != caller.session_id);
            roster.push(SessionPresence {
                session: caller.clone(),
                presence: Presence::Online,
            });
        }
        Ok(roster)
    }

    pub(super) fn everyone(&self) -> StoreResult<Vec<SessionPresence>> {
        let sessions = self.db.all_sessions()?.into_iter();
        Ok(sessions
            .map(|session| SessionPresence {
                presence: session.presence(self.now),
                session,
            })
            .collect())
    }
}

fn protection(claims: &[ClaimRow], roster: &[SessionPresence]) -> Protection {
    let sessions = roster.iter().map(|present| present.session.enforcement);
    let mut everything = claims.iter().map(|claim| claim.enforcement).chain(sessions);
    if claims.is_empty() {
        Protection::None
    } else if everything.all(|enforcement| enforcement == Enforcement::Guarded) {
        Protection::Guarded
    } else {
        Protection::Advisory
    }
}

impl SessionRow {
    fn new(SessionPresence { session, presence }: SessionPresence, mail: Mail) -> Self {
        Self {
            intent: session.current_work().map(|work| work.summary.clone()),
            changes_at: match presence {
                Presence::Online => Some(session.stale_at()),
                Presence::Stale => session.offline_at(),
                Presence::Offline => None,
            },
            session_id: session.session_id,
            participant_id: session.participant_id,
            harness: session.harness,
            parent_session_id: session.parent_session_id,
            checkout_root: session.checkout_root,
            branch: session.branch,
            enforcement: session.enforcement,
            lifecycle: session.lifecycle,
            presence,
            mail,
        }
    }
}

impl From<HeldClaim> for ClaimRow {
    fn from(HeldClaim { claim, owner }: HeldClaim) -> Self {
        Self {
            claim_id: claim.claim_id,
            resource: claim.resource,
            mode: claim.mode,
            enforcement: claim.enforcement,
            owner_session_id: claim.owner_session_id,
            owner_participant_id: owner.participant_id.clone(),
            reason: claim.reason,
            expires_at: claim.expires_at,
        }
    }
}
