//! Whether a bound session can be woken, and the handshake that finds out.

use std::sync::mpsc;
use std::time::Duration;

use acc_platform::Deadline;
use serde::{Deserialize, Serialize};

use super::{Caller, Recipient, Transport, WakePolicy, WakeRefusal};
use crate::delivery::bindings::Binding;
use crate::{Host, Timestamp};
use acc_platform::process::Liveness;

/// How long a handshake is believed. An older one is made again when somebody needs to know.
const LEASE: Duration = Duration::from_mins(10);
/// How long a transport may take. With the store's work it keeps a send under a second.
const PATIENCE: Duration = Duration::from_millis(750);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
pub(crate) enum Link {
    /// There was no consent or no transport at the session's last turn.
    None,
    Ineligible(WakeRefusal),
    Endpoint {
        address: String,
        lease_until: Timestamp,
    },
}

impl Link {
    pub(super) fn address(&self) -> Result<&str, WakeRefusal> {
        match self {
            Self::None => Err(WakeRefusal::DeliveryDisabled),
            Self::Ineligible(refusal) => Err(*refusal),
            Self::Endpoint { address, .. } => Ok(address),
        }
    }

    /// A lease that ends too far ahead was given before the clock was set back.
    pub(super) fn is_leased(&self, now: Timestamp) -> bool {
        matches!(self, Self::Endpoint { lease_until, .. } if now < *lease_until && *lease_until <= now + LEASE)
    }

    /// The link after its endpoint did or did not answer.
    pub(super) fn after_contact(address: &str, has_answered: bool, now: Timestamp) -> Self {
        Self::Endpoint {
            address: address.to_owned(),
            lease_until: if has_answered { now + LEASE } else { now },
        }
    }
}

impl Host<'_> {
    /// The link that a session should have, as of the hook that it is calling.
    pub(crate) fn link(&self, binding: &Binding, payload: &[u8]) -> Link {
        let transport = (self.routes.policy(&binding.adapter) != WakePolicy::Off)
            .then(|| self.routes.transport(&binding.adapter));
        let Some(transport) = transport.flatten() else {
            return Link::None;
        };
        let address = match transport.endpoint(&Caller {
            client: &binding.client,
            environment: self.environment,
            payload,
        }) {
            Ok(address) => address,
            Err(refusal) => return Link::Ineligible(refusal),
        };
        // A turn never waits twice on one endpoint: senders and `status` check an expired lease themselves.
        if binding.link.address() == Ok(&address) {
            return binding.link.clone();
        }
        let now = self.world.now();
        let unproven = Binding {
            link: Link::after_contact(&address, false, now),
            ..binding.clone()
        };
        let answers = contact(
            &self.bindings,
            vec![(transport, unproven)],
            |transport, recipient| transport.check(recipient),
        );
        Link::after_contact(&address, answers == [Some(Ok(()))], now)
    }
}

/// Calls on several sessions side by side, and gives up on all of them together. `None` is a
/// transport that had not returned by then.
pub(super) fn contact<E: From<WakeRefusal> + Send + 'static>(
    bindings: &crate::delivery::bindings::Bindings,
    sessions: Vec<(&'static dyn Transport, Binding)>,
    call: impl Fn(&dyn Transport, &Recipient<'_>) -> Result<(), E> + Clone + Send + 'static,
) -> Vec<Option<Result<(), E>>> {
    let deadline = Deadline::after(PATIENCE);
    let start = |(transport, binding): (&'static dyn Transport, Binding)| {
        let ((sender, receiver), call) = (mpsc::channel(), call.clone());
        let bindings = bindings.clone();
        let attempt = move || call(transport, &recipient(&binding, &bindings, deadline)?);
        // Without a thread the sender is dropped, which reads as no answer.
        drop(std::thread::Builder::new().spawn(move || drop(sender.send(attempt()))));
        receiver
    };
    let receivers: Vec<_> = sessions.into_iter().map(start).collect();
    let limit = Deadline::after(deadline.remaining() + Duration::from_millis(50));
    receivers
        .iter()
        .map(|receiver| receiver.recv_timeout(limit.remaining()).ok())
        .collect()
}

fn recipient<'a>(
    binding: &'a Binding,
    bindings: &'a crate::delivery::bindings::Bindings,
    deadline: Deadline,
) -> Result<Recipient<'a>, WakeRefusal> {
    let endpoint = binding.link.address()?;
    match (binding.liveness(), &binding.client.process) {
        (Liveness::Alive, _) => Ok(Recipient {
            endpoint,
            client_session: &binding.client_session,
            client: &binding.client,
            cwd: &binding.cwd,
            bindings,
            deadline,
        }),
        (Liveness::Dead, _) => Err(WakeRefusal::RecipientUnavailable),
        // A sandbox hides the processes outside it.
        (Liveness::Unknown, Some(_)) => Err(WakeRefusal::TransportPermissionDenied),
        (Liveness::Unknown, None) => Err(WakeRefusal::TransportRejected),
    }
}
