//! This module defines [`Adapter`], through which the rest of `acc` asks about a client.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use acc_core::delivery::Transport;
use acc_core::hooks::{Client, ClientLimits, Reply};
use acc_core::{Environment, Finding};
use acc_installer::{Artifact, Entry, Format, Placeholder};
use serde_json::json;

use crate::{
    Capabilities, ChannelRoute, DecodeError, DecodedHook, Dialect, InputRewrite, Plugin, Profile,
    RunningClient, Site, Start, Wiring, protocol,
};

/// An adapter describes one client. [`Adapter::new`] fills in the parts that a client may lack.
pub struct Adapter {
    /// The profile names the client and lists the capabilities that the adapter implements.
    pub profile: &'static Profile,
    /// The integration says how the client calls `acc`.
    pub integration: Integration,
    /// Finds the process and the version of the client that started this hook.
    pub find_running: fn(&Profile, &Environment) -> RunningClient,
    /// Any of these arguments makes the client run one prompt and exit. Mail never extends such a run.
    pub one_shot_arguments: &'static [&'static str],
    /// The word after one of these arguments is a name of the user's, so it marks no such run.
    pub naming_arguments: &'static [&'static str],
    /// The client gives the hooks of such a run this variable, with this value.
    pub one_shot_variable: Option<(&'static str, &'static str)>,
    /// Returns whether a hook's variables show such a run in some other way.
    pub runs_once: fn(&Environment) -> bool,
    /// The client sets these variables in its model's shell. They show that a command is not the person's
    /// where the client's process cannot be seen: in a sandbox, or once the command has left its parent.
    pub shell_variables: &'static [&'static str],
    /// This is true if the client's hooks report every compaction, which drops what a model was told.
    /// Any other client is given its owner line at every turn.
    pub reports_compaction: bool,
    /// A hook can change a shell command in this way, if it can at all.
    pub input_rewrite: Option<InputRewrite>,
    /// Where no hook can change a command, this variable of the model's shell holds the payloads' session
    /// id. The hook then leaves a ticket under that id and the command's arguments.
    pub ticket_variable: Option<&'static str>,
    /// This reply approves a shell command at [`EventKind::ApprovalCheck`](crate::EventKind).
    pub approval_reply: Option<&'static str>,
    /// This is true if the client gives a subagent a session id of its own, or reports no end of a cleared
    /// conversation. The conversations of one process are then related by what each is doing.
    pub has_unlinked_conversations: bool,
    /// Finds the problems in the user's own settings, for [`Adapter::findings`].
    pub findings: fn(&Site) -> Vec<Finding>,
    /// Finds what switches our hooks off, be it the user's, a project's or an administrator's.
    pub switches: fn(&Site, Start) -> Vec<Finding>,
    /// Implements [`Adapter::placeholders`].
    pub placeholders: fn(&Site) -> Vec<Placeholder>,
    /// Implements [`Adapter::mcp_config`].
    pub mcp_config: fn(&Path, &Path) -> Option<(PathBuf, Format)>,
    /// The transport wakes an idle session.
    pub transport: Option<&'static dyn Transport>,
    /// The user is told this sentence before agreeing to wakes, if they cost more than tokens.
    pub wake_cost: Option<&'static str>,
    /// The user can choose this route to wake sessions, in place of the transport.
    pub channel_route: Option<&'static ChannelRoute>,
}

/// A client calls `acc` in one of these ways.
pub enum Integration {
    /// The client runs `acc-hook <id>` at the events that its configuration lists.
    CommandHooks {
        /// The client sends its payloads and reads our replies in this dialect.
        dialect: &'static Dialect,
        /// Returns the files and entries that configure the hooks.
        wiring: fn(&Site) -> Wiring,
    },
    /// The client loads a plugin that speaks the [hook protocol](protocol). The value, if any, is our own.
    Plugin(Option<Plugin>),
    /// The client has no hooks and calls `acc-mcp`. The value, if any, says where to register that server.
    McpOnly(Option<McpServerList>),
}

/// A server list is the place in a client's settings where MCP servers are listed by name.
pub struct McpServerList {
    /// This file is in the client's configuration directory.
    pub file: &'static str,
    /// The file has this format.
    pub format: Format,
    /// This top-level key holds the servers.
    pub key: &'static str,
}

impl Adapter {
    /// Describes a client whose process is found by name among the hook's parents, that has no
    /// settings for `acc doctor` to check, and that cannot be woken.
    pub const fn new(profile: &'static Profile, integration: Integration) -> Self {
        Self {
            profile,
            integration,
            find_running: Profile::find_among_ancestors,
            one_shot_arguments: &[],
            naming_arguments: &[],
            one_shot_variable: None,
            runs_once: |_| false,
            shell_variables: &[],
            reports_compaction: false,
            input_rewrite: None,
            ticket_variable: None,
            approval_reply: None,
            has_unlinked_conversations: false,
            findings: |_| Vec::new(),
            switches: |_, _| Vec::new(),
            placeholders: |_| Vec::new(),
            mcp_config: |_, _| None,
            transport: None,
            wake_cost: None,
            channel_route: None,
        }
    }

    /// Describes a client as [`Self::new`] does, with [`Integration::CommandHooks`].
    pub const fn with_command_hooks(
        profile: &'static Profile,
        dialect: &'static Dialect,
        wiring: fn(&Site) -> Wiring,
    ) -> Self {
        Self::new(profile, Integration::CommandHooks { dialect, wiring })
    }

    /// Describes a client that loads `plugin`, which reports compactions and waits for wakes.
    pub const fn with_plugin(profile: &'static Profile, plugin: Plugin) -> Self {
        Self {
            reports_compaction: true,
            transport: Some(&protocol::Waiter),
            ..Self::new(profile, Integration::Plugin(Some(plugin)))
        }
    }

    /// Returns whether the client's payloads are in the hook protocol.
    pub fn speaks_protocol(&self) -> bool {
        matches!(self.integration, Integration::Plugin(_))
    }

    /// Returns the client's names and the capabilities that the adapter implements.
    pub fn profile(&self) -> &'static Profile {
        self.profile
    }

    /// Returns the client's id and the most context that a hook may give it.
    pub fn limits(&self) -> ClientLimits {
        ClientLimits {
            id: self.profile.id,
            context_limit: self.dialect().map_or(0, |hooks| hooks.max_context_bytes),
        }
    }

    /// Returns the files and entries to install. They may depend on the client's settings, but not
    /// on the environment or on any version. An update must leave every hook's definition
    /// unchanged, because a client may otherwise ask its user to approve the hook again.
    pub fn wiring(&self, site: &Site) -> Wiring {
        let id = self.profile.id;
        match &self.integration {
            Integration::CommandHooks { wiring, .. } => wiring(site),
            Integration::Plugin(Some(plugin)) => plugin.wiring(id, site),
            Integration::McpOnly(Some(list)) => {
                let program = Path::new(&site.hook).with_file_name("acc-mcp");
                let server = json!({"command": program, "env": {"ACC_MCP_PARTICIPANT": id}});
                let entry = Entry::member(&[list.key, "acc"], server);
                let file = site.root.join(list.file);
                Wiring::new([Artifact::entries(file, list.format, [entry])])
            }
            Integration::Plugin(None) | Integration::McpOnly(None) => Wiring::default(),
        }
    }

    /// Reports the client's own settings that keep `acc` from working.
    pub fn findings(&self, site: &Site, start: Start) -> Vec<Finding> {
        [(self.switches)(site, start), (self.findings)(site)].concat()
    }

    /// Returns the *placeholders*: empty values that an uninstall leaves in place of our entries in an
    /// array. They are needed where a later entry of the user's would stop working if its position changed.
    pub fn placeholders(&self, site: &Site) -> Vec<Placeholder> {
        (self.placeholders)(site)
    }

    /// Returns the file that lists the user's MCP servers. `root` is the configuration directory.
    pub fn mcp_config(&self, root: &Path, home: &Path) -> Option<(PathBuf, Format)> {
        match &self.integration {
            Integration::McpOnly(Some(list)) => Some((root.join(list.file), list.format)),
            _ => (self.mcp_config)(root, home),
        }
    }

    /// Returns the transport that wakes an idle session, if the client can be woken.
    pub fn transport(&self) -> Option<&'static dyn Transport> {
        self.transport
    }

    /// Returns the channel route, if the client has one.
    pub fn channel_route(&self) -> Option<&'static ChannelRoute> {
        self.channel_route
    }

    /// Reads a hook payload.
    pub fn decode(&self, payload: &[u8]) -> Result<DecodedHook, DecodeError> {
        let result = self.dialect().ok_or(DecodeError::NoHooks)?.decode(payload);
        result.inspect_err(|error| log::debug!("{}: {error}", self.profile.id))
    }

    /// Returns the standard output that makes the client act on `reply`, or nothing if its dialect cannot.
    pub fn encode(&self, call: &DecodedHook, reply: &Reply) -> String {
        let dialect = self.dialect();
        dialect.map_or(String::new(), |hooks| hooks.encode(call.event_name, reply))
    }

    /// Makes an encoded `reply`, which may be empty, also replace the shell command of a call with
    /// `command`. Returns `None` if the client allows no such thing, or `payload` has no shell command.
    pub fn with_command(
        &self,
        reply: &str,
        call: &DecodedHook,
        payload: &[u8],
        command: &str,
    ) -> Option<String> {
        if self.speaks_protocol() {
            return Some(protocol::with_field(reply, "command", command));
        }
        let input = self.dialect()?.input_with_command(call, payload, command)?;
        Some(self.input_rewrite?.add_to(reply, call.event_name, input))
    }

    /// Describes the client that started this hook, without running it. `installed_version` returns the
    /// version that `acc install` recorded for the client, and is called only if nothing else gives one.
    pub fn client(
        &self,
        environment: &Environment,
        installed_version: &dyn Fn() -> Option<String>,
    ) -> Client {
        let running = (self.find_running)(self.profile, environment);
        let is_one_shot = (self.runs_once)(environment) || self.is_one_shot(&running, environment);
        // A version that cannot be parsed counts as unknown, which is logged below.
        let recorded = || installed_version()?.parse().ok();
        let version = running.version.or_else(recorded);
        let client = Client {
            is_one_shot,
            reports_compaction: self.reports_compaction,
            idle_sign: running.idle_sign.clone(),
            process: running.process.and_then(|process| process.identity()),
            is_shared: running.is_shared,
            version: version.as_ref().map(ToString::to_string),
            abilities: Capabilities::of(self.profile, version.as_ref(), environment).abilities(),
        };
        log::debug!("{}: found {client:?}", self.profile.id);
        client
    }

    /// Describes the client as [`Self::client`] does, and adds what it says about itself in `payload`.
    pub fn caller(
        &self,
        payload: &[u8],
        environment: &Environment,
        installed_version: &dyn Fn() -> Option<String>,
    ) -> Client {
        let found = self.client(environment, installed_version);
        match &self.integration {
            Integration::Plugin(ours) => protocol::complete_client(found, ours.is_some(), payload),
            _ => found,
        }
    }

    fn is_one_shot(&self, running: &RunningClient, environment: &Environment) -> bool {
        if let Some((name, value)) = self.one_shot_variable
            && environment.text(name) == Some(value)
        {
            return true;
        }
        let Some(process) = &running.process else {
            return false;
        };
        self.has_one_shot_argument(&process.arguments())
    }

    pub(crate) fn has_one_shot_argument(&self, arguments: &[OsString]) -> bool {
        let mut words = arguments.iter().map(|argument| argument.to_string_lossy());
        while let Some(word) = words.next() {
            let (name, _) = word.split_once('=').unwrap_or((&word, ""));
            if self.one_shot_arguments.contains(&name) {
                return true;
            } else if self.naming_arguments.contains(&&*word) {
                words.next();
            }
        }
        false
    }

    /// Returns the dialect, unless the client only speaks MCP.
    pub fn dialect(&self) -> Option<&'static Dialect> {
        match &self.integration {
            Integration::CommandHooks { dialect, .. } => Some(dialect),
            Integration::Plugin(_) => Some(&protocol::DIALECT),
            Integration::McpOnly(_) => None,
        }
    }
}
