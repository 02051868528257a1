//! Everything that is particular to one AI coding client.
//!
//! An adapter describes its client and changes nothing: the runtime acts on what it returns.

mod capability;
mod claude_code;
mod codex;
mod gemini_cli;
mod grok;
mod hook;
mod kimi;
mod profile;

use acc_core::Environment;
use acc_core::hook::{Client, ClientKind, Reply};
use acc_core::live::Transport;

pub use capability::{Capabilities, Capability, Certification, Standing, platform};
pub use hook::{Call, DecodeError, Dialect, PAYLOAD_LIMIT};
pub use profile::{Profile, Running, programs_on_path};

/// Every client that `acc` can be installed into, by id.
pub static ALL: &[&dyn Adapter] = &[
    &claude_code::ClaudeCode,
    &codex::Codex,
    &gemini_cli::GeminiCli,
    &grok::Grok,
    &kimi::Kimi,
];

/// The adapter with this id.
pub fn find(id: &str) -> Option<&'static dyn Adapter> {
    ALL.iter().copied().find(|adapter| adapter.kind().id == id)
}

/// One client.
pub trait Adapter: Sync {
    /// What the client is called, and what it has been seen to do.
    fn profile(&self) -> &'static Profile;

    /// The client's hook payloads and replies.
    fn dialect(&self) -> &'static Dialect;

    /// Finds the client that started this hook, without running anything.
    fn running(&self, environment: &Environment) -> Running {
        self.profile().running(environment)
    }

    /// How an idle session of this client is woken, if it can be.
    fn transport(&self) -> Option<&dyn Transport> {
        None
    }

    /// The client's id and limits.
    fn kind(&self) -> ClientKind {
        ClientKind {
            id: self.profile().id,
            context_limit: self.dialect().context_limit,
        }
    }

    /// Reads a hook payload. `None` is an event that coordination ignores.
    fn decode(&self, payload: &[u8]) -> Result<Option<Call>, DecodeError> {
        self.dialect().decode(payload)
    }

    /// The standard output that makes the client act on `reply`.
    fn encode(&self, call: &Call, reply: &Reply) -> String {
        self.dialect().encode(call, reply)
    }

    /// The client that started this hook, and what it can do. `installed_version` reads the
    /// version from the install record, as a last resort.
    fn client(
        &self,
        environment: &Environment,
        installed_version: &dyn Fn() -> Option<String>,
    ) -> Client {
        let running = self.running(environment);
        let version = running
            .version
            .or_else(|| installed_version()?.parse().ok());
        let capabilities = Capabilities::of(self.profile(), version.as_ref(), environment);
        Client {
            process: running.process.and_then(|process| process.identity()),
            is_shared: running.is_shared,
            version: version.as_ref().map(ToString::to_string),
            abilities: capabilities.abilities(),
        }
    }
}
