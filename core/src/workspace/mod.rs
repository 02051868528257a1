//! This module finds the workspace that a directory belongs to. The nearest `acc.workspace.json`
//! decides. Without one, the workspace is the git repository with all its worktrees, or else the
//! directory itself.

pub mod config;
mod git;
mod resources;

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use self::config::Config;
use self::git::Checkout;
pub(crate) use self::resources::BareDirectory;
use crate::id::{self, WorkspaceId};
use crate::vocabulary::Source;
use crate::{Environment, Error, Result};

/// Describes a workspace as it is seen from one directory.
#[derive(Debug, Clone)]
pub struct Workspace {
    /// The id is the same from every directory of the workspace.
    pub id: WorkspaceId,
    /// The source says where the id comes from.
    pub source: Source,
    /// `file:` paths are relative to this directory: the current git worktree, or else the first root.
    pub root: PathBuf,
    config: Option<Config>,
    checkout: Option<Checkout>,
}

impl Workspace {
    /// Finds the workspace of `cwd`, or of `ACC_WORKSPACE_ROOT` if that is set. If `config_file` is
    /// given, it is used instead of searching for one.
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

    /// Returns the directory that discovery starts in, with its links resolved.
    pub fn start(cwd: &Path, environment: &Environment) -> Result<PathBuf> {
        let start = match environment.os("ACC_WORKSPACE_ROOT").map(Path::new) {
            Some(root) if root.is_relative() => {
                return Err(Error::usage("`ACC_WORKSPACE_ROOT` is not an absolute path")
                    .hint("make it one, or unset it"));
            }
            Some(root) => {
                log::debug!("`ACC_WORKSPACE_ROOT` is `{}`", root.display());
                root
            }
            None => cwd,
        };
        // Joining "" adds a final slash, which makes anything but a directory an error.
        std::fs::canonicalize(start.join("")).map_err(|error| {
            let start = start.display();
            Error::usage(format!(
                "cannot use `{start}` as the working directory: {error}"
            ))
            .hint("change to a directory that exists, or pass `--cwd`")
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

    fn from_parts(
        start: &Path,
        mut file: Option<PathBuf>,
        checkout: Option<Checkout>,
    ) -> Result<Self> {
        // A config file that is not committed exists only in the main worktree.
        if file.is_none()
            && let Some(main) = checkout.as_ref().and_then(Checkout::main_worktree)
        {
            file = config::file_in(main);
        }
        let mut config = None;
        let (id, source, origin) = if let Some(file) = &file {
            let id = config.insert(Config::read(file)?).workspace_id.clone();
            (id, Source::Config, file.as_path())
        } else if let Some(checkout) = &checkout {
            (
                id_for_path(&checkout.common_dir),
                Source::Git,
                checkout.common_dir.as_path(),
            )
        } else {
            (id_for_path(start), Source::Directory, start)
        };
        log::debug!(
            "`{}` is in {id} (from {source} `{}`)",
            start.display(),
            origin.display()
        );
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
        roots
            .iter()
            .map(|root| root.display().to_string())
            .collect()
    }

    /// Returns the most bytes that a hook may add to a model's context.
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
}

fn id_for_path(real_path: &Path) -> WorkspaceId {
    let digest = Sha256::digest(real_path.as_os_str().as_encoded_bytes());
    id::composed(format!("workspace_{}", hex::encode(&digest[..16])))
}
