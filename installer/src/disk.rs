//! Reads a user's file with care, and proves that it could be changed.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use acc_platform::user::UserId;
use acc_platform::{files, paths};
use fs_err as fs;

use crate::{Cause, Content};

/// The largest file that is read, in bytes.
pub const SIZE_LIMIT: u64 = 4 << 20;

/// The file at `path`, through any links.
pub(crate) fn read(path: &Path) -> Result<Content, Cause> {
    match existing(fs::metadata(path))? {
        None => Ok(Content::Absent),
        Some(metadata) if !metadata.is_file() => Err(Cause::NotAFile),
        Some(metadata) if metadata.len() > SIZE_LIMIT => Err(Cause::TooLarge),
        Some(metadata) => Ok(Content::File {
            bytes: fs::read(path)?,
            mode: files::mode(&metadata),
        }),
    }
}

/// The link at `path`. Anything else there is [`Cause::NotAFile`].
pub(crate) fn read_link(path: &Path) -> Result<Content, Cause> {
    match existing(fs::symlink_metadata(path))? {
        None => Ok(Content::Absent),
        Some(metadata) if metadata.is_symlink() => Ok(Content::Link(fs::read_link(path)?)),
        Some(_) => Err(Cause::NotAFile),
    }
}

fn existing(metadata: io::Result<Metadata>) -> io::Result<Option<Metadata>> {
    match metadata {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        metadata => metadata.map(Some),
    }
}

/// The end of the chain of links at `path`, which need not exist.
pub(crate) fn final_target(path: &Path) -> PathBuf {
    if path.is_symlink() {
        paths::resolve(path)
    } else {
        path.to_owned()
    }
}

/// Proves that `path` could be created, replaced or removed.
pub(crate) fn check_writable(path: &Path) -> Result<(), Cause> {
    let file = existing(fs::symlink_metadata(path))?.filter(Metadata::is_file);
    if file.as_ref().is_some_and(files::has_hard_links) {
        return Err(Cause::HardLinked);
    }
    let mut above = path.ancestors().skip(1);
    let directory = above.find(|above| above.is_symlink() || above.exists());
    if let Some(place) = directory.filter(|directory| !directory.is_dir()) {
        return Err(Cause::NoDirectory(place.to_owned()));
    }
    // A rename would get past a read-only file, which its owner did not mean to allow.
    let mut places = file.map(|_| path).into_iter().chain(directory);
    let Some(place) = places.find(|place| !files::is_writable(place)) else {
        return Ok(());
    };

    Err(Cause::ReadOnly {
        place: place.to_owned(),
        owner: UserId::owner_of(place)?.name(),
    })
}
