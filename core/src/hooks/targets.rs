//! Works out which paths a tool call would write.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use acc_platform::paths::{resolve, resolve_parent};

use super::{HookEvent, Target, Tool};
use crate::Workspace;
use crate::changes::{Extent, HeadMove};
use crate::rules::{HeldClaim, WorkspaceStore};
use crate::workspace::RealPath;

/// No system call accepts a longer path, so a write to one cannot succeed.
const MAX_PATH_BYTES: usize = 4096;
/// [`find_file`] looks at no more than this many entries beneath a claimed directory.
const MAX_SEARCHED_ENTRIES: usize = 100_000;

/// Says what a tool call will write, as far as that can be known before it runs.
#[derive(Debug, Default)]
pub(super) struct Prediction {
    /// These paths are absolute, and their links are resolved.
    pub(super) paths: BTreeSet<(PathBuf, Extent)>,
    /// The client will search for a file that ends in each of these, and edit it.
    pub(super) suffixes: Vec<PathBuf>,
    /// The call may write other files too.
    pub(super) may_change_more: bool,
    /// The call's programs run in these directories.
    pub(super) directories: Vec<PathBuf>,
    /// This is the call's shell line, if it runs git for more than a read.
    pub(super) git_line: Option<acc_shell::Prediction>,
    /// Git may move `HEAD` under peers who have changes. This is known once the guard has judged the line.
    pub(super) head_moves: Vec<HeadMove>,
}

impl Prediction {
    /// Predicts the call that `event` announces. Any other event writes nothing.
    pub(super) fn at(event: &HookEvent, user_home: Option<&Path>) -> Self {
        match event {
            HookEvent::BeforeTool(call) => Self::of(&call.tool, user_home),
            _ => Self::default(),
        }
    }

    pub(super) fn of(tool: &Tool, user_home: Option<&Path>) -> Self {
        let mut prediction = Self::default();
        match tool {
            Tool::Writes(targets) => {
                for target in targets {
                    prediction.add(target, user_home);
                }
            }
            Tool::Shell { command, cwd } => {
                let predicted = acc_shell::predict(command, cwd, user_home);
                prediction.may_change_more = predicted.may_change_more;
                prediction.directories.clone_from(&predicted.directories);
                for change in &predicted.changes {
                    prediction.add(&change.clone().into(), user_home);
                }
                prediction.git_line = (!predicted.git_calls.is_empty()).then_some(predicted);
            }
            Tool::Other => {}
        }
        prediction
    }

    pub(super) fn add(&mut self, target: &Target, user_home: Option<&Path>) {
        let path = target.path();
        let mut extent = Extent::Content;
        if target.keeps_content() {
            extent = Extent::Part;
        }
        match (target, user_home) {
            _ if path.as_os_str().len() > MAX_PATH_BYTES => {}
            (Target::Edit(_) | Target::File(_), _) => {
                self.paths.insert((resolve(path), extent));
            }
            (Target::Tree(_), _) => _ = self.paths.insert((resolve_parent(path), Extent::Tree)),
            (Target::InHome { .. }, Some(home)) => {
                self.paths.insert((resolve(&home.join(path)), extent));
            }
            (Target::InHome { .. }, None) => {}
            (Target::Suffix(_), _) => {
                self.suffixes.push(path.to_owned());
                self.may_change_more = true;
            }
        }
    }

    /// Returns whether the guard has anything to judge.
    pub(super) fn names_files(&self) -> bool {
        !self.paths.is_empty() || !self.suffixes.is_empty() || self.git_line.is_some()
    }

    /// Returns the paths to check against claims, with each claimed file that the client's search could find.
    pub(super) fn real_paths(&self, store: &mut WorkspaceStore<'_>) -> BTreeSet<RealPath> {
        let mut paths = BTreeSet::new();
        for (path, extent) in &self.paths {
            let is_tree = *extent == Extent::Tree;
            if is_tree && path.is_dir() {
                paths.extend(worktrees_beneath(path, &store.workspace));
            }
            paths.insert(RealPath {
                path: path.clone(),
                is_tree,
            });
        }
        for suffix in &self.suffixes {
            for path in claimed_files_ending_in(suffix, store) {
                paths.insert(RealPath {
                    path,
                    is_tree: false,
                });
            }
        }
        paths
    }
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
