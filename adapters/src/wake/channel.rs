//! The channel route wakes a session through an MCP server of ours that runs inside the client.
//!
//! A sender notifies that server through a [`Doorbell`], and the server sends the client an MCP
//! notification that starts a turn. The client loads the server only if it is started with a flag.

use std::ffi::OsString;

use acc_core::delivery::{Caller, Doorbell, Recipient, Transport, WakeError, WakeRefusal};
use semver::Version;
use serde_json::Value;

use super::{client_version, rejected, unsupported};

/// This describes one client's channel route.
#[derive(Debug)]
pub struct ChannelRoute {
    /// The client has channels from this version on.
    pub minimum: Version,
    /// Returns the flag to put before these arguments, unless they start no interactive session.
    pub flag: fn(&[OsString]) -> Option<String>,
    /// A delivery's result gives the transport this name.
    pub name: &'static str,
    /// The client recognises a channel by this experimental MCP capability.
    pub capability: &'static str,
    /// Builds the MCP notification that starts a turn, from the wake's text and the message's id.
    pub notification: fn(&str, &str) -> Value,
}

impl ChannelRoute {
    /// Returns whether this version of the client has the route.
    pub fn supports(&self, version: &Version) -> bool {
        *version >= self.minimum && version.pre.is_empty()
    }

    fn doorbell(&self, recipient: &Recipient<'_>) -> Result<Doorbell, WakeRefusal> {
        match &recipient.client.process {
            Some(process) if recipient.endpoint == self.name => {
                Ok(Doorbell::of(recipient.bindings, process))
            }
            _ => Err(rejected(
                "the session has no known process, or uses another route",
            )),
        }
    }
}

impl Transport for ChannelRoute {
    fn name(&self) -> &'static str {
        self.name
    }

    fn endpoint(&self, caller: &Caller<'_>) -> Result<String, WakeRefusal> {
        match client_version(caller.client) {
            Some(version) if !self.supports(&version) => Err(unsupported(Some(&version))),
            _ => Ok(self.name.to_owned()),
        }
    }

    fn check(&self, recipient: &Recipient<'_>) -> Result<(), WakeRefusal> {
        self.doorbell(recipient)?.check()
    }

    fn wake(&self, recipient: &Recipient<'_>, message_id: &str, _: &str) -> Result<(), WakeError> {
        Ok(self.doorbell(recipient)?.ring(message_id)?)
    }
}
