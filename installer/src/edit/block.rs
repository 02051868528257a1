//! Adds and removes *blocks*, our lines between two marker comments, in a shell script of any encoding.

use serde_json::Value;

use super::editor::{Editor, ExtraEdits, Presence};
use crate::{Cause, Entry};

/// A line that ends with one of these operators continues with the next command.
const OPERATORS: [&str; 4] = ["||", "|", "{", "("];
/// A line that ends with one of these keywords continues too, unless it is an argument, as in `echo do`.
const KEYWORDS: [&str; 3] = ["then", "else", "do"];
const OPENING_KEYWORDS: [&str; 5] = ["if", "elif", "for", "while", "until"];

pub(super) struct ShellScript {
    pub(super) bytes: Vec<u8>,
    pub(super) extra: ExtraEdits,
}

impl ShellScript {
    fn occurrences<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = usize> {
        (0..self.bytes.len()).filter(|start| self.bytes[*start..].starts_with(text))
    }

    /// Returns where the block starts, if it is unedited and not part of one of the user's commands.
    fn position(&self, entry: &Entry) -> Option<usize> {
        self.occurrences(text(entry)).find(|start| {
            let before = String::from_utf8_lossy(&self.bytes[..*start]);
            (before.is_empty() || before.ends_with('\n'))
                && !before.ends_with("\\\n")
                && !is_unfinished(&before)
        })
    }
}

impl Editor for ShellScript {
    fn find(&self, entry: &Entry, _others: &[Entry]) -> Result<Presence, Cause> {
        let mut marks = entry.marks.iter();
        let is_marked = marks.any(|mark| self.occurrences(mark.as_bytes()).next().is_some());
        Ok(match self.position(entry) {
            Some(_) => Presence::Present,
            None if is_marked => Presence::Edited,
            None => Presence::Absent,
        })
    }

    fn add(&mut self, entry: &Entry) -> Result<(), Cause> {
        let before = String::from_utf8_lossy(&self.bytes);
        if is_unfinished(&before) {
            let reason = "it ends in the middle of a command";
            return Err(Cause::syntax(&before, before.trim_end().len(), reason));
        }
        if self.bytes.last().is_some_and(|last| *last != b'\n') {
            self.extra.record_final_newline(&self.bytes);
            self.bytes.push(b'\n');
        }
        if !self.bytes.is_empty() {
            self.bytes.push(b'\n');
        }
        self.bytes.extend(text(entry));
        Ok(())
    }

    fn remove(&mut self, entry: &Entry, _: Option<&Value>) -> Result<(), Cause> {
        if let Some(start) = self.position(entry) {
            let blank_line = usize::from(self.bytes[..start].ends_with(b"\n\n"));
            let end = start + text(entry).len();
            self.bytes.drain(start - blank_line..end);
        }
        Ok(())
    }

    fn undo_extra_edits(&mut self) -> Result<(), Cause> {
        let length = self.extra.undo_final_newline(&self.bytes);
        self.bytes.truncate(length);
        Ok(())
    }

    fn finish(self: Box<Self>) -> (Vec<u8>, ExtraEdits) {
        (self.bytes, self.extra)
    }
}

/// Lists the blocks in `script` that have the same first and last line as `entry`.
pub(crate) fn blocks_like<'a>(entry: &Entry, script: &'a str) -> Vec<&'a str> {
    let mut lines = entry
        .value
        .as_str()
        .unwrap_or_default()
        .split_inclusive('\n');
    let (Some(first), Some(last)) = (lines.next(), lines.next_back()) else {
        return Vec::new();
    };
    let mut blocks = Vec::new();
    for (start, _) in script.match_indices(first) {
        if let Some(length) = script[start..].find(last) {
            blocks.push(&script[start..start + length + last.len()]);
        }
    }
    blocks
}

/// Returns whether the shell would read text appended to `script` as part of its last command.
fn is_unfinished(script: &str) -> bool {
    let mut lines = script.lines().map(str::trim);
    let code = lines.rfind(|line| !line.is_empty() && !line.starts_with('#'));
    let line = code.unwrap_or("");
    let command = line.rsplit(';').next().unwrap_or(line);
    let words: Vec<_> = command.split_whitespace().collect();
    let (Some(first), Some(last)) = (words.first(), words.last()) else {
        return false;
    };
    let is_keyword = KEYWORDS.contains(last) && (first == last || OPENING_KEYWORDS.contains(first));
    is_keyword || OPERATORS.contains(last) || last.ends_with("&&")
}

/// Returns the lines of a block. The entry for a block always holds them as one string.
fn text(entry: &Entry) -> &[u8] {
    entry.value.as_str().unwrap_or_default().as_bytes()
}
