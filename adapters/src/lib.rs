//! Everything that is particular to one AI coding client.

use acc_core::Environment;
use acc_core::hook::{Client, ClientKind, Hook, Reply};

/// Every client that `acc` can be installed into, by id.
pub static ALL: &[&dyn Adapter] = &[];

/// The adapter with this id.
pub fn find(id: &str) -> Option<&'static dyn Adapter> {
    ALL.iter().copied().find(|adapter| adapter.kind().id == id)
}

/// One client.
pub trait Adapter: Sync {
    /// The client's id and limits.
    fn kind(&self) -> ClientKind;

    /// Reads a hook payload. `None` is an event that coordination ignores.
    fn decode(&self, payload: &[u8]) -> Result<Option<Call>, DecodeError>;

    /// The standard output that makes the client act on `reply`.
    fn encode(&self, call: &Call, reply: &Reply) -> String;

    /// Finds the client that started this hook, without running anything. `installed_version`
    /// reads the version from the install record, as a last resort.
    fn client(
        &self,
        environment: &Environment,
        installed_version: &dyn Fn() -> Option<String>,
    ) -> Client;
}

/// A decoded hook call.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Call {
    /// What coordination needs to know.
    pub hook: Hook,
    /// The client's own name for the event, which its replies must repeat.
    pub event_name: String,
}

/// The payload is not what this client sends. It carries no detail, which could quote a prompt.
#[derive(Debug, thiserror::Error)]
#[error("the hook payload could not be read")]
pub struct DecodeError;
