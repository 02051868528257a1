//! How mail reaches each session, and why.

use serde::Serialize;

use super::link::{Link, contact};
use super::{WakePolicy, WakeRefusal};
use crate::delivery::bindings::Binding;
use crate::rules::SessionPresence;
use crate::vocabulary::Presence;
use crate::{Host, Timestamp};

/// The soonest that a session sees a message.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the protocol documents each word")]
pub enum MailRoute {
    Live,
    NextTurn,
    Inbox,
}

impl MailRoute {
    /// The way, for people.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::NextTurn => "next turn",
            Self::Inbox => "inbox",
        }
    }
}

/// How mail reaches one session.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Mail {
    /// The way.
    pub route: MailRoute,
    /// Why it is that and no faster.
    pub reason: &'static str,
}

/// A session that has a live endpoint. The endpoint itself is never shown.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[expect(
    missing_docs,
    reason = "the fields are documented once, in the protocol"
)]
pub struct DeliveryBinding {
    pub session_id: crate::id::SessionId,
    pub adapter_id: String,
    pub client_version: Option<String>,
    pub available_modes: [&'static str; 3],
    pub live_policy: WakePolicy,
    pub reachable: bool,
    pub lease_until: Timestamp,
}

impl Host<'_> {
    pub(crate) fn mail_routes(
        &self,
        sessions: &[SessionPresence],
    ) -> Vec<(Mail, Option<DeliveryBinding>)> {
        let bound = |present: &SessionPresence| {
            self.bindings
                .of(&present.session)
                .filter(|_| present.presence != Presence::Offline)
        };
        let bindings: Vec<_> = sessions.iter().map(bound).collect();

        let doubtful = |binding: &Binding| {
            let is_doubtful = binding.link.address().is_ok()
                && !binding.link.is_leased(self.world.now())
                && self.routes.policy(&binding.adapter) != WakePolicy::Off;
            is_doubtful
                .then(|| self.routes.transport(&binding.adapter))
                .flatten()
        };
        let transports: Vec<_> = bindings
            .iter()
            .map(|binding| binding.as_ref().and_then(doubtful))
            .collect();
        let asked = transports
            .iter()
            .zip(&bindings)
            .filter_map(|(transport, binding)| Some(((*transport)?, binding.clone()?)));
        let mut answers = contact(&self.bindings, asked.collect(), |transport, recipient| {
            transport.check(recipient)
        })
        .into_iter();

        let mut routes = Vec::new();
        for ((present, binding), transport) in sessions.iter().zip(bindings).zip(transports) {
            let answer = transport.map_or(Ok(()), |_| {
                answers
                    .next()
                    .flatten()
                    .unwrap_or(Err(WakeRefusal::TransportError))
            });
            let inbox = |reason| {
                (
                    Mail {
                        route: MailRoute::Inbox,
                        reason,
                    },
                    None,
                )
            };
            routes.push(match binding {
                Some(binding) => self.route(binding, answer),
                None if present.presence == Presence::Offline => inbox("the session is offline"),
                None => inbox("the session has no hooks"),
            });
        }
        routes
    }

    fn route(
        &self,
        binding: Binding,
        answer: Result<(), WakeRefusal>,
    ) -> (Mail, Option<DeliveryBinding>) {
        let policy = self.routes.policy(&binding.adapter);
        let obstacle = match (policy, &binding.link, answer) {
            _ if self.routes.transport(&binding.adapter).is_none() => {
                Some("this client cannot be woken while idle")
            }
            (WakePolicy::Off, ..) => Some("live delivery is off"),
            (_, Link::None, _) => Some("live delivery starts at the session's next turn"),
            (_, Link::Ineligible(WakeRefusal::UnsupportedClientVersion), _) => {
                Some("this version of the client is not certified for live delivery")
            }
            (_, Link::Ineligible(WakeRefusal::TransportRejected), _) => {
                Some("the session's own settings would hold or refuse a wake")
            }
            (_, Link::Ineligible(_), _) => Some("the session has no endpoint to be woken through"),
            (_, _, Err(WakeRefusal::TransportPermissionDenied)) => {
                Some("its endpoint cannot be checked from inside a sandbox")
            }
            (_, _, Err(WakeRefusal::TransportRejected)) => {
                Some("its settings would hold a wake, or its endpoint is now another session's")
            }
            (_, _, Err(_)) => Some("its endpoint does not answer for this session"),
            (_, _, Ok(())) => None,
        };
        let mail = match obstacle {
            None if policy == WakePolicy::All => Mail {
                route: MailRoute::Live,
                reason: "every addressed message wakes it",
            },
            None => Mail {
                route: MailRoute::Live,
                reason: "every addressed message but a note wakes it",
            },
            Some(reason) if binding.client.abilities.next_turn => Mail {
                route: MailRoute::NextTurn,
                reason,
            },
            Some(_) => Mail {
                route: MailRoute::Inbox,
                reason: "this version of the client is not certified to show messages",
            },
        };
        let Link::Endpoint { lease_until, .. } = binding.link else {
            return (mail, None);
        };
        let shown = DeliveryBinding {
            session_id: binding.credentials.session_id,
            adapter_id: binding.adapter,
            client_version: binding.client.version,
            available_modes: ["nextTurn", "livePush", "idleWake"],
            live_policy: policy,
            reachable: obstacle.is_none(),
            lease_until,
        };
        (mail, Some(shown))
    }
}
