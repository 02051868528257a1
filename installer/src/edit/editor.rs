//! Defines what the editors of all file formats have in common.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::disk::digest;
use crate::{Cause, Entry};

/// Edits, in memory, the text of one file of the user's that holds entries of ours.
pub(crate) trait Editor {
    /// Looks for `entry`. Fails if its table or array has been replaced by a value of another type.
    /// What equals one of the `others`, which are our entries too, is not taken for an edit of this one.
    fn find(&self, entry: &Entry, others: &[Entry]) -> Result<Presence, Cause>;

    /// Adds an entry that is [`Presence::Absent`].
    fn add(&mut self, entry: &Entry) -> Result<(), Cause>;

    /// Removes an entry that is [`Presence::Present`], or replaces it with `placeholder`.
    fn remove(&mut self, entry: &Entry, placeholder: Option<&Value>) -> Result<(), Cause>;

    /// Undoes the [`ExtraEdits`] that no remaining entry needs.
    fn undo_extra_edits(&mut self) -> Result<(), Cause>;

    fn finish(self: Box<Self>) -> (Vec<u8>, ExtraEdits);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Absent,
    Present,
    Edited,
}

/// Records the edits that only made room for entries, such as a new table, to undo when the entries go.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ExtraEdits {
    pub(crate) is_new_file: bool,
    /// The tables and arrays at these keys were created.
    pub(super) created: BTreeSet<Vec<String>>,
    /// The empty `{}` or `[]` at these keys was expanded to several lines.
    #[serde(rename = "spread")]
    pub(super) expanded: BTreeSet<Vec<String>>,
    /// The file's last line had this hash and no line break, so one was added.
    #[serde(rename = "terminated")]
    final_newline: Option<String>,
}

impl ExtraEdits {
    pub(crate) fn union(mut self, newer: &Self) -> Self {
        self.created.extend(newer.created.iter().cloned());
        self.expanded.extend(newer.expanded.iter().cloned());
        self.final_newline = newer.final_newline.clone().or(self.final_newline);
        self
    }

    /// Takes the file, and the tables and the array that hold `entry`, as created, so that they go if
    /// left empty. A file behind a link is the user's, and stays.
    pub(crate) fn assume_created(&mut self, entry: &Entry, is_linked: bool) {
        self.is_new_file = !is_linked;
        for length in usize::from(is_linked)..entry.at.len() + usize::from(entry.is_element) {
            self.created.insert(entry.at[..length].to_owned());
        }
    }

    pub(super) fn record_final_newline(&mut self, text: &[u8]) {
        self.final_newline = Some(last_line_digest(text));
    }

    /// Returns the length to cut `text` to, which drops its final line break if that was added.
    pub(super) fn undo_final_newline(&mut self, text: &[u8]) -> usize {
        for line_break in ["\n", "\r\n"] {
            if let Some(original) = text.strip_suffix(line_break.as_bytes())
                && self.final_newline == Some(last_line_digest(original))
            {
                self.final_newline = None;
                return original.len();
            }
        }
        text.len()
    }
}

fn last_line_digest(text: &[u8]) -> String {
    digest(text.rsplit(|byte| *byte == b'\n').next().unwrap_or(text))
}
