//! This module defines the errors inside a transaction, and turns them into messages with a hint.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::path::Path;

use rusqlite::ErrorCode;

use crate::{Error, ReasonCode, UPDATE_STEP, escape, text};

pub(crate) type StoreResult<T> = Result<T, StoreError>;

/// Says why work on a store failed. The store's path is added when it becomes an [`Error`].
#[derive(Debug)]
pub(crate) enum StoreError {
    /// The store works, but a rule of coordination refused the operation, as for a conflicting claim.
    Refused(Error),
    Sqlite(Box<rusqlite::Error>),
    File(io::Error),
    /// The store's files are corrupt, or something else has replaced them.
    Damaged(String),
    /// There is no store to write to.
    Missing,
    /// A later version of `acc` has migrated the store.
    NewerFormat {
        format: u32,
        supported: u32,
    },
}

impl StoreError {
    /// Converts this to the error that the user sees, for the store whose database is `file`.
    pub(super) fn into_error(self, file: &Path) -> Error {
        let store = format!("the store `{}`", file.display());
        match self {
            Self::Refused(error) => error,
            Self::File(error) if error.kind() == ErrorKind::TimedOut => Error::locked(&store, file),
            Self::File(error) => inaccessible(&store, error.kind(), &error),
            Self::Damaged(cause) => damaged(&store, &cause),
            Self::Missing => Error::data(format!("cannot write to {store}: it does not exist"))
                .hint("start a session in this workspace, or run `acc attach`"),
            Self::NewerFormat { format, supported } => Error::data(format!(
                "{store} has format {format}, and this version of acc reads only up to format {supported}"
            ))
            .because(ReasonCode::StoreFormatNewer)
            .hint(format!("{UPDATE_STEP}, and restart this session")),
            Self::Sqlite(error) => match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => Error::locked(&store, file),
                Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                    inaccessible(&store, ErrorKind::PermissionDenied, &error)
                }
                Some(ErrorCode::DiskFull) => inaccessible(&store, ErrorKind::StorageFull, &error),
                Some(ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => {
                    inaccessible(&store, ErrorKind::Other, &error).hint(
                        "check the disk, its free space and your limits, and run the command again",
                    )
                }
                _ => damaged(&store, &error.to_string()),
            },
        }
    }
}

fn inaccessible(store: &str, kind: ErrorKind, cause: &dyn Display) -> Error {
    Error::data(format!("cannot use {store}: {cause}")).with_hint_for(kind)
}

fn damaged(store: &str, cause: &str) -> Error {
    // The cause is escaped, because SQLite can quote text that a sandboxed process put in the file.
    let cause = escape::inline(&text::shorten(cause, 500));
    Error::data(format!("{store} is damaged: {cause}"))
        .because(ReasonCode::StoreDamaged)
        .hint("restore its directory from a backup, or move that directory away to start an empty one")
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error.into())
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        Self::File(error)
    }
}
