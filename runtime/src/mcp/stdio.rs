//! Carries JSON-RPC messages over standard input and output, one on each line.
//!
//! The MCP library, `rmcp`, calls such a carrier a transport, which is unrelated to wakes. Its own drops a
//! line that is not JSON, which leaves the sender waiting. This one answers such a line with an error.

use std::future::ready;
use std::io::{self, BufRead, Read};

use rmcp::RoleServer;
use rmcp::model::Implementation;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use crate::printer::{Printer, json_line};

const MAX_LINE_BYTES: u64 = 4 << 20;
const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;

pub(super) struct Stdio {
    received: mpsc::Receiver<RxJsonRpcMessage<RoleServer>>,
    server: Implementation,
}

impl Stdio {
    pub(super) fn open(server: Implementation) -> Self {
        let (sender, received) = mpsc::channel(16);
        std::thread::spawn(move || read(&sender));
        Self { received, server }
    }
}

fn read(messages: &mpsc::Sender<RxJsonRpcMessage<RoleServer>>) -> io::Result<()> {
    let (mut input, mut line) = (io::stdin().lock(), Vec::new());
    loop {
        line.clear();
        let mut limited = (&mut input).take(MAX_LINE_BYTES);
        let length = limited.read_until(b'\n', &mut line)?;
        if length == 0 {
            return Ok(());
        }
        if length as u64 == MAX_LINE_BYTES && !line.ends_with(b"\n") {
            input.skip_until(b'\n')?;
            let cause = "the message is longer than 4 MiB";
            refuse(&Value::Null, INVALID_REQUEST, cause)?;
        } else if let Ok(message) = serde_json::from_slice(&line) {
            let sent = messages.blocking_send(message);
            sent.map_err(|_| io::ErrorKind::BrokenPipe)?;
        } else if !line.trim_ascii().is_empty() {
            refuse_unreadable(&line)?;
        }
    }
}

fn refuse_unreadable(line: &[u8]) -> io::Result<()> {
    let Ok(message) = serde_json::from_slice::<Value>(line) else {
        return refuse(&Value::Null, PARSE_ERROR, "the message is not JSON");
    };
    let cause = "the message is not a JSON-RPC request";
    refuse(&message["id"], INVALID_REQUEST, cause)
}

fn refuse(id: &Value, code: i32, message: &str) -> io::Result<()> {
    write(&json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}}))
}

/// Writes one message as a whole line under a lock, so the lines of several threads never mix.
pub(super) fn write(message: &impl serde::Serialize) -> io::Result<()> {
    Printer::verbatim(&json_line(message))
}

pub(super) fn to_value(result: impl serde::Serialize) -> Value {
    serde_json::to_value(result).expect("results hold only what JSON can")
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let mut message = to_value(message);
        // MCP's revision of 2026-07-28 has no opening exchange in which the server names itself, so
        // each result must do that. Only results in that revision have a `resultType`.
        if message["result"].get("resultType").is_some() {
            message["result"]["_meta"]["io.modelcontextprotocol/serverInfo"] = json!(self.server);
        }
        ready(write(&message))
    }

    fn receive(&mut self) -> impl Future<Output = Option<RxJsonRpcMessage<RoleServer>>> + Send {
        self.received.recv()
    }

    fn close(&mut self) -> impl Future<Output = io::Result<()>> + Send {
        ready(Ok(()))
    }
}
