//! The difference between what is owned and what is wanted. Planning writes nothing.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::{Artifact, Content, Entry, Error, FileChange, Ownership};

/// A step for every path that is wanted or owned, each proven to parse and to be writable.
#[derive(Debug, Clone)]
pub struct Plan {
    pub(crate) steps: Vec<FileChange>,
    pub(crate) intent: Ownership,
}

/// How a plan treats what the user has done.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Where a file of ours is saved before it is restored. Without it, none is restored.
    pub backups: Option<PathBuf>,
    /// Restore files of ours that were edited too, not only those that are damaged.
    pub restores_edits: bool,
    /// Nobody asked for this plan, so a revocable artifact that the user deleted stays deleted.
    pub is_unattended: bool,
    /// Arrays in which an element may not simply be removed.
    pub placeholders: Vec<Placeholder>,
}

/// What takes the place of a removed element, so that those after it keep their positions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placeholder {
    /// The file.
    pub path: PathBuf,
    /// The keys of the array.
    pub at: Vec<String>,
    /// An element that does nothing.
    pub value: Value,
}

impl Plan {
    /// Plans to make `wanted` exist, and to take back whatever else is `owned`.
    pub fn new(owned: &Ownership, wanted: &[Artifact], options: &Options) -> Result<Self, Error> {
        let options = &Options {
            is_unattended: options.is_unattended && !owned.is_unfinished,
            ..options.clone()
        };
        let recovered = owned.is_empty().then(|| Ownership::recover(wanted));
        let owned = recovered.as_ref().unwrap_or(owned);
        let additions = wanted.iter().map(|artifact| {
            FileChange::towards(artifact, owned.artifacts.get(&artifact.path), options)
        });
        let removals = owned
            .artifacts
            .iter()
            .filter(|(path, _)| wanted.iter().all(|artifact| artifact.path != **path))
            .map(|(path, owned)| FileChange::undoing(path, owned, options));
        let mut steps: Vec<_> = additions.chain(removals).collect::<Result<_, _>>()?;
        steps.sort_by(|one, other| one.path.cmp(&other.path));

        let mut intent = owned.clone();
        intent.is_unfinished |= steps.iter().any(FileChange::is_needed);
        for step in &steps {
            intent.set(&step.path, step.intent.as_ref());
            if step.after != Content::Absent {
                let target = step.target();
                let created = acc_platform::paths::missing_directories(&target);
                intent.directories.extend(created.map(Path::to_owned));
            }
        }
        Ok(Self { steps, intent })
    }

    /// The steps, sorted by path.
    pub fn files(&self) -> &[FileChange] {
        &self.steps
    }

    /// Everything that may be ours at any moment of [`Self::apply`]. With this saved, a run that is
    /// killed can be finished or undone by planning again.
    pub fn intent(&self) -> &Ownership {
        &self.intent
    }
}

impl Options {
    pub(crate) fn placeholder(&self, path: &Path, entry: &Entry) -> Option<&Value> {
        let mut placeholders = self.placeholders.iter();
        let found = placeholders.find(|each| each.path == path && each.at == entry.at)?;
        Some(&found.value)
    }
}
