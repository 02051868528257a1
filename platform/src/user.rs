//! Finds out which user runs this process, and which user owns a file.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fmt, io};

use nix::unistd::{Uid, User};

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
        match User::from_uid(self.0) {
            Ok(Some(user)) => user.name,
            _ => format!("uid {self}"),
        }
    }
}

impl fmt::Display for UserId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
