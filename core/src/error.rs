//! Why a call was refused: a subject and a cause, a next step, and details for programs.

use std::io;

use serde::Serialize;
use serde_json::{Map, Value};

/// The result of a coordination call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refused or failed call. It never holds a generation.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// Whose fault it is, which decides the exit code.
    pub kind: ErrorKind,
    /// The subject and the cause.
    pub message: String,
    /// The next step.
    pub hint: Option<String>,
    /// The same facts, for programs.
    pub details: Box<Map<String, Value>>,
}

/// The classes of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The call makes no sense as it was put.
    Usage,
    /// What was waited for did not happen.
    Timeout,
    /// A value or a stored file is not acceptable.
    Data,
    /// Another session, or an earlier call, stands in the way.
    Conflict,
}

impl Error {
    /// The reason code for a pair that proves no open session.
    pub const SESSION_ENDED: &str = "session_ended";
    /// The reason code for a store that a later runtime has migrated.
    pub const STORE_NEWER: &str = "store_format_newer";

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            hint: None,
            details: Box::default(),
        }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    pub(crate) fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    /// A field whose value breaks `rule`.
    pub(crate) fn invalid(field: &str, value: &str, rule: &str) -> Self {
        Self::data(format!("`{field}` {rule}"))
            .detail("field", field)
            .detail("value", crate::text::shorten(value, 80))
    }

    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub(crate) fn detail(mut self, key: &str, value: impl Serialize) -> Self {
        let value = serde_json::to_value(value).expect("details hold only what JSON can");
        self.details.insert(key.to_owned(), value);
        self
    }

    /// A lock on `subject` that was not given up in time. Its holder has `path` open.
    pub(crate) fn locked(subject: &str, path: &std::path::Path) -> Self {
        Self::conflict(format!("{subject} stayed locked for 5 seconds"))
            .detail("reasonCode", "store_locked")
            .hint(format!(
                "try again; if it stays locked, resume or end the stopped process among those that `lsof` lists for `{}`",
                path.display()
            ))
    }

    /// Whether the state can be read and not written.
    pub(crate) fn is_unwritable(&self) -> bool {
        matches!(
            self.reason_code(),
            Some("state_access_denied" | "disk_full")
        )
    }

    /// The symbolic reason, if there is one.
    pub fn reason_code(&self) -> Option<&str> {
        self.details.get("reasonCode")?.as_str()
    }

    /// Adds what a person can do about a failed file operation of this kind.
    pub(crate) fn advise(self, kind: io::ErrorKind) -> Self {
        match kind {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => self
                .detail("reasonCode", "state_access_denied")
                .hint("check who owns it; inside a sandbox, allow writes to acc's `workspaces` directory"),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded | io::ErrorKind::FileTooLarge => self
                .detail("reasonCode", "disk_full")
                .hint("free some space and run the command again; nothing was lost"),
            _ => self.hint("run `acc doctor`"),
        }
    }
}

/// File operations go through `fs_err`, so the message already names the path.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::data(error.to_string()).advise(error.kind())
    }
}
