//! A problem that an inspection has found, and what to do about it.

use std::fmt;

/// Something that is wrong on this machine.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Finding {
    /// A stable name for this kind of problem, such as `hooks_disabled`.
    pub code: &'static str,
    /// What is wrong.
    pub problem: String,
    /// What the user can do about it.
    pub next_step: String,
}

impl Finding {
    /// Describes a problem that only the user can mend.
    pub fn new(
        code: &'static str,
        problem: impl Into<String>,
        next_step: impl Into<String>,
    ) -> Self {
        Self {
            code,
            problem: problem.into(),
            next_step: next_step.into(),
        }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}; {}", self.problem, self.next_step)
    }
}
