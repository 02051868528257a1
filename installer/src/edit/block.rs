//! Marked blocks in a shell's start-up file. The file may be in any encoding.

use serde_json::Value;

use super::{Editor, Presence, Traces};
use crate::{Cause, Entry};

/// After any of these the shell needs a command, and would take the wrong one without the block.
const OPERATORS: [&str; 4] = ["||", "|", "{", "("];
/// The same, unless they are only the last word of a command such as `echo`.
const KEYWORDS: [&str; 3] = ["then", "else", "do"];
const OPENERS: [&str; 5] = ["if", "elif", "for", "while", "until"];

pub(super) struct Script {
    bytes: Vec<u8>,
    traces: Traces,
}

impl Script {
    pub(super) fn open(bytes: &[u8], traces: Traces) -> Self {
        let bytes = bytes.to_owned();
        Self { bytes, traces }
    }

    fn occurrences<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = usize> {
        (0..self.bytes.len()).filter(|start| self.bytes[*start..].starts_with(text))
    }

    /// Where the block starts, if it is whole and nothing of the user's depends on it.
    fn position(&self, entry: &Entry) -> Option<usize> {
        self.occurrences(text(entry)).find(|start| {
            let before = String::from_utf8_lossy(&self.bytes[..*start]);
            (before.is_empty() || before.ends_with('\n'))
                && !before.ends_with("\\\n")
                && !is_unfinished(&before)
        })
    }
}

impl Editor for Script {
    fn find(&self, entry: &Entry) -> Result<Presence, Cause> {
        let is_marked = |mark: &String| self.occurrences(mark.as_bytes()).next().is_some();
        Ok(match self.position(entry) {
            Some(_) => Presence::Present,
            None if entry.marks.iter().any(is_marked) => Presence::Edited,
            None => Presence::Absent,
        })
    }

    fn add(&mut self, entry: &Entry) -> Result<(), Cause> {
        let before = String::from_utf8_lossy(&self.bytes);
        if is_unfinished(&before) {
            let reason = "it ends in the middle of a command".to_owned();
            return Err(Cause::syntax(&before, before.trim_end().len(), reason));
        }
        if self.bytes.last().is_some_and(|last| *last != b'\n') {
            self.traces.terminate(&self.bytes);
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
            let separator = usize::from(self.bytes[..start].ends_with(b"\n\n"));
            self.bytes
                .drain(start - separator..start + text(entry).len());
        }
        Ok(())
    }

    fn tidy(&mut self) -> Result<(), Cause> {
        let length = self.traces.unterminate(&self.bytes);
        self.bytes.truncate(length);
        Ok(())
    }

    fn finish(self: Box<Self>) -> (Vec<u8>, Traces) {
        (self.bytes, self.traces)
    }
}

/// Whether the shell would take what comes after `script` as a part of its last command.
fn is_unfinished(script: &str) -> bool {
    let mut lines = script.lines().map(str::trim);
    let code = lines.rfind(|line| !line.is_empty() && !line.starts_with('#'));
    let command = code.and_then(|line| line.rsplit(';').next());
    let words: Vec<_> = command.unwrap_or_default().split_whitespace().collect();
    let Some((first, last)) = words.first().zip(words.last()) else {
        return false;
    };
    let is_keyword = KEYWORDS.contains(last) && (first == last || OPENERS.contains(first));
    is_keyword || OPERATORS.contains(last) || last.ends_with("&&")
}

fn text(entry: &Entry) -> &[u8] {
    entry.value.as_str().unwrap_or_default().as_bytes()
}
