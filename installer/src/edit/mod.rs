//! Edits to a file that is shared with the user.
//!
//! A parser only says where things are. Each addition inserts text and changes no other byte, and
//! each removal is its exact inverse, so no copy of the user's file has to be kept.

mod block;
mod brackets;
mod document;
mod json;
mod lines;
mod node;
mod toml;

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ownership::digest;
use crate::{Cause, Entry, Error, Format, disk};

use block::Script;
use document::Document;

/// The settings in a JSON or TOML file. One that is missing or blank has none.
pub fn read(path: &Path, format: Format) -> Result<Value, Error> {
    let parse =
        || Ok(Document::open(format, disk::read(path)?.bytes(), Traces::default())?.value());
    parse().map_err(|cause: Cause| cause.at(path))
}

pub(crate) trait Editor {
    /// Fails if a value of another type stands where `entry` belongs.
    fn find(&self, entry: &Entry) -> Result<Presence, Cause>;

    /// Adds an entry that is [`Presence::Absent`].
    fn add(&mut self, entry: &Entry) -> Result<(), Cause>;

    /// Removes an entry that is [`Presence::Present`].
    fn remove(&mut self, entry: &Entry, placeholder: Option<&Value>) -> Result<(), Cause>;

    /// Takes out whatever was added only to hold entries that are now gone.
    fn tidy(&mut self) -> Result<(), Cause>;

    fn finish(self: Box<Self>) -> (Vec<u8>, Traces);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Presence {
    Absent,
    Present,
    Edited,
}

/// What was added besides the entries themselves.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Traces {
    pub(crate) is_new_file: bool,
    /// The keys of the tables and arrays that were created.
    created: BTreeSet<Vec<String>>,
    /// The keys of the empty ones that were spread over several lines.
    spread: BTreeSet<Vec<String>>,
    /// The hash of a last line that was given the line break which it lacked.
    terminated: Option<String>,
}

pub(crate) fn open(format: Format, bytes: &[u8], traces: Traces) -> Result<Box<dyn Editor>, Cause> {
    Ok(match format {
        Format::Shell => Box::new(Script::open(bytes, traces)),
        _ => Box::new(Document::open(format, bytes, traces)?),
    })
}

/// A file with `entries` and nothing else.
pub(crate) fn by_hand(format: Format, entries: &[Entry]) -> Option<String> {
    let mut editor = open(format, &[], Traces::default()).ok()?;
    entries
        .iter()
        .try_for_each(|entry| editor.add(entry))
        .ok()?;
    String::from_utf8(editor.finish().0).ok()
}

impl Traces {
    pub(crate) fn of_a_new_file() -> Self {
        Self {
            is_new_file: true,
            ..Self::default()
        }
    }

    pub(crate) fn and(mut self, other: &Self) -> Self {
        self.created.extend(other.created.iter().cloned());
        self.spread.extend(other.spread.iter().cloned());
        self.terminated = other.terminated.clone().or(self.terminated);
        self
    }

    /// Records that the last line of `text` has been given a line break.
    fn terminate(&mut self, text: &[u8]) {
        self.terminated = Some(digest(last_line(text)));
    }

    /// The length of `text` without a final line break that we supplied.
    fn unterminate(&mut self, text: &[u8]) -> usize {
        let endings = [text.strip_suffix(b"\n"), text.strip_suffix(b"\r\n")];
        let is_ours = |bare: &&[u8]| self.terminated == Some(digest(last_line(bare)));
        let bare = endings.into_iter().flatten().find(is_ours);
        bare.inspect(|_| self.terminated = None)
            .unwrap_or(text)
            .len()
    }
}

fn last_line(text: &[u8]) -> &[u8] {
    text.rsplit(|byte| *byte == b'\n')
        .next()
        .unwrap_or_default()
}
