//! This module runs `acc-mcp` and talks to it line by line.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::TestContext;

/// This is a running server, which must exit 0 when its input is closed.
pub struct Server {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Server {
    /// Starts the server, with no handshake.
    pub fn spawn(context: &TestContext) -> Self {
        Self::run(&mut context.entry_point("acc-mcp"))
    }

    /// Starts the server, and shakes hands.
    pub fn start(context: &TestContext) -> Self {
        Self::start_as(&mut context.entry_point("acc-mcp"))
    }

    /// Starts the server from the caller's own command, and shakes hands.
    pub fn start_as(command: &mut Command) -> Self {
        let mut server = Self::run(command);
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "someone-else", "version": "1"}});
        assert_eq!(
            server.request("initialize", &hello)["result"]["protocolVersion"],
            "2025-06-18"
        );
        server.say(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
        server
    }

    fn run(command: &mut Command) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = piped.spawn().unwrap();
        Self {
            replies: BufReader::new(process.stdout.take().unwrap()),
            process,
        }
    }

    /// Returns the server's process id.
    pub fn pid(&self) -> u32 {
        self.process.id()
    }

    /// Writes a line.
    pub fn say(&mut self, line: &str) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    /// Writes a line and reads the answer.
    pub fn exchange(&mut self, line: &str) -> Value {
        self.say(line);
        let mut reply = String::new();
        self.replies.read_line(&mut reply).unwrap();
        serde_json::from_str(&reply).unwrap()
    }

    /// Sends a request and returns the whole answer.
    pub fn request(&mut self, method: &str, params: &Value) -> Value {
        self.exchange(
            &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string(),
        )
    }

    /// Calls a tool and returns its result, or its error as a string.
    pub fn call(&mut self, name: &str, arguments: &Value) -> Value {
        let result =
            self.request("tools/call", &json!({"name": name, "arguments": arguments}))["result"]
                .take();
        let text = result["content"][0]["text"].as_str().unwrap();
        if result["isError"] == true {
            text.into()
        } else {
            serde_json::from_str(text).unwrap()
        }
    }

    /// Reads a resource.
    pub fn read(&mut self, uri: &str) -> Value {
        let reply = self.request("resources/read", &json!({"uri": uri}));
        serde_json::from_str(reply["result"]["contents"][0]["text"].as_str().unwrap()).unwrap()
    }

    /// Kills the server without waiting for the answer to a tool call.
    pub fn kill_during(mut self, name: &str, arguments: &Value, delay: std::time::Duration) {
        let params = json!({"name": name, "arguments": arguments});
        self.say(
            &json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
                .to_string(),
        );
        std::thread::sleep(delay);
        self.process.kill().unwrap();
        drop(self.process.stdin.take());
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let was_killed = self.process.stdin.take().is_none();
        let status = self.process.wait().unwrap();
        assert!(was_killed || status.success() || std::thread::panicking());
    }
}
