//! Turns what went wrong inside a transaction into a cause and a next step.

use std::io;
use std::path::Path;

use rusqlite::ErrorCode;

use crate::escape;
use crate::{Error, text};

/// An error that does not yet know which store it is about.
#[derive(Debug)]
pub(crate) enum StoreError {
    /// A rule refused the call.
    Refused(Error),
    Sqlite(Box<rusqlite::Error>),
    File(io::Error),
    /// The files are not as `acc` leaves them.
    Damaged(String),
    Newer {
        format: u32,
    },
}

impl StoreError {
    pub(super) fn explain(self, file: &Path) -> Error {
        let subject = format!("the store `{}`", file.display());
        let inaccessible = |kind, cause: &dyn std::fmt::Display| {
            Error::data(format!("cannot use {subject}: {cause}")).with_hint_for(kind)
        };
        let locked = || Error::locked(&subject, file);
        let damaged = |cause: &dyn std::fmt::Display| {
            // SQLite quotes the file, which a sandbox may have written.
            let cause = escape::inline(&text::shorten(&cause.to_string(), 500));
            Error::data(format!("{subject} is damaged: {cause}"))
                .because(crate::ReasonCode::StoreDamaged)
                .hint("restore its directory from a backup, or move that directory away to start an empty one")
        };
        match self {
            Self::Refused(error) => error,
            Self::File(error) if error.kind() == io::ErrorKind::TimedOut => locked(),
            Self::File(error) => inaccessible(error.kind(), &error),
            Self::Damaged(cause) => damaged(&cause),
            Self::Newer { format } => Error::data(format!(
                "{subject} has format {format}, and this version of acc reads only up to format {}",
                super::store_format()
            ))
            .because(crate::ReasonCode::StoreFormatNewer)
            .hint("run `acc update`, and restart this session"),
            Self::Sqlite(error) => match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => locked(),
                Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
                    inaccessible(io::ErrorKind::PermissionDenied, &error)
                }
                Some(ErrorCode::DiskFull) => inaccessible(io::ErrorKind::StorageFull, &error),
                Some(ErrorCode::SystemIoFailure | ErrorCode::OutOfMemory) => {
                    inaccessible(io::ErrorKind::Other, &error).hint(
                        "check the disk, its free space and your limits, and run the command again",
                    )
                }
                _ => damaged(&error),
            },
        }
    }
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
