//! Carries a plan out, one whole file at a time.

use std::io::ErrorKind;
use std::path::PathBuf;

use acc_platform::files::{self, Directory, Replacement};
use acc_platform::paths::parent;
use acc_platform::test_seams::checkpoint;
use fs_err as fs;

use crate::disk;
use crate::{Cause, Content, Error, FileChange, Kind, Note, Ownership, Plan};

/// What became of the directories that were created and are no longer needed.
#[derive(Debug, Default)]
pub struct Directories {
    /// They were empty.
    pub removed: Vec<PathBuf>,
    /// They hold something that is not ours.
    pub kept: Vec<PathBuf>,
    /// They were gone already.
    pub missing: Vec<PathBuf>,
}

impl Plan {
    /// Applies the steps, keeping `owned` true as it goes, also when it fails.
    /// After [`Cause::Stale`], plan again.
    pub fn apply(&self, owned: &mut Ownership) -> Result<Directories, Error> {
        owned.directories.clone_from(&self.intent.directories);
        owned.is_unfinished = self.intent.is_unfinished;
        for step in &self.steps {
            match step.apply() {
                Ok(()) => owned.set(&step.path, step.outcome.as_ref()),
                Err(Cause::Stale) => return Err(Cause::Stale.at(&step.path)),
                Err(cause) => {
                    owned.set(&step.path, step.intent.as_ref());
                    return Err(cause.at(&step.path));
                }
            }
        }
        owned.is_unfinished = false;

        let mut directories = Directories::default();
        let needed: Vec<_> = owned
            .artifacts
            .keys()
            .map(|path| disk::final_target(path))
            .collect();
        for directory in self.intent.directories.iter().rev() {
            let mut paths = owned.artifacts.keys().chain(&needed);
            if paths.any(|path| path.starts_with(directory)) {
                continue;
            }
            checkpoint("remove", directory).map_err(|error| Cause::Io(error).at(directory))?;
            let list = match fs::remove_dir(directory) {
                Ok(()) => &mut directories.removed,
                Err(error) if error.kind() == ErrorKind::NotFound => &mut directories.missing,
                Err(_) => &mut directories.kept,
            };
            list.push(directory.clone());
            owned.directories.remove(directory);
        }
        Ok(directories)
    }
}

impl FileChange {
    fn apply(&self) -> Result<(), Cause> {
        let target = self.target();
        let name = target.file_name().unwrap_or_default();
        // A run that was killed may have left a draft, even of a file that needs no change now.
        let draft = target.with_file_name(Replacement::draft_name(name));
        if draft.symlink_metadata().is_ok() {
            files::remove(&draft)?;
        }
        if !self.is_needed() {
            return Ok(());
        }
        if let Some(Note::Restored(copy)) = &self.note {
            files::create_directories(parent(copy))?;
            files::replace(copy, self.before.bytes())?;
        }
        files::create_directories(parent(&target))?;
        let directory = Directory::open(parent(&target))?;
        let replacement = match &self.after {
            Content::File { bytes, mode } => {
                Some(Replacement::new(&directory, name).write_keeping_attributes(bytes, *mode)?)
            }
            Content::Link(to) => Some(Replacement::new(&directory, name).link(to)?),
            Content::Absent => None,
        };
        // Syncing takes long enough for another program to save the file, so look again after it.
        let present = match self.kind {
            Kind::Link => disk::read_link(&self.path)?,
            Kind::File | Kind::Merge => disk::read(&self.path)?,
        };
        if present != self.before {
            return Err(Cause::Stale);
        }
        if let Some(replacement) = replacement {
            return Ok(replacement.commit()?);
        }
        files::remove(&target)?;
        Ok(files::sync(parent(&target))?)
    }
}
