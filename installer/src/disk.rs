//! Reads what a path holds, and checks in advance that it could be changed.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use acc_platform::user::UserId;
use acc_platform::{files, paths};
use fs_err as fs;
use sha2::{Digest, Sha256};

use crate::{Cause, Kind, MAX_FILE_BYTES};

/// What a path holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    /// Nothing is there.
    Absent,
    /// It is a regular file.
    File {
        /// The file holds these bytes.
        bytes: Vec<u8>,
        /// The file has these permission bits.
        mode: u32,
    },
    /// It is a symbolic link to this target.
    Link(PathBuf),
}

impl Content {
    /// Returns the bytes of a regular file, and no bytes for anything else.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::File { bytes, .. } => bytes,
            Self::Absent | Self::Link(_) => &[],
        }
    }
}

/// Reads the link at `path` for [`Kind::Link`], and otherwise the regular file that it leads to.
/// Finding anything else there is the error [`Cause::NotAFile`].
pub(crate) fn read(path: &Path, kind: Kind) -> Result<Content, Cause> {
    let metadata = match kind {
        Kind::Link => fs::symlink_metadata(path),
        Kind::File | Kind::Merge => fs::metadata(path),
    };
    match if_present(metadata)? {
        None => Ok(Content::Absent),
        Some(found) if found.is_symlink() => Ok(Content::Link(fs::read_link(path)?)),
        Some(found) if kind == Kind::Link || !found.is_file() => Err(Cause::NotAFile),
        Some(found) if found.len() > MAX_FILE_BYTES => Err(Cause::TooLarge),
        Some(found) => Ok(Content::File {
            bytes: fs::read(path)?,
            mode: files::mode(&found),
        }),
    }
}

fn if_present(metadata: io::Result<Metadata>) -> io::Result<Option<Metadata>> {
    match metadata {
        Err(error) if error.kind() == ErrorKind::NotADirectory => Ok(None),
        metadata => files::optional(metadata),
    }
}

/// Returns the path that a link finally leads to, which need not exist. Other paths are unchanged.
pub(crate) fn follow_link(path: &Path) -> PathBuf {
    if path.is_symlink() {
        return paths::resolve(path);
    }
    path.to_owned()
}

/// Fails unless `path` could be created, replaced or removed.
pub(crate) fn check_writable(path: &Path) -> Result<(), Cause> {
    let file = if_present(fs::symlink_metadata(path))?.filter(Metadata::is_file);
    if file.as_ref().is_some_and(files::has_hard_links) {
        return Err(Cause::HardLinked);
    }
    let mut ancestors = path.ancestors().skip(1);
    let place = match ancestors.find(|above| above.is_symlink() || above.exists()) {
        Some(above) if !above.is_dir() => return Err(Cause::NoDirectory(above.to_owned())),
        // A rename could replace a read-only file, but its owner meant to forbid changes.
        _ if file.is_some() && !files::is_writable(path) => path,
        Some(directory) if !files::is_writable(directory) => directory,
        _ => return Ok(()),
    };
    Err(Cause::ReadOnly {
        place: place.to_owned(),
        owner: UserId::owner_of(place)?.name(),
    })
}

/// Returns the hash by which content is recognised later without keeping a copy of it.
pub(crate) fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
