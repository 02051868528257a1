//! Reading a user's file with care, and replacing it in one step that survives a crash.

use std::fs::{Metadata, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use fs_err as fs;
use fs_err::os::unix::fs::OpenOptionsExt;
use nix::unistd::{AccessFlags, User, access};

use crate::{Cause, Content, attributes};

/// The largest file that is read, in bytes.
pub const SIZE_LIMIT: u64 = 4 << 20;

/// The kernel gives up after as many.
const LINK_LIMIT: usize = 40;

/// Called with a step's name and file before each step that changes the disk. An error is taken
/// for that step's own, so a test can fill the disk or kill the process at any point.
pub type Checkpoint<'a> = &'a dyn Fn(&str, &Path) -> io::Result<()>;

/// The file at `path`, through any links.
pub(crate) fn read(path: &Path) -> Result<Content, Cause> {
    match existing(fs::metadata(path))? {
        None => Ok(Content::Absent),
        Some(metadata) if !metadata.is_file() => Err(Cause::NotAFile),
        Some(metadata) if metadata.len() > SIZE_LIMIT => Err(Cause::TooLarge),
        Some(metadata) => Ok(Content::File {
            bytes: fs::read(path)?,
            mode: metadata.mode() & 0o7777,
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
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let chain = std::iter::successors(Some(path.to_owned()), follow);
    chain.take(LINK_LIMIT).last().unwrap_or_default()
}

/// The directories above `path` that do not exist yet.
pub fn missing_directories(path: &Path) -> impl Iterator<Item = &Path> {
    let above = path.ancestors().skip(1);
    above.take_while(|directory| !directory.exists())
}

/// Proves that `path` could be created, replaced or removed.
pub(crate) fn check_writable(path: &Path) -> Result<(), Cause> {
    let file = existing(fs::symlink_metadata(path))?.filter(Metadata::is_file);
    if file.as_ref().is_some_and(|file| file.nlink() > 1) {
        return Err(Cause::HardLinked);
    }
    let mut above = path.ancestors().skip(1);
    let directory = above.find(|above| above.is_symlink() || above.exists());
    if let Some(place) = directory.filter(|directory| !directory.is_dir()) {
        return Err(Cause::NoDirectory(place.to_owned()));
    }
    // A rename would get past a read-only file, which its owner did not mean to allow.
    let mut places = file.map(|_| path).into_iter().chain(directory);
    let Some(place) = places.find(|place| access(*place, AccessFlags::W_OK).is_err()) else {
        return Ok(());
    };
    let uid = fs::metadata(place)?.uid();
    let user = User::from_uid(uid.into()).ok().flatten();
    Err(Cause::ReadOnly {
        place: place.to_owned(),
        owner: user.map_or_else(|| format!("uid {uid}"), |user| user.name),
    })
}

/// Replaces the file at `path`, which only its owner may read. After a crash it has either the old
/// bytes or the new ones. Writers of one path must take turns.
pub fn write_durably(path: &Path, bytes: &[u8], checkpoint: Checkpoint) -> io::Result<()> {
    Staged::new(path, bytes, 0o600, checkpoint)?.publish(checkpoint)
}

/// New content, synced, beside the file that it will replace.
pub(crate) struct Staged<'a> {
    path: &'a Path,
}

impl<'a> Staged<'a> {
    pub(crate) fn new(
        path: &'a Path,
        bytes: &[u8],
        mode: u32,
        checkpoint: Checkpoint,
    ) -> io::Result<Self> {
        let staged = Self::prepare(path, checkpoint)?;
        let mut options = fs::OpenOptions::new();
        let mut file = options
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(staging_path(path))?;
        checkpoint("write", path)?;
        file.write_all(bytes)?;
        if let Some(old) = existing(fs::metadata(path))? {
            let new = file.metadata()?;
            if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
                fchown(&file, Some(old.uid()), Some(old.gid()))?;
            }
            attributes::copy(fs::File::open(path)?.file(), file.file())?;
        }
        file.set_permissions(Permissions::from_mode(mode))?;
        checkpoint("sync", path)?;
        file.sync_all()?;
        Ok(staged)
    }

    pub(crate) fn link(path: &'a Path, target: &Path, checkpoint: Checkpoint) -> io::Result<Self> {
        let staged = Self::prepare(path, checkpoint)?;
        fs::os::unix::fs::symlink(target, staging_path(path))?;
        Ok(staged)
    }

    fn prepare(path: &'a Path, checkpoint: Checkpoint) -> io::Result<Self> {
        checkpoint("create", path)?;
        let missing: Vec<_> = missing_directories(path).collect();
        for directory in missing.into_iter().rev() {
            let mut builder = std::fs::DirBuilder::new();
            builder.recursive(true).mode(0o700).create(directory)?;
            sync_parent(directory)?;
        }
        discard_staged(path)?;
        Ok(Self { path })
    }

    pub(crate) fn publish(self, checkpoint: Checkpoint) -> io::Result<()> {
        checkpoint("rename", self.path)?;
        fs::rename(staging_path(self.path), self.path)?;
        sync_parent(self.path)
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        // Only tidiness: whatever stays, as after a kill, goes when this path is next applied.
        drop(discard_staged(self.path));
    }
}

/// The name is fixed so that the next run finds what a killed one left.
fn staging_path(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().display();
    path.with_file_name(format!(".{name}.installing"))
}

pub(crate) fn discard_staged(path: &Path) -> io::Result<()> {
    let staged = staging_path(path);
    match fs::symlink_metadata(&staged) {
        Ok(_) => fs::remove_file(staged),
        Err(_) => Ok(()),
    }
}

pub(crate) fn sync_parent(path: &Path) -> io::Result<()> {
    fs::File::open(path.parent().unwrap_or(path))?.sync_all()
}
