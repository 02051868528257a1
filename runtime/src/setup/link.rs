//! `~/.local/bin/acc`. It is ours by its target alone, so it needs no record, and it stays for as
//! long as the runtime does.

use std::path::{Path, PathBuf};

use acc_installer::{Artifact, Error, FileChange, Options, Ownership, Plan};
use fs_err as fs;

use crate::context::Context;
use crate::product;

/// The names in `runtime/bin/acc`.
const LAUNCHER_DEPTH: usize = 3;

pub(crate) struct Link {
    artifact: Artifact,
    target: PathBuf,
}

impl Link {
    pub(crate) fn new(home: &Path, context: &Context) -> Self {
        let target = context.layout.entry_point(product::COMMAND);
        let path = home.join(".local/bin").join(product::COMMAND);
        Self {
            artifact: Artifact::link(path, &target).optional(),
            target,
        }
    }

    pub(crate) fn path(&self) -> &Path {
        self.artifact.path()
    }

    /// Makes the link, unless something else has its name.
    pub(crate) fn create(&self, dry_run: bool) -> Result<FileChange, Error> {
        let abandoned = fs::read_link(self.path())
            .ok()
            .filter(|target| self.was_a_launcher(target))
            .map(|target| Artifact::link(self.path(), target));
        let owned = Ownership::assume(abandoned.as_slice());
        run(owned, std::slice::from_ref(&self.artifact), dry_run)
    }

    /// Whether `target` is the launcher of a data home that has since been moved or deleted.
    fn was_a_launcher(&self, target: &Path) -> bool {
        let (theirs, ours) = (target.iter().rev(), self.target.iter().rev());
        !self.path().exists() && theirs.take(LAUNCHER_DEPTH).eq(ours.take(LAUNCHER_DEPTH))
    }

    pub(super) fn remove(&self, dry_run: bool) -> Result<FileChange, Error> {
        run(
            Ownership::assume(std::slice::from_ref(&self.artifact)),
            &[],
            dry_run,
        )
    }

    /// The path by which models should run `acc`: one that needs no quotes if there is one, since
    /// Codex matches no quoted program against an allow rule.
    pub(crate) fn command(&self, created: &Result<FileChange, Error>) -> PathBuf {
        let is_ours = created.as_ref().is_ok_and(|step| step.note.is_none());
        let mut paths = [self.path(), &self.target]
            .into_iter()
            .skip(usize::from(!is_ours));
        let plain = paths
            .clone()
            .find(|path| path.to_str().is_some_and(acc_adapters::is_plain_word));
        plain.or(paths.next()).unwrap_or(&self.target).to_owned()
    }
}

fn run(mut owned: Ownership, wanted: &[Artifact], dry_run: bool) -> Result<FileChange, Error> {
    let plan = Plan::new(&owned, wanted, &Options::default())?;
    if !dry_run {
        plan.apply(&mut owned)?;
    }
    Ok(plan.files()[0].clone())
}
