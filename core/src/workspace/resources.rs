//! Every spelling of one file is that file: claims and writes are both reduced to real paths,
//! and then to the resource that names them.

use std::path::Path;

use acc_platform::paths::resolve;

use super::Workspace;
use crate::{Error, Resource, Result};

/// What to make of a directory that was named without `/**`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BareDirectory {
    /// Refuse it, because the claim would protect nothing.
    Refuse,
    /// Take it for everything inside.
    MeansTree,
}

impl Workspace {
    /// The resource that a caller means by `text`.
    pub(crate) fn resource(&self, text: &str, spelling: BareDirectory) -> Result<Resource> {
        let resource = Resource::parse(text)?;
        let Some(path) = text.strip_prefix("file:") else {
            return Ok(resource);
        };
        // The path as it was written, since `..` after a link leads elsewhere than the text suggests.
        let real = resolve(&self.root.join(path.trim_end_matches('*')));
        let is_bare_directory = !path.ends_with("**") && real.is_dir();
        if is_bare_directory && spelling == BareDirectory::Refuse {
            return Err(Error::usage(format!(
                "`{text}` is a directory, so it would cover nothing inside it"
            ))
            .hint(format!("write `{text}/**`"))
            .detail("resource", text));
        }
        let is_tree = resource.is_tree() || is_bare_directory;
        // The nearest worktree, which may be nested in this one.
        let mut worktrees = Self::enclosing(&real).into_iter().rev();
        let nearest = worktrees.find(|other| other.id == self.id);
        Ok(nearest.as_ref().unwrap_or(self).name(&real, is_tree))
    }

    /// The resource for a real path: relative inside the root, and absolute outside it.
    pub(crate) fn name(&self, real: &Path, is_tree: bool) -> Resource {
        Resource::file(
            &real
                .strip_prefix(&self.root)
                .unwrap_or(real)
                .to_string_lossy(),
            is_tree,
        )
    }
}
