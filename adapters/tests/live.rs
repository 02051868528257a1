//! These tests run the socket transports against endpoints that work, are dead, hang, or belong to
//! another process.
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::io::{Read, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use acc_core::Environment;
use acc_core::delivery::{Caller, Recipient, Transport, WakeError, WakeRefusal};
use acc_core::hooks::{Abilities, Client};
use acc_platform::process::Process;
use fs_err as fs;
use serde_json::{Value, json};
use tempfile::TempDir;
use tungstenite::Message;

const BOTH: [&str; 2] = ["claude_code", "codex"];

/// This session's client is the test's own process, so a socket bound here is the client's own.
struct Session {
    transport: &'static dyn Transport,
    home: TempDir,
    socket: PathBuf,
    client: Client,
    mode: Option<&'static str>,
    timeout: Duration,
}

impl Session {
    fn new(adapter: &str) -> Self {
        let home = tempfile::tempdir_in("/tmp").unwrap();
        let socket = home
            .path()
            .join(".codex/app-server-control/app-server-control.sock");
        fs::create_dir_all(socket.parent().unwrap()).unwrap();
        Self {
            transport: acc_adapters::find(adapter).unwrap().transport().unwrap(),
            home,
            socket,
            client: Client {
                process: Process::find(std::process::id()).unwrap().identity(),
                is_shared: true,
                version: Some("1.2.3".to_owned()),
                abilities: Abilities {
                    live_push: true,
                    ..Abilities::default()
                },
                ..Client::default()
            },
            mode: None,
            timeout: Duration::from_mins(1),
        }
    }

    fn endpoint(&self) -> Result<String, WakeRefusal> {
        let environment = Environment::from_iter([
            ("HOME", self.home.path().to_owned()),
            ("CLAUDE_PROJECT_DIR", self.home.path().join("project")),
            ("CLAUDE_CODE_MESSAGING_SOCKET", self.socket.clone()),
        ]);
        let payload = json!({
            "hook_event_name": "UserPromptSubmit", "session_id": "ours",
            "cwd": self.home.path(), "permission_mode": self.mode,
        });
        self.transport.endpoint(&Caller {
            client: &self.client,
            environment: &environment,
            payload: payload.to_string().as_bytes(),
        })
    }

    fn recipient<'a>(&'a self, endpoint: &'a str) -> Recipient<'a> {
        Recipient {
            endpoint,
            client_session: "ours",
            client: &self.client,
            cwd: self.home.path(),
            bindings: Box::leak(Box::new(acc_core::delivery::bindings::Bindings::new(
                self.home.path().into(),
            ))),
            deadline: acc_platform::Deadline::after(self.timeout),
        }
    }

    fn wake(&self) -> Result<(), WakeError> {
        self.transport
            .wake(&self.recipient(&self.endpoint()?), "message_1", "wake up")
    }

    fn listen(&self) -> UnixListener {
        UnixListener::bind(&self.socket).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    /// Serves one connection as Codex's daemon, with `changes` to its results by method. A `null`
    /// there is an error and `"silence"` is no answer. Returns the requests that it got.
    fn daemon(&self, changes: &Value) -> JoinHandle<Vec<Value>> {
        let thread = json!({"id": "ours", "cwd": self.home.path(), "status": {"type": "idle"}});
        let mut results = json!({
            "initialize": {"userAgent": "codex-tui/1.2.3 (Linux)"},
            "thread/read": {"thread": thread},
            "thread/turns/list": {"data": [{"status": "completed"}]},
            "thread/queue/add": {"queuedSubmission": {"id": "entry"}},
            "thread/queue/start": {},
        });
        merge(&mut results, changes);
        let listener = self.listen();
        thread::spawn(move || {
            let mut socket = tungstenite::accept(listener.accept().unwrap().0).unwrap();
            let mut requests = Vec::new();
            while let Ok(Message::Text(text)) = socket.read() {
                let request: Value = serde_json::from_str(&text).unwrap();
                let id = &request["id"];
                let answer = match &results[request["method"].as_str().unwrap()] {
                    _ if id.is_null() => continue,
                    Value::Null => Some(json!({"id": id, "error": {"code": -32600}})),
                    Value::String(_) => None,
                    result => Some(json!({"id": id, "result": result})),
                };
                let own_request = json!({"id": id, "method": "item/tool/requestUserInput"});
                requests.push(request);
                for message in answer
                    .into_iter()
                    .flat_map(|answer| [own_request.clone(), answer])
                {
                    socket.send(Message::text(message.to_string())).unwrap();
                }
            }
            requests
        })
    }
}

fn merge(value: &mut Value, changes: &Value) {
    match changes.as_object() {
        Some(fields) => fields
            .iter()
            .for_each(|(key, change)| merge(&mut value[key], change)),
        None => *value = changes.clone(),
    }
}

fn received(listener: &UnixListener) -> String {
    let mut text = String::new();
    listener
        .accept()
        .unwrap()
        .0
        .read_to_string(&mut text)
        .unwrap();
    text
}

#[test]
fn claude_code_gets_one_line_that_names_its_session_and_a_check_sends_nothing() {
    let session = Session::new("claude_code");
    let listener = session.listen();
    let endpoint = session.endpoint().unwrap();
    assert_eq!(
        session.transport.check(&session.recipient(&endpoint)),
        Ok(())
    );
    assert_eq!(received(&listener), "");
    assert_eq!(session.wake(), Ok(()));
    assert_eq!(
        received(&listener),
        "{\"type\":\"user\",\"message\":{\"role\":\"user\",\"content\":\"wake up\"},\"session_id\":\"ours\"}\n"
    );
}

#[test]
fn claude_codes_own_settings_decide_who_is_woken() {
    let (user, project) = (
        ".claude/settings.json",
        "project/.claude/settings.local.json",
    );
    let bypass = Some("bypassPermissions");
    let default_bypass = r#"{"permissions": {"defaultMode": "bypassPermissions"}}"#;
    for (mode, file, settings, is_woken) in [
        (Some("auto"), user, "{}", true),
        (Some("auto"), user, "not JSON", true),
        (
            Some("auto"),
            user,
            r#"{"crossSessionInbound": "refuse"}"#,
            false,
        ),
        (
            Some("auto"),
            user,
            "\u{feff}{\r\n\"crossSessionInbound\": \"hold\"}\r\n",
            false,
        ),
        (
            Some("auto"),
            project,
            r#"{"crossSessionInbound": "mistyped"}"#,
            false,
        ),
        (bypass, user, "{}", false),
        (bypass, user, r#"{"crossSessionInbound": "accept"}"#, true),
        (
            bypass,
            project,
            r#"{"crossSessionInbound": "accept"}"#,
            false,
        ),
        (None, user, default_bypass, false),
        (Some("plan"), user, default_bypass, true),
    ] {
        let session = Session {
            mode,
            ..Session::new("claude_code")
        };
        let _listener = session.listen();
        session.write(file, settings);
        let expected = if is_woken {
            Ok(())
        } else {
            Err(WakeRefusal::TransportRejected.into())
        };
        assert_eq!(session.wake(), expected, "{mode:?} {file} {settings}");
    }
}

#[test]
fn a_setting_changed_while_claude_code_is_idle_counts() {
    let session = Session::new("claude_code");
    let _listener = session.listen();
    let endpoint = session.endpoint().unwrap();
    session.write(
        ".claude/settings.json",
        r#"{"crossSessionInbound": "hold"}"#,
    );
    let outcome = session
        .transport
        .wake(&session.recipient(&endpoint), "message_1", "wake up");
    assert_eq!(outcome, Err(WakeRefusal::TransportRejected.into()));
}

#[test]
fn codex_gets_one_queue_entry_which_is_started_only_after_an_interruption() {
    for (status, starts) in [("completed", None), ("interrupted", Some("entry"))] {
        let session = Session::new("codex");
        let daemon = session.daemon(&json!({"thread/turns/list": {"data": [{"status": status}]}}));
        assert_eq!(session.wake(), Ok(()));
        let requests = daemon.join().unwrap();
        let input = json!([{"type": "text", "text": "wake up"}]);
        let entry = json!({"threadId": "ours", "clientUserMessageId": "message_1", "input": input});
        assert_eq!(requests[3]["params"], entry);
        let started = requests
            .get(4)
            .map(|start| start["params"]["queuedSubmissionId"].clone());
        assert_eq!(started, starts.map(Value::from));
    }
}

#[test]
fn nothing_is_queued_for_a_thread_that_is_not_the_live_one() {
    let thread = |change| json!({"thread/read": {"thread": change}});
    let version = |agent| json!({"initialize": {"userAgent": agent}});
    for (changes, refusal) in [
        (
            json!({"thread/read": null}),
            WakeRefusal::RecipientUnavailable,
        ),
        (
            thread(json!({"status": {"type": "notLoaded"}})),
            WakeRefusal::RecipientUnavailable,
        ),
        (
            thread(json!({"id": "theirs"})),
            WakeRefusal::TransportRejected,
        ),
        (
            thread(json!({"cwd": "/elsewhere"})),
            WakeRefusal::TransportRejected,
        ),
        (
            version("codex-tui/1.2.2 (Linux)"),
            WakeRefusal::UnsupportedClientVersion,
        ),
        (
            version("codex-tui/2.0.0-alpha.1"),
            WakeRefusal::UnsupportedClientVersion,
        ),
        (
            version("something else"),
            WakeRefusal::UnsupportedClientVersion,
        ),
    ] {
        let session = Session::new("codex");
        let daemon = session.daemon(&changes);
        assert_eq!(session.wake(), Err(refusal.into()), "{changes}");
        let requests = daemon.join().unwrap();
        assert!(
            requests
                .iter()
                .all(|request| request["method"] != "thread/queue/add")
        );
    }
}

#[test]
fn an_unanswered_queue_entry_is_unconfirmed_and_a_rejected_one_may_be_tried_again() {
    let session = Session {
        timeout: Duration::from_secs(2),
        ..Session::new("codex")
    };
    session.daemon(&json!({"thread/queue/add": "silence"}));
    assert_eq!(session.wake(), Err(WakeError::Unconfirmed));

    let session = Session::new("codex");
    session.daemon(&json!({"thread/queue/add": null}));
    assert_eq!(session.wake(), Err(WakeRefusal::TransportRejected.into()));
}

#[test]
fn a_link_that_is_longer_than_a_socket_address_is_followed() {
    let mut session = Session::new("claude_code");
    let listener = session.listen();
    let link = session.home.path().join("long".repeat(50));
    fs::os::unix::fs::symlink(&session.socket, &link).unwrap();
    session.socket = link;
    assert_eq!(session.wake(), Ok(()));
    assert!(received(&listener).contains("wake up"));
}

#[test]
fn a_dead_endpoint_is_an_error() {
    for session in BOTH.map(Session::new) {
        assert_eq!(session.wake(), Err(WakeRefusal::TransportError.into()));
        drop(session.listen());
        assert_eq!(session.wake(), Err(WakeRefusal::TransportError.into()));
    }
}

#[test]
fn a_socket_that_another_process_has_taken_over_gets_no_byte() {
    for mut session in BOTH.map(Session::new) {
        session.client.process = Process::ancestors().next().unwrap().identity();
        let listener = session.listen();
        assert_eq!(session.wake(), Err(WakeRefusal::TransportRejected.into()));
        assert_eq!(received(&listener), "");
    }
}

#[test]
fn an_endpoint_that_never_accepts_is_given_up() {
    for mut session in BOTH.map(Session::new) {
        session.timeout = Duration::from_millis(50);
        let listener = session.listen();
        nix::sys::socket::listen(&listener, nix::sys::socket::Backlog::new(0).unwrap()).unwrap();
        let _waiting = UnixStream::connect(&session.socket).unwrap();
        // macOS rounds the backlog up, so that a few more connections fit.
        let failure = (0..300).find_map(|_| session.wake().err());
        assert_eq!(failure, Some(WakeRefusal::TransportError.into()));
    }
}

#[test]
fn a_daemon_that_is_silent_or_never_stops_talking_is_given_up() {
    let behaviours: [fn(UnixStream); 3] = [
        |mut stream| drop(stream.read_to_end(&mut Vec::new())),
        |mut stream| {
            while stream.write_all(b"HTTP/1.1 101 ").is_ok() {
                thread::sleep(Duration::from_millis(20));
            }
        },
        |stream| {
            let Ok(mut socket) = tungstenite::accept(stream) else {
                return;
            };
            while socket
                .send(Message::text(r#"{"method":"chatter"}"#))
                .is_ok()
            {}
        },
    ];
    for behaviour in behaviours {
        let session = Session {
            timeout: Duration::from_millis(100),
            ..Session::new("codex")
        };
        let listener = session.listen();
        thread::spawn(move || behaviour(listener.accept().unwrap().0));
        assert_eq!(session.wake(), Err(WakeRefusal::TransportError.into()));
    }
}

#[test]
fn only_a_certified_release_with_a_known_process_is_eligible() {
    type Change = fn(&mut Client);
    let changes: [(Change, WakeRefusal); 3] = [
        (
            |client| client.abilities.live_push = false,
            WakeRefusal::UnsupportedClientVersion,
        ),
        (
            |client| client.version = Some("9.0.0-beta.1".to_owned()),
            WakeRefusal::UnsupportedClientVersion,
        ),
        (|client| client.process = None, WakeRefusal::TransportError),
    ];
    for (change, refusal) in changes {
        for mut session in BOTH.map(Session::new) {
            change(&mut session.client);
            assert_eq!(session.endpoint(), Err(refusal));
        }
    }
    let mut without_daemon = Session::new("codex");
    without_daemon.client.is_shared = false;
    assert_eq!(without_daemon.endpoint(), Err(WakeRefusal::TransportError));
}
