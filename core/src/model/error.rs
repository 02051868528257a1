//! Defines the error that a failed command reports, and the finding that an inspection reports.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{fmt, io};

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use crate::text;

/// This result type has [`Error`] as its default error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Says why a command was refused or failed. It never holds a session's token.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The kind decides the exit code.
    pub kind: ErrorKind,
    /// The message says what failed and why.
    pub message: String,
    /// The hint says what the user can do next.
    pub hint: Option<String>,
    /// The reason code is set for the causes that programs need to tell apart.
    pub reason_code: Option<ReasonCode>,
    /// These keys and encoded values appear under `details` in the JSON output.
    pub details: Vec<(&'static str, Box<RawValue>)>,
}

/// The next step wherever only a newer `acc` can help. Doctor replaces it for a build from source.
pub const UPDATE_STEP: &str = "run `acc update` to get a newer version";

/// Classifies an [`Error`]. Each number is the exit code, and the `code` in JSON output.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The command's arguments are wrong or incomplete.
    Usage = 2,
    /// What the command waited for did not happen.
    Timeout = 3,
    /// A value or a stored file is not acceptable.
    Data = 4,
    /// The command conflicts with another session or with an earlier command.
    Conflict = 5,
}

/// Identifies a cause that callers handle specially. It is `details.reasonCode` in JSON output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ReasonCode {
    /// The command needs credentials, and none were given.
    CallerIdentityUnresolved,
    /// The credentials belong to no open session.
    SessionEnded,
    /// A later version of `acc` has converted the store to a format that this version cannot read.
    StoreFormatNewer,
    /// Another process kept the store locked for too long.
    StoreLocked,
    /// The store's files are corrupt, or something else has replaced them.
    StoreDamaged,
    /// File permissions or a sandbox forbid the write.
    StateAccessDenied,
    /// The disk or the user's quota is full.
    DiskFull,
    /// A link's database does not answer.
    DatabaseUnreachable,
    /// The database server has refused the user or the password.
    LoginRefused,
    /// The server's certificate is not trusted, or it offers no TLS.
    CertificateUntrusted,
    /// The server has no database of that name.
    DatabaseMissing,
    /// The user may not create or use the link's tables.
    RightsMissing,
    /// A later version of `acc` has converted the link's tables.
    SchemaNewer,
}

impl Error {
    /// Makes an error without a hint.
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

    /// Makes an error of the kind [`ErrorKind::Conflict`].
    pub fn conflict(message: impl Into<String>) -> Self {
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

    pub(crate) fn invalid(field: &str, value: &str, rule: &str) -> Self {
        Self::data(format!("`{field}` {rule}"))
            .detail("field", field)
            .detail("value", text::shorten(value, 80))
    }

    /// Makes the error for a short value that is not what it should be. A person knows the value
    /// better than the name of its field, so the message quotes that.
    pub(crate) fn malformed(field: &str, value: &str, wanted: &str) -> Self {
        let mut error = Self::invalid(field, value, "");
        error.message = format!(
            "`{}` is not {wanted}",
            text::one_line(&text::shorten(value, 80))
        );
        error
    }

    /// Makes the error for a lock that was not released in time. `subject` names what is locked.
    /// The hint names `path`, because the process that holds the lock has that file open.
    pub(crate) fn locked(subject: &str, path: &Path) -> Self {
        Self::conflict(format!("{subject} stayed locked for 5 seconds"))
            .because(ReasonCode::StoreLocked)
            .hint(format!(
                "try again; if it stays locked, resume or end the stopped process among those that `lsof` lists for `{}`",
                path.display()
            ))
    }

    /// Adds a hint, which says what the user can do next.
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

    /// Returns the message and the hint as one line.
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

    /// Adds the hint, and any reason code, for a file operation that failed with this kind of error.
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

impl From<acc_git::Error> for Error {
    fn from(error: acc_git::Error) -> Self {
        Self::data(error.to_string())
    }
}

/// File operations go through the crates `fs_err` and `acc_platform`, whose errors already name the path.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::data(error.to_string()).with_hint_for(error.kind())
    }
}

/// Describes one problem that `acc doctor` has found on this machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// A stable name for this kind of problem, such as `hooks_disabled`.
    pub code: &'static str,
    /// What is wrong.
    pub problem: String,
    /// What the user can do about it.
    pub next_step: String,
    /// What `acc doctor --repair` does about it, if it can do anything.
    pub fix: Option<Fix>,
}

/// A change that `acc doctor --repair` can make.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fix {
    /// Writes again whatever the installer wrote that is now missing, damaged or out of date.
    RestoreFiles,
    /// Undoes the user's edits to the installed file at this path, if the user agrees.
    UndoEdits(PathBuf),
    /// Changes the data home's permissions, so that other users cannot open it.
    MakePrivate,
    /// Restores the runtime's files and finishes an interrupted update.
    RepairRuntime,
}

impl Finding {
    /// Describes a problem that only the user can solve.
    pub fn new(
        code: &'static str,
        problem: impl Into<String>,
        next_step: impl Into<String>,
    ) -> Self {
        Self {
            code,
            problem: problem.into(),
            next_step: next_step.into(),
            fix: None,
        }
    }

    /// Describes a problem whose next step is simply to run `acc doctor --repair`.
    pub fn repairable(code: &'static str, problem: impl Into<String>, fix: Fix) -> Self {
        Self::new(code, problem, "run `acc doctor --repair`").with_fix(fix)
    }

    /// Adds the change that `acc doctor --repair` makes.
    pub fn with_fix(mut self, fix: Fix) -> Self {
        self.fix = Some(fix);
        self
    }
}

/// An error that stops one check is reported as a finding, so that the other checks can go on.
impl From<Error> for Finding {
    fn from(error: Error) -> Self {
        let next_step = error.hint.unwrap_or_default();
        Self::new("check_failed", error.message, next_step)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}; {}", self.problem, self.next_step)
    }
}
