//! Wakes a session through its inbox socket.
//!
//! The socket answers nothing, so a wake that the client would hold or drop looks like one that
//! arrived. The settings that decide this are therefore read here, before each wake.

use std::io::Write;
use std::path::PathBuf;

use acc_core::delivery::{Caller, Recipient, Transport, WakeError, WakeRefusal};
use acc_installer::Format;
use acc_platform::process::Process;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{DIALECT, PROFILE};
use crate::endpoint;
use acc_platform::network::Connection;

const MANAGED_SETTINGS: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-settings.json"
} else {
    "/etc/claude-code/managed-settings.json"
};

const BYPASS: &str = "bypassPermissions";

pub(super) struct Inbox;

impl Transport for Inbox {
    fn name(&self) -> &'static str {
        "claude-inbox"
    }

    fn endpoint(&self, caller: &Caller<'_>) -> Result<String, WakeRefusal> {
        endpoint::admit(caller.client)?;
        let endpoint = Endpoint::of(caller).ok_or(WakeRefusal::TransportError)?;
        endpoint.accepts_wakes()?;
        serde_json::to_string(&endpoint).or(Err(WakeRefusal::TransportError))
    }

    fn check(&self, recipient: &Recipient<'_>) -> Result<(), WakeRefusal> {
        connect(recipient).map(drop)
    }

    fn wake(&self, recipient: &Recipient<'_>, _: &str, text: &str) -> Result<(), WakeError> {
        // The client drops a frame that names another session, such as the one before a `/clear`.
        let frame = json!({
            "type": "user",
            "message": {"role": "user", "content": text},
            "session_id": recipient.client_session,
        });
        let sent = connect(recipient)?.write_all(format!("{frame}\n").as_bytes());
        sent.or(Err(WakeRefusal::TransportError.into()))
    }
}

fn connect(recipient: &Recipient<'_>) -> Result<Connection, WakeRefusal> {
    let endpoint: Endpoint =
        serde_json::from_str(recipient.endpoint).or(Err(WakeRefusal::TransportError))?;
    endpoint.accepts_wakes()?;
    endpoint::connect(&endpoint.socket, recipient)
}

#[derive(Serialize, Deserialize)]
struct Endpoint {
    socket: PathBuf,
    user_settings: PathBuf,
    project: Option<PathBuf>,
    /// The permission mode, unless it is left to the settings.
    mode: Option<String>,
}

impl Endpoint {
    fn of(caller: &Caller<'_>) -> Option<Self> {
        let environment = caller.environment;
        let root = PROFILE.root(&environment.absolute_path("HOME")?, environment);
        let call = DIALECT.decode(caller.payload).ok();
        Some(Self {
            socket: environment.absolute_path("CLAUDE_CODE_MESSAGING_SOCKET")?,
            user_settings: root.join("settings.json"),
            project: environment.absolute_path("CLAUDE_PROJECT_DIR"),
            mode: call?.permission_mode.or_else(|| mode_at_launch(caller)),
        })
    }

    /// Any setting but `accept` stops wakes. So does bypassing permissions, unless the user or
    /// their organisation chose `accept`: a project can only tighten this.
    fn accepts_wakes(&self) -> Result<(), WakeRefusal> {
        // The client ignores a file that it cannot read.
        let read = |path: PathBuf| acc_installer::read(&path, Format::Json).unwrap_or_default();
        let in_project = |name| Some(self.project.as_ref()?.join(".claude").join(name));
        let files = [
            Some(MANAGED_SETTINGS.into()),
            in_project("settings.local.json"),
            in_project("settings.json"),
            Some(self.user_settings.clone()),
        ]
        .map(|path| path.map_or(Value::Null, read));
        let [managed, local, shared, user] =
            files.each_ref().map(|file| file.get("crossSessionInbound"));
        let default_mode = || {
            files
                .iter()
                .find_map(|file| file["permissions"]["defaultMode"].as_str())
        };

        let is_closed = [managed, local, shared, user]
            .into_iter()
            .flatten()
            .any(|choice| choice != "accept");
        let is_held = self.mode.as_deref().or_else(default_mode) == Some(BYPASS)
            && managed.or(user).is_none();
        if is_closed || is_held {
            Err(WakeRefusal::TransportRejected)
        } else {
            Ok(())
        }
    }
}

/// The payload of a session's start does not give its mode.
fn mode_at_launch(caller: &Caller<'_>) -> Option<String> {
    let arguments = Process::find(caller.client.process.as_ref()?.pid)?.arguments();
    let words = arguments.iter().filter_map(|word| word.to_str());
    let mut words = words.flat_map(|word| word.splitn(2, '='));
    match words
        .find(|word| ["--dangerously-skip-permissions", "--permission-mode"].contains(word))?
    {
        "--permission-mode" => words.next().map(str::to_owned),
        _ => Some(BYPASS.to_owned()),
    }
}
