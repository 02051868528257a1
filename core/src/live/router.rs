//! Decides who is woken for a message, and wakes each of them at most once.
//!
//! The wake is marked as sent before a transport is called, and unmarked only if it surely did
//! not arrive. A crash in between costs a wake, never a message.

use serde::Serialize;
use serde_json::json;

use super::link::{Link, contact};
use super::{Missed, Policy, Refusal, Transport, wake_text};
use crate::bindings::Binding;
use crate::coordinator::{Coordinator, Tx};
use crate::id::{MessageId, ParticipantId, SessionId};
use crate::records::{Message, Session};
use crate::store::{Outcome, Shelf, Slot, Wake};
use crate::vocabulary::{MessageKind, Presence, ReceiptState, Word};
use crate::{Host, Result};

/// The most wakes that one hook makes for a sandboxed sender, or looks through at a turn's end.
const BACKLOG: usize = 32;

/// What became of a message with one recipient.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// The recipient.
    pub recipient_participant_id: ParticipantId,
    /// `woken`, or else the state of its receipt.
    pub outcome: &'static str,
    /// The transport that woke it, or else `durable`.
    pub transport: &'static str,
    /// Why it was not woken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<Refusal>,
}

/// What is to become of one message with each recipient. Its wakes are marked as sent already.
pub(crate) struct Round {
    errand: Errand,
    plans: Vec<Plan>,
}

/// The send that a wake is for.
struct Errand {
    message: MessageId,
    kind: MessageKind,
    sender: SessionId,
    /// Whether a refusal by a sandbox leaves the wake to the sender's next hook.
    can_defer: bool,
}

enum Plan {
    Settled(Delivery),
    Wake(&'static dyn Transport, Box<Binding>),
}

impl Coordinator<'_> {
    /// Makes the wakes that `sender` could not make from inside its sandbox.
    pub(crate) fn deliver_deferred(&mut self, deferred: &[Slot]) -> Result<()> {
        let host = self.host;
        for slot in deferred {
            let (id, recipient) = (
                &slot.receipt.message_id,
                &slot.receipt.recipient_participant_id,
            );
            let round = self.change(|tx| {
                tx.set_wake(id, recipient, Wake::Deferred, Wake::Unsent)?;
                let message = tx.summary(id)?;
                let errand = Errand {
                    message: message.message_id,
                    kind: message.kind,
                    sender: message.from_session_id,
                    can_defer: false,
                };
                tx.reserve(host, errand, std::slice::from_ref(recipient))
            })?;
            self.deliver(round);
        }
        Ok(())
    }

    /// The wake with which to continue a turn, if a message that may wake `me` arrived during it.
    pub(crate) fn continuation(&mut self, me: &Session, policy: Policy) -> Result<Option<String>> {
        let waiting = self.view(|tx| {
            for slot in tx.db.shelf(&me.participant_id, Shelf::Queued, BACKLOG)? {
                let message = tx.message(&slot.receipt.message_id)?;
                if slot.wake != Wake::Sent
                    && !message.to_participant_ids.is_empty()
                    && policy.admits(message.content.kind)
                {
                    return Ok(Some(slot));
                }
            }
            Ok(None)
        })?;
        let Some(Slot { receipt, wake, .. }) = waiting else {
            return Ok(None);
        };
        let is_ours = self
            .change(|tx| tx.set_wake(&receipt.message_id, &me.participant_id, wake, Wake::Sent))?;
        Ok(is_ours.then(|| wake_text(&receipt.message_id)))
    }

    /// Makes the wakes of a round that has been committed. Nothing here can fail the send.
    pub(crate) fn deliver(&mut self, Round { errand, plans }: Round) -> Vec<Delivery> {
        let (id, text) = (errand.message.clone(), wake_text(&errand.message));
        let sessions = plans
            .iter()
            .filter_map(Plan::wake)
            .map(|(transport, binding)| (transport, binding.clone()))
            .collect();
        let mut results = contact(sessions, move |transport, recipient| {
            transport.wake(recipient, id.as_str(), &text)
        })
        .into_iter();
        let conclude = |plan| match plan {
            Plan::Settled(delivery) => delivery,
            Plan::Wake(transport, binding) => {
                let result = results.next().flatten().unwrap_or(Err(Missed::Unconfirmed));
                self.conclude(&errand, transport.name(), &binding, result)
            }
        };
        plans.into_iter().map(conclude).collect()
    }

    fn conclude(
        &mut self,
        errand: &Errand,
        transport: &'static str,
        binding: &Binding,
        result: Result<(), Missed>,
    ) -> Delivery {
        let (wake, refusal) = match result {
            Ok(()) => (Wake::Sent, None),
            Err(Missed::Unconfirmed) => (Wake::Sent, Some(Refusal::TransportError)),
            Err(Missed::Refused(refusal @ Refusal::TransportPermissionDenied))
                if errand.can_defer =>
            {
                (Wake::Deferred, Some(refusal))
            }
            Err(Missed::Refused(refusal)) => (Wake::Unsent, Some(refusal)),
        };
        // What the transport did is what the sender must be told, whether or not it can be written down.
        drop(self.change(|tx| {
            tx.set_wake(&errand.message, &binding.participant, Wake::Sent, wake)?;
            tx.record_offer(&errand.sender, &errand.message, binding, transport, refusal)
        }));
        let now = self.host.world.now();
        if let (Ok(address), false) = (
            binding.link.address(),
            refusal == Some(Refusal::TransportPermissionDenied),
        ) && binding.link.is_leased(now) != refusal.is_none()
        {
            let link = Link::after_contact(address, refusal.is_none(), now);
            drop(
                self.host
                    .bindings
                    .edit()
                    .and_then(|editor| editor.relink(binding, link)),
            );
        }
        match refusal {
            Some(refusal) => Delivery::refused(&binding.participant, refusal),
            None => Delivery {
                outcome: "woken",
                transport,
                ..Delivery::durable(&binding.participant, ReceiptState::Queued)
            },
        }
    }
}

impl Tx<'_> {
    /// Plans a message's wakes in the transaction that sends it, so that of two retries only one
    /// wakes, and a send never waits for the store a second time.
    pub(crate) fn round(&self, host: &Host<'_>, message: &Message) -> Outcome<Round> {
        let errand = Errand {
            message: message.message_id.clone(),
            kind: message.content.kind,
            sender: message.from_session_id.clone(),
            can_defer: true,
        };
        self.reserve(host, errand, &message.to_participant_ids)
    }

    fn reserve(
        &self,
        host: &Host<'_>,
        errand: Errand,
        recipients: &[ParticipantId],
    ) -> Outcome<Round> {
        let mut sessions = self.db.sessions_open_at(self.now)?;
        sessions.retain(|session| {
            recipients.contains(&session.participant_id)
                && session.presence(self.now) != Presence::Offline
        });
        let plans = recipients
            .iter()
            .map(|recipient| self.plan(host, &errand, recipient, &sessions));
        let plans = plans.collect::<Outcome<Vec<_>>>()?;
        for (_, binding) in plans.iter().filter_map(Plan::wake) {
            for from in [Wake::Deferred, Wake::Unsent] {
                self.set_wake(&errand.message, &binding.participant, from, Wake::Sent)?;
            }
        }
        Ok(Round { errand, plans })
    }

    pub(crate) fn deferred_wakes(&self, sender: &ParticipantId) -> Outcome<Vec<Slot>> {
        self.db.deferred(sender, BACKLOG)
    }

    pub(crate) fn record_offer(
        &self,
        actor: &SessionId,
        message: &MessageId,
        target: &Binding,
        transport: &str,
        refusal: Option<Refusal>,
    ) -> Outcome<()> {
        let mut payload = json!({
            "messageId": message,
            "recipientParticipantId": target.participant,
            "targetSessionId": target.pair.session_id,
            "transport": transport,
            "adapterId": target.adapter,
            "clientVersion": target.client.version,
        });
        if let Some(refusal) = refusal {
            payload["safeErrorCode"] = refusal.as_str().into();
        }
        self.record(
            actor,
            if refusal.is_some() {
                "message.offer_failed"
            } else {
                "message.offer_succeeded"
            },
            &payload,
        )
    }

    fn plan(
        &self,
        host: &Host<'_>,
        errand: &Errand,
        recipient: &ParticipantId,
        present: &[Session],
    ) -> Outcome<Plan> {
        let slot = self.db.slot(&errand.message, recipient)?;
        let state = slot
            .as_ref()
            .map_or(ReceiptState::Queued, |slot| slot.receipt.state);
        if !slot.is_some_and(|slot| slot.is_queued() && slot.wake != Wake::Sent) {
            return Ok(Plan::Settled(Delivery::durable(recipient, state)));
        }
        let sessions = present
            .iter()
            .filter(|session| session.participant_id == *recipient);
        Ok(
            match host.eligible(&sessions.collect::<Vec<_>>(), errand.kind) {
                Ok((transport, binding)) => Plan::Wake(transport, binding.into()),
                Err(refusal) => Plan::Settled(Delivery::refused(recipient, refusal)),
            },
        )
    }

    /// Changes a wake that is still `from`, and says whether it was.
    fn set_wake(
        &self,
        message: &MessageId,
        recipient: &ParticipantId,
        from: Wake,
        to: Wake,
    ) -> Outcome<bool> {
        let Some(slot) = self
            .db
            .slot(message, recipient)?
            .filter(|slot| slot.wake == from)
        else {
            return Ok(false);
        };
        self.db.save_slot(
            Some(&slot),
            &Slot {
                wake: to,
                ..slot.clone()
            },
        )?;
        Ok(true)
    }
}

impl Host<'_> {
    /// The one binding among a participant's live sessions that a message of this kind may wake.
    fn eligible(
        &self,
        sessions: &[&Session],
        kind: MessageKind,
    ) -> Result<(&'static dyn Transport, Binding), Refusal> {
        let judge = |session: &Session| {
            let binding = self
                .bindings
                .of(session)
                .filter(|binding| binding.participant == session.participant_id);
            let binding =
                binding.filter(|binding| self.routes.policy(&binding.adapter).admits(kind));
            let binding = binding.ok_or(Refusal::DeliveryDisabled)?;
            binding.link.address()?;
            Ok((
                self.routes
                    .transport(&binding.adapter)
                    .ok_or(Refusal::DeliveryDisabled)?,
                binding,
            ))
        };
        let mut verdicts: Vec<_> = sessions.iter().map(|session| judge(session)).collect();
        if verdicts.len() > 1 {
            verdicts.retain(Result::is_ok);
            if verdicts.len() != 1 {
                return Err(Refusal::AmbiguousRecipientSessions);
            }
        }
        verdicts.pop().unwrap_or(Err(Refusal::RecipientUnavailable))
    }
}

impl Plan {
    fn wake(&self) -> Option<(&'static dyn Transport, &Binding)> {
        match self {
            Self::Wake(transport, binding) => Some((*transport, binding)),
            Self::Settled(_) => None,
        }
    }
}

impl Delivery {
    fn durable(recipient: &ParticipantId, state: ReceiptState) -> Self {
        Self {
            recipient_participant_id: recipient.clone(),
            outcome: state.as_str(),
            transport: "durable",
            error_code: None,
        }
    }

    fn refused(recipient: &ParticipantId, refusal: Refusal) -> Self {
        Self {
            error_code: Some(refusal),
            ..Self::durable(recipient, ReceiptState::Queued)
        }
    }
}
