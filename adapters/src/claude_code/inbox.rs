//! This module wakes a Claude Code session through the socket on which the client accepts prompts from
//! other programs. Claude Code calls that its inbox, which has nothing to do with a participant's inbox.
//!
//! The socket never answers, so a sender cannot see whether the client has held a wake back or dropped
//! it. Before each wake, this module therefore reads the settings that would make the client do so.

use std::io::Write;
use std::path::PathBuf;

use acc_core::delivery::{Caller, Recipient, Transport, WakeError, WakeRefusal};
use acc_installer::Format;
use acc_platform::network::Connection;
use acc_platform::process::Process;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::profile::{DIALECT, PROFILE};
use super::switches;
use crate::{settings, wake};

/// In this permission mode, the client runs every tool without asking its user.
const BYPASS_MODE: &str = "bypassPermissions";
const INBOUND_KEY: &str = "crossSessionInbound";

pub(super) struct InboxSocket;

impl Transport for InboxSocket {
    fn name(&self) -> &'static str {
        "claude-inbox"
    }

    fn endpoint(&self, caller: &Caller) -> Result<String, WakeRefusal> {
        wake::check_eligible(caller.client)?;
        let Some(endpoint) = Endpoint::from_hook(caller) else {
            return Err(wake::failed("the hook was given no socket or no home"));
        };
        endpoint.check_settings()?;
        serde_json::to_string(&endpoint).map_err(wake::failed)
    }

    fn check(&self, recipient: &Recipient) -> Result<(), WakeRefusal> {
        connect(recipient).map(drop)
    }

    fn wake(&self, recipient: &Recipient, _: &str, text: &str) -> Result<(), WakeError> {
        // The client drops a line that names another session. So a wake for a conversation that the
        // user has since ended with `/clear` does not reach the new one.
        let frame = json!({
            "type": "user",
            "message": {"role": "user", "content": text},
            "session_id": recipient.client_session,
        });
        let sent = connect(recipient)?.write_all(format!("{frame}\n").as_bytes());
        Ok(sent.map_err(wake::failed)?)
    }
}

fn connect(recipient: &Recipient) -> Result<Connection, WakeRefusal> {
    let endpoint: Endpoint = serde_json::from_str(recipient.endpoint).map_err(wake::failed)?;
    endpoint.check_settings()?;
    wake::connect(&endpoint.socket, recipient)
}

/// A hook saves this in its session's binding, so that a sender can later find the socket and the settings.
#[derive(Serialize, Deserialize)]
struct Endpoint {
    socket: PathBuf,
    user_settings: PathBuf,
    project: Option<PathBuf>,
    /// This is the session's permission mode, which decides when the client asks before running a
    /// tool. If it is `None`, the settings files give the mode.
    mode: Option<String>,
}

impl Endpoint {
    fn from_hook(caller: &Caller) -> Option<Self> {
        let environment = caller.environment;
        let root = PROFILE.root(&environment.absolute_path("HOME")?, environment);
        // This cannot fail, because the hook has already decoded the same payload.
        let call = DIALECT.decode(caller.payload).ok()?;
        Some(Self {
            socket: environment.absolute_path("CLAUDE_CODE_MESSAGING_SOCKET")?,
            user_settings: root.join("settings.json"),
            project: environment.absolute_path("CLAUDE_PROJECT_DIR"),
            mode: call.permission_mode.or_else(|| mode_at_launch(caller)),
        })
    }

    /// Refuses a wake that the client would not accept. That is so if any settings file sets
    /// `crossSessionInbound` to something other than `accept`. A session in [`BYPASS_MODE`] also needs
    /// an explicit `accept` from the user or their organisation. One from the project is not enough.
    fn check_settings(&self) -> Result<(), WakeRefusal> {
        // The files are in order of precedence. Like the client, we ignore one that cannot be read.
        let managed = switches::managed_settings();
        let (mut local, mut shared) = (Value::Null, Value::Null);
        if let Some(project) = &self.project {
            local = settings::read(&project.join(".claude/settings.local.json"), Format::Json);
            shared = settings::read(&project.join(".claude/settings.json"), Format::Json);
        }
        let user = settings::read(&self.user_settings, Format::Json);

        let mut mode = self.mode.as_deref();
        for file in managed.iter().chain([&local, &shared, &user]) {
            if file.get(INBOUND_KEY).is_some_and(|value| value != "accept") {
                return Err(wake::rejected("`crossSessionInbound` is not `accept`"));
            }
            mode = mode.or(file["permissions"]["defaultMode"].as_str());
        }
        let mut deciding = managed.iter().chain([&user]);
        let is_accepted = deciding.any(|file| file[INBOUND_KEY] == "accept");
        if mode == Some(BYPASS_MODE) && !is_accepted {
            return Err(wake::rejected("the session bypasses permissions"));
        }
        Ok(())
    }
}

/// Reads the permission mode from the client's command line, since the payload of `SessionStart` lacks it.
fn mode_at_launch(caller: &Caller) -> Option<String> {
    let arguments = Process::find(caller.client.process.as_ref()?.pid)?.arguments();
    let words = arguments.iter().filter_map(|word| word.to_str());
    let mut words = words.flat_map(|word| word.splitn(2, '='));
    while let Some(word) = words.next() {
        match word {
            "--dangerously-skip-permissions" => return Some(BYPASS_MODE.to_owned()),
            "--permission-mode" => return words.next().map(str::to_owned),
            _ => {}
        }
    }
    None
}
