//! This module holds what the clients' transports share, and the channel route.

use std::ffi::OsString;
use std::fmt::Display;
use std::io::ErrorKind;
use std::path::Path;

use acc_core::delivery::{Caller, Doorbell, Recipient, Transport, WakeError, WakeRefusal};
use acc_core::hooks::Client;
use acc_platform::network::Connection;
use semver::Version;
use serde_json::Value;

/// Refuses a client that is not certified for wakes (`live_push`), is a prerelease or has no known process.
pub(crate) fn check_eligible(client: &Client) -> Result<(), WakeRefusal> {
    let version = client_version(client);
    let is_prerelease = version.as_ref().is_some_and(|known| !known.pre.is_empty());
    if !client.abilities.live_push || is_prerelease {
        Err(unsupported(version.as_ref()))
    } else if client.process.is_none() {
        Err(failed("the client's process is unknown"))
    } else {
        Ok(())
    }
}

/// Returns the client's version. One that cannot be parsed counts as unknown.
pub(crate) fn client_version(client: &Client) -> Option<Version> {
    client.version.as_ref()?.parse().ok()
}

/// Connects to a socket, provided that the recipient's own process listens on it. Reads and writes
/// on the connection fail once the recipient's deadline has passed.
pub(crate) fn connect(path: &Path, recipient: &Recipient) -> Result<Connection, WakeRefusal> {
    let Some(process) = &recipient.client.process else {
        return Err(rejected("the client's process is unknown"));
    };
    match Connection::open(path, process.pid, recipient.deadline) {
        Ok(Some(connection)) => Ok(connection),
        Ok(None) => Err(rejected("the socket does not belong to the client")),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            log::debug!("cannot wake the session: {error}");
            Err(WakeRefusal::TransportPermissionDenied)
        }
        Err(error) => Err(failed(error)),
    }
}

pub(crate) fn failed(cause: impl Display) -> WakeRefusal {
    log::debug!("cannot wake the session: {cause}");
    WakeRefusal::TransportError
}

pub(crate) fn rejected(cause: &str) -> WakeRefusal {
    log::debug!("will not wake the session: {cause}");
    WakeRefusal::TransportRejected
}

pub(crate) fn unsupported(version: Option<&Version>) -> WakeRefusal {
    let version = version.map_or("unknown".to_owned(), Version::to_string);
    log::debug!("will not wake the session: the client's version ({version}) is not supported");
    WakeRefusal::UnsupportedClientVersion
}

/// The channel route wakes a session through an MCP server of ours that the client has started.
///
/// A sender gives that server a message id through a named pipe, the [`Doorbell`]. The server then
/// sends the client an MCP notification that starts a turn. The client calls such a server a
/// *channel*, and loads it only if the client was started with a flag.
#[derive(Debug)]
pub struct ChannelRoute {
    /// The client has channels from this version on.
    pub minimum: Version,
    /// Returns the flag to put before these arguments, unless they start no interactive session.
    pub flag: fn(&[OsString]) -> Option<String>,
    /// A send reports this as the transport's name. It is also the endpoint of every session on this route.
    pub name: &'static str,
    /// The server declares this experimental MCP capability to tell the client that it is a channel.
    pub capability: &'static str,
    /// Builds the MCP notification that starts a turn, from the wake's text and the message's id.
    pub notification: fn(&str, &str) -> Value,
}

impl ChannelRoute {
    /// Returns whether this version of the client has the route.
    pub fn supports(&self, version: &Version) -> bool {
        *version >= self.minimum && version.pre.is_empty()
    }

    fn doorbell(&self, recipient: &Recipient) -> Result<Doorbell, WakeRefusal> {
        match &recipient.client.process {
            _ if recipient.endpoint != self.name => Err(rejected("the session uses another route")),
            Some(process) => Ok(Doorbell::of(recipient.bindings, process)),
            None => Err(rejected("the client's process is unknown")),
        }
    }
}

impl Transport for ChannelRoute {
    fn name(&self) -> &'static str {
        self.name
    }

    fn endpoint(&self, caller: &Caller) -> Result<String, WakeRefusal> {
        match client_version(caller.client) {
            Some(version) if !self.supports(&version) => Err(unsupported(Some(&version))),
            _ => Ok(self.name.to_owned()),
        }
    }

    fn check(&self, recipient: &Recipient) -> Result<(), WakeRefusal> {
        self.doorbell(recipient)?.check()
    }

    fn wake(&self, recipient: &Recipient, message_id: &str, _: &str) -> Result<(), WakeError> {
        Ok(self.doorbell(recipient)?.ring(message_id)?)
    }
}
