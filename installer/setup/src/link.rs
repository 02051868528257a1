//! Creates and removes `~/.local/bin/acc`, the link that puts `acc` on the user's `PATH`.
//!
//! No ownership is saved, as the link's target shows if it is ours. It stays until `acc uninstall --purge`.

use std::path::{Path, PathBuf};

use acc_core::text::is_plain_word;
use acc_installer::{Artifact, Error, FileChange, Options, Ownership, Plan};

use crate::Layout;

/// Every data home's launcher has a path that ends in `runtime/bin/acc`, which is this many components.
const LAUNCHER_DEPTH: usize = 3;

pub(crate) struct CommandLink {
    pub(crate) path: PathBuf,
    pub(crate) target: PathBuf,
}

impl CommandLink {
    pub(crate) fn new(home: &Path, layout: &Layout) -> Self {
        Self {
            path: home.join(".local/bin/acc"),
            target: layout.entry_point("acc"),
        }
    }

    /// Creates the link, unless something else has its name.
    pub(crate) fn create(&self, dry_run: bool) -> Result<FileChange, Error> {
        let mut replaceable = Vec::new();
        if let Ok(target) = fs_err::read_link(&self.path)
            && self.is_lost_launcher(&target)
        {
            replaceable.push(Artifact::link(&self.path, target));
        }
        change(&replaceable, &[self.artifact()], dry_run)
    }

    pub(crate) fn remove(&self, dry_run: bool) -> Result<FileChange, Error> {
        change(&[self.artifact()], &[], dry_run)
    }

    /// Chooses the path by which models should run `acc`, given the result of [`Self::create`]. A
    /// path that needs no quotes is preferred, because Codex's allow rules match no quoted program.
    pub(crate) fn command(&self, created: &Result<FileChange, Error>) -> PathBuf {
        let is_ours = created.as_ref().is_ok_and(|change| change.note.is_none());
        if is_ours && (!needs_quotes(&self.path) || needs_quotes(&self.target)) {
            self.path.clone()
        } else {
            self.target.clone()
        }
    }

    fn artifact(&self) -> Artifact {
        Artifact::link(&self.path, &self.target).optional()
    }

    /// Returns whether `target` is the launcher of a data home that has been moved or deleted.
    fn is_lost_launcher(&self, target: &Path) -> bool {
        let (theirs, ours) = (target.iter().rev(), self.target.iter().rev());
        !self.path.exists() && theirs.take(LAUNCHER_DEPTH).eq(ours.take(LAUNCHER_DEPTH))
    }
}

fn needs_quotes(path: &Path) -> bool {
    !path.to_str().is_some_and(is_plain_word)
}

fn change(owned: &[Artifact], wanted: &[Artifact], dry_run: bool) -> Result<FileChange, Error> {
    let mut owned = Ownership::assume(owned);
    let plan = Plan::new(&owned, wanted, &Options::default())?;
    if !dry_run {
        plan.apply(&mut owned)?;
    }
    Ok(plan.changes()[0].clone())
}
