//! Defines the reasons why a change to a file cannot be planned or made.

use std::io;
use std::path::PathBuf;

use acc_platform::files::ForeignOwner;

/// A file is read only if it has at most this many bytes.
pub const MAX_FILE_BYTES: u64 = 4 << 20;

/// A failure to plan or change one file. No message quotes the file, which may hold secrets.
#[derive(Debug, thiserror::Error)]
#[error("`{}` {cause}", path.display())]
pub struct Error {
    /// The failure concerns this file.
    pub path: PathBuf,
    /// This says what is wrong with the file.
    pub cause: Cause,
    /// If only some entries of the file are ours, the user could add or remove these lines by hand instead.
    pub by_hand: Option<String>,
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// It does not parse, or has a value of the wrong type where an entry belongs.
    #[error("cannot be understood at line {line}, column {column}: {reason}")]
    Syntax {
        /// Lines are counted from 1.
        line: usize,
        /// Columns are counted in characters, from 1.
        column: usize,
        /// This says what the parser expected.
        reason: String,
    },
    /// It is larger than [`MAX_FILE_BYTES`].
    #[error("is larger than {} MiB", MAX_FILE_BYTES >> 20)]
    TooLarge,
    /// It is a directory, a device or a pipe.
    #[error("is not a regular file")]
    NotAFile,
    /// The given path, which is above the file, should be a directory but is a file or a broken link.
    #[error("cannot be created: `{}` is a file or a broken link", .0.display())]
    NoDirectory(PathBuf),
    /// It, or the directory that would hold its replacement, may not be written.
    #[error("cannot be changed: `{}`, owned by {owner}, is not writable", place.display())]
    ReadOnly {
        /// This file or directory is not writable.
        place: PathBuf,
        /// This is the name or the uid of its owner.
        owner: String,
    },
    /// Its replacement could not be given the same owner or group.
    #[error("cannot be replaced without changing who may use it: {0}")]
    ForeignOwner(ForeignOwner),
    /// It has other hard links, and replacing it would separate it from them.
    #[error("has other hard links, which would keep its old content")]
    HardLinked,
    /// It has the path of an artifact, but the installation has no record of writing it.
    #[error("is in the way, and is not this installation's")]
    NotOwned,
    /// It changed between plan and apply, and must be planned again.
    #[error("keeps being changed by another program")]
    Stale,
    /// The operating system reported an error.
    #[error("cannot be read or written: {0}")]
    Io(#[from] io::Error),
}

impl Cause {
    pub(crate) fn syntax(text: &str, offset: usize, reason: impl Into<String>) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line = before.rsplit('\n').next().unwrap_or_default();
        Self::Syntax {
            line: before.matches('\n').count() + 1,
            column: line.chars().count() + 1,
            reason: reason.into(),
        }
    }

    pub(crate) fn at(self, path: impl Into<PathBuf>) -> Error {
        Error {
            path: path.into(),
            cause: self,
            by_hand: None,
        }
    }
}
