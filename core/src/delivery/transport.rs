//! What core asks of an adapter in order to wake an idle session.

use std::path::Path;

use acc_platform::Deadline;

use crate::Environment;
use crate::hooks::Client;
use serde::{Deserialize, Serialize};
use strum::Display;

/// Which messages may wake a client's sessions. Waking spends tokens, so its user decides.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, Display, clap::ValueEnum,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[expect(missing_docs, reason = "the protocol documents each word")]
pub enum WakePolicy {
    #[default]
    Off,
    Actionable,
    All,
}

/// Why a message was not delivered live. These are all that a sender learns of a transport.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum WakeRefusal {
    /// The recipient has no live session.
    RecipientUnavailable,
    /// The recipient has several.
    AmbiguousRecipientSessions,
    /// The recipient's user has not agreed to this, or its session has no live route.
    DeliveryDisabled,
    /// The client is too old, a prerelease, or known to be faulty.
    UnsupportedClientVersion,
    /// The session cannot take a wake now.
    RecipientBusy,
    /// The endpoint is not this session's, or the client would hold or refuse the wake.
    TransportRejected,
    /// The sender is in a sandbox. Its next hook makes the offer.
    TransportPermissionDenied,
    /// The endpoint is gone, broken or silent.
    TransportError,
}

/// A way to reach one kind of client while it is idle.
pub trait Transport: Sync {
    /// The name that a send reports.
    fn name(&self) -> &'static str;

    /// Decides whether the calling session is eligible, and says where it can be reached. This
    /// runs at each session start and turn, so it connects to nothing. The text is opaque to core,
    /// is kept where no sandbox can write, and is never shown.
    fn endpoint(&self, caller: &Caller<'_>) -> Result<String, WakeRefusal>;

    /// The handshake: checks that the endpoint is this session's, and wakes nobody.
    fn check(&self, recipient: &Recipient<'_>) -> Result<(), WakeRefusal>;

    /// Checks the endpoint again and hands it `text`, which is fixed but for the message id.
    fn wake(
        &self,
        recipient: &Recipient<'_>,
        message_id: &str,
        text: &str,
    ) -> Result<(), WakeError>;
}

/// The hook call from which an endpoint is taken.
#[derive(Debug, Clone, Copy)]
pub struct Caller<'a> {
    /// The client, as its adapter described it.
    pub client: &'a Client,
    /// The hook's environment.
    pub environment: &'a Environment,
    /// The hook's payload, as the client sent it.
    pub payload: &'a [u8],
}

/// A bound session.
#[derive(Debug, Clone, Copy)]
pub struct Recipient<'a> {
    /// What [`Transport::endpoint`] returned.
    pub endpoint: &'a str,
    /// The client's own id for the session.
    pub client_session: &'a str,
    /// The client, whose process has just been seen alive.
    pub client: &'a Client,
    /// The directory in which the session was first seen.
    pub cwd: &'a Path,
    /// The directory in which a doorbell of the client would be.
    pub bindings: &'a super::bindings::Bindings,
    /// The transport must return by then, whatever the endpoint does.
    pub deadline: Deadline,
}

/// A wake that is not known to have arrived.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WakeError {
    /// Nothing reached the client, so the wake may be tried again.
    Refused(WakeRefusal),
    /// It was sent and not confirmed. It is never sent again, lest it wake the session twice.
    Unconfirmed,
}

impl From<WakeRefusal> for WakeError {
    fn from(refusal: WakeRefusal) -> Self {
        Self::Refused(refusal)
    }
}
