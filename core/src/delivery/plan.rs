//! Decides which session, if any, is woken for each recipient of a message.
//!
//! The plan is made in the transaction that records the message, and it marks its wakes as sent
//! before they are. So a send and its retry cannot both wake a session, and a crash can lose a wake
//! but never repeat one.

use super::bindings::Binding;
use super::{Delivery, Transport, WakeRefusal, Waker};
use crate::id::{MessageId, ParticipantId, SessionId};
use crate::records::{Message, Session};
use crate::rules::Transaction;
use crate::store::{StoreResult, WakeState};
use crate::vocabulary::{MessageKind, Presence, ReceiptState};

/// What is to be done for each recipient of one message.
pub(crate) struct WakePlan {
    pub(super) request: WakeRequest,
    pub(super) actions: Vec<Action>,
}

/// The message that recipients are to be woken for.
pub(super) struct WakeRequest {
    pub(super) message: MessageId,
    pub(super) kind: MessageKind,
    pub(super) sender: SessionId,
    /// Whether a wake that a sandbox blocks is left for the sender's next hook to send.
    pub(super) can_defer: bool,
}

/// What is to be done for one recipient.
pub(super) enum Action {
    /// Nobody is woken, and the sender is told this.
    Report(Delivery),
    Wake(WakeTarget),
}

/// A session that can be woken, and the transport that reaches it.
pub(super) struct WakeTarget {
    pub(super) transport: &'static dyn Transport,
    pub(super) binding: Box<Binding>,
}

impl Waker<'_> {
    /// Plans the wakes for a message that `tx` has just recorded.
    pub(crate) fn plan_send(&self, tx: &Transaction<'_>, sent: &Message) -> StoreResult<WakePlan> {
        let request = WakeRequest {
            message: sent.message_id.clone(),
            kind: sent.content.kind,
            sender: sent.from_session_id.clone(),
            can_defer: true,
        };
        self.plan(tx, request, &sent.to_participant_ids)
    }

    pub(super) fn plan(
        &self,
        tx: &Transaction<'_>,
        request: WakeRequest,
        recipients: &[ParticipantId],
    ) -> StoreResult<WakePlan> {
        let mut live = tx.db.sessions_open_at(tx.now)?;
        live.retain(|session| {
            recipients.contains(&session.participant_id)
                && session.presence(tx.now) != Presence::Offline
        });
        let mut actions = Vec::new();
        for recipient in recipients {
            actions.push(self.plan_action(tx, &request, recipient, &live)?);
        }
        Ok(WakePlan { request, actions })
    }

    fn plan_action(
        &self,
        tx: &Transaction<'_>,
        request: &WakeRequest,
        recipient: &ParticipantId,
        live: &[Session],
    ) -> StoreResult<Action> {
        let message = &request.message;
        let row = match tx.db.receipt_row(message, recipient)? {
            Some(row) if row.is_queued() && row.wake != WakeState::Sent => row,
            other => {
                log::debug!("not waking {recipient}: it was already shown or woken for {message}");
                let state = other.map_or(ReceiptState::Queued, |row| row.receipt.state);
                return Ok(Action::Report(Delivery::stored(recipient, state)));
            }
        };
        match self.choose_session(recipient, live, request.kind) {
            Ok(target) => {
                tx.change_wake_state(message, recipient, row.wake, WakeState::Sent)?;
                Ok(Action::Wake(target))
            }
            Err(refusal) => {
                log::debug!("not waking {recipient} for {message}: {refusal}");
                Ok(Action::Report(Delivery::refused(recipient, refusal)))
            }
        }
    }

    /// Returns the one live session of `recipient` that a message of this kind may wake.
    fn choose_session(
        &self,
        recipient: &ParticipantId,
        live: &[Session],
        kind: MessageKind,
    ) -> Result<WakeTarget, WakeRefusal> {
        let mut candidates = Vec::new();
        for session in live {
            if session.participant_id == *recipient {
                candidates.push(self.wake_target(session, kind));
            }
        }
        match candidates.len() {
            0 => return Err(WakeRefusal::RecipientUnavailable),
            1 => {}
            _ => candidates.retain(Result::is_ok),
        }
        match candidates.len() {
            1 => candidates.remove(0),
            _ => Err(WakeRefusal::AmbiguousRecipientSessions),
        }
    }

    /// Returns how to wake `session` for a message of this kind, or why that is not possible.
    fn wake_target(&self, session: &Session, kind: MessageKind) -> Result<WakeTarget, WakeRefusal> {
        let Some(binding) = self.bindings.find_for(session) else {
            log::debug!("{} has no binding", session.session_id);
            return Err(WakeRefusal::DeliveryDisabled);
        };
        if binding.participant != session.participant_id
            || !self.routes.policy(&binding.adapter).allows(kind)
        {
            log::debug!("a {kind} is not allowed to wake {}", session.session_id);
            return Err(WakeRefusal::DeliveryDisabled);
        }
        binding.endpoint.address()?;
        let transport = self.routes.transport(&binding.adapter);
        let transport = transport.ok_or(WakeRefusal::DeliveryDisabled)?;
        let binding = Box::new(binding);
        Ok(WakeTarget { transport, binding })
    }
}
