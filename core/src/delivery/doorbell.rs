//! A *doorbell* is the first step of the channel route. It is a named pipe through which a
//! message's sender reaches the MCP server of ours that the recipient's client has started.
//!
//! The pipe is named after the client's pid and start time, so a later process with that pid gets another.
//! The kernel refuses a writer when no server has the pipe open, so a dead server is noticed at once.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::path::{Path, PathBuf};

use acc_platform::process::Identity;
use acc_platform::{files, pipe};

use super::WakeRefusal;
use super::bindings::Bindings;
use crate::Result;
use crate::id::MessageId;

const EXTENSION: &str = "bell";

/// Holds the path of one client process's pipe. Each line that is written to the pipe is a message id.
#[derive(Debug, Clone)]
pub struct Doorbell(PathBuf);

impl Doorbell {
    /// Returns the doorbell of `process`, whether or not a server listens to it.
    pub fn of(bindings: &Bindings, process: &Identity) -> Self {
        let name = format!("{}-{}.{EXTENSION}", process.pid, process.started);
        Self(bindings.directory().join(name))
    }

    /// Removes the pipes of dead servers, creates this one, and returns the message ids as they arrive.
    pub fn listen(
        &self,
        bindings: &Bindings,
    ) -> Result<impl Iterator<Item = MessageId> + Send + use<>> {
        let _lock = bindings.lock()?;
        for path in files::list(bindings.directory())? {
            let is_doorbell = path.extension() == Some(EXTENSION.as_ref());
            if is_doorbell && (path == self.0 || connect(&path).is_err()) {
                files::remove(&path)?;
            }
        }
        // The iterator ends when the pipe cannot be read. A line that is not an id did not come
        // from `acc`, and is skipped so that it never reaches a model.
        let lines = BufReader::new(pipe::listen(&self.0)?).lines();
        let lines = lines.map_while(io::Result::ok);
        Ok(lines.filter_map(|line| MessageId::parse(&line).ok()))
    }

    /// Checks that a server is listening.
    pub fn check(&self) -> Result<(), WakeRefusal> {
        connect(&self.0).map(drop)
    }

    /// Sends the server a message id. The kernel writes a line this short whole or not at all.
    pub fn ring(&self, message: &str) -> Result<(), WakeRefusal> {
        connect(&self.0)?
            .write_all(format!("{message}\n").as_bytes())
            .or(Err(WakeRefusal::RecipientBusy))
    }
}

fn connect(path: &Path) -> Result<File, WakeRefusal> {
    match pipe::connect(path) {
        Ok(Some(pipe)) => Ok(pipe),
        Ok(None) => Err(WakeRefusal::TransportRejected),
        Err(error) => match error.kind() {
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                Err(WakeRefusal::TransportPermissionDenied)
            }
            _ => Err(WakeRefusal::TransportError),
        },
    }
}
