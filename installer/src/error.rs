//! Why a file was left as it is.

use std::io;
use std::path::PathBuf;

/// A file that cannot be planned or changed. No message quotes the file, which may hold secrets.
#[derive(Debug, thiserror::Error)]
#[error("`{}` {cause}", path.display())]
pub struct Error {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub cause: Cause,
    /// For a shared file, the lines that the user could add or remove by hand instead.
    pub by_hand: Option<String>,
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
pub enum Cause {
    /// It does not parse, or has a value of the wrong type where an entry belongs.
    #[error("cannot be understood at line {line}, column {column}: {reason}")]
    Syntax {
        /// Counted from 1.
        line: usize,
        /// In characters, counted from 1.
        column: usize,
        /// What the parser expected.
        reason: String,
    },
    /// It is past [`SIZE_LIMIT`](crate::SIZE_LIMIT).
    #[error("is larger than {} MiB", crate::SIZE_LIMIT >> 20)]
    TooLarge,
    /// It is a directory, a device or a pipe.
    #[error("is not a regular file")]
    NotAFile,
    /// A file or a dangling link stands here, where a directory above it belongs.
    #[error("cannot be created: `{}` is a file or a broken link", .0.display())]
    NoDirectory(PathBuf),
    /// It, or the directory that would hold its replacement, may not be written.
    #[error("cannot be changed: `{}`, owned by {owner}, is not writable", place.display())]
    ReadOnly {
        /// The file or the directory.
        place: PathBuf,
        /// Its owner's name or uid.
        owner: String,
    },
    /// Replacing it would part it from its other names.
    #[error("has other hard links, which would keep its old content")]
    HardLinked,
    /// It has the name of an artifact, and nothing shows it to be ours.
    #[error("is in the way, and is not this installation's")]
    Foreign,
    /// It changed between plan and apply, and must be planned again.
    #[error("keeps being changed by another program")]
    Stale,
    /// The system refused.
    #[error("cannot be read or written: {0}")]
    Io(io::Error),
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

impl From<io::Error> for Cause {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}
