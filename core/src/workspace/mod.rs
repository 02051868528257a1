//! Which workspace a directory belongs to: the nearest config file's, else its git repository's
//! (every worktree alike), else the directory's own.

pub mod config;
mod git;
mod spelling;

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use self::config::Config;
use self::git::Checkout;
pub(crate) use self::spelling::BareDirectory;
use crate::id::{self, WorkspaceId};
use crate::vocabulary::Source;
use crate::{Environment, Error, Result};

/// A workspace, as seen from one directory.
#[derive(Debug, Clone)]
pub struct Workspace {
    /// Its id.
    pub id: WorkspaceId,
    /// Where the id comes from.
    pub source: Source,
    /// What `file:` paths are relative to: this worktree, or else the first root.
    pub root: PathBuf,
    config: Option<Config>,
    checkout: Option<Checkout>,
}

impl Workspace {
    /// The workspace of `cwd`, or of `ACC_WORKSPACE_ROOT` if that is set. `config_file` names the
    /// config instead of searching for one.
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

    /// The real directory that discovery starts in.
    pub fn start(cwd: &Path, environment: &Environment) -> Result<PathBuf> {
        let chosen = environment.os("ACC_WORKSPACE_ROOT").map(Path::new);
        if chosen.is_some_and(Path::is_relative) {
            return Err(Error::usage("`ACC_WORKSPACE_ROOT` is not an absolute path")
                .hint("make it one, or unset it"));
        }
        let start = chosen.unwrap_or(cwd);
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::usage(format!(
                "cannot use `{}` as the working directory: {cause}",
                start.display()
            ))
            .hint("change to a directory that exists, or pass `--cwd`")
        };
        // With a final slash, anything but a directory is an error.
        std::fs::canonicalize(start.join("")).map_err(|error| unusable(&error))
    }

    /// Every workspace that a session started in `directory`, or above it, would be in, outermost
    /// first. One whose config cannot be read is left out, since no session can have joined it.
    pub(crate) fn enclosing(directory: &Path) -> Vec<Self> {
        let mut levels: Vec<_> = directory.ancestors().collect();
        let (mut file, mut checkout) = (None, None);
        let mut found = Vec::new();
        while let Some(level) = levels.pop() {
            let (file_here, checkout_here) = (config::file_in(level), Checkout::at(level));
            let is_new = file_here.is_some()
                || checkout_here.is_some()
                || (file.is_none() && checkout.is_none());
            (file, checkout) = (file_here.or(file), checkout_here.or(checkout));
            if is_new {
                found.extend(Self::from_parts(level, file.clone(), checkout.clone()).ok());
            }
        }
        found
    }

    /// A workspace that is known only by its id and a recorded root, because the caller has moved.
    pub(crate) fn recalled(id: WorkspaceId, source: Source, root: PathBuf) -> Self {
        Self {
            id,
            source,
            root,
            config: None,
            checkout: None,
        }
    }

    fn from_parts(start: &Path, file: Option<PathBuf>, checkout: Option<Checkout>) -> Result<Self> {
        // A config that is not committed exists in the main worktree alone.
        let file = file.or_else(|| config::file_in(checkout.as_ref()?.main_worktree()?));
        let config = file.map(|file| Config::read(&file)).transpose()?;
        let (id, source, root) = match (&config, &checkout) {
            (Some(config), _) => (
                config.workspace_id.clone(),
                Source::Config,
                config.real_roots[0].as_path(),
            ),
            (None, Some(checkout)) => (derive_id(&checkout.common), Source::Git, start),
            (None, None) => (derive_id(start), Source::Directory, start),
        };
        let root = checkout
            .as_ref()
            .map_or(root, |checkout| &checkout.root)
            .to_owned();
        Ok(Self {
            id,
            source,
            root,
            config,
            checkout,
        })
    }

    /// Its name for people.
    pub fn display_name(&self) -> String {
        let configured = self
            .config
            .as_ref()
            .and_then(|config| config.display_name.clone());
        configured.unwrap_or_else(|| {
            self.root
                .file_name()
                .unwrap_or(self.root.as_os_str())
                .display()
                .to_string()
        })
    }

    /// The adapters that its config expects every member to have installed.
    pub fn required_adapters(&self) -> &[String] {
        self.config
            .as_ref()
            .map_or(&[], |config| &config.required_adapters)
    }

    pub(crate) fn roots(&self) -> Vec<String> {
        let roots = self
            .config
            .as_ref()
            .map_or(std::slice::from_ref(&self.root), |config| {
                &config.real_roots
            });
        roots
            .iter()
            .map(|root| root.display().to_string())
            .collect()
    }

    pub(crate) fn context_budget(&self) -> usize {
        self.config
            .as_ref()
            .map_or(config::DEFAULT_BUDGET, |config| {
                config.policy.context_budget_bytes
            })
    }

    /// The worktree and its branch, if this is seen from inside one.
    pub(crate) fn position(&self) -> Option<(String, Option<String>)> {
        let checkout = self.checkout.as_ref()?;
        Some((checkout.root.display().to_string(), checkout.branch()))
    }
}

fn derive_id(real_path: &Path) -> WorkspaceId {
    let digest = Sha256::digest(real_path.as_os_str().as_encoded_bytes());
    id::composed(format!("workspace_{}", hex::encode(&digest[..16])))
}
