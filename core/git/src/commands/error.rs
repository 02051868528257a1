//! Defines what a failure to read a command is.

/// An error only ends the reading of one command, and is logged.
pub(super) type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
