//! This module wakes a Codex session by adding a prompt to its queue in the *daemon*. That is
//! Codex's own background process, `codex app-server`, which runs many sessions.
//!
//! Codex calls a session a thread. We check the thread first, as the daemon accepts input even for an ended
//! one. The daemon also delivers repeats, so an unanswered request is reported as unconfirmed, not resent.

use std::path::Path;

use acc_core::delivery::{Caller, Recipient, Transport, WakeError, WakeRefusal};
use acc_platform::network::Connection;
use acc_platform::paths::is_same_place;
use semver::Version;
use serde_json::{Value, json};
use tungstenite::protocol::WebSocketConfig;
use tungstenite::{Message, WebSocket};

use super::profile::PROFILE;
use crate::wake;

const SOCKET: &str = "app-server-control/app-server-control.sock";

/// The daemon's answers can be large, because a thread's summary includes its first prompt.
const MAX_ANSWER_BYTES: usize = 8 << 20;

pub(super) struct DaemonQueue;

impl Transport for DaemonQueue {
    fn name(&self) -> &'static str {
        "codex-app-server"
    }

    fn endpoint(&self, caller: &Caller) -> Result<String, WakeRefusal> {
        wake::check_eligible(caller.client)?;
        // Only the daemon is shared between sessions. `codex exec` and `codex --no-daemon` run
        // their thread in a process of their own, which cannot be woken.
        if !caller.client.is_shared {
            return Err(wake::failed("the session does not run in the daemon"));
        }
        let Some(home) = caller.environment.absolute_path("HOME") else {
            return Err(wake::failed("the client gave the hook no home"));
        };
        let socket = PROFILE.root(&home, caller.environment).join(SOCKET);
        let path = socket.into_os_string().into_string();
        path.map_err(|_| wake::failed("the socket's path is not UTF-8"))
    }

    fn check(&self, recipient: &Recipient) -> Result<(), WakeRefusal> {
        Daemon::connect(recipient)?.check_thread(recipient)
    }

    fn wake(&self, recipient: &Recipient, message_id: &str, text: &str) -> Result<(), WakeError> {
        let mut daemon = Daemon::connect(recipient)?;
        daemon.check_thread(recipient)?;
        let thread = recipient.client_session;
        let newest = json!({"threadId": thread, "limit": 1, "itemsView": "notLoaded"});
        let turns = daemon.call("thread/turns/list", &newest)?;
        let is_paused = turns.is_some_and(|turns| turns["data"][0]["status"] == "interrupted");

        let input = json!([{"type": "text", "text": text}]);
        let entry = json!({"threadId": thread, "clientUserMessageId": message_id, "input": input});
        let Ok(answer) = daemon.call("thread/queue/add", &entry) else {
            return Err(WakeError::Unconfirmed);
        };
        let queued = answer.ok_or(WakeRefusal::TransportRejected)?;

        // If the user interrupted the last turn with Esc, the queue is paused. We start only our
        // prompt, so that the prompts which the user has queued stay paused.
        if is_paused {
            let id = &queued["queuedSubmission"]["id"];
            let ours = json!({"threadId": thread, "queuedSubmissionId": id});
            if !matches!(daemon.call("thread/queue/start", &ours), Ok(Some(_))) {
                return Err(WakeError::Unconfirmed);
            }
        }
        Ok(())
    }

    fn holds_wakes(&self) -> bool {
        true
    }

    fn withdraw(&self, recipient: &Recipient, messages: &[String]) -> Result<(), WakeRefusal> {
        let mut daemon = Daemon::connect(recipient)?;
        let thread = recipient.client_session;
        // The whole queue is listed first, because deleting an entry would move the later pages.
        let (mut ours, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let page = daemon.call(
                "thread/queue/list",
                &json!({"threadId": thread, "cursor": cursor}),
            )?;
            let mut page = page.ok_or(WakeRefusal::TransportRejected)?;
            for entry in page["data"].as_array().into_iter().flatten() {
                // The user's own queued prompts have other ids, and stay.
                if messages
                    .iter()
                    .any(|id| entry["clientUserMessageId"] == **id)
                {
                    ours.push(entry["id"].clone());
                }
            }
            cursor = page
                .get_mut("nextCursor")
                .map(Value::take)
                .unwrap_or_default();
            if cursor.is_null() {
                break;
            }
        }
        for id in ours {
            daemon.call(
                "thread/queue/delete",
                &json!({"threadId": thread, "queuedSubmissionId": id}),
            )?;
        }
        Ok(())
    }
}

/// This is a connection to the daemon, which speaks JSON-RPC in WebSocket frames.
struct Daemon {
    socket: WebSocket<Connection>,
    calls: u64,
}

impl Daemon {
    fn connect(recipient: &Recipient) -> Result<Self, WakeRefusal> {
        let connection = wake::connect(Path::new(recipient.endpoint), recipient)?;
        let limits = WebSocketConfig::default()
            .max_message_size(Some(MAX_ANSWER_BYTES))
            .max_frame_size(Some(MAX_ANSWER_BYTES));
        let upgrade =
            tungstenite::client::client_with_config("ws://localhost/", connection, Some(limits));
        let (socket, _) = upgrade.map_err(wake::failed)?;
        let mut daemon = Self { socket, calls: 0 };

        let introduction = json!({
            "clientInfo": {"name": "acc", "version": env!("CARGO_PKG_VERSION")},
            "capabilities": {"experimentalApi": true},
        });
        let answer = daemon.call("initialize", &introduction)?;
        // The daemon updates itself, so its version is checked again. It must not be a prerelease,
        // or older than the version that the session's hook recorded.
        let version = answer.as_ref().and_then(announced_version);
        let is_release = version.as_ref().is_some_and(|known| known.pre.is_empty());
        if !is_release || version < wake::client_version(recipient.client) {
            return Err(wake::unsupported(version.as_ref()));
        }
        daemon.send(&json!({"method": "initialized"}))?;
        Ok(daemon)
    }

    /// Checks that the recipient's thread is running, and in the directory that its hooks reported.
    fn check_thread(&mut self, recipient: &Recipient) -> Result<(), WakeRefusal> {
        let id = recipient.client_session;
        let answer = self.call("thread/read", &json!({"threadId": id}))?;
        let thread = &answer.ok_or(WakeRefusal::RecipientUnavailable)?["thread"];
        let directory = thread["cwd"].as_str().map(Path::new);
        if thread["id"] != id || !directory.is_some_and(|cwd| is_same_place(cwd, recipient.cwd)) {
            return Err(wake::rejected("the thread has another id or directory"));
        }
        let status = &thread["status"]["type"];
        if status != "idle" && status != "active" {
            log::debug!("cannot wake the session: its thread has the status {status}");
            return Err(WakeRefusal::RecipientUnavailable);
        }
        Ok(())
    }

    /// Returns the result, or `None` if the daemon answered with an error. Every failure is logged.
    fn call(&mut self, method: &str, params: &Value) -> Result<Option<Value>, WakeRefusal> {
        self.calls += 1;
        self.send(&json!({"id": self.calls, "method": method, "params": params}))?;
        loop {
            let Message::Text(text) = self.socket.read().map_err(wake::failed)? else {
                continue;
            };
            let mut message: Value = serde_json::from_str(&text).map_err(wake::failed)?;
            // The daemon also sends notifications and requests of its own, which are skipped.
            if message["id"] == self.calls && message["method"].is_null() {
                if let Some(error) = message.get("error") {
                    log::debug!("the daemon refused `{method}` with code {}", error["code"]);
                }
                return Ok(message.get_mut("result").map(Value::take));
            }
        }
    }

    fn send(&mut self, message: &Value) -> Result<(), WakeRefusal> {
        let frame = Message::text(message.to_string());
        self.socket.send(frame).map_err(wake::failed)
    }
}

/// Reads the version from a user agent like `codex-tui/0.177.4 (Linux)`. Any other form gives `None`.
fn announced_version(answer: &Value) -> Option<Version> {
    let (_, rest) = answer["userAgent"].as_str()?.split_once('/')?;
    rest.split(' ').next()?.parse().ok()
}
