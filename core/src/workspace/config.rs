//! `acc.workspace.json`: the one file that `acc` writes inside a project, and only on request.

use std::io::{ErrorKind, Write};
use std::path::{Component, Path, PathBuf};

use fs_err as fs;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::id::{self, WorkspaceId};
use crate::vocabulary::Enforcement;
use crate::{Error, Result, World};

/// The file's name.
pub const FILE_NAME: &str = "acc.workspace.json";
pub(super) const DEFAULT_BUDGET: usize = 6000;
const MAX_BUDGET: usize = 64_000;
const MAX_FILE: u64 = 1 << 20;
const REQUIRED: [&str; 2] = ["schemaVersion", "workspaceId"];
const RUNTIME_STATE: [&str; 9] = [
    "sessions",
    "participants",
    "messages",
    "claims",
    "receipts",
    "intents",
    "events",
    "tokens",
    "credentials",
];

/// A valid config, with its defaults filled in.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Config {
    schema_version: u32,
    pub(super) workspace_id: WorkspaceId,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) display_name: Option<String>,
    #[serde(default = "default_roots")]
    roots: Vec<String>,
    #[serde(default)]
    pub(super) policy: WorkspacePolicy,
    #[serde(default)]
    pub(super) required_adapters: Vec<String>,
    #[serde(default)]
    extensions: Map<String, Value>,
    #[serde(skip)]
    pub(super) real_roots: Vec<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(super) struct WorkspacePolicy {
    claim_mode: Enforcement,
    pub(super) context_budget_bytes: usize,
}

impl Default for WorkspacePolicy {
    fn default() -> Self {
        Self {
            claim_mode: Enforcement::Advisory,
            context_budget_bytes: DEFAULT_BUDGET,
        }
    }
}

fn default_roots() -> Vec<String> {
    vec![".".to_owned()]
}

/// The config file in `directory`, if anything has that name.
pub fn file_in(directory: &Path) -> Option<PathBuf> {
    Some(directory.join(FILE_NAME)).filter(|file| file.symlink_metadata().is_ok())
}

impl Config {
    /// A config for `directory`, with a new workspace id.
    pub fn generate(directory: &Path, world: &dyn World) -> Self {
        Self {
            schema_version: 1,
            workspace_id: id::generate("workspace", world),
            display_name: directory.file_name().map(|name| name.display().to_string()),
            roots: default_roots(),
            policy: WorkspacePolicy::default(),
            required_adapters: Vec::new(),
            extensions: Map::new(),
            real_roots: vec![directory.to_owned()],
        }
    }

    /// Reads and checks a config file.
    pub fn read(file: &Path) -> Result<Self> {
        Self::parse(file).map_err(|cause| {
            Error::data(format!(
                "`{}` is not a valid workspace config: {cause}",
                file.display()
            ))
            .hint("correct it, and check it with `acc config validate`")
            .detail("file", file.display().to_string())
        })
    }

    fn parse(file: &Path) -> Result<Self, Box<dyn std::error::Error>> {
        let metadata = file.symlink_metadata()?;
        if metadata.is_symlink() {
            return Err("it is a symbolic link, which could lead out of the project".into());
        }
        if !metadata.is_file() || metadata.len() > MAX_FILE {
            return Err("it must be a regular file of at most 1 MiB".into());
        }
        let text = String::from_utf8(acc_platform::files::read_start(file, MAX_FILE)?)
            .map_err(|_| "it is not UTF-8 text")?;
        let text = text.trim_start_matches('\u{feff}');

        // `--workspace` can name any file, so nothing of it is quoted until it is known to be a config.
        let keys: Value = serde_json::from_str(text).map_err(|error| syntax(text, &error))?;
        if let Some(key) = REQUIRED.iter().find(|key| keys.get(key).is_none()) {
            return Err(format!("it has no `{key}`").into());
        }
        if let Some(key) = RUNTIME_STATE.iter().find(|key| keys.get(key).is_some()) {
            return Err(
                format!("`{key}` is runtime state, which never belongs in a project").into(),
            );
        }
        if keys["schemaVersion"] != 1 {
            return Err("this version of acc reads only `schemaVersion` 1".into());
        }
        let mut config: Self = serde_json::from_str(text)?;
        if !(1..=MAX_BUDGET).contains(&config.policy.context_budget_bytes) {
            return Err(
                format!("`policy.contextBudgetBytes` must be from 1 to {MAX_BUDGET}").into(),
            );
        }
        for adapter in &config.required_adapters {
            id::check_portable("requiredAdapters", adapter)?;
        }
        if config.roots.is_empty() {
            return Err("`roots` is empty".into());
        }
        for root in &config.roots {
            config.real_roots.push(real_root(file, root)?);
        }
        Ok(config)
    }

    /// The text of the file.
    pub fn text(&self) -> String {
        serde_json::to_string_pretty(self).expect("a config is plain JSON") + "\n"
    }

    /// Writes the file, which must not exist yet.
    pub fn create(&self, file: &Path) -> Result<()> {
        let mut created = fs::File::create_new(file).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => already_exists(file),
            _ => error.into(),
        })?;
        let written = created
            .write_all(self.text().as_bytes())
            .and_then(|()| created.sync_all());
        if written.is_err() {
            // Half a config would stop every command in the project.
            fs::remove_file(file)?;
        }
        Ok(written?)
    }
}

pub(crate) fn already_exists(file: &Path) -> Error {
    Error::conflict(format!("`{}` exists already", file.display()))
        .hint("edit it, and check it with `acc config validate`")
        .detail("file", file.display().to_string())
}

/// The parser calls a comment an unexpected character, which tells its author little.
fn syntax(text: &str, error: &serde_json::Error) -> String {
    let line = text.lines().nth(error.line().saturating_sub(1));
    match line.and_then(|line| line.as_bytes().get(error.column().checked_sub(1)?)) {
        Some(b'/' | b'#') => format!(
            "line {} has a comment, which JSON does not allow",
            error.line()
        ),
        _ => error.to_string(),
    }
}

fn real_root(file: &Path, root: &str) -> Result<PathBuf, String> {
    let depth =
        Path::new(root)
            .components()
            .try_fold(0_usize, |depth, component| match component {
                Component::Normal(_) => Some(depth + 1),
                Component::CurDir => Some(depth),
                Component::ParentDir => depth.checked_sub(1),
                Component::RootDir | Component::Prefix(_) => None,
            });
    if depth.is_none() || root.is_empty() {
        return Err(format!(
            "the root `{root}` must be a relative path that stays inside the project"
        ));
    }
    std::fs::canonicalize(file.with_file_name(root))
        .map_err(|error| format!("the root `{root}` cannot be used: {error}"))
}
