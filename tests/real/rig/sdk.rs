//! This module connects the official TypeScript MCP client to one of our servers.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use super::Machine;
use super::terminal::WAIT_TIMEOUT;

pub(crate) struct SdkClient {
    node: Child,
    lines: Receiver<Value>,
    notifications: VecDeque<Value>,
}

impl SdkClient {
    /// Starts an installed entry point, such as `acc-mcp`, and shakes hands with it.
    pub(crate) fn connect(machine: &Machine, server: &str) -> Self {
        let mut command = machine.command("node");
        command.arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/../tests/real/rig/sdk-client.mjs"
        ));
        command.arg(super::package("@modelcontextprotocol/sdk"));
        command.arg(machine.entry_point(server).get_program());
        let mut node = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let output = BufReader::new(node.stdout.take().unwrap());
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = output.lines().map_while(Result::ok);
            lines.try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        let mut client = Self {
            node,
            lines,
            notifications: VecDeque::new(),
        };
        client.call("ping", &json!({}));
        client
    }

    /// Calls a method of the SDK's `Client`, which checks the result against the protocol's schema.
    #[track_caller]
    pub(crate) fn call(&mut self, method: &str, argument: &Value) -> Value {
        writeln!(
            self.node.stdin.as_ref().unwrap(),
            "{}",
            json!([method, argument])
        )
        .unwrap();
        loop {
            if let Some(result) = self.receive() {
                return result;
            }
        }
    }

    /// Calls a tool that must succeed, and returns the JSON in its text.
    #[track_caller]
    pub(crate) fn tool(&mut self, name: &str, arguments: &Value) -> Value {
        let result = self.call("callTool", &json!({"name": name, "arguments": arguments}));
        assert_ne!(result["isError"], true, "{result}");
        let data: Value =
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
        if data.is_object() {
            assert_eq!(result["structuredContent"], data);
        }
        data
    }

    /// Returns one field of each item that `listTools` or `listResources` gives, in order.
    pub(crate) fn list(&mut self, method: &str, key: &str, field: &str) -> Vec<String> {
        let listed = self.call(method, &json!({}));
        let items = listed[key].as_array().unwrap().iter();
        let mut names: Vec<_> = items
            .map(|item| item[field].as_str().unwrap().to_owned())
            .collect();
        names.sort();
        names
    }

    /// Returns the pid of the process that started the server.
    pub(crate) fn pid(&self) -> u32 {
        self.node.id()
    }

    /// Waits for the server's next notification.
    #[track_caller]
    pub(crate) fn notification(&mut self) -> Value {
        loop {
            if let Some(notification) = self.notifications.pop_front() {
                return notification;
            }
            self.receive();
        }
    }

    #[track_caller]
    fn receive(&mut self) -> Option<Value> {
        let mut line = self
            .lines
            .recv_timeout(WAIT_TIMEOUT)
            .expect("the MCP client fell silent");
        assert!(line["error"].is_null(), "{line}");
        self.notifications.extend(line.get("notification").cloned());
        line.get_mut("result").map(Value::take)
    }
}

impl Drop for SdkClient {
    fn drop(&mut self) {
        self.node.kill().unwrap();
        self.node.wait().unwrap();
    }
}
