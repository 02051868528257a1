//! How a command fails: a subject and a cause, a next step, and a stable exit code.

use std::error::Error;
use std::fmt::Write;

use acc_core::ErrorKind;
use serde::Serialize;
use serde_json::{Map, Value};

/// The exit codes, which are also the `code` of a JSON error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Usage = 2,
    Timeout = 3,
    Data = 4,
    Conflict = 5,
}

/// A failure, ready for the printer.
#[derive(Debug)]
pub(crate) struct Failure {
    pub(crate) exit: Exit,
    pub(crate) message: String,
    pub(crate) hint: Option<String>,
    pub(crate) details: Box<Map<String, Value>>,
    /// The text report of whatever was done before the failure.
    pub(crate) done: String,
}

impl Failure {
    pub(crate) fn new(exit: Exit, message: impl Into<String>) -> Self {
        Self {
            exit,
            message: message.into(),
            hint: None,
            details: Box::default(),
            done: String::new(),
        }
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(Exit::Usage, message)
    }

    pub(crate) fn data(message: impl Into<String>) -> Self {
        Self::new(Exit::Data, message)
    }

    /// A data failure that reads `error: its cause: that one's cause`.
    pub(crate) fn caused_by(error: &dyn Error) -> Self {
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |&cause| cause.source()) {
            write!(message, ": {cause}").expect("a string accepts every write");
        }
        Self::data(message)
    }

    /// Adds the next step.
    pub(crate) fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    pub(crate) fn detail(mut self, key: &str, value: impl Serialize) -> Self {
        self.details
            .insert(key.to_owned(), crate::printer::json(value));
        self
    }

    /// The cause and the next step, for where there is only one line.
    pub(crate) fn sentence(&self) -> String {
        let hint = self.hint.as_ref();
        hint.map_or_else(
            || self.message.clone(),
            |hint| format!("{}; {hint}", self.message),
        )
    }

    /// Keeps the report of a command that did part of its work.
    pub(crate) fn after(mut self, report: crate::printer::Report) -> Self {
        if let Value::Object(data) = report.data {
            self.details.extend(data);
        }
        self.done = report.text;
        self
    }
}

impl From<acc_core::Error> for Failure {
    fn from(error: acc_core::Error) -> Self {
        let exit = match error.kind {
            ErrorKind::Usage => Exit::Usage,
            ErrorKind::Timeout => Exit::Timeout,
            ErrorKind::Data => Exit::Data,
            ErrorKind::Conflict => Exit::Conflict,
        };
        Self {
            hint: error.hint,
            details: error.details,
            ..Self::new(exit, error.message)
        }
    }
}
