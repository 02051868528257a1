//! Defines [`Waker`], which calls transports under a time limit and finds a session's endpoint.

use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Duration;

use acc_platform::Deadline;
use acc_platform::process::Liveness;

use super::bindings::{Binding, Bindings};
use super::{Caller, Endpoint, Recipient, Transport, WakePolicy, WakeRefusal, WakeRoutes};
use crate::{Environment, World};

/// A transport may take this long, so that a whole send, with its work on the store, takes under a second.
pub(super) const TRANSPORT_TIMEOUT: Duration = Duration::from_millis(750);
/// A transport that stops at its deadline is given this much longer to report why.
const GRACE_PERIOD: Duration = Duration::from_millis(50);

/// Holds all that is needed to wake sessions, apart from their workspace's store.
#[derive(Clone, Copy)]
pub(crate) struct Waker<'a> {
    pub(crate) bindings: &'a Bindings,
    pub(crate) routes: &'a dyn WakeRoutes,
    pub(crate) world: &'a dyn World,
}

/// Stands for a call to a transport that is running on a thread of its own.
pub(super) struct PendingCall<E> {
    result: Receiver<Result<(), E>>,
    deadline: Deadline,
}

impl Waker<'_> {
    /// Finds the endpoint of the session whose hook was called with `environment` and `payload`.
    pub(crate) fn find_endpoint(
        &self,
        binding: &Binding,
        environment: &Environment,
        payload: &[u8],
    ) -> Endpoint {
        let Some(transport) = self.enabled_transport(binding) else {
            log::debug!("wakes are off or impossible for {}", binding.adapter);
            return Endpoint::Disabled;
        };
        let caller = Caller {
            client: &binding.client,
            environment,
            payload,
        };
        let address = match transport.endpoint(&caller) {
            Ok(address) => address,
            Err(refusal) => {
                log::debug!("{} has no endpoint: {refusal}", binding.participant);
                return Endpoint::Ineligible(refusal);
            }
        };
        // An address is an endpoint as text, such as a socket's path. Only a new one gets a handshake, so a
        // slow endpoint does not delay every turn. Senders and `acc status` check an old one themselves.
        if binding.endpoint.address() == Ok(&address) {
            return binding.endpoint.clone();
        }
        let now = self.world.now();
        let mut candidate = binding.clone();
        // `false` says that the endpoint has not answered yet.
        candidate.endpoint = Endpoint::known(&address, false, now);
        let deadline = Deadline::after(TRANSPORT_TIMEOUT);
        let handshake = self.start_call(&candidate, deadline, |session| transport.check(session));
        let answer = handshake.wait_or(WakeRefusal::TransportError);
        log::debug!("the handshake with a new endpoint gave {answer:?}");
        Endpoint::known(&address, answer.is_ok(), now)
    }

    /// Returns the transport of a session's client, unless its wakes are off or it is a one-shot run.
    pub(super) fn enabled_transport(&self, binding: &Binding) -> Option<&'static dyn Transport> {
        if self.routes.policy(&binding.adapter) == WakePolicy::Off || binding.client.is_one_shot {
            return None;
        }
        self.routes.transport(&binding.adapter)
    }

    /// Starts `call` on a new thread, so that calls overlap and a hung transport cannot block this process.
    pub(super) fn start_call<E: From<WakeRefusal> + Send + 'static>(
        &self,
        binding: &Binding,
        deadline: Deadline,
        call: impl FnOnce(&Recipient<'_>) -> Result<(), E> + Send + 'static,
    ) -> PendingCall<E> {
        let (sender, result) = mpsc::channel();
        let (binding, bindings) = (binding.clone(), self.bindings.clone());
        let spawned = thread::Builder::new().spawn(move || {
            let answer = match address_if_alive(&binding) {
                Ok(endpoint) => call(&Recipient {
                    endpoint,
                    client_session: &binding.client_session,
                    client: &binding.client,
                    cwd: &binding.cwd,
                    bindings: &bindings,
                    deadline,
                }),
                Err(refusal) => Err(refusal.into()),
            };
            // Sending fails only if the caller has stopped waiting for the answer.
            drop(sender.send(answer));
        });
        if let Err(error) = spawned {
            log::debug!("cannot start a thread, so the transport gives no answer: {error}");
        }
        let deadline = Deadline::after(deadline.remaining() + GRACE_PERIOD);
        PendingCall { result, deadline }
    }
}

impl<E> PendingCall<E> {
    /// Returns the call's result, or the error `no_answer` if there is none by the deadline.
    pub(super) fn wait_or(self, no_answer: E) -> Result<(), E> {
        let received = self.result.recv_timeout(self.deadline.remaining());
        received.unwrap_or(Err(no_answer))
    }
}

/// Returns a session's address, provided that its process is seen to be alive.
fn address_if_alive(binding: &Binding) -> Result<&str, WakeRefusal> {
    let address = binding.endpoint.address()?;
    match (binding.liveness(), &binding.client.process) {
        (Liveness::Alive, _) => Ok(address),
        (Liveness::Dead, _) => Err(WakeRefusal::RecipientUnavailable),
        // The process is known but cannot be seen from here, which happens inside a sandbox.
        (Liveness::Unknown, Some(_)) => Err(WakeRefusal::TransportPermissionDenied),
        (Liveness::Unknown, None) => Err(WakeRefusal::TransportRejected),
    }
}
