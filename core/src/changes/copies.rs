//! Keeps copies of a checkout's changed files, so that `acc restore` can bring back what was destroyed.
//!
//! A copy is one private file: a [`Kept`] and then the content. It is not synced, so its content is
//! checked against its digest before it is used.

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use acc_platform::files::{self, FileTime, PRIVATE};
use fs_err as fs;
use serde::{Deserialize, Serialize};

use super::keys::{AuthorId, Digest, Key};
use super::ledgers::create_directory;
use super::records::MAX_AGE;
use crate::id::ParticipantId;

/// A larger file is neither read nor copied.
pub(super) const MAX_FILE_BYTES: u64 = 8 << 20;
/// The oldest copies of a checkout go once they all take more than this.
const MAX_TOTAL_BYTES: u64 = 256 << 20;
/// A [`Kept`] fits in this many bytes, whatever its path.
const MAX_HEADER_BYTES: u64 = 8192;

/// Describes a copy.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Kept {
    /// The path is relative to the top of the checkout.
    pub(crate) path: OsString,
    /// This participant left the file so, if it is known who did.
    pub(crate) author: Option<ParticipantId>,
    /// These authors had a part in it.
    pub(super) authors: Vec<AuthorId>,
    pub(crate) changed_at: FileTime,
    pub(crate) length: u64,
    pub(super) mode: u32,
    pub(super) digest: Digest,
}

impl Kept {
    pub(crate) fn id(&self) -> Key {
        id(self.path.as_ref(), self.digest)
    }
}

fn id(path: &Path, digest: Digest) -> Key {
    Key::of(&(path.as_os_str(), digest))
}

/// Stands for the directory with one checkout's copies.
pub(super) struct Copies(pub(super) PathBuf);

impl Copies {
    pub(super) fn keep(&self, copy: &Kept, content: &[u8]) -> io::Result<()> {
        let mut bytes = postcard::to_stdvec(copy).map_err(io::Error::other)?;
        bytes.extend_from_slice(content);
        let file = self.file(copy.id());
        match write_new(&file, &bytes) {
            Err(error) if error.kind() == ErrorKind::NotFound => create_directory(&self.0)?,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            result => return result,
        }
        // A copy that is there already must stay whole if this process is killed.
        let draft = self.0.join(format!("{}.draft", std::process::id()));
        files::remove(&draft)?;
        write_new(&draft, &bytes)?;
        fs::rename(&draft, file)
    }

    pub(super) fn remove(&self, path: &Path, digest: Digest) -> io::Result<()> {
        files::remove(&self.file(id(path, digest)))
    }

    /// Returns the copies, newest first. It removes those that are too old or too many, and what a
    /// killed process or a power cut has left.
    pub(super) fn list(&self) -> io::Result<Vec<Kept>> {
        let mut copies = Vec::new();
        for file in files::list(&self.0)? {
            let Some(metadata) = files::optional(file.metadata())? else {
                continue;
            };
            if FileTime::of_change(&metadata).age() > MAX_AGE {
                discard(&file);
            } else if let Some(start) = files::optional(files::read_start(&file, MAX_HEADER_BYTES))?
                && let Ok(copy) = postcard::from_bytes::<Kept>(&start)
                && file == self.file(copy.id())
            {
                copies.push(copy);
            }
        }
        copies.sort_by_key(|copy| std::cmp::Reverse(copy.changed_at));
        let mut total = 0;
        copies.retain(|copy| {
            total += copy.length;
            if total > MAX_TOTAL_BYTES {
                discard(&self.file(copy.id()));
            }
            total <= MAX_TOTAL_BYTES
        });
        Ok(copies)
    }

    pub(super) fn content(&self, copy: &Kept) -> io::Result<Vec<u8>> {
        let file = self.file(copy.id());
        match postcard::take_from_bytes::<Kept>(&fs::read(&file)?) {
            Ok((_, content)) if Digest::of(content) == copy.digest => Ok(content.to_vec()),
            _ => {
                let cause = format!("the copy `{}` is damaged", file.display());
                Err(io::Error::new(ErrorKind::InvalidData, cause))
            }
        }
    }

    fn file(&self, id: Key) -> PathBuf {
        self.0.join(id.to_string())
    }
}

/// Writes a file that must not exist yet, and leaves none behind if the disk is full.
fn write_new(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = files::create_options(PRIVATE).create_new(true).open(path)?;
    file.write_all(bytes).inspect_err(|_| discard(path))
}

/// Removes a copy where that is possible. In a sandbox it is not, and the next hook will do it.
fn discard(file: &Path) {
    if let Err(error) = files::remove(file) {
        log::debug!("an outdated copy stays: {error}");
    }
}
