//! What a caller can ask for.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Something that should exist at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Artifact {
    pub(crate) path: PathBuf,
    pub(crate) body: Body,
    pub(crate) is_optional: bool,
    pub(crate) is_revocable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Body {
    File { text: String, mode: u32 },
    Link(PathBuf),
    Entries(Format, Vec<Entry>),
}

/// How much of a path is ours.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    /// The whole file.
    File,
    /// A symbolic link.
    Link,
    /// Some entries in a file of the user's.
    Merge,
}

/// The syntax of a file that is shared with the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Format {
    /// Strict JSON.
    Json,
    /// JSON with comments and trailing commas.
    Jsonc,
    /// TOML.
    Toml,
    /// A shell's start-up file, whose entries are [`Entry::block`]s.
    Shell,
}

impl Artifact {
    /// A file that is wholly ours, and that only its owner can read.
    pub fn file(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(path, Body::File { text, mode: 0o600 })
    }

    /// Like [`Self::file`], and executable.
    pub fn program(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(path, Body::File { text, mode: 0o700 })
    }

    /// A symbolic link.
    pub fn link(path: impl Into<PathBuf>, target: impl Into<PathBuf>) -> Self {
        Self::new(path, Body::Link(target.into()))
    }

    /// Entries in a file of the user's, which is created if need be.
    pub fn entries(
        path: impl Into<PathBuf>,
        format: Format,
        entries: impl IntoIterator<Item = Entry>,
    ) -> Self {
        Self::new(path, Body::Entries(format, entries.into_iter().collect()))
    }

    fn new(path: impl Into<PathBuf>, body: Body) -> Self {
        Self {
            path: path.into(),
            body,
            is_optional: false,
            is_revocable: false,
        }
    }

    /// Lets the plan go ahead without this artifact when someone else's file has its name.
    pub fn optional(mut self) -> Self {
        self.is_optional = true;
        self
    }

    /// Marks a grant, which the user may take back by deleting it. See
    /// [`Options::is_unattended`](crate::Options::is_unattended).
    pub fn revocable(mut self) -> Self {
        self.is_revocable = true;
        self
    }

    /// Where it goes.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// One thing in a shared file. It is recognised by its content, wherever it has been moved to and
/// however it has been reformatted.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub(crate) at: Vec<String>,
    pub(crate) is_element: bool,
    pub(crate) value: Value,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) marks: Vec<String>,
}

impl Entry {
    /// An element at the end of the array under these keys.
    pub fn element(at: &[&str], value: impl Into<Value>) -> Self {
        Self {
            at: at.iter().map(ToString::to_string).collect(),
            is_element: true,
            value: value.into(),
            marks: Vec::new(),
        }
    }

    /// The value under these keys.
    pub fn member(at: &[&str], value: impl Into<Value>) -> Self {
        Self {
            is_element: false,
            ..Self::element(at, value)
        }
    }

    /// Whole lines at the end of a shell file, between two comments that name `owner`.
    pub fn block(owner: &str, lines: &str) -> Self {
        let (begin, end) = (format!("# >>> {owner} >>>"), format!("# <<< {owner} <<<"));
        Self::element(&[], format!("{begin}\n{}\n{end}\n", lines.trim_end())).marked(&[&begin])
    }

    /// Names texts, each in a string of its own, that together occur in no entry but this one.
    /// Whatever has them all is ours, so it is not added again after the user has changed it.
    pub fn marked(mut self, marks: &[&str]) -> Self {
        self.marks = marks.iter().map(ToString::to_string).collect();
        self
    }
}
