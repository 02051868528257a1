//! Works out which paths a tool call would write.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use acc_platform::paths::{resolve, resolve_parent};

use super::{HookEvent, Target, Tool};
use crate::Workspace;
use crate::rules::{HeldClaim, WorkspaceStore};
use crate::workspace::RealPath;

/// No system call accepts a longer path, so a write to one cannot succeed.
const MAX_PATH_BYTES: usize = 4096;
/// [`find_file`] looks at no more than this many entries beneath a claimed directory.
const MAX_SEARCHED_ENTRIES: usize = 100_000;

/// Returns the paths that the tool of `event` is about to change.
pub(super) fn targets_of(event: &HookEvent, user_home: Option<&Path>) -> Vec<Target> {
    let HookEvent::BeforeTool(call) = event else {
        return Vec::new();
    };
    match &call.tool {
        Tool::Writes(targets) => targets.clone(),
        Tool::Shell { command, cwd } => {
            let changes = acc_shell::predict(command, cwd, user_home).changes;
            changes.into_iter().map(Target::from).collect()
        }
        Tool::Other => Vec::new(),
    }
}

/// Resolves the targets, and adds each claimed file that the client's search for one could find.
pub(super) fn real_paths(
    targets: &[Target],
    user_home: Option<&Path>,
    store: &mut WorkspaceStore<'_>,
) -> BTreeSet<RealPath> {
    let mut paths = BTreeSet::new();
    for target in targets {
        let path = target.path();
        if path.as_os_str().len() > MAX_PATH_BYTES {
            continue;
        }
        let found = match target {
            Target::Edit(_) | Target::File(_) => vec![resolve(path)],
            Target::Tree(_) => vec![resolve_parent(path)],
            Target::InHome { .. } => {
                Vec::from_iter(user_home.map(|home| resolve(&home.join(path))))
            }
            Target::Suffix(_) => claimed_files_ending_in(path, store),
        };
        let is_tree = matches!(target, Target::Tree(_));
        for path in found {
            if is_tree && path.is_dir() {
                paths.extend(worktrees_beneath(&path, &store.workspace));
            }
            paths.insert(RealPath { path, is_tree });
        }
    }
    paths
}

/// Returns the workspace's worktrees that lie in `directory`. Their files are no part of it for a
/// claim, but are removed with it.
fn worktrees_beneath(directory: &Path, workspace: &Workspace) -> impl Iterator<Item = RealPath> {
    let mut tops = workspace.linked_worktrees();
    tops.push(workspace.root.clone());
    tops.retain(|top| top.starts_with(directory));
    tops.into_iter().map(|path| RealPath {
        path,
        is_tree: true,
    })
}

fn claimed_files_ending_in(suffix: &Path, store: &mut WorkspaceStore<'_>) -> Vec<PathBuf> {
    let own = store.read(|tx| tx.keep_in_force(tx.db.claims_expiring_from(tx.now)?));
    let mut claims = own.unwrap_or_else(|error| {
        log::debug!("the workspace's own claims are not searched: {error}");
        Vec::new()
    });
    claims.extend(store.claims_from_outside());
    let root = &store.workspace.root;
    let mut files = Vec::new();
    for HeldClaim { claim, .. } in claims {
        let Some(path) = claim.resource.path().map(|path| root.join(path)) else {
            continue;
        };
        // The client searches only its own project.
        if claim.resource.is_tree() && root.starts_with(&path) {
            files.extend(find_file(root, suffix));
        } else if claim.resource.is_tree() && path.starts_with(root) {
            files.extend(find_file(&path, suffix));
        } else if path
            .strip_prefix(root)
            .is_ok_and(|inner| inner.ends_with(suffix))
        {
            files.push(path);
        }
    }
    files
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
