//! Everything that is particular to one AI coding client.
//!
//! An adapter describes its client and changes nothing: the runtime acts on what it returns.

mod capability;
mod claude_code;
mod codex;
mod endpoint;
mod gemini_cli;
mod grok;
mod hook;
mod kimi;
mod profile;
mod wiring;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use acc_core::Environment;
use acc_core::Finding;
use acc_core::delivery::{Caller, Doorbell, Recipient, Transport, WakeError, WakeRefusal};
use acc_core::hooks::{Client, ClientKind, Reply};
use acc_installer::{Format, Placeholder};
use semver::Version;
use serde_json::Value;

pub use capability::{Capabilities, Capability, Certification, Standing, platform};
pub use hook::{DecodeError, DecodedHook, Dialect, PAYLOAD_LIMIT};
pub use profile::{Profile, Running, programs_on_path};
pub use wiring::{
    ALLOWED_COMMANDS, ChannelPaths, SKILL_LIMIT, Site, Wiring, is_plain_word, shell_word, skill,
};

/// Every client that `acc` can be installed into, by id.
pub static ALL: &[&Adapter] = &[
    &claude_code::ClaudeCode,
    &codex::Codex,
    &gemini_cli::GeminiCli,
    &grok::Grok,
    &kimi::Kimi,
];

/// The adapter with this id.
pub fn find(id: &str) -> Option<&'static Adapter> {
    ALL.iter().copied().find(|adapter| adapter.kind().id == id)
}

/// One client.
pub type Adapter = dyn AdapterMethods;

/// What an adapter can tell.
pub trait AdapterMethods: Sync {
    /// What the client is called, and what it has been seen to do.
    fn profile(&self) -> &'static Profile;

    /// The client's hook payloads and replies.
    fn dialect(&self) -> &'static Dialect;

    /// The files and entries that wire `acc` in. They may depend on the client's settings, but not
    /// on the environment or on any version: an update must find nothing in a hook to change.
    fn wiring(&self, site: &Site) -> Wiring;

    /// What holds `acc` back in the client's own settings.
    fn findings(&self, _site: &Site) -> Vec<Finding> {
        Vec::new()
    }

    /// Asked before anything is removed: the arrays in which that would harm an entry of the
    /// user's, and what must take our place there.
    fn removal_check(&self, _site: &Site) -> Vec<Placeholder> {
        Vec::new()
    }

    /// The file in which the user lists MCP servers, given the configuration directory and the home.
    fn mcp_config(&self, _root: &Path, _home: &Path) -> Option<(PathBuf, Format)> {
        None
    }

    /// How the client is started with a channel, if it has that route.
    fn channel_route(&self) -> Option<&'static ChannelRoute> {
        None
    }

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

    /// Reads a hook payload.
    fn decode(&self, payload: &[u8]) -> Result<DecodedHook, DecodeError> {
        self.dialect().decode(payload)
    }

    /// The standard output that makes the client act on `reply`.
    fn encode(&self, call: &DecodedHook, reply: &Reply) -> String {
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

/// A way to wake a client through an MCP server, which it loads only when started with a flag.
#[derive(Debug)]
pub struct ChannelRoute {
    /// The first version that has it.
    pub minimum: Version,
    /// The flag to put before these arguments, unless they start no interactive session.
    pub flag: fn(&[OsString]) -> Option<String>,
    /// The transport's name in a delivery's result.
    pub name: &'static str,
    /// The experimental MCP capability by which the client knows a channel.
    pub capability: &'static str,
    /// The MCP notification that starts a turn, given the wake's text and the message's id.
    pub notification: fn(&str, &str) -> Value,
}

impl ChannelRoute {
    /// Whether this version of the client has the route.
    pub fn supports(&self, version: &Version) -> bool {
        *version >= self.minimum && version.pre.is_empty()
    }

    fn doorbell(&self, recipient: &Recipient<'_>) -> Result<Doorbell, WakeRefusal> {
        match &recipient.client.process {
            Some(process) if recipient.endpoint == self.name => {
                Ok(Doorbell::of(recipient.bindings, process))
            }
            _ => Err(WakeRefusal::TransportRejected),
        }
    }
}

impl Transport for ChannelRoute {
    fn name(&self) -> &'static str {
        self.name
    }

    fn endpoint(&self, caller: &Caller<'_>) -> Result<String, WakeRefusal> {
        if endpoint::version(caller.client).is_some_and(|version| !self.supports(&version)) {
            return Err(WakeRefusal::UnsupportedClientVersion);
        }
        Ok(self.name.to_owned())
    }

    fn check(&self, recipient: &Recipient<'_>) -> Result<(), WakeRefusal> {
        self.doorbell(recipient)?.check()
    }

    fn wake(&self, recipient: &Recipient<'_>, message_id: &str, _: &str) -> Result<(), WakeError> {
        Ok(self.doorbell(recipient)?.ring(message_id)?)
    }
}
