//! What the socket transports share: who is eligible, and a connection that reaches only the
//! client's own process and never outlasts its deadline.

use std::io::ErrorKind;
use std::path::Path;

use acc_core::delivery::{Recipient, WakeRefusal};
use acc_core::hooks::Client;
use acc_platform::network::Connection;
use semver::Version;

/// Refuses a client that is not certified for live delivery, or whose process is unknown.
pub(crate) fn admit(client: &Client) -> Result<(), WakeRefusal> {
    let is_prerelease = version(client).is_some_and(|version| !version.pre.is_empty());
    if !client.abilities.live_push || is_prerelease {
        Err(WakeRefusal::UnsupportedClientVersion)
    } else if client.process.is_none() {
        Err(WakeRefusal::TransportError)
    } else {
        Ok(())
    }
}

pub(crate) fn version(client: &Client) -> Option<Version> {
    client.version.as_ref()?.parse().ok()
}

/// Connects to a socket, and sends nothing unless it is the recipient's process that listens.
pub(crate) fn connect(path: &Path, recipient: &Recipient<'_>) -> Result<Connection, WakeRefusal> {
    let process = recipient
        .client
        .process
        .as_ref()
        .ok_or(WakeRefusal::TransportRejected)?;
    match Connection::open(path, process.pid, recipient.deadline) {
        Ok(Some(connection)) => Ok(connection),
        Ok(None) => Err(WakeRefusal::TransportRejected),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            Err(WakeRefusal::TransportPermissionDenied)
        }
        Err(error) => {
            log::debug!("cannot connect to the client: {error}");
            Err(WakeRefusal::TransportError)
        }
    }
}
