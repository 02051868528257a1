//! The choices that a caller makes about how a plan treats the user's own edits.

use std::path::PathBuf;

use serde_json::Value;

/// How a plan treats files that the user has edited or deleted.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// A file is copied to this directory before it is restored. Without one, nothing is restored.
    pub backups: Option<PathBuf>,
    /// If this is set, edited files are restored too. Otherwise only damaged ones are.
    pub restores_edits: bool,
    /// The user did not ask for this plan, so a revocable artifact that they deleted stays deleted.
    pub is_unattended: bool,
    /// In these arrays, an element is replaced instead of being removed.
    pub placeholders: Vec<Placeholder>,
}

/// A value that replaces a removed array element, so that later elements keep their positions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placeholder {
    /// The array is in this file.
    pub path: PathBuf,
    /// These keys lead to the array.
    pub at: Vec<String>,
    /// This element, which should have no effect, replaces the removed one.
    pub value: Value,
}
