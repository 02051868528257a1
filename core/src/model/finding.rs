//! A problem that an inspection has found, and what to do about it.

use std::fmt;
use std::path::PathBuf;

use super::error::Error;

/// Something that is wrong on this machine.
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
    /// Undoes the user's edits to this installed file, if the user agrees.
    UndoEdits(PathBuf),
    /// Closes the data directory to other users.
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
        Self::new(
            "check_failed",
            error.message,
            error.hint.unwrap_or_default(),
        )
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}; {}", self.problem, self.next_step)
    }
}
