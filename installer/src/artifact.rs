//! Describes what a caller can install: whole files, links, and entries in files of the user's.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A file, a link or a set of entries that should exist at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Artifact {
    pub(crate) path: PathBuf,
    pub(crate) body: Body,
    pub(crate) is_optional: bool,
    pub(crate) is_revocable: bool,
    /// So many of the first entries are put back even if the artifact is revocable.
    pub(crate) required_entries: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Body {
    File { text: String, mode: u32 },
    Link(PathBuf),
    Entries(Format, Vec<Entry>),
}

/// How much of a path an installation owns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Kind {
    /// It owns the whole file.
    File,
    /// It owns a symbolic link.
    Link,
    /// It owns some entries in a file of the user's.
    Merge,
}

/// The syntax of a file that is shared with the user.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Format {
    /// The file is strict JSON.
    Json,
    /// The file is JSON that may have comments, but no trailing comma.
    CommentedJson,
    /// The file is JSON that may have comments and trailing commas.
    Jsonc,
    /// The file is TOML.
    Toml,
    /// The file is a shell's start-up script, whose entries are made with [`Entry::block`].
    Shell,
}

impl Artifact {
    /// Describes a whole file, which only its owner can read.
    pub fn file(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(path, Body::File { text, mode: 0o600 })
    }

    /// Describes a whole file, which only its owner can read and run.
    pub fn program(path: impl Into<PathBuf>, text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(path, Body::File { text, mode: 0o700 })
    }

    /// Describes a symbolic link.
    pub fn link(path: impl Into<PathBuf>, target: impl Into<PathBuf>) -> Self {
        Self::new(path, Body::Link(target.into()))
    }

    /// Describes entries in a file of the user's. The file is created if it is missing.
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
            required_entries: 0,
        }
    }

    /// Lets the plan go ahead without this artifact when someone else's file has its name.
    pub fn optional(mut self) -> Self {
        self.is_optional = true;
        self
    }

    /// Declares that the artifact grants a permission, which the user may withdraw by deleting it. A
    /// plan that [the user did not ask for](crate::Options::is_unattended) does not put it back.
    pub fn revocable(mut self) -> Self {
        self.is_revocable = true;
        self
    }

    /// Marks only the entries after the first `count` as [revocable](Self::revocable).
    pub fn revocable_after(mut self, count: usize) -> Self {
        self.required_entries = count;
        self.revocable()
    }

    /// Returns the path at which it is installed.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

/// One setting, array element or block of lines in a shared file. It is recognised by its content,
/// so the user may move or reformat it.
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
    /// Describes an element to append to the array that the keys `at` lead to.
    pub fn element(at: &[&str], value: impl Into<Value>) -> Self {
        Self {
            at: at.iter().map(ToString::to_string).collect(),
            is_element: true,
            value: value.into(),
            marks: Vec::new(),
        }
    }

    /// Describes the value that the keys `at` should lead to.
    pub fn member(at: &[&str], value: impl Into<Value>) -> Self {
        Self {
            is_element: false,
            ..Self::element(at, value)
        }
    }

    /// Describes lines to append to a shell script, between two comments that name `owner`.
    pub fn block(owner: &str, lines: &str) -> Self {
        let (begin, end) = (format!("# >>> {owner} >>>"), format!("# <<< {owner} <<<"));
        Self::element(&[], format!("{begin}\n{}\n{end}\n", lines.trim_end())).marked(&[&begin])
    }

    /// Sets the entry's *marks*, texts that identify it even after a user's edit, so that it is not added
    /// twice. Each must be in a different string of the entry, and no other entry may contain them all.
    pub fn marked(mut self, marks: &[&str]) -> Self {
        self.marks = marks.iter().map(ToString::to_string).collect();
        self
    }
}
