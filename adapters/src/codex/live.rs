//! Wakes a session through the queue of the app-server daemon that runs it.
//!
//! The daemon accepts input for a thread that has ended, and delivers a repeated id twice. So the
//! thread is read first, and a request that got no answer is reported as unconfirmed.

use std::path::Path;

use acc_core::delivery::{Caller, Recipient, Transport, WakeError, WakeRefusal};
use fs_err as fs;
use semver::Version;
use serde_json::{Value, json};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Message, WebSocket};

use super::PROFILE;
use crate::endpoint;
use acc_platform::network::Connection;

const SOCKET: &str = "app-server-control/app-server-control.sock";

/// A thread's summary includes its first prompt, which can be long.
const MESSAGE_LIMIT: usize = 8 << 20;

pub(super) struct Queue;

impl Transport for Queue {
    fn name(&self) -> &'static str {
        "codex-app-server"
    }

    fn endpoint(&self, caller: &Caller<'_>) -> Result<String, WakeRefusal> {
        endpoint::admit(caller.client)?;
        // `codex exec` and `--no-daemon` run their thread themselves.
        let home = caller
            .environment
            .absolute_path("HOME")
            .filter(|_| caller.client.is_shared);
        let socket = home.map(|home| PROFILE.root(&home, caller.environment).join(SOCKET));
        socket
            .and_then(|path| path.into_os_string().into_string().ok())
            .ok_or(WakeRefusal::TransportError)
    }

    fn check(&self, recipient: &Recipient<'_>) -> Result<(), WakeRefusal> {
        Daemon::connect(recipient)?.check_thread(recipient)
    }

    fn wake(
        &self,
        recipient: &Recipient<'_>,
        message_id: &str,
        text: &str,
    ) -> Result<(), WakeError> {
        let mut daemon = Daemon::connect(recipient)?;
        daemon.check_thread(recipient)?;
        let thread = recipient.client_session;
        let newest = json!({"threadId": thread, "limit": 1, "itemsView": "notLoaded"});
        let turns = daemon
            .call("thread/turns/list", &newest)?
            .unwrap_or_default();

        let input = json!([{"type": "text", "text": text}]);
        let entry = json!({"threadId": thread, "clientUserMessageId": message_id, "input": input});
        let queued = daemon
            .call("thread/queue/add", &entry)
            .or(Err(WakeError::Unconfirmed))?;
        let queued = queued.ok_or(WakeRefusal::TransportRejected)?;

        // Esc pauses the queue. Starting our entry by its id leaves the user's own paused.
        if turns["data"][0]["status"] == "interrupted" {
            let ours =
                json!({"threadId": thread, "queuedSubmissionId": queued["queuedSubmission"]["id"]});
            let started = daemon.call("thread/queue/start", &ours).ok().flatten();
            started.ok_or(WakeError::Unconfirmed)?;
        }
        Ok(())
    }
}

/// JSON-RPC in WebSocket frames.
struct Daemon {
    socket: WebSocket<Connection>,
    calls: u64,
}

impl Daemon {
    fn connect(recipient: &Recipient<'_>) -> Result<Self, WakeRefusal> {
        let connection = endpoint::connect(Path::new(recipient.endpoint), recipient)?;
        let limits = WebSocketConfig::default()
            .max_message_size(Some(MESSAGE_LIMIT))
            .max_frame_size(Some(MESSAGE_LIMIT));
        let upgrade =
            tungstenite::client::client_with_config("ws://localhost/", connection, Some(limits));
        let (socket, _) = upgrade.or(Err(WakeRefusal::TransportError))?;
        let mut daemon = Self { socket, calls: 0 };

        let introduction = json!({
            "clientInfo": {"name": "acc", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {"experimentalApi": true},
        });
        let answer = daemon.call("initialize", &introduction)?;
        // The daemon updates itself, and must be no older than the version that was found eligible.
        let version = answer
            .as_ref()
            .and_then(announced_version)
            .filter(|version| version.pre.is_empty());
        if version.is_none() || version < endpoint::version(recipient.client) {
            return Err(WakeRefusal::UnsupportedClientVersion);
        }
        daemon.send(&json!({"method": "initialized"}))?;
        Ok(daemon)
    }

    fn check_thread(&mut self, recipient: &Recipient<'_>) -> Result<(), WakeRefusal> {
        let answer = self.call(
            "thread/read",
            &json!({"threadId": recipient.client_session}),
        )?;
        let thread = &answer.ok_or(WakeRefusal::RecipientUnavailable)?["thread"];
        let resolve = |path: &Path| fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let directory = thread["cwd"].as_str().map(|cwd| resolve(cwd.as_ref()));
        if thread["id"] != recipient.client_session || directory != Some(resolve(recipient.cwd)) {
            return Err(WakeRefusal::TransportRejected);
        }
        match thread["status"]["type"].as_str() {
            Some("idle" | "active") => Ok(()),
            _ => Err(WakeRefusal::RecipientUnavailable),
        }
    }

    /// The result, or `None` if the daemon answered with an error.
    fn call(&mut self, method: &str, params: &Value) -> Result<Option<Value>, WakeRefusal> {
        self.calls += 1;
        self.send(&json!({"id": self.calls, "method": method, "params": params}))?;
        loop {
            let Message::Text(text) = self.socket.read().or(Err(WakeRefusal::TransportError))?
            else {
                continue;
            };
            let mut message: Value =
                serde_json::from_str(&text).or(Err(WakeRefusal::TransportError))?;
            // Notifications and the daemon's own requests come in between.
            if message["id"] == self.calls && message["method"].is_null() {
                return Ok(message.get_mut("result").map(Value::take));
            }
        }
    }

    fn send(&mut self, message: &Value) -> Result<(), WakeRefusal> {
        self.socket
            .send(Message::text(message.to_string()))
            .or(Err(WakeRefusal::TransportError))
    }
}

/// Reads `codex-tui/0.177.4 (…)`.
fn announced_version(answer: &Value) -> Option<Version> {
    let (_, rest) = answer["userAgent"].as_str()?.split_once('/')?;
    rest.split(' ').next()?.parse().ok()
}
