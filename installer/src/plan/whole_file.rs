//! What should become of one path.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::artifact::Body;
use crate::edit::{self, Traces};
use crate::merge::Edit;
use crate::ownership::{Owned, digest};
use crate::{Artifact, Cause, Error, Format, Kind, Options, disk};

/// One path of a plan, whether or not it changes.
#[derive(Debug, Clone)]
pub struct FileChange {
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

impl FileChange {
    /// Whether applying it writes anything.
    pub fn is_needed(&self) -> bool {
        self.before != self.after
    }

    /// The step that makes `wanted` exist.
    pub(crate) fn towards(
        wanted: &Artifact,
        owned: Option<&Owned>,
        options: &Options,
    ) -> Result<Self, Error> {
        let path = &wanted.path;
        let stays_deleted = wanted.is_revocable && options.is_unattended && owned.is_some();
        let step = match &wanted.body {
            Body::File { .. } if stays_deleted && !path.exists() => {
                Ok(Self::idle(path, Kind::File, Content::Absent, owned))
            }
            Body::File { text, mode } => Self::file(path, text, *mode, owned, options),
            Body::Link(target) => Self::link(path, target, owned),
            Body::Entries(format, entries) => {
                return Edit::new(path, *format, owned, options).plan(entries, stays_deleted);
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
                return Edit::new(path, merge.format, Some(owned), options).plan(&[], false);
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
            // The user may protect our file from writing, but it has to be read, or run.
            mode = present | (mode & 0o500);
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
        if step.is_needed() && step.before != Content::Absent && !is_ours {
            return Err(Cause::Foreign);
        }
        Ok(step)
    }

    pub(crate) fn idle(path: &Path, kind: Kind, content: Content, owned: Option<&Owned>) -> Self {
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

    pub(crate) fn checked(self) -> Result<Self, Cause> {
        if self.is_needed() {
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
