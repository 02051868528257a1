//! Builds the single lines of a report, such as `created ~/.codex/hooks.json`.

use std::path::{Path, PathBuf};

use acc_installer::{Content, Error, FileChange, Kind, Note};
use serde::{Serialize, Serializer};
use similar::TextDiff;

use crate::Home;
use crate::record::Record;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Action {
    Install,
    Uninstall,
}

/// One line of a report: a `label` such as `created`, and then a `text`. In JSON the two are one string.
#[derive(Debug, Clone, Default)]
pub struct Line {
    pub label: &'static str,
    pub text: String,
    /// Whether the line is about something that the command had to leave as it was.
    pub is_warning: bool,
    /// The change to the file's text, which only a dry run shows.
    pub diff: Option<String>,
}

impl Line {
    pub(super) fn new(label: &'static str, text: String) -> Self {
        Self {
            label,
            text,
            ..Self::default()
        }
    }

    pub(super) fn warning(label: &'static str, text: String) -> Self {
        let mut line = Self::new(label, text);
        line.is_warning = true;
        line
    }
}

impl Serialize for Line {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{} {}", self.label, self.text))
    }
}

pub(crate) struct Reporter<'a> {
    pub(crate) action: Action,
    pub(crate) dry_run: bool,
    pub(crate) home: &'a Home<'a>,
    pub(crate) record: &'a Record<'a>,
}

impl Reporter<'_> {
    pub(crate) fn link_line(&self, link: &Result<FileChange, Error>) -> Option<Line> {
        let text = match link {
            Ok(change) => return self.file_line(change),
            Err(error) => self.home.shorten(&error.to_string()),
        };
        Some(Line::warning("no link", text))
    }

    pub(crate) fn removal_line(&self, path: &Path) -> Line {
        Line::new(self.tense("remove", "removed"), self.home.show(path))
    }

    /// Returns the line about a file, unless the file is already as it should be.
    pub(super) fn file_line(&self, file: &FileChange) -> Option<Line> {
        let path = self.home.show(&file.path);
        let text = match &file.note {
            None if !file.is_needed() => return None,
            None => path,
            Some(Note::NameTaken) => format!("{path} (not this installation's)"),
            Some(Note::Edited) if file.kind == Kind::Merge => {
                format!("{path} (acc's part that you changed stays)")
            }
            Some(Note::Edited) => format!("{path} (you changed it)"),
            Some(Note::Saved(copy)) => {
                let copy = self.home.show(copy);
                format!("{path} (it was not written here; a copy is at {copy})")
            }
            Some(Note::Restored(copy)) => {
                let copy = self.home.show(copy);
                format!("{path} (it was damaged; a copy is at {copy})")
            }
        };
        if !file.is_needed() {
            return Some(Line::warning(self.tense("keep", "kept"), text));
        }
        let label = match (&file.before, &file.after) {
            (Content::Absent, _) => self.tense("create", "created"),
            (_, Content::Absent) => self.tense("remove", "removed"),
            _ => self.tense("edit", "edited"),
        };
        let mut line = Line::new(label, text);
        if self.dry_run && file.kind != Kind::Link {
            let before = String::from_utf8_lossy(file.before.bytes());
            let after = String::from_utf8_lossy(file.after.bytes());
            let diff = TextDiff::from_lines(&before, &after);
            // The diff shows no unchanged lines, because the user's settings can hold secrets.
            line.diff = Some(diff.unified_diff().context_radius(0).to_string());
        }
        Some(line)
    }

    fn tense(&self, planned: &'static str, done: &'static str) -> &'static str {
        if self.dry_run { planned } else { done }
    }
}

/// Converts paths to text, because JSON cannot hold a path that is not UTF-8.
pub(crate) fn path_texts<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
    let paths = paths.into_iter();
    paths.map(|path| path.display().to_string()).collect()
}

pub(crate) fn paths_where(files: &[FileChange], is_wanted: fn(&FileChange) -> bool) -> Vec<String> {
    let wanted = files.iter().filter(|file| is_wanted(file));
    path_texts(wanted.map(|file| &file.path))
}
