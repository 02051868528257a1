//! Applies a plan to the disk, replacing one whole file at a time.

use std::io::ErrorKind;
use std::path::PathBuf;

use acc_platform::files::{self, Directory, Replacement};
use acc_platform::paths::parent;
use acc_platform::test_seams::checkpoint;

use crate::{Cause, Content, Error, FileChange, Note, Ownership, Plan, disk};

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
    /// Applies the changes and updates `owned`, which is accurate even after a failure.
    /// After [`Cause::Stale`], the caller should plan again.
    pub fn apply(&self, owned: &mut Ownership) -> Result<Directories, Error> {
        owned.directories.clone_from(&self.intent().directories);
        owned.is_unfinished = self.intent().is_unfinished;
        for change in self.changes() {
            if let Err(cause) = apply_change(change) {
                // A stale file was not touched. After any other failure it may have been replaced.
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

fn apply_change(change: &FileChange) -> Result<(), Cause> {
    let target = change.target();
    let name = target.file_name().unwrap_or_default();
    // A killed run may have left its draft, even beside a file that needs no change now.
    let draft_name = format!(".{}.installing", name.display());
    let draft = target.with_file_name(&draft_name);
    if draft.symlink_metadata().is_ok() {
        fs_err::remove_file(draft)?;
    }
    if !change.is_needed() {
        return Ok(());
    }
    if let Some(Note::Restored(backup)) = &change.note {
        files::create_directories(parent(backup))?;
        files::replace(backup, change.before.bytes())?;
    }
    files::create_directories(parent(&target))?;
    let directory = Directory::open(parent(&target))?;
    let draft = Replacement::new(&directory, name).with_draft(&directory, &draft_name);
    let replacement = match &change.after {
        Content::File { bytes, mode } => Some(draft.write_keeping_attributes(bytes, *mode)?),
        Content::Link(to) => Some(draft.link(to)?),
        Content::Absent => None,
    };
    // Writing the draft takes long enough for another program to save the file, so check it last.
    if disk::read(&change.path, change.kind)? != change.before {
        log::debug!("`{}` has changed since it was planned", target.display());
        return Err(Cause::Stale);
    }
    if let Some(replacement) = replacement {
        return Ok(replacement.commit()?);
    }
    files::remove(&target)?;
    Ok(files::sync(parent(&target))?)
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
        let result = fs_err::remove_dir(&directory).map_err(|error| error.kind());
        log::debug!("removing the unused `{}`: {result:?}", directory.display());
        match result {
            Ok(()) => directories.removed.push(directory),
            Err(ErrorKind::NotFound) => directories.missing.push(directory),
            Err(_) => directories.kept.push(directory),
        }
    }
    Ok(directories)
}
