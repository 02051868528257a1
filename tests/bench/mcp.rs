//! A client of `acc-mcp`.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::time::Instant;

use fs_err as fs;
use serde_json::{Value, json};

use crate::measure::Series;
use crate::scene::Scene;

pub(crate) struct Server {
    process: Child,
    replies: BufReader<ChildStdout>,
}

impl Server {
    /// Starts a server as the participant `mcp`, and times that until it has answered the handshake.
    pub(crate) fn start(scene: &Scene, series: &mut Series) -> Self {
        let mut command = scene.entry_point("acc-mcp");
        let started = Instant::now();
        let mut process = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let replies = BufReader::new(process.stdout.take().unwrap());
        let mut server = Self { process, replies };
        let client = json!({"name": "benchmark", "version": "1"});
        let hello =
            json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client});
        server.request(&mut Series::default(), "initialize", &hello);
        series.record(started.elapsed());
        server.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        server
    }

    /// Times a tool call that must succeed, and gives its data.
    #[track_caller]
    pub(crate) fn call(&mut self, series: &mut Series, tool: &str, arguments: &Value) -> Value {
        let call = json!({"name": tool, "arguments": arguments});
        let mut result = self.request(series, "tools/call", &call);
        assert!(
            result["isError"] != true && result["structuredContent"].is_object(),
            "{result}"
        );
        result["structuredContent"].take()
    }

    #[track_caller]
    pub(crate) fn request(
        &mut self,
        series: &mut Series,
        method: &str,
        parameters: &Value,
    ) -> Value {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": parameters});
        let (mut line, started) = (String::new(), Instant::now());
        self.send(&request);
        self.replies.read_line(&mut line).unwrap();
        series.record(started.elapsed());
        let mut reply: Value = serde_json::from_str(&line).unwrap();
        assert!(reply["result"].is_object(), "{line}");
        reply["result"].take()
    }

    /// The most memory that the server has used so far.
    pub(crate) fn memory(&self) -> u32 {
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        peak.unwrap()
            .trim_end_matches("kB")
            .trim()
            .parse::<u32>()
            .unwrap()
            * 1024
    }

    fn send(&mut self, message: &Value) {
        let input = self.process.stdin.as_mut().unwrap();
        input.write_all(format!("{message}\n").as_bytes()).unwrap();
    }
}

impl Drop for Server {
    /// Waiting closes its input, at which it exits.
    fn drop(&mut self) {
        self.process.wait().unwrap();
    }
}
