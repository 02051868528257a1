//! Checks that a file can be replaced without changing who may use it. Its replacement is a new
//! file, and an ordinary user can give that neither to another user nor to a group that they are not in.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::paths::parent;
use crate::user::{GroupId, UserId};

/// A file has an owner or a group that this user cannot give to its replacement.
#[derive(Debug, thiserror::Error)]
pub enum ForeignOwner {
    /// The file belongs to the user with this name.
    #[error("it belongs to the user {0}")]
    User(String),
    /// The group with this name has rights to the file that other users lack, or lacks theirs.
    #[error("it belongs to the group {0}, which you are not in")]
    Group(String),
}

/// Returns what a replacement of the file at `path` would lose, if that matters to anyone.
pub fn foreign_owner(path: &Path) -> io::Result<Option<ForeignOwner>> {
    let (user, owner) = (UserId::current(), UserId::owner_of(path)?);
    if user.is_root() {
        return Ok(None);
    }
    if owner != user {
        return Ok(Some(ForeignOwner::User(owner.name())));
    }
    let (file, directory) = (fs_err::metadata(path)?, fs_err::metadata(parent(path))?);
    let group = GroupId::of(&file);
    let passes_group_on = cfg!(target_os = "macos") || directory.mode() & 0o2000 != 0;
    let is_inherited = passes_group_on && directory.gid() == file.gid();
    if is_inherited || !group_matters(&file) || group.has_current_user() {
        return Ok(None);
    }
    Ok(Some(ForeignOwner::Group(group.name())))
}

/// Returns whether the members of a file's group have other rights to it than everyone else has.
pub(super) fn group_matters(file: &Metadata) -> bool {
    (file.mode() >> 3) & 0o7 != file.mode() & 0o7
}
