//! This module holds what the clients' transports share: the check that a client can be woken, a
//! connection to its socket, and refusals that log their cause.

pub(crate) mod channel;

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::Path;

use acc_core::delivery::{Recipient, WakeRefusal};
use acc_core::hooks::Client;
use acc_platform::network::Connection;
use semver::Version;

/// Refuses a client that is not certified for live delivery, or whose process is unknown.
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
pub(crate) fn connect(path: &Path, recipient: &Recipient<'_>) -> Result<Connection, WakeRefusal> {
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
