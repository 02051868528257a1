//! Collects the answers to a JSON-RPC batch, which the revision 2025-03-26 lets a client send. The
//! MCP library knows only single messages, and a batch must be answered with one list.

use std::io;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;

use crate::printer::{Printer, json_line};

/// The batches that are not fully answered yet.
#[derive(Default)]
pub(super) struct Batches(Mutex<Vec<Batch>>);

#[derive(Default)]
pub(super) struct Batch {
    /// The ids of the requests that have no answer yet.
    pub(super) awaited: Vec<Value>,
    pub(super) answers: Vec<Value>,
}

impl Batches {
    /// Starts to collect answers. This must come before any of the batch's requests is served.
    pub(super) fn begin(&self, batch: Batch) -> io::Result<()> {
        if batch.awaited.is_empty() {
            return batch.write();
        }
        self.0
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push(batch);
        Ok(())
    }

    /// Takes the answer to the request `id`, or `None` if it was cancelled. The answer is written
    /// with the rest of its batch, or at once if it belongs to none.
    pub(super) fn finish_request(&self, id: &Value, answer: Option<Value>) -> io::Result<()> {
        let mut batches = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(index) = batches.iter().position(|batch| batch.awaited.contains(id)) else {
            return match answer {
                Some(answer) => Printer::verbatim(&json_line(&answer)),
                None => Ok(()),
            };
        };
        let batch = &mut batches[index];
        batch.awaited.retain(|awaited| awaited != id);
        batch.answers.extend(answer);
        if batch.awaited.is_empty() {
            return batches.remove(index).write();
        }
        Ok(())
    }
}

impl Batch {
    fn write(self) -> io::Result<()> {
        if self.answers.is_empty() {
            return Ok(());
        }
        Printer::verbatim(&json_line(&self.answers))
    }
}
