//! Works out which resources a tool call would write, and in which workspaces.
//!
//! A *target* is a path that the tool would change. It is checked in the caller's workspace and in each one
//! that encloses it, so claims hold wherever a client was started, and even if it has no session.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::path::{Path, PathBuf};

use acc_platform::paths::{resolve, resolve_parent};

use super::{HookEvent, Target, Tool};
use crate::id::WorkspaceId;
use crate::rules::Transaction;
use crate::store::StoreResult;
use crate::{Resource, Workspace};

/// No system call accepts a longer path, so a write to one cannot succeed.
const MAX_PATH_BYTES: usize = 4096;
/// [`find_file`] looks at no more than this many entries beneath a claimed directory.
const MAX_SEARCHED_ENTRIES: usize = 100_000;

/// What a tool call would write in one workspace.
pub(super) struct WorkspaceChanges {
    pub(super) workspace: Workspace,
    resources: BTreeSet<Resource>,
    /// Some clients search the project for a relative path that does not exist as given, and edit a
    /// file whose path ends in it. These are such paths.
    suffixes: Vec<PathBuf>,
}

pub(super) fn targets_of(event: &HookEvent, user_home: Option<&Path>) -> Vec<Target> {
    match event {
        HookEvent::BeforeTool(Tool::Writes(targets)) => targets.clone(),
        HookEvent::BeforeTool(Tool::Shell { command, cwd }) => {
            let changes = acc_shell::predict_changes(command, cwd, user_home);
            changes.into_iter().map(Target::from).collect()
        }
        _ => Vec::new(),
    }
}

/// Names each target as a resource in every workspace whose claims could cover it.
pub(super) fn group_by_workspace(
    targets: &[Target],
    own_workspace: Option<&Workspace>,
    user_home: Option<&Path>,
) -> BTreeMap<WorkspaceId, WorkspaceChanges> {
    let mut groups = BTreeMap::new();
    let mut enclosing: HashMap<PathBuf, Vec<Workspace>> = HashMap::new();
    for target in targets {
        if let (Target::Suffix(suffix), Some(workspace)) = (target, own_workspace) {
            let changes = changes_in(&mut groups, workspace);
            changes.suffixes.push(suffix.clone());
        }
        let Some(path) = real_path(target, user_home) else {
            continue;
        };
        let is_tree = matches!(target, Target::Tree(_));
        let directory = if is_tree && path.is_dir() {
            &path
        } else {
            path.parent().unwrap_or(&path)
        };
        let workspaces = enclosing
            .entry(directory.to_owned())
            .or_insert_with(|| Workspace::enclosing(directory));
        for workspace in own_workspace.into_iter().chain(&*workspaces) {
            let resources = &mut changes_in(&mut groups, workspace).resources;
            resources.insert(workspace.resource_for(&path, is_tree));
            // Removing a directory that holds the workspace changes all its files, so `file:**` is added.
            if is_tree && workspace.root.starts_with(&path) {
                resources.insert(Resource::file("", true));
            }
        }
    }
    groups
}

/// Resolves the links in a target. Returns `None` if it does not name one path that can be written.
fn real_path(target: &Target, user_home: Option<&Path>) -> Option<PathBuf> {
    let (Target::File(path) | Target::Tree(path) | Target::InHome(path) | Target::Suffix(path)) =
        target;
    if path.as_os_str().len() > MAX_PATH_BYTES {
        return None;
    }
    match target {
        Target::File(_) => Some(resolve(path)),
        Target::Tree(_) => Some(resolve_parent(path)),
        Target::InHome(_) => Some(resolve(&user_home?.join(path))),
        Target::Suffix(_) => None,
    }
}

fn changes_in<'a>(
    groups: &'a mut BTreeMap<WorkspaceId, WorkspaceChanges>,
    workspace: &Workspace,
) -> &'a mut WorkspaceChanges {
    let entry = groups.entry(workspace.id.clone());
    entry.or_insert_with(|| WorkspaceChanges {
        workspace: workspace.clone(),
        resources: BTreeSet::new(),
        suffixes: Vec::new(),
    })
}

impl WorkspaceChanges {
    /// Returns the resources that would be written, including claimed files that end in one of `suffixes`.
    pub(super) fn resources(&self, tx: &Transaction<'_>) -> StoreResult<BTreeSet<Resource>> {
        let mut resources = self.resources.clone();
        for suffix in &self.suffixes {
            for claim in tx.db.claims_expiring_from(tx.now)? {
                let Some(path) = claim.resource.path().map(Path::new) else {
                    continue;
                };
                if claim.resource.is_tree() {
                    if let Some(file) = find_file(&tx.workspace.root.join(path), suffix) {
                        resources.insert(tx.workspace.resource_for(&file, false));
                    }
                } else if path.ends_with(suffix) {
                    resources.insert(claim.resource);
                }
            }
        }
        Ok(resources)
    }
}

/// Searches `directory` breadth first for a file whose path ends in `suffix`.
fn find_file(directory: &Path, suffix: &Path) -> Option<PathBuf> {
    let mut waiting = VecDeque::from([directory.to_owned()]);
    let mut entries_left = MAX_SEARCHED_ENTRIES;
    while let Some(directory) = waiting.pop_front() {
        // What cannot be read is skipped, because the client's own search cannot read it either.
        for entry in std::fs::read_dir(directory).into_iter().flatten().flatten() {
            entries_left = entries_left.checked_sub(1)?;
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                waiting.push_back(entry.path());
            } else if entry.path().ends_with(suffix) {
                return Some(entry.path());
            }
        }
    }
    None
}
