//! This module turns file paths into resources. Links and `..` are resolved first, so that a claim and
//! a write that name the same file in different ways get the same resource.

use std::path::Path;

use acc_platform::paths::resolve;

use super::Workspace;
use crate::{Error, Resource, Result};

/// Says how to treat a directory that was named without a final `/**`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BareDirectory {
    /// Reports an error, because a claim on it would protect nothing inside it.
    Refuse,
    /// Treats it as if it ended in `/**`.
    MeansTree,
}

impl Workspace {
    /// Parses a resource that a caller gave, and resolves a `file:` path on the disk.
    pub(crate) fn resource(&self, text: &str, bare: BareDirectory) -> Result<Resource> {
        let resource = Resource::parse(text)?;
        let Some(path) = text.strip_prefix("file:") else {
            return Ok(resource);
        };
        // Resolve the path as it was written. Normalising it first would get `..` after a link wrong.
        let real = resolve(&self.root.join(path.trim_end_matches('*')));
        let is_bare_directory = !path.ends_with("**") && real.is_dir();
        if is_bare_directory && bare == BareDirectory::Refuse {
            return Err(Error::usage(format!(
                "`{text}` is a directory, so it would cover nothing inside it"
            ))
            .hint(format!("write `{text}/**`"))
            .detail("resource", text));
        }
        let is_tree = resource.is_tree() || is_bare_directory;
        // The file may be in another worktree of this workspace, even one nested inside this one.
        let mut worktrees = Self::enclosing(&real).into_iter().rev();
        let nearest = worktrees.find(|other| other.id == self.id);
        Ok(nearest
            .as_ref()
            .unwrap_or(self)
            .resource_for(&real, is_tree))
    }

    /// Returns the resource for a resolved path: relative inside the root, and absolute outside it.
    pub(crate) fn resource_for(&self, real: &Path, is_tree: bool) -> Resource {
        let path = real.strip_prefix(&self.root).unwrap_or(real);
        Resource::file(&path.to_string_lossy(), is_tree)
    }
}
