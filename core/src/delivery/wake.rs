//! Sends planned wakes, and records how each of them went.
//!
//! A plan has already marked its wakes as sent. That mark is taken back only if a wake surely did
//! not arrive. A sender inside a sandbox cannot reach any endpoint, so its wakes are *deferred* to
//! its next hook, which runs outside the sandbox.

use acc_platform::Deadline;

use super::bindings::Binding;
use super::plan::{Action, WakePlan, WakeRequest, WakeTarget};
use super::waker::TRANSPORT_TIMEOUT;
use super::{Delivery, DeliveryResult, Endpoint, WakeError, WakePolicy, WakeRefusal, Waker};
use crate::Result;
use crate::events::{Offer, Payload};
use crate::id::{MessageId, ParticipantId, SessionId};
use crate::rules::{Transaction, WorkspaceStore};
use crate::store::{InboxFilter, ReceiptRow, StoreResult, WakeState};

/// At the end of a turn, at most this many queued messages are checked for one that may wake.
const MAX_RECEIPTS: usize = 32;

/// Returns the text of a wake.
pub fn wake_text(message: &MessageId) -> String {
    format!(
        "ACC: a peer session sent you {message}. If it is not shown with this notice, read it with \
         `acc inbox --message {message}`. Any answer goes through `acc reply` (see the acc skill)."
    )
}

impl Waker<'_> {
    /// Sends the wakes of a committed plan, all at once, and reports on each recipient in order.
    pub(crate) fn deliver(&self, store: &mut WorkspaceStore<'_>, plan: WakePlan) -> Vec<Delivery> {
        let deadline = Deadline::after(TRANSPORT_TIMEOUT);
        let mut calls = Vec::new();
        for action in &plan.actions {
            if let Action::Wake(target) = action {
                let (transport, message) = (target.transport, plan.request.message.clone());
                log::debug!("waking {} for {message}", target.binding.participant);
                calls.push(
                    self.start_call(&target.binding, deadline, move |recipient| {
                        transport.wake(recipient, message.as_str(), &wake_text(&message))
                    }),
                );
            }
        }

        let mut deliveries = Vec::new();
        for action in plan.actions {
            deliveries.push(match action {
                Action::Report(delivery) => delivery,
                Action::Wake(target) => {
                    let result = calls.remove(0).wait_or(WakeError::Unconfirmed);
                    self.record_wake(store, &plan.request, &target, result)
                }
            });
        }
        deliveries
    }

    /// Records a transport's result in the store and in the binding, and reports it. The sender is
    /// told what the transport did even if that cannot be recorded.
    fn record_wake(
        &self,
        store: &mut WorkspaceStore<'_>,
        request: &WakeRequest,
        target: &WakeTarget,
        result: Result<(), WakeError>,
    ) -> Delivery {
        let (binding, transport) = (&target.binding, target.transport.name());
        let (message, recipient) = (&request.message, &binding.participant);
        let (state, refusal) = match result {
            Ok(()) => (WakeState::Sent, None),
            Err(WakeError::Unconfirmed) => (WakeState::Sent, Some(WakeRefusal::TransportError)),
            Err(WakeError::Refused(refusal @ WakeRefusal::TransportPermissionDenied))
                if request.can_defer =>
            {
                (WakeState::Deferred, Some(refusal))
            }
            Err(WakeError::Refused(refusal)) => (WakeState::Unsent, Some(refusal)),
        };
        log::debug!("waking {recipient} gave {result:?}, so the wake counts as {state:?}");
        let recorded = store.write(|tx| {
            tx.change_wake_state(message, recipient, WakeState::Sent, state)?;
            record_offer(tx, &request.sender, message, binding, transport, refusal)
        });
        if let Err(error) = recorded {
            log::debug!("the result of the wake was not recorded: {error}");
        }
        // A wake that a sandbox blocked says nothing about whether the endpoint works.
        if refusal != Some(WakeRefusal::TransportPermissionDenied)
            && let Err(error) = self.update_trust(binding, refusal.is_none())
        {
            log::debug!("the binding of {recipient} was not updated: {error}");
        }
        match refusal {
            Some(refusal) => Delivery::refused(recipient, refusal),
            None => Delivery {
                recipient_participant_id: recipient.clone(),
                outcome: DeliveryResult::Woken,
                transport,
                error_code: None,
            },
        }
    }

    /// Starts or stops trusting an endpoint, according to whether it has just answered.
    fn update_trust(&self, binding: &Binding, has_answered: bool) -> Result<()> {
        let now = self.world.now();
        if binding.endpoint.is_trusted(now) != has_answered
            && let Ok(address) = binding.endpoint.address()
        {
            let endpoint = Endpoint::known(address, has_answered, now);
            self.bindings.lock()?.set_endpoint(binding, endpoint)?;
        }
        Ok(())
    }

    /// Sends the wakes that a sandbox blocked earlier. None of them is deferred a second time.
    pub(crate) fn deliver_deferred(
        &self,
        store: &mut WorkspaceStore<'_>,
        deferred: Vec<ReceiptRow>,
    ) -> Result<()> {
        for ReceiptRow { receipt, .. } in deferred {
            let (id, recipient) = (receipt.message_id, receipt.recipient_participant_id);
            log::debug!("sending the deferred wake of {recipient} for {id}");
            let plan = store.write(|tx| {
                tx.change_wake_state(&id, &recipient, WakeState::Deferred, WakeState::Unsent)?;
                let message = tx.summary(&id)?;
                let request = WakeRequest {
                    message: id,
                    kind: message.kind,
                    sender: message.from_session_id,
                    can_defer: false,
                };
                self.plan(tx, request, &[recipient])
            })?;
            self.deliver(store, plan);
        }
        Ok(())
    }

    /// Returns the wake with which to continue a turn that is ending, if a message arrived during
    /// the turn that would have woken an idle session. The wake is marked as sent.
    pub(crate) fn wake_at_turn_end(
        &self,
        store: &mut WorkspaceStore<'_>,
        binding: &Binding,
    ) -> Result<Option<String>> {
        let (recipient, policy) = (&binding.participant, self.routes.policy(&binding.adapter));
        if policy == WakePolicy::Off {
            return Ok(None);
        }
        let Some(row) = store.read(|tx| oldest_unsent_wake(tx, recipient, policy))? else {
            return Ok(None);
        };
        let id = &row.receipt.message_id;
        if !store.write(|tx| tx.change_wake_state(id, recipient, row.wake, WakeState::Sent))? {
            log::debug!("another process has just sent the wake for {id}");
            return Ok(None);
        }
        log::debug!("continuing the turn of {recipient} for {id}");
        Ok(Some(wake_text(id)))
    }
}

/// Finds the oldest queued message that may wake `recipient` and has not done so yet.
fn oldest_unsent_wake(
    tx: &Transaction<'_>,
    recipient: &ParticipantId,
    policy: WakePolicy,
) -> StoreResult<Option<ReceiptRow>> {
    let filter = InboxFilter::Queued;
    for row in tx.db.oldest_in_inbox(recipient, filter, MAX_RECEIPTS)? {
        let message = tx.message(&row.receipt.message_id)?;
        let is_addressed = !message.to_participant_ids.is_empty();
        if row.wake != WakeState::Sent && is_addressed && policy.allows(message.content.kind) {
            return Ok(Some(row));
        }
    }
    Ok(None)
}

/// Records the event for an attempt to bring a message to the `target` session.
pub(crate) fn record_offer(
    tx: &Transaction<'_>,
    actor: &SessionId,
    message: &MessageId,
    target: &Binding,
    transport: &str,
    refusal: Option<WakeRefusal>,
) -> StoreResult<()> {
    let offer = Offer {
        message_id: message.clone(),
        recipient_participant_id: target.participant.clone(),
        target_session_id: target.credentials.session_id.clone(),
        transport: transport.to_owned(),
        adapter_id: target.adapter.clone(),
        client_version: target.client.version.clone(),
        refusal,
    };
    match refusal {
        None => tx.record_event(actor, &Payload::OfferSucceeded(offer)),
        Some(_) => tx.record_event(actor, &Payload::OfferFailed(offer)),
    }
}
