//! Compares what is owned with what is wanted, and lists the changes. Planning writes nothing.

mod shared_file;
mod whole_file;

use std::path::Path;

use acc_platform::paths;

use crate::artifact::Body;
use crate::ownership::Owned;
use crate::{Artifact, Cause, Content, Error, FileChange, Kind, Note, Options, Ownership, edit};

/// A change for every path that is wanted or owned. Each file is known to parse and to be writable.
#[derive(Debug, Clone)]
pub struct Plan {
    changes: Vec<FileChange>,
    intent: Ownership,
}

impl Plan {
    /// Plans to make `wanted` exist, and to remove whatever else is `owned`.
    pub fn new(owned: &Ownership, wanted: &[Artifact], options: &Options) -> Result<Self, Error> {
        // After an interrupted run, a missing artifact does not show that the user deleted it.
        let respects_deletions = options.is_unattended && !owned.is_unfinished;
        let mut intent = owned.clone();
        if owned.is_empty() {
            intent = Ownership::recover(wanted);
        }
        let mut changes = Vec::new();
        for artifact in wanted {
            let owned = intent.artifacts.get(&artifact.path);
            let stays_deleted = respects_deletions && artifact.is_revocable && owned.is_some();
            let planned = plan_artifact(artifact, owned, stays_deleted, options);
            let body = Some(&artifact.body);
            changes.push(planned.map_err(|cause| error(cause, &artifact.path, body, owned))?);
        }
        for (path, owned) in &intent.artifacts {
            if wanted.iter().all(|artifact| artifact.path != *path) {
                let planned = match owned {
                    Owned::File { .. } => whole_file::remove(path, Kind::File, owned),
                    Owned::Link { .. } => whole_file::remove(path, Kind::Link, owned),
                    Owned::Merge(old) => {
                        shared_file::plan(path, old.format, Some(owned), &[], false, options)
                    }
                };
                changes.push(planned.map_err(|cause| error(cause, path, None, Some(owned)))?);
            }
        }
        changes.sort_by(|one, other| one.path.cmp(&other.path));

        for change in &changes {
            let (path, note) = (change.path.display(), &change.note);
            let action = match change.after {
                _ if !change.is_needed() => "keep",
                Content::Absent => "remove",
                _ => "write",
            };
            let is_wanted = wanted.iter().any(|artifact| artifact.path == change.path);
            log::debug!("planning to {action} `{path}` (wanted: {is_wanted}, note: {note:?})");
            intent.is_unfinished |= change.is_needed();
            intent.set(&change.path, change.owned_during.as_ref());
            if change.after != Content::Absent {
                for directory in paths::missing_directories(&change.target()) {
                    intent.directories.insert(directory.to_owned());
                }
            }
        }
        Ok(Self { changes, intent })
    }

    /// Returns the changes, sorted by path.
    pub fn changes(&self) -> &[FileChange] {
        &self.changes
    }

    /// Returns everything that may be owned at any moment of [`Self::apply`]. If the caller saves
    /// this first, a run that is killed can be finished or undone by planning again.
    pub fn intent(&self) -> &Ownership {
        &self.intent
    }
}

/// Plans one wanted artifact. With `stays_deleted`, what the user has deleted is not added again.
fn plan_artifact(
    artifact: &Artifact,
    owned: Option<&Owned>,
    stays_deleted: bool,
    options: &Options,
) -> Result<FileChange, Cause> {
    let path = &artifact.path;
    let (kind, planned) = match &artifact.body {
        Body::File { .. } if stays_deleted && !path.exists() => {
            return Ok(FileChange::keep(path, Kind::File, Content::Absent, owned));
        }
        Body::File { text, mode } => {
            let planned = whole_file::write(path, text.as_bytes(), *mode, owned, options);
            (Kind::File, planned)
        }
        Body::Link(target) => (Kind::Link, whole_file::link(path, target, owned)),
        Body::Entries(format, entries) => {
            return shared_file::plan(path, *format, owned, entries, stays_deleted, options);
        }
    };
    match planned {
        Err(Cause::NotOwned | Cause::NotAFile) if artifact.is_optional => Ok(FileChange {
            note: Some(Note::NameTaken),
            ..FileChange::keep(path, kind, Content::Absent, None)
        }),
        planned => planned,
    }
}

/// Builds the error for `path`. For a shared file, it shows the entries to add or remove by hand.
fn error(cause: Cause, path: &Path, wanted: Option<&Body>, owned: Option<&Owned>) -> Error {
    let mut error = cause.at(path);
    error.by_hand = match (wanted, owned) {
        (Some(Body::Entries(format, new)), _) if !new.is_empty() => edit::render(*format, new),
        (_, Some(Owned::Merge(shared))) => edit::render(shared.format, &shared.entries),
        _ => None,
    };
    error
}
