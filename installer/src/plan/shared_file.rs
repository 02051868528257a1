//! The step for a file that is shared with the user.

use std::path::Path;

use crate::edit::{self, Presence, Traces};
use crate::ownership::{Merge, Owned};
use crate::{Cause, Content, Entry, Error, FileChange, Format, Kind, Note, Options, disk};

/// One shared file, and what is ours in it so far.
pub(crate) struct Edit<'a> {
    path: &'a Path,
    format: Format,
    entries: &'a [Entry],
    traces: Traces,
    options: &'a Options,
}

impl<'a> Edit<'a> {
    pub(crate) fn new(
        path: &'a Path,
        format: Format,
        owned: Option<&'a Owned>,
        options: &'a Options,
    ) -> Self {
        let (entries, traces) = match owned {
            Some(Owned::Merge(merge)) => (merge.entries.as_slice(), merge.traces.clone()),
            _ => (&[][..], Traces::default()),
        };
        Self {
            path,
            format,
            entries,
            traces,
            options,
        }
    }

    /// The step after which `wanted` are our entries. With `stays_deleted`, one that we added
    /// earlier and that is gone is not added again.
    pub(crate) fn plan(&self, wanted: &[Entry], stays_deleted: bool) -> Result<FileChange, Error> {
        let step = self
            .step(wanted, stays_deleted)
            .and_then(FileChange::checked);
        let lines = if wanted.is_empty() {
            self.entries
        } else {
            wanted
        };
        step.map_err(|cause| Error {
            by_hand: edit::by_hand(self.format, lines),
            ..cause.at(self.path)
        })
    }

    fn step(&self, wanted: &[Entry], stays_deleted: bool) -> Result<FileChange, Cause> {
        let (path, format) = (self.path, self.format);
        let mut step = FileChange::idle(path, Kind::Merge, disk::read(path)?, None);
        let (mode, traces) = match step.before {
            Content::File { mode, .. } => (mode, self.traces.clone()),
            _ => (0o600, Traces::of_a_new_file()),
        };
        let mut editor = edit::open(format, step.before.bytes(), traces.clone())?;

        // The last in is the first out, which undoes each insertion exactly.
        let unwanted: Vec<_> = self
            .entries
            .iter()
            .filter(|entry| !wanted.contains(entry))
            .collect();
        for entry in unwanted.iter().rev() {
            match editor.find(entry) {
                Ok(Presence::Present) => {
                    editor.remove(entry, self.options.placeholder(path, entry))?;
                }
                Ok(Presence::Edited) => step.note = Some(Note::Edited),
                // Where the user has put a value of another type, nothing of ours is left.
                Ok(Presence::Absent) | Err(_) => {}
            }
        }
        if !unwanted.is_empty() {
            editor.tidy()?;
        }

        let mut entries = Vec::new();
        for entry in wanted {
            let (presence, was_ours) = (editor.find(entry)?, self.entries.contains(entry));
            match presence {
                Presence::Absent if !(was_ours && stays_deleted) => editor.add(entry)?,
                Presence::Edited => step.note = Some(Note::Edited),
                Presence::Absent | Presence::Present => {}
            }
            // What the user had before we came stays theirs, unless it can only be ours.
            if presence == Presence::Absent || was_ours || !entry.marks.is_empty() {
                entries.push(entry.clone());
            }
        }

        let (bytes, left) = editor.finish();
        let is_emptied = bytes.is_empty() && left.is_new_file;
        step.after = if is_emptied {
            Content::Absent
        } else {
            Content::File { bytes, mode }
        };
        let owned = |entries: Vec<Entry>, traces| {
            (!entries.is_empty()).then_some(Owned::Merge(Merge {
                format,
                entries,
                traces,
            }))
        };
        let both = unwanted.into_iter().chain(&entries).cloned().collect();
        step.intent = owned(both, traces.and(&left));
        step.outcome = owned(entries, left);
        Ok(step)
    }
}
