//! The error that every command ends with: a subject and a cause, a next step, and details for programs.

use std::fmt::Write;
use std::io;
use std::path::Path;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::text;

/// The result of a command or of a part of one.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command was refused or failed. It never holds a session's token.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The class of the error, which decides the exit code.
    pub kind: ErrorKind,
    /// The subject and the cause.
    pub message: String,
    /// The next step.
    pub hint: Option<String>,
    /// The cause in a form that code can act on, for the causes that need one.
    pub reason_code: Option<ReasonCode>,
    /// Further facts for a program that reads the JSON output, each already encoded.
    pub details: Vec<(&'static str, Box<RawValue>)>,
}

/// The classes of [`Error`]. Each number is the exit code, and the `code` in JSON output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The command makes no sense as it was given.
    Usage = 2,
    /// What the command waited for did not happen.
    Timeout = 3,
    /// A value or a stored file is not acceptable.
    Data = 4,
    /// Another session, or an earlier command, stands in the way.
    Conflict = 5,
}

/// The causes that callers tell apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReasonCode {
    /// The command needs credentials, and none were given.
    CallerIdentityUnresolved,
    /// The credentials belong to no open session.
    SessionEnded,
    /// A later version of `acc` has migrated the store.
    StoreFormatNewer,
    /// Another process kept the store locked for too long.
    StoreLocked,
    /// The store's files are not as `acc` leaves them.
    StoreDamaged,
    /// File permissions or a sandbox forbid the write.
    StateAccessDenied,
    /// The disk or the user's quota is full.
    DiskFull,
}

impl Error {
    /// Makes an error that has no next step yet.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
            reason_code: None,
            details: Vec::new(),
        }
    }

    /// Makes an error of the kind [`ErrorKind::Usage`].
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    /// Makes an error of the kind [`ErrorKind::Data`].
    pub fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    pub(crate) fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    /// Makes a data error whose message is that of `error`, followed by those of its causes.
    pub fn caused_by(error: &dyn std::error::Error) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
            write!(message, ": {cause}").expect("a string accepts every write");
        }
        Self::data(message)
    }

    /// Makes the error for a field whose value breaks `rule`.
    pub(crate) fn invalid(field: &str, value: &str, rule: &str) -> Self {
        Self::data(format!("`{field}` {rule}"))
            .detail("field", field)
            .detail("value", text::shorten(value, 80))
    }

    /// Makes the error for a lock on `subject` that was not given up in time. Its holder has `path` open.
    pub(crate) fn locked(subject: &str, path: &Path) -> Self {
        Self::conflict(format!("{subject} stayed locked for 5 seconds"))
            .because(ReasonCode::StoreLocked)
            .hint(format!(
                "try again; if it stays locked, resume or end the stopped process among those that `lsof` lists for `{}`",
                path.display()
            ))
    }

    /// Adds the next step.
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Adds the reason code.
    pub fn because(mut self, reason_code: ReasonCode) -> Self {
        self.reason_code = Some(reason_code);
        self
    }

    /// Adds a fact to the JSON output. A path must be given as text, since JSON cannot hold every path.
    pub fn detail(mut self, key: &'static str, value: impl Serialize) -> Self {
        let value = to_raw_value(&value).expect("details hold only what JSON can");
        self.details.push((key, value));
        self
    }

    /// Returns the cause and the next step as one line.
    pub fn sentence(&self) -> String {
        match &self.hint {
            Some(hint) => format!("{}; {hint}", self.message),
            None => self.message.clone(),
        }
    }

    /// Returns whether the store could not be written, although it may still be readable.
    pub(crate) fn is_unwritable(&self) -> bool {
        matches!(
            self.reason_code,
            Some(ReasonCode::StateAccessDenied | ReasonCode::DiskFull)
        )
    }

    /// Adds what a person can do about a file operation that failed with this kind of error.
    pub(crate) fn with_hint_for(self, kind: io::ErrorKind) -> Self {
        match kind {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => self
                .because(ReasonCode::StateAccessDenied)
                .hint("check who owns it; inside a sandbox, allow writes to acc's `workspaces` directory"),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => self
                .because(ReasonCode::DiskFull)
                .hint("free some space and run the command again; nothing was lost"),
            _ => self.hint("run `acc doctor`"),
        }
    }
}

/// File operations go through `fs_err` or `acc_platform`, so the message already names the path.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::data(error.to_string()).with_hint_for(error.kind())
    }
}
