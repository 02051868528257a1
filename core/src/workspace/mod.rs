//! This module finds the workspace that a directory belongs to. The nearest *config*, a file named
//! `acc.workspace.json`, decides. Without one, the workspace is the git repository with all its
//! worktrees, or else the directory itself.

pub mod config;
mod git;

use std::path::{Path, PathBuf};

use acc_platform::paths::resolve;
use sha2::{Digest, Sha256};

use self::config::Config;
use self::git::Checkout;
use crate::id::{self, WorkspaceId};
use crate::model::failure::Cause;
use crate::model::trace;
use crate::vocabulary::Source;
use crate::{Environment, Error, Resource, Result};

/// Describes a workspace as it is seen from one directory.
#[derive(Debug, Clone)]
pub struct Workspace {
    /// The id is the same from every directory of the workspace.
    pub id: WorkspaceId,
    /// The source says where the id comes from.
    pub source: Source,
    /// The paths of `file:` resources are relative to this directory. It is the current git worktree,
    /// or else the first of the `roots` that the config lists, or else the directory itself.
    pub root: PathBuf,
    config: Option<Config>,
    checkout: Option<Checkout>,
}

/// Says how to treat a resource that names a directory without the final `/**` that would make it a
/// *tree*, which covers everything beneath it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum BareDirectory {
    /// Reports an error, because a claim on it would protect nothing inside it.
    Refuse,
    /// Treats it as if it ended in `/**`.
    MeansTree,
}

impl Workspace {
    /// Finds the workspace of `cwd`, or of `ACC_WORKSPACE_ROOT` if that is set. If `config_file` is
    /// given, no other config is searched for.
    pub fn discover(
        cwd: &Path,
        config_file: Option<&Path>,
        environment: &Environment,
    ) -> Result<Self> {
        let start = Self::start(cwd, environment)?;
        let checkout = start.ancestors().find_map(Checkout::at);
        let file = match config_file {
            Some(file) => Some(cwd.join(file)),
            None => start.ancestors().find_map(config::file_in),
        };
        Self::from_parts(&start, file, checkout)
    }

    /// Returns the directory in which [`Self::discover`] starts, with its symbolic links resolved.
    pub fn start(cwd: &Path, environment: &Environment) -> Result<PathBuf> {
        let start = match environment.os("ACC_WORKSPACE_ROOT").map(Path::new) {
            Some(root) if root.is_relative() => {
                return Err(Error::usage("`ACC_WORKSPACE_ROOT` is not an absolute path")
                    .hint("make it one, or unset it"));
            }
            Some(root) => root,
            None => cwd,
        };
        // Joining "" adds a final slash, which makes anything but a directory an error.
        std::fs::canonicalize(start.join("")).map_err(|error| {
            let start = start.display();
            let message = format!("cannot use `{start}` as the working directory: {error}");
            Error::usage(message).hint("change to a directory that exists, or pass `--cwd`")
        })
    }

    /// Returns the workspaces of `directory` and of every directory above it, outermost first. A
    /// workspace whose config cannot be read is left out, since no session can have joined it.
    pub(crate) fn enclosing(directory: &Path) -> Vec<Self> {
        let ancestors: Vec<_> = directory.ancestors().collect();
        let (mut file, mut checkout) = (None, None);
        let mut found = Vec::new();
        for ancestor in ancestors.into_iter().rev() {
            let (file_here, checkout_here) = (config::file_in(ancestor), Checkout::at(ancestor));
            let is_inside_project = file.is_some() || checkout.is_some();
            if is_inside_project && file_here.is_none() && checkout_here.is_none() {
                // This directory is in the same workspace as its parent.
                continue;
            }
            file = file_here.or(file);
            checkout = checkout_here.or(checkout);
            match Self::from_parts(ancestor, file.clone(), checkout.clone()) {
                Ok(workspace) => found.push(workspace),
                Err(error) => log::debug!("skipping a workspace: {error}"),
            }
        }
        found
    }

    /// Builds a workspace from what its store has recorded, for a caller that is no longer inside it.
    pub(crate) fn from_record(id: WorkspaceId, source: Source, root: PathBuf) -> Self {
        Self {
            id,
            source,
            root,
            config: None,
            checkout: None,
        }
    }

    fn from_parts(start: &Path, file: Option<PathBuf>, checkout: Option<Checkout>) -> Result<Self> {
        // A config that is not committed is missing from the repository's other worktrees, so the
        // main worktree is tried too.
        let file = file.or_else(|| config::file_in(checkout.as_ref()?.main_worktree()?));
        let config = file.as_deref().map(read_config).transpose()?;
        let (id, source) = match (&config, &checkout) {
            (Some(config), _) => (config.workspace_id.clone(), Source::Config),
            (None, Some(checkout)) => (id_for_path(&checkout.common_dir), Source::Git),
            (None, None) => (id_for_path(start), Source::Directory),
        };
        log::debug!("`{}` is in the {source} workspace {id}", start.display());
        let root = match (&checkout, &config) {
            (Some(checkout), _) => checkout.root.clone(),
            (None, Some(config)) => config.real_roots[0].clone(),
            (None, None) => start.to_owned(),
        };
        Ok(Self {
            id,
            source,
            root,
            config,
            checkout,
        })
    }

    /// Returns the name from the config, or else the name of the root directory.
    pub fn display_name(&self) -> String {
        if let Some(config) = &self.config
            && let Some(name) = &config.display_name
        {
            return name.clone();
        }
        let name = self.root.file_name().unwrap_or(self.root.as_os_str());
        name.display().to_string()
    }

    /// Returns the adapters that the config expects everyone to have installed.
    pub fn required_adapters(&self) -> &[String] {
        match &self.config {
            Some(config) => &config.required_adapters,
            None => &[],
        }
    }

    pub(crate) fn roots(&self) -> Vec<String> {
        let roots = match &self.config {
            Some(config) => &config.real_roots,
            None => std::slice::from_ref(&self.root),
        };
        let roots = roots.iter().map(|root| root.display().to_string());
        roots.collect()
    }

    pub(crate) fn context_budget(&self) -> usize {
        match &self.config {
            Some(config) => config.policy.context_budget_bytes,
            None => config::DEFAULT_CONTEXT_BYTES,
        }
    }

    /// Returns the current git worktree and its branch, or `None` outside a repository.
    pub(crate) fn worktree_and_branch(&self) -> Option<(String, Option<String>)> {
        let checkout = self.checkout.as_ref()?;
        Some((checkout.root.display().to_string(), checkout.branch()))
    }

    /// Parses a resource that a caller gave. Links and `..` in a `file:` path are resolved, so that a
    /// claim and a write that name one file in different ways get the same resource.
    pub(crate) fn resource(&self, text: &str, bare: BareDirectory) -> Result<Resource> {
        let resource = Resource::parse(text)?;
        let Some(path) = text.strip_prefix("file:") else {
            return Ok(resource);
        };
        // The path is resolved as it was written. `Resource::parse` drops `link/..` as text, which
        // gives the wrong place if `link` is a symbolic link.
        let real = resolve(&self.root.join(path.trim_end_matches('*')));
        let is_bare_directory = !path.ends_with("**") && real.is_dir();
        if is_bare_directory && bare == BareDirectory::Refuse {
            let message = format!("`{text}` is a directory, so it would cover nothing inside it");
            let hint = format!("write `{text}/**`");
            return Err(Error::usage(message).hint(hint).detail("resource", text));
        }
        let is_tree = resource.is_tree() || is_bare_directory;
        // The file may be in another worktree of this workspace, even one nested inside this one.
        let mut worktrees = Self::enclosing(&real).into_iter().rev();
        let nearest = worktrees.find(|other| other.id == self.id);
        let worktree = nearest.as_ref().unwrap_or(self);
        Ok(worktree.resource_for(&real, is_tree))
    }

    /// Returns the resource for a resolved path: relative inside the root, and absolute outside it.
    pub(crate) fn resource_for(&self, real: &Path, is_tree: bool) -> Resource {
        let path = real.strip_prefix(&self.root).unwrap_or(real);
        Resource::file(&path.to_string_lossy(), is_tree)
    }
}

/// Reads a config, and notes the result in a hook's trace, because several callers carry on without it.
fn read_config(file: &Path) -> Result<Config> {
    let config = Config::read(file);
    let error = config.as_ref().err();
    trace::note(
        file,
        false,
        error.map(|error| (Cause::ConfigInvalid.into(), error)),
    );
    config
}

fn id_for_path(real_path: &Path) -> WorkspaceId {
    let digest = Sha256::digest(real_path.as_os_str().as_encoded_bytes());
    id::composed(format!("workspace_{}", hex::encode(&digest[..16])))
}
