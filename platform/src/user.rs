//! Finds out which user runs this process, and which user and group own a file.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fmt, io};

use nix::unistd::{Gid, Uid};

/// Identifies a user of this machine. It displays as its number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct UserId(Uid);

impl UserId {
    /// Returns the user whose rights this process has.
    pub fn current() -> Self {
        Self(Uid::effective())
    }

    /// Returns the owner of the file at `path`, following links.
    pub fn owner_of(path: &Path) -> io::Result<Self> {
        Ok(Self(fs_err::metadata(path)?.uid().into()))
    }

    /// Returns whether this is the user whom no file's permissions stop.
    pub fn is_root(self) -> bool {
        self.0.is_root()
    }

    /// Returns the user's login name, or `uid 1000` for a user who has none.
    pub fn name(self) -> String {
        name_in("/etc/passwd", self.0.as_raw()).unwrap_or_else(|| format!("uid {self}"))
    }
}

impl fmt::Display for UserId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// Identifies a group of users.
#[derive(Debug, Clone, Copy)]
pub(crate) struct GroupId(Gid);

impl GroupId {
    pub(crate) fn of(file: &Metadata) -> Self {
        Self(file.gid().into())
    }

    /// Returns whether this process is in the group. If that cannot be told, it is assumed.
    pub(crate) fn has_current_user(self) -> bool {
        #[cfg(target_os = "linux")]
        let is_listed = nix::unistd::getgroups().map_or(true, |groups| groups.contains(&self.0));
        // On macOS a process's own list of groups is incomplete.
        #[cfg(target_os = "macos")]
        let is_listed = true;
        is_listed || self.0 == Gid::effective()
    }

    /// Returns the group's name, or `gid 1000` for a group that has none.
    pub(crate) fn name(self) -> String {
        name_in("/etc/group", self.0.as_raw()).unwrap_or_else(|| format!("gid {}", self.0))
    }
}

/// Looks an id up in a file of `name:password:id` lines. The C library is not asked, because for an
/// id that is not there it loads modules, and that crashes a statically linked program.
fn name_in(file: &str, id: u32) -> Option<String> {
    // The name only adorns a message, which has the number if the file cannot be read.
    let (text, id) = (fs_err::read_to_string(file).ok()?, id.to_string());
    let line = text
        .lines()
        .find(|line| line.split(':').nth(2) == Some(&id))?;
    line.split(':').next().map(str::to_owned)
}
