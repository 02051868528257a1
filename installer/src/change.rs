//! Describes what a plan does to one path, and does it by replacing the whole file.

use std::path::{Path, PathBuf};

use acc_platform::files::{self, Directory, Replacement};
use acc_platform::paths::parent;

use crate::ownership::Owned;
use crate::{Cause, Content, Kind, disk};

/// One path of a plan, with its content before and after. The two are equal if nothing changes.
#[derive(Debug, Clone)]
pub struct FileChange {
    /// This is the path as the caller gave it, with no link resolved.
    pub path: PathBuf,
    /// This says how much of the file the installation owns.
    pub kind: Kind,
    /// The path held this when the plan was made.
    pub before: Content,
    /// The path will hold this once the plan is applied.
    pub after: Content,
    /// The user should be told about this.
    pub note: Option<Note>,
    /// What is owned during the change. It covers both old and new content, since a kill may leave either.
    pub(crate) owned_during: Option<Owned>,
    pub(crate) owned_after: Option<Owned>,
}

/// Something unexpected that planning found at a path.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Note {
    /// The user edited the file, or one of our entries in it, and that edit is kept.
    Edited,
    /// Someone else's file is at the path of an artifact that the plan can do without, and is kept.
    NameTaken,
    /// The file was damaged or edited. It is restored, and a copy is saved at this path.
    Restored(PathBuf),
    /// The file was written elsewhere. It is replaced or removed, and a copy is saved at this path.
    Saved(PathBuf),
}

impl FileChange {
    /// Returns whether applying it writes or removes anything.
    pub fn is_needed(&self) -> bool {
        self.before != self.after
    }

    /// Returns a change that leaves both the content and the ownership as they are.
    pub(crate) fn keep(path: &Path, kind: Kind, content: Content, owned: Option<&Owned>) -> Self {
        Self {
            path: path.to_owned(),
            kind,
            before: content.clone(),
            after: content,
            note: None,
            owned_during: owned.cloned(),
            owned_after: owned.cloned(),
        }
    }

    /// Returns the change, or fails if it is needed and could not be written.
    pub(crate) fn ensure_writable(self) -> Result<Self, Cause> {
        if self.is_needed() {
            disk::check_writable(&self.target())?;
            if let (Content::File { .. }, Content::File { .. }) = (&self.before, &self.after)
                && let Some(owner) = files::foreign_owner(&self.target())?
            {
                return Err(Cause::ForeignOwner(owner));
            }
        }
        Ok(self)
    }

    /// Returns the path to replace or remove. If the user made the file a link, its target is written.
    pub(crate) fn target(&self) -> PathBuf {
        match (self.kind, &self.after) {
            (Kind::Link, _) | (Kind::File, Content::Absent) => self.path.clone(),
            _ => disk::follow_link(&self.path),
        }
    }

    /// Writes or removes the file, unless it no longer holds what the plan saw.
    pub(crate) fn apply(&self) -> Result<(), Cause> {
        let target = self.target();
        let name = target.file_name().unwrap_or_default();
        // New content is first written to a *draft*, a temporary file that is then renamed into place.
        // A killed run may have left one, even beside a file that needs no change now.
        let draft_name = format!(".{}.installing", name.display());
        let draft = target.with_file_name(&draft_name);
        if draft.symlink_metadata().is_ok() {
            fs_err::remove_file(draft)?;
        }
        if !self.is_needed() {
            return Ok(());
        }
        if let Some(Note::Restored(backup) | Note::Saved(backup)) = &self.note {
            files::create_directories(parent(backup))?;
            files::replace(backup, self.before.bytes())?;
        }
        files::create_directories(parent(&target))?;
        let directory = Directory::open(parent(&target))?;
        let draft = Replacement::new(&directory, name).with_draft(&directory, &draft_name);
        let replacement = match &self.after {
            Content::File { bytes, mode } => Some(draft.write_keeping_attributes(bytes, *mode)?),
            Content::Link(to) => Some(draft.link(to)?),
            Content::Absent => None,
        };
        // Writing the draft takes long enough for another program to save the file, so check it last.
        if disk::read(&self.path, self.kind)? != self.before {
            return Err(Cause::Stale);
        }
        if let Some(replacement) = replacement {
            return Ok(replacement.commit()?);
        }
        files::remove(&target)?;
        Ok(files::sync(parent(&target))?)
    }
}
