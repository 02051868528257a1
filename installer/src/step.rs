//! What should become of one path.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::artifact::Body;
use crate::edit::{self, Presence, Traces};
use crate::ownership::{Merge, Owned, digest};
use crate::{Artifact, Cause, Entry, Error, Format, Kind, Options, disk};

/// One path of a plan, whether or not it changes.
#[derive(Debug, Clone)]
pub struct Step {
    /// The path as it was asked for.
    pub path: PathBuf,
    /// How much of it is ours.
    pub kind: Kind,
    /// What is there now.
    pub before: Content,
    /// What will be there.
    pub after: Content,
    /// What the user should be told about it.
    pub note: Option<Note>,
    /// What may be ours while the step is under way, and what is ours after it.
    pub(crate) intent: Option<Owned>,
    pub(crate) outcome: Option<Owned>,
}

/// What a path holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Content {
    /// Nothing.
    Absent,
    /// A regular file.
    File {
        /// Its content.
        bytes: Vec<u8>,
        /// Its permission bits.
        mode: u32,
    },
    /// A symbolic link to this target.
    Link(PathBuf),
}

/// Something of the user's that a step came upon.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Note {
    /// The file, or one of our entries in it, was edited, and that edit is kept.
    Edited,
    /// Someone else's file has the name of an optional artifact, and is kept.
    Taken,
    /// The file was damaged or edited. It is restored, and a copy is saved at this path.
    Restored(PathBuf),
}

impl Content {
    /// A file's content, and otherwise nothing.
    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::File { bytes, .. } => bytes,
            Self::Absent | Self::Link(_) => &[],
        }
    }
}

impl Step {
    /// Whether applying it writes anything.
    pub fn changes(&self) -> bool {
        self.before != self.after
    }

    /// The step that makes `wanted` exist.
    pub(crate) fn towards(
        wanted: &Artifact,
        owned: Option<&Owned>,
        options: &Options,
    ) -> Result<Self, Error> {
        let path = &wanted.path;
        let step = match &wanted.body {
            Body::File { text, mode } => Self::file(path, text, *mode, owned, options),
            Body::Link(target) => Self::link(path, target, owned),
            Body::Entries(format, entries) => {
                return Self::merge(path, *format, entries, owned, options);
            }
        };
        match step.and_then(Self::checked) {
            Err(Cause::Foreign | Cause::NotAFile) if wanted.is_optional => {
                let kind = if let Body::Link(_) = wanted.body {
                    Kind::Link
                } else {
                    Kind::File
                };
                Ok(Self::idle(path, kind, Content::Absent, None).noting(Note::Taken))
            }
            step => step.map_err(|cause| cause.at(path)),
        }
    }

    /// The step that takes back what is `owned` and still as it was written.
    pub(crate) fn undoing(path: &Path, owned: &Owned, options: &Options) -> Result<Self, Error> {
        let (kind, found) = match owned {
            Owned::File { .. } => (Kind::File, disk::read(path)),
            Owned::Link { .. } => (Kind::Link, disk::read_link(path)),
            Owned::Merge(merge) => {
                return Self::merge(path, merge.format, &[], Some(owned), options);
            }
        };
        let mut step = Self::idle(path, kind, Content::Absent, Some(owned));
        step.outcome = None;
        match found {
            Ok(Content::Absent) => {}
            Ok(content) if is_as_written(&content, owned) => step.before = content,
            Ok(_) | Err(Cause::NotAFile | Cause::TooLarge) => step.note = Some(Note::Edited),
            Err(cause) => return Err(cause.at(path)),
        }
        step.checked().map_err(|cause| cause.at(path))
    }

    fn file(
        path: &Path,
        text: &str,
        mode: u32,
        owned: Option<&Owned>,
        options: &Options,
    ) -> Result<Self, Cause> {
        let mut step = Self::idle(path, Kind::File, disk::read(path)?, owned);
        let (mut mode, mut sha256) = (mode, BTreeSet::from([digest(text.as_bytes())]));
        if let Content::File {
            bytes,
            mode: present,
        } = &step.before
        {
            mode |= present;
            match owned {
                _ if bytes == text.as_bytes() => {}
                Some(owned) if is_as_written(&step.before, owned) => {
                    sha256.insert(digest(bytes));
                }
                None => return Err(Cause::Foreign),
                Some(_) => match &options.backups {
                    Some(backups) if options.restores_edits || is_damaged(path, bytes) => {
                        let name = path.file_name().unwrap_or_default().display();
                        let copy = backups.join(format!("{}-{name}", &digest(bytes)[..8]));
                        step.note = Some(Note::Restored(copy));
                    }
                    _ => return Ok(step.noting(Note::Edited)),
                },
            }
        }
        let bytes = text.as_bytes().to_owned();
        step.intent = Some(Owned::File { sha256 });
        step.outcome = Some(Owned::file(&bytes));
        step.after = Content::File { bytes, mode };
        Ok(step)
    }

    fn link(path: &Path, target: &Path, owned: Option<&Owned>) -> Result<Self, Cause> {
        let target = target.to_owned();
        let link = Owned::Link {
            target: target.clone(),
        };
        let mut step = Self::idle(path, Kind::Link, disk::read_link(path)?, Some(&link));
        step.after = Content::Link(target);
        let is_ours = owned.is_some_and(|owned| is_as_written(&step.before, owned));
        if step.changes() && step.before != Content::Absent && !is_ours {
            return Err(Cause::Foreign);
        }
        Ok(step)
    }

    fn merge(
        path: &Path,
        format: Format,
        wanted: &[Entry],
        owned: Option<&Owned>,
        options: &Options,
    ) -> Result<Self, Error> {
        let (old, traces) = match owned {
            Some(Owned::Merge(merge)) => (merge.entries.as_slice(), merge.traces.clone()),
            _ => (&[][..], Traces::default()),
        };
        let step = Self::edit(path, format, (old, wanted), traces, options);
        step.and_then(Self::checked).map_err(|cause| Error {
            by_hand: edit::by_hand(format, if wanted.is_empty() { old } else { wanted }),
            ..cause.at(path)
        })
    }

    fn edit(
        path: &Path,
        format: Format,
        (old, wanted): (&[Entry], &[Entry]),
        mut traces: Traces,
        options: &Options,
    ) -> Result<Self, Cause> {
        let mut step = Self::idle(path, Kind::Merge, disk::read(path)?, None);
        let mode = if let Content::File { mode, .. } = step.before {
            mode
        } else {
            traces = Traces::of_a_new_file();
            0o600
        };
        let mut editor = edit::open(format, step.before.bytes(), traces.clone())?;

        // The last in is the first out, which undoes each insertion exactly.
        let unwanted: Vec<_> = old.iter().filter(|entry| !wanted.contains(entry)).collect();
        for entry in unwanted.iter().rev() {
            match editor.find(entry) {
                Ok(Presence::Present) => editor.remove(entry, options.placeholder(path, entry))?,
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
            let presence = editor.find(entry)?;
            match presence {
                Presence::Absent => editor.add(entry)?,
                Presence::Edited => step.note = Some(Note::Edited),
                Presence::Present => {}
            }
            // What the user had before we came stays theirs, unless it can only be ours.
            if presence == Presence::Absent || old.contains(entry) || !entry.marks.is_empty() {
                entries.push(entry.clone());
            }
        }

        let (bytes, left) = editor.finish();
        let merge = |entries: Vec<Entry>, traces| {
            (!entries.is_empty()).then_some(Owned::Merge(Merge {
                format,
                entries,
                traces,
            }))
        };
        step.after = if bytes.is_empty() && left.is_new_file {
            Content::Absent
        } else {
            Content::File { bytes, mode }
        };
        let both = unwanted.into_iter().chain(&entries).cloned().collect();
        step.intent = merge(both, traces.and(&left));
        step.outcome = merge(entries, left);
        Ok(step)
    }

    fn idle(path: &Path, kind: Kind, content: Content, owned: Option<&Owned>) -> Self {
        Self {
            path: path.to_owned(),
            kind,
            before: content.clone(),
            after: content,
            note: None,
            intent: owned.cloned(),
            outcome: owned.cloned(),
        }
    }

    fn noting(mut self, note: Note) -> Self {
        self.note = Some(note);
        self
    }

    fn checked(self) -> Result<Self, Cause> {
        if self.changes() {
            disk::check_writable(&self.target())?;
        }
        Ok(self)
    }

    /// The name that is replaced or removed. A user's link stays, and its file changes.
    pub(crate) fn target(&self) -> PathBuf {
        match (self.kind, &self.after) {
            (Kind::Link, _) | (Kind::File, Content::Absent) => self.path.clone(),
            _ => disk::final_target(&self.path),
        }
    }
}

fn is_as_written(content: &Content, owned: &Owned) -> bool {
    match (content, owned) {
        (Content::File { bytes, .. }, Owned::File { sha256 }) => sha256.contains(&digest(bytes)),
        (Content::Link(found), Owned::Link { target }) => found == target,
        _ => false,
    }
}

/// Whether nobody can have meant the file to be as it is.
fn is_damaged(path: &Path, bytes: &[u8]) -> bool {
    let format = match path.extension().and_then(OsStr::to_str) {
        Some("json") => Format::Json,
        Some("toml") => Format::Toml,
        _ => Format::Shell,
    };
    bytes.is_empty() || bytes.contains(&0) || edit::open(format, bytes, Traces::default()).is_err()
}
