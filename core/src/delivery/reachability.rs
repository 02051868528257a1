//! Works out for `acc status` how soon each session would see a message, and why not sooner.

use acc_platform::Deadline;

use super::bindings::Binding;
use super::waker::{PendingCall, TRANSPORT_TIMEOUT};
use super::{DeliveryBinding, Endpoint, MailRoute, Reachability, WakePolicy, WakeRefusal, Waker};
use crate::rules::SessionPresence;
use crate::vocabulary::Presence;

/// What is known about a session before any endpoint has answered.
enum Check {
    /// The session sees messages only in its inbox, for this reason.
    InboxOnly(&'static str),
    /// The session has hooks. A handshake is under way if its endpoint has not answered recently.
    Bound(Box<Binding>, Option<PendingCall<WakeRefusal>>),
}

impl Waker<'_> {
    /// Reports on each session in order. All handshakes that this needs run at the same time.
    pub(crate) fn reachability(
        &self,
        sessions: &[SessionPresence],
    ) -> Vec<(Reachability, Option<DeliveryBinding>)> {
        let deadline = Deadline::after(TRANSPORT_TIMEOUT);
        let mut checks = Vec::new();
        for entry in sessions {
            checks.push(self.start_check(entry, deadline));
        }
        let mut reports = Vec::new();
        for check in checks {
            reports.push(match check {
                Check::InboxOnly(reason) => {
                    let route = MailRoute::Inbox;
                    (Reachability { route, reason }, None)
                }
                Check::Bound(binding, None) => self.report(*binding, Ok(())),
                Check::Bound(binding, Some(handshake)) => {
                    self.report(*binding, handshake.wait_or(WakeRefusal::TransportError))
                }
            });
        }
        reports
    }

    fn start_check(&self, entry: &SessionPresence, deadline: Deadline) -> Check {
        if entry.presence == Presence::Offline {
            return Check::InboxOnly("the session is offline");
        }
        let Some(binding) = self.bindings.find_for(&entry.session) else {
            return Check::InboxOnly("the session has no hooks");
        };
        let mut handshake = None;
        if binding.endpoint.address().is_ok()
            && !binding.endpoint.is_trusted(self.world.now())
            && let Some(transport) = self.enabled_transport(&binding)
        {
            handshake =
                Some(self.start_call(&binding, deadline, |session| transport.check(session)));
        }
        Check::Bound(Box::new(binding), handshake)
    }

    fn report(
        &self,
        binding: Binding,
        handshake: Result<(), WakeRefusal>,
    ) -> (Reachability, Option<DeliveryBinding>) {
        let policy = self.routes.policy(&binding.adapter);
        let obstacle = if self.routes.transport(&binding.adapter).is_none() {
            Some("this client cannot be woken while idle")
        } else if policy == WakePolicy::Off {
            Some("live delivery is off")
        } else {
            wake_obstacle(&binding.endpoint, handshake)
        };
        let (route, reason) = match obstacle {
            None if policy == WakePolicy::All => {
                (MailRoute::Live, "every addressed message wakes it")
            }
            None => (
                MailRoute::Live,
                "every addressed message but a note wakes it",
            ),
            Some(reason) if binding.client.abilities.next_turn => (MailRoute::NextTurn, reason),
            Some(_) => (
                MailRoute::Inbox,
                "this version of the client is not certified to show messages",
            ),
        };
        let reachability = Reachability { route, reason };
        let Endpoint::Known { trusted_until, .. } = binding.endpoint else {
            return (reachability, None);
        };
        let row = DeliveryBinding {
            session_id: binding.credentials.session_id,
            adapter_id: binding.adapter,
            client_version: binding.client.version,
            available_modes: ["nextTurn", "livePush", "idleWake"],
            live_policy: policy,
            reachable: obstacle.is_none(),
            trusted_until,
        };
        (reachability, Some(row))
    }
}

/// Explains why a session cannot be woken through its endpoint, or returns `None` if it can.
fn wake_obstacle(endpoint: &Endpoint, handshake: Result<(), WakeRefusal>) -> Option<&'static str> {
    let obstacle = match endpoint {
        Endpoint::Disabled => "live delivery starts at the session's next turn",
        Endpoint::Ineligible(WakeRefusal::UnsupportedClientVersion) => {
            "this version of the client is not certified for live delivery"
        }
        Endpoint::Ineligible(WakeRefusal::TransportRejected) => {
            "the session's own settings would hold or refuse a wake"
        }
        Endpoint::Ineligible(_) => "the session has no endpoint to be woken through",
        Endpoint::Known { .. } => match handshake {
            Ok(()) => return None,
            Err(WakeRefusal::TransportPermissionDenied) => {
                "its endpoint cannot be checked from inside a sandbox"
            }
            Err(WakeRefusal::TransportRejected) => {
                "its settings would hold a wake, or its endpoint is now another session's"
            }
            Err(_) => "its endpoint does not answer for this session",
        },
    };
    Some(obstacle)
}
