//! Lists the changes that lead from what is owned to what is wanted, and applies them.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use acc_platform::paths;
use acc_platform::test_seams::checkpoint;

use crate::artifact::Body;
use crate::compare::{backup_path, plan_artifact, plan_undo};
use crate::ownership::Owned;
use crate::{Artifact, Cause, Content, Error, FileChange, Note, Options, Ownership, disk, edit};

/// A change for every path that is wanted or owned. Each file is known to parse and to be writable.
#[derive(Debug, Clone)]
pub struct Plan {
    changes: Vec<FileChange>,
    intent: Ownership,
}

/// What happened to the directories that the installation created and no longer needs.
#[derive(Debug, Default)]
pub struct Directories {
    /// These were empty, and have been removed.
    pub removed: Vec<PathBuf>,
    /// These could not be removed, usually because they hold someone else's files.
    pub kept: Vec<PathBuf>,
    /// These were gone already.
    pub missing: Vec<PathBuf>,
}

impl Plan {
    /// Plans to make `wanted` exist, and to remove whatever else is `owned`. It writes nothing.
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
                let planned = plan_undo(path, owned, options);
                changes.push(planned.map_err(|cause| error(cause, path, None, Some(owned)))?);
            }
        }
        changes.sort_by(|one, other| one.path.cmp(&other.path));

        for change in &mut changes {
            if let Some(backups) = &options.backups
                && change.is_needed()
                && options.to_save.contains(&change.path)
            {
                let backup = backup_path(backups, &change.path, change.before.bytes());
                change.note = Some(Note::Saved(backup));
            }
            let (path, note, is_needed) = (change.path.display(), &change.note, change.is_needed());
            log::debug!("planned `{path}` (changes: {is_needed}, note: {note:?})");
            intent.is_unfinished |= is_needed;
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

    /// Returns an ownership that covers everything which may be ours at any moment of [`Self::apply`].
    /// If the caller saves it first, a run that is killed can be finished or undone by planning again.
    pub fn intent(&self) -> &Ownership {
        &self.intent
    }

    /// Applies the changes and updates `owned`, even on failure. After [`Cause::Stale`], plan again.
    pub fn apply(&self, owned: &mut Ownership) -> Result<Directories, Error> {
        owned.directories.clone_from(&self.intent.directories);
        owned.is_unfinished = self.intent.is_unfinished;
        for change in self.changes() {
            if let Err(cause) = change.apply() {
                // `Stale` means that another program changed the file, so we left it alone. After any
                // other failure, we may have replaced it already.
                if !matches!(cause, Cause::Stale) {
                    owned.set(&change.path, change.owned_during.as_ref());
                }
                return Err(cause.at(&change.path));
            }
            owned.set(&change.path, change.owned_after.as_ref());
        }
        owned.is_unfinished = false;
        remove_unused_directories(owned)
    }
}

/// Builds the error for `path`. For a file of the user's, it shows the entries to add or remove by hand.
fn error(cause: Cause, path: &Path, wanted: Option<&Body>, owned: Option<&Owned>) -> Error {
    let mut error = cause.at(path);
    error.by_hand = match (wanted, owned) {
        (Some(Body::Entries(format, new)), _) if !new.is_empty() => edit::render(*format, new),
        (_, Some(Owned::Merge(shared))) => edit::render(shared.format, &shared.entries),
        _ => None,
    };
    error
}

fn remove_unused_directories(owned: &mut Ownership) -> Result<Directories, Error> {
    let mut in_use = Vec::new();
    for path in owned.artifacts.keys() {
        in_use.extend([path.clone(), disk::follow_link(path)]);
    }
    let mut directories = Directories::default();
    // In reverse order, each directory comes before its parent.
    for directory in owned.directories.clone().into_iter().rev() {
        if in_use.iter().any(|path| path.starts_with(&directory)) {
            continue;
        }
        checkpoint("remove", &directory).map_err(|error| Cause::Io(error).at(&directory))?;
        owned.directories.remove(&directory);
        match fs_err::remove_dir(&directory).map_err(|error| error.kind()) {
            Ok(()) => directories.removed.push(directory),
            Err(ErrorKind::NotFound) => directories.missing.push(directory),
            Err(_) => directories.kept.push(directory),
        }
    }
    Ok(directories)
}
