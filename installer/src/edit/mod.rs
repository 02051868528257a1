//! Adds entries to a file that is shared with the user, and removes them again.
//!
//! A parser is used only to find positions. Each addition inserts text and changes no other byte, and
//! each removal is its exact inverse, so no copy of the user's file has to be kept.

mod block;
mod brackets;
mod document;
mod editor;
mod json;
mod lines;
mod node;
mod toml;

use std::path::Path;

use serde_json::Value;

use self::block::ShellScript;
pub(crate) use self::block::blocks_like;
use self::document::Document;
pub(crate) use self::editor::{Editor, ExtraEdits, Presence};
use crate::{Cause, Entry, Error, Format, Kind, disk};

/// Reads the settings in a JSON or TOML file. A missing or blank file gives an empty object.
pub fn read(path: &Path, format: Format) -> Result<Value, Error> {
    let content = disk::read(path, Kind::Merge).map_err(|cause| cause.at(path))?;
    let document = Document::open(format, content.bytes(), ExtraEdits::default());
    Ok(document.map_err(|cause| cause.at(path))?.root.value())
}

pub(crate) fn open(
    format: Format,
    bytes: &[u8],
    extra: ExtraEdits,
) -> Result<Box<dyn Editor>, Cause> {
    if format == Format::Shell {
        let bytes = bytes.to_owned();
        return Ok(Box::new(ShellScript { bytes, extra }));
    }
    Ok(Box::new(Document::open(format, bytes, extra)?))
}

/// Returns the text of a file that holds only `entries`, or `None` if that fails. The text is used
/// only in an error message, to show the user what to add or remove by hand.
pub(crate) fn render(format: Format, entries: &[Entry]) -> Option<String> {
    let mut editor = open(format, &[], ExtraEdits::default()).ok()?;
    for entry in entries {
        editor.add(entry).ok()?;
    }
    String::from_utf8(editor.finish().0).ok()
}
