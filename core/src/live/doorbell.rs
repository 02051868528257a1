//! A named pipe through which a sender reaches a server that runs inside a client's process tree.
//!
//! It is named after the client's pid and start time, so no later process can inherit it, and the
//! kernel refuses a writer when no server has it open, so a dead one is noticed at once.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use fs_err as fs;
use nix::libc;
use nix::sys::stat::Mode;

use super::Refusal;
use crate::Result;
use crate::bindings::Bindings;
use crate::id::MessageId;
use crate::process::Identity;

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
        for entry in fs::read_dir(bindings.directory())? {
            let path = entry?.path();
            if path
                .extension()
                .is_some_and(|extension| extension == EXTENSION)
                && (path == self.0 || connect(&path).is_err())
            {
                fs::remove_file(path)?;
            }
        }
        nix::unistd::mkfifo(&self.0, Mode::S_IRUSR | Mode::S_IWUSR).map_err(io::Error::from)?;
        // Open for writing too, so that the end of one sender is not the end of the input.
        let pipe = fs::OpenOptions::new()
            .read(true)
            .write(true)
            .open(&self.0)?;
        Ok(BufReader::new(pipe)
            .lines()
            .map_while(io::Result::ok)
            .filter_map(|line| MessageId::parse(&line).ok()))
    }

    /// Whether a server listens.
    pub fn check(&self) -> Result<(), Refusal> {
        connect(&self.0).map(drop)
    }

    /// Hands the server a message id. A line this short is written whole or not at all.
    pub fn ring(&self, message: &str) -> Result<(), Refusal> {
        connect(&self.0)?
            .write_all(format!("{message}\n").as_bytes())
            .or(Err(Refusal::RecipientBusy))
    }
}

fn connect(path: &Path) -> Result<File, Refusal> {
    match File::options()
        .write(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW)
        .open(path)
    {
        Ok(pipe)
            if pipe
                .metadata()
                .is_ok_and(|metadata| metadata.file_type().is_fifo()) =>
        {
            Ok(pipe)
        }
        Ok(_) => Err(Refusal::TransportRejected),
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
            ) =>
        {
            Err(Refusal::TransportPermissionDenied)
        }
        Err(_) => Err(Refusal::TransportError),
    }
}
