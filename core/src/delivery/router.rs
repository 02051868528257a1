//! Decides who is woken for a message, and wakes each of them at most once.
//!
//! The wake is marked as sent before a transport is called, and unmarked only if it surely did
//! not arrive. A crash in between costs a wake, never a message.

use serde::Serialize;
use serde_json::json;

use super::link::{Link, contact};
use super::{Transport, WakeError, WakePolicy, WakeRefusal, wake_text};
use crate::delivery::bindings::Binding;
use crate::id::{MessageId, ParticipantId, SessionId};
use crate::records::{Message, Session};
use crate::rules::{Coordinator, Transaction};
use crate::store::{InboxFilter, ReceiptRow, StoreResult, WakeState};
use crate::vocabulary::{MessageKind, Presence, ReceiptState};
use crate::{Host, Result};

/// The most wakes that one hook makes for a sandboxed sender, or looks through at a turn's end.
const BACKLOG: usize = 32;

/// What became of a message with one recipient.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Delivery {
    /// The recipient.
    pub recipient_participant_id: ParticipantId,
    /// Whether it was woken, or else the state of its receipt.
    pub outcome: DeliveryResult,
    /// The transport that woke it, or else `durable`.
    pub transport: &'static str,
    /// Why it was not woken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error_code: Option<WakeRefusal>,
}

/// How far a message has come with one recipient.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryResult {
    /// This send woke the recipient.
    Woken,
    /// The message is in the recipient's inbox, and its receipt has this state.
    #[serde(untagged)]
    Stored(ReceiptState),
}

/// What is to become of one message with each recipient. Its wakes are marked as sent already.
pub(crate) struct WakePlan {
    request: WakeRequest,
    plans: Vec<Plan>,
}

/// The send that a wake is for.
struct WakeRequest {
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
    pub(crate) fn deliver_deferred(&mut self, deferred: &[ReceiptRow]) -> Result<()> {
        let host = self.host;
        for receipt_row in deferred {
            let (id, recipient) = (
                &receipt_row.receipt.message_id,
                &receipt_row.receipt.recipient_participant_id,
            );
            let round = self.change(|tx| {
                tx.set_wake(id, recipient, WakeState::Deferred, WakeState::Unsent)?;
                let message = tx.summary(id)?;
                let request = WakeRequest {
                    message: message.message_id,
                    kind: message.kind,
                    sender: message.from_session_id,
                    can_defer: false,
                };
                tx.reserve(host, request, std::slice::from_ref(recipient))
            })?;
            self.deliver(round);
        }
        Ok(())
    }

    /// The wake with which to continue a turn, if a message that may wake `me` arrived during it.
    pub(crate) fn continuation(
        &mut self,
        me: &Session,
        policy: WakePolicy,
    ) -> Result<Option<String>> {
        let waiting = self.view(|tx| {
            for receipt_row in
                tx.db
                    .oldest_in_inbox(&me.participant_id, InboxFilter::Queued, BACKLOG)?
            {
                let message = tx.message(&receipt_row.receipt.message_id)?;
                if receipt_row.wake != WakeState::Sent
                    && !message.to_participant_ids.is_empty()
                    && policy.admits(message.content.kind)
                {
                    return Ok(Some(receipt_row));
                }
            }
            Ok(None)
        })?;
        let Some(ReceiptRow { receipt, wake, .. }) = waiting else {
            return Ok(None);
        };
        let is_ours = self.change(|tx| {
            tx.set_wake(
                &receipt.message_id,
                &me.participant_id,
                wake,
                WakeState::Sent,
            )
        })?;
        Ok(is_ours.then(|| wake_text(&receipt.message_id)))
    }

    /// Makes the wakes of a round that has been committed. Nothing here can fail the send.
    pub(crate) fn deliver(&mut self, WakePlan { request, plans }: WakePlan) -> Vec<Delivery> {
        let (id, text) = (request.message.clone(), wake_text(&request.message));
        let sessions = plans
            .iter()
            .filter_map(Plan::wake)
            .map(|(transport, binding)| (transport, binding.clone()))
            .collect();
        let mut results = contact(
            &self.host.bindings,
            sessions,
            move |transport, recipient| transport.wake(recipient, id.as_str(), &text),
        )
        .into_iter();
        let conclude = |plan| match plan {
            Plan::Settled(delivery) => delivery,
            Plan::Wake(transport, binding) => {
                let result = results
                    .next()
                    .flatten()
                    .unwrap_or(Err(WakeError::Unconfirmed));
                self.conclude(&request, transport.name(), &binding, result)
            }
        };
        plans.into_iter().map(conclude).collect()
    }

    fn conclude(
        &mut self,
        request: &WakeRequest,
        transport: &'static str,
        binding: &Binding,
        result: Result<(), WakeError>,
    ) -> Delivery {
        let (wake, refusal) = match result {
            Ok(()) => (WakeState::Sent, None),
            Err(WakeError::Unconfirmed) => (WakeState::Sent, Some(WakeRefusal::TransportError)),
            Err(WakeError::Refused(refusal @ WakeRefusal::TransportPermissionDenied))
                if request.can_defer =>
            {
                (WakeState::Deferred, Some(refusal))
            }
            Err(WakeError::Refused(refusal)) => (WakeState::Unsent, Some(refusal)),
        };
        // What the transport did is what the sender must be told, whether or not it can be written down.
        drop(self.change(|tx| {
            tx.set_wake(
                &request.message,
                &binding.participant,
                WakeState::Sent,
                wake,
            )?;
            tx.record_offer(
                &request.sender,
                &request.message,
                binding,
                transport,
                refusal,
            )
        }));
        let now = self.host.world.now();
        if let (Ok(address), false) = (
            binding.link.address(),
            refusal == Some(WakeRefusal::TransportPermissionDenied),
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
                outcome: DeliveryResult::Woken,
                transport,
                ..Delivery::durable(&binding.participant, ReceiptState::Queued)
            },
        }
    }
}

impl Transaction<'_> {
    /// Plans a message's wakes in the transaction that sends it, so that of two retries only one
    /// wakes, and a send never waits for the store a second time.
    pub(crate) fn round(&self, host: &Host<'_>, message: &Message) -> StoreResult<WakePlan> {
        let request = WakeRequest {
            message: message.message_id.clone(),
            kind: message.content.kind,
            sender: message.from_session_id.clone(),
            can_defer: true,
        };
        self.reserve(host, request, &message.to_participant_ids)
    }

    fn reserve(
        &self,
        host: &Host<'_>,
        request: WakeRequest,
        recipients: &[ParticipantId],
    ) -> StoreResult<WakePlan> {
        let mut sessions = self.db.sessions_open_at(self.now)?;
        sessions.retain(|session| {
            recipients.contains(&session.participant_id)
                && session.presence(self.now) != Presence::Offline
        });
        let plans = recipients
            .iter()
            .map(|recipient| self.plan(host, &request, recipient, &sessions));
        let plans = plans.collect::<StoreResult<Vec<_>>>()?;
        for (_, binding) in plans.iter().filter_map(Plan::wake) {
            for from in [WakeState::Deferred, WakeState::Unsent] {
                self.set_wake(
                    &request.message,
                    &binding.participant,
                    from,
                    WakeState::Sent,
                )?;
            }
        }
        Ok(WakePlan { request, plans })
    }

    pub(crate) fn deferred_wakes(&self, sender: &ParticipantId) -> StoreResult<Vec<ReceiptRow>> {
        self.db.deferred(sender, BACKLOG)
    }

    pub(crate) fn record_offer(
        &self,
        actor: &SessionId,
        message: &MessageId,
        target: &Binding,
        transport: &str,
        refusal: Option<WakeRefusal>,
    ) -> StoreResult<()> {
        let mut payload = json!({
            "messageId": message,
            "recipientParticipantId": target.participant,
            "targetSessionId": target.credentials.session_id,
            "transport": transport,
            "adapterId": target.adapter,
            "clientVersion": target.client.version,
        });
        if let Some(refusal) = refusal {
            payload["safeErrorCode"] = refusal.to_string().into();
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
        request: &WakeRequest,
        recipient: &ParticipantId,
        present: &[Session],
    ) -> StoreResult<Plan> {
        let receipt_row = self.db.receipt_row(&request.message, recipient)?;
        let state = receipt_row
            .as_ref()
            .map_or(ReceiptState::Queued, |receipt_row| {
                receipt_row.receipt.state
            });
        if !receipt_row.is_some_and(|receipt_row| {
            receipt_row.is_queued() && receipt_row.wake != WakeState::Sent
        }) {
            return Ok(Plan::Settled(Delivery::durable(recipient, state)));
        }
        let sessions = present
            .iter()
            .filter(|session| session.participant_id == *recipient);
        Ok(
            match host.eligible(&sessions.collect::<Vec<_>>(), request.kind) {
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
        from: WakeState,
        to: WakeState,
    ) -> StoreResult<bool> {
        let Some(receipt_row) = self
            .db
            .receipt_row(message, recipient)?
            .filter(|receipt_row| receipt_row.wake == from)
        else {
            return Ok(false);
        };
        self.db.save_receipt(
            Some(&receipt_row),
            &ReceiptRow {
                wake: to,
                ..receipt_row.clone()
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
    ) -> Result<(&'static dyn Transport, Binding), WakeRefusal> {
        let judge = |session: &Session| {
            let binding = self
                .bindings
                .of(session)
                .filter(|binding| binding.participant == session.participant_id);
            let binding =
                binding.filter(|binding| self.routes.policy(&binding.adapter).admits(kind));
            let binding = binding.ok_or(WakeRefusal::DeliveryDisabled)?;
            binding.link.address()?;
            Ok((
                self.routes
                    .transport(&binding.adapter)
                    .ok_or(WakeRefusal::DeliveryDisabled)?,
                binding,
            ))
        };
        let mut verdicts: Vec<_> = sessions.iter().map(|session| judge(session)).collect();
        if verdicts.len() > 1 {
            verdicts.retain(Result::is_ok);
            if verdicts.len() != 1 {
                return Err(WakeRefusal::AmbiguousRecipientSessions);
            }
        }
        verdicts
            .pop()
            .unwrap_or(Err(WakeRefusal::RecipientUnavailable))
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
            outcome: DeliveryResult::Stored(state),
            transport: "durable",
            error_code: None,
        }
    }

    fn refused(recipient: &ParticipantId, refusal: WakeRefusal) -> Self {
        Self {
            error_code: Some(refusal),
            ..Self::durable(recipient, ReceiptState::Queued)
        }
    }
}
