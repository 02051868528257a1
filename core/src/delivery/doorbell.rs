//! A named pipe through which a sender reaches a server that runs inside a client's process tree.
//!
//! It is named after the client's pid and start time, so no later process can inherit it, and the
//! kernel refuses a writer when no server has it open, so a dead one is noticed at once.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};

use std::path::{Path, PathBuf};

use acc_platform::{files, pipe};

use super::WakeRefusal;
use crate::Result;
use crate::delivery::bindings::Bindings;
use crate::id::MessageId;
use acc_platform::process::Identity;

const EXTENSION: &str = "bell";

/// The doorbell of one client process.
#[derive(Debug, Clone)]
pub struct Doorbell(PathBuf);

impl Doorbell {
    /// The doorbell of `process`, whether or not anything listens to it.
    pub fn of(bindings: &Bindings, process: &Identity) -> Self {
        Self(
            bindings
                .directory()
                .join(format!("{}-{}.{EXTENSION}", process.pid, process.started)),
        )
    }

    /// Starts listening, and gives the id of each message that it is rung for.
    pub fn listen(
        &self,
        bindings: &Bindings,
    ) -> Result<impl Iterator<Item = MessageId> + Send + use<>> {
        let _editor = bindings.edit()?;
        for path in files::list(bindings.directory())? {
            if path
                .extension()
                .is_some_and(|extension| extension == EXTENSION)
                && (path == self.0 || connect(&path).is_err())
            {
                files::remove(&path)?;
            }
        }
        Ok(BufReader::new(pipe::listen(&self.0)?)
            .lines()
            .map_while(io::Result::ok)
            .filter_map(|line| MessageId::parse(&line).ok()))
    }

    /// Whether a server listens.
    pub fn check(&self) -> Result<(), WakeRefusal> {
        connect(&self.0).map(drop)
    }

    /// Hands the server a message id. A line this short is written whole or not at all.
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
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
            ) =>
        {
            Err(WakeRefusal::TransportPermissionDenied)
        }
        Err(_) => Err(WakeRefusal::TransportError),
    }
}
