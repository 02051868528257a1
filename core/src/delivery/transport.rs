//! Defines the traits that the adapters and setup implement so that this crate can wake an idle session.

use std::path::Path;

use acc_platform::Deadline;

use super::bindings::Bindings;
use super::{WakePolicy, WakeRefusal};
use crate::Environment;
use crate::model::client::Client;

/// Tells how each kind of client can be woken, and whether its user has agreed to that.
pub trait WakeRoutes {
    /// Returns which messages the user allows to wake this adapter's sessions.
    fn policy(&self, adapter: &str) -> WakePolicy;

    /// Returns the transport that reaches this adapter's idle sessions, if it has one.
    fn transport(&self, adapter: &str) -> Option<&'static dyn Transport>;
}

/// Implements [`WakeRoutes`] for tests and health checks, which must wake nobody.
pub(crate) struct NoRoutes;

impl WakeRoutes for NoRoutes {
    fn policy(&self, _: &str) -> WakePolicy {
        WakePolicy::Off
    }

    fn transport(&self, _: &str) -> Option<&'static dyn Transport> {
        None
    }
}

/// Reaches one kind of client while it is idle.
pub trait Transport: Sync {
    /// Returns the name by which a send reports this transport.
    fn name(&self) -> &'static str;

    /// Returns the address at which the calling session can be woken, or why it cannot be. This
    /// runs at each session start and turn, so it must not connect to anything. The address means
    /// something only to the transport, is kept where no sandbox can write, and is never shown.
    fn endpoint(&self, caller: &Caller<'_>) -> Result<String, WakeRefusal>;

    /// Makes a *handshake*: checks that the endpoint answers for this session, without waking it.
    fn check(&self, recipient: &Recipient<'_>) -> Result<(), WakeRefusal>;

    /// Checks as [`Self::check`] does, and sends `text`, the wake's fixed sentence with the id `message`.
    fn wake(&self, recipient: &Recipient<'_>, message: &str, text: &str) -> Result<(), WakeError>;

    /// Returns whether a busy client keeps a wake until its turn is over, and lets it be taken back.
    fn holds_wakes(&self) -> bool {
        false
    }

    /// Takes back the wakes that the client still holds for any of these message ids.
    fn withdraw(
        &self,
        _recipient: &Recipient<'_>,
        _messages: &[String],
    ) -> Result<(), WakeRefusal> {
        Ok(())
    }
}

/// Describes the hook call in which a transport looks for the session's endpoint.
#[derive(Debug, Clone, Copy)]
pub struct Caller<'a> {
    /// The client, as its adapter described it.
    pub client: &'a Client,
    /// The hook's environment.
    pub environment: &'a Environment,
    /// The hook's payload, as the client sent it.
    pub payload: &'a [u8],
}

/// The session that a transport is asked to check or to wake.
#[derive(Debug, Clone, Copy)]
pub struct Recipient<'a> {
    /// The address that [`Transport::endpoint`] returned.
    pub endpoint: &'a str,
    /// The client's own id for the session.
    pub client_session: &'a str,
    /// The client, whose process has just been seen alive.
    pub client: &'a Client,
    /// The directory in which the session was first seen.
    pub cwd: &'a Path,
    /// The bindings. The channel route needs their directory, which holds the named pipe to its server.
    pub bindings: &'a Bindings,
    /// The transport must return by this time, whatever the endpoint does.
    pub deadline: Deadline,
}

/// Says why a wake is not known to have arrived.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WakeError {
    /// Nothing reached the client, so the wake may be tried again.
    Refused(WakeRefusal),
    /// The wake was sent and not confirmed. It is never repeated, since that could wake the session twice.
    Unconfirmed,
}

impl From<WakeRefusal> for WakeError {
    fn from(refusal: WakeRefusal) -> Self {
        Self::Refused(refusal)
    }
}
