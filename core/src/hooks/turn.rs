//! What a bound session is told at each moment, and what is written down afterwards.

use std::collections::HashSet;

use super::attach::BoundSession;
use super::guard::GuardFindings;
use super::{Audience, Event, HookCall, Reply};
use crate::Result;
use crate::delivery::WakePolicy;
use crate::delivery::bindings::Binding;
use crate::hooks::context::{Contents, Frame, Queued};
use crate::id::ClaimId;
use crate::records::Session;
use crate::rules::{HeldClaim, Transaction};
use crate::store::{InboxCounts, InboxFilter, StoreResult};
use crate::vocabulary::ReceiptState;

/// No message takes less of the budget than this, so no more need be loaded than could fit.
const SMALLEST_GROUP: usize = 200;

/// How much a reply may hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ContextLevel {
    Silent,
    /// The owner line alone. Some clients lose what they are given at a session's start.
    Greeting,
    /// The owner line and how much mail waits, for a client that reads nothing else.
    Pointer,
    /// Only notices of advisory claims, which are safe for a subagent to see.
    Notices,
    /// Between tool calls: what is new, and nothing if nothing is.
    News,
    Turn,
}

impl ContextLevel {
    fn of(call: &HookCall<'_>, binding: &Binding) -> Self {
        let abilities = binding.client.abilities;
        match (&call.hook.event, call.hook.audience) {
            (_, Audience::Nobody) => Self::Silent,
            (_, Audience::OwnerLine) => Self::Pointer,
            (Event::SessionStart { .. }, Audience::MainAgent) => Self::Greeting,
            (Event::BeforeTurn, Audience::MainAgent) => Self::Turn,
            (Event::AfterTool, Audience::MainAgent)
                if abilities.safe_point && abilities.next_turn =>
            {
                Self::News
            }
            (Event::BeforeTool(_) | Event::AfterTool, _) => Self::Notices,
            _ => Self::Silent,
        }
    }

    fn tells_of_claims(self) -> bool {
        matches!(self, Self::Notices | Self::News | Self::Turn)
    }

    fn tells_of_mail(self) -> bool {
        matches!(self, Self::Pointer | Self::News | Self::Turn)
    }

    fn gives_owner_line(self) -> bool {
        !matches!(self, Self::Silent | Self::Notices)
    }
}

impl BoundSession<'_> {
    pub(super) fn attend(&mut self, call: &HookCall<'_>, findings: &GuardFindings) -> Result<()> {
        let binding = &self.binding;
        let level = if findings.denial.is_some() {
            ContextLevel::Silent
        } else {
            ContextLevel::of(call, binding)
        };
        let budget = self
            .coordinator
            .workspace
            .context_budget()
            .min(call.kind.context_limit);
        // A sandboxed command may have run before this hook, and may have been `acc finish`.
        let follows_command = !matches!(call.hook.event, Event::BeforeTool(_));
        let (seen, deferred) = self.coordinator.view(|tx| {
            let seen = match tx.bound_session(binding)? {
                Some(me) => {
                    let contents = tx.gather(&me, binding, level, findings, budget)?;
                    Some((contents, tx.is_heartbeat_due(&me), me))
                }
                None => None,
            };
            let deferred = if follows_command {
                tx.deferred_wakes(&binding.participant)?
            } else {
                Vec::new()
            };
            Ok((seen, deferred))
        })?;

        if let Some((contents, is_heartbeat_due, me)) = seen {
            let frame = contents.render(budget);
            if frame.lacks_owner_line {
                (call.warn)(
                    "the context budget is too small for the owner arguments; raise `policy.contextBudgetBytes`",
                );
            }
            if !frame.text.is_empty() {
                (call.reply)(&Reply::Context(frame.text.clone()))?;
            } else if call.hook.event == (Event::Stop { can_continue: true }) {
                self.continue_turn(call, &me)?;
            }
            let has_news = [&frame.told, &findings.advisory, &findings.lapsing]
                .iter()
                .any(|claims| !claims.is_empty());
            if is_heartbeat_due || has_news || !frame.offered.is_empty() {
                self.coordinator
                    .change(|tx| tx.write_down(&self.binding, &frame, findings))?;
            }
        }
        self.coordinator.deliver_deferred(&deferred)
    }

    fn continue_turn(&mut self, call: &HookCall<'_>, me: &Session) -> Result<()> {
        let policy = self.coordinator.host.routes.policy(&self.binding.adapter);
        if policy != WakePolicy::Off
            && let Some(wake) = self.coordinator.continuation(me, policy)?
        {
            (call.reply)(&Reply::Continue(wake))?;
        }
        Ok(())
    }
}

impl Transaction<'_> {
    fn gather(
        &self,
        me: &Session,
        binding: &Binding,
        level: ContextLevel,
        findings: &GuardFindings,
        budget: usize,
    ) -> StoreResult<Contents> {
        let mut contents = Contents::default();
        if level.tells_of_claims() {
            let untold = self.db.untold_notices(&me.session_id)?;
            contents.notices = self.notices(untold.iter().chain(&findings.advisory))?;
        }
        if level.tells_of_mail() {
            let inbox_counts = self.db.inbox_counts(&me.participant_id)?;
            contents.inbox_counts = if level == ContextLevel::Turn {
                inbox_counts
            } else {
                InboxCounts {
                    queued: inbox_counts.queued,
                    ..InboxCounts::default()
                }
            };
            contents.shows_bodies =
                binding.client.abilities.next_turn && level != ContextLevel::Pointer;
            if inbox_counts.queued > 0 {
                contents.queued =
                    self.load_queued(me, if contents.shows_bodies { budget } else { 0 })?;
            }
        }
        if level == ContextLevel::Turn {
            let roster = self.roster()?;
            let peers = roster
                .iter()
                .map(|present| &present.session.participant_id)
                .filter(|peer| **peer != me.participant_id);
            contents.peers = peers.collect::<HashSet<_>>().len();
            contents.attention = self.outward_attention(&me.participant_id, Some(me), &roster)?;
        }
        if level.gives_owner_line() {
            contents.owner_line = Some(binding.credentials.owner_line());
        }
        // A message that is too long to show would otherwise be pointed at after every tool call.
        if level == ContextLevel::News && contents.render(budget).offered.is_empty() {
            return Ok(Contents {
                notices: contents.notices,
                ..Contents::default()
            });
        }
        Ok(contents)
    }

    fn load_queued(&self, me: &Session, budget: usize) -> StoreResult<Vec<Queued>> {
        let slots = self.db.oldest_in_inbox(
            &me.participant_id,
            InboxFilter::Queued,
            budget / SMALLEST_GROUP + 1,
        )?;
        let load = |id| {
            let summary = self.summary(id)?;
            Ok(Queued {
                whole: ((summary.body_bytes as usize) < budget)
                    .then(|| self.message(id))
                    .transpose()?,
                summary,
            })
        };
        slots
            .iter()
            .map(|receipt_row| load(&receipt_row.receipt.message_id))
            .collect()
    }

    fn notices<'c>(
        &self,
        claims: impl Iterator<Item = &'c ClaimId>,
    ) -> StoreResult<Vec<(ClaimId, String)>> {
        let claims = claims
            .filter_map(|id| self.db.claim(id).transpose())
            .collect::<StoreResult<_>>()?;
        let notice = |held: HeldClaim| {
            let sentence = format!(
                "{} The claim is advisory, so your write goes through; tell its holder.",
                held.describe()
            );
            (held.claim.claim_id, sentence)
        };
        Ok(self.in_force(claims)?.into_iter().map(notice).collect())
    }

    fn write_down(
        &self,
        binding: &Binding,
        frame: &Frame,
        findings: &GuardFindings,
    ) -> StoreResult<()> {
        let Some(me) = self.bound_session(binding)? else {
            return Ok(());
        };
        let me = self.beat(me)?;
        for id in &frame.offered {
            if let Some(receipt_row) = self
                .db
                .receipt_row(id, &me.participant_id)?
                .filter(|receipt_row| receipt_row.receipt.state == ReceiptState::Queued)
            {
                self.advance(&me, &receipt_row, ReceiptState::Offered)?;
                self.record_offer(&me.session_id, id, binding, "next-turn", None)?;
            }
        }
        if !findings.advisory.is_empty() {
            self.db.delete_stale_notices(&me.session_id)?;
        }
        for claim in findings.advisory.iter().chain(&frame.told) {
            self.db
                .save_notice(&me.session_id, claim, frame.told.contains(claim))?;
        }
        for id in &findings.lapsing {
            if let Some(claim) = self
                .db
                .claim(id)?
                .filter(|claim| claim.expires_at > self.now)
            {
                let lease = claim.lease();
                self.grant(claim, lease, "claim.renewed")?;
            }
        }
        Ok(())
    }
}
