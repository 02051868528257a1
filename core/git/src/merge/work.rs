//! Describes one side of a merge: a commit, with the uncommitted changes on top of it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::index::entry::Mode;
use gix::objs::tree::{EntryKind, EntryMode};
use gix::status::plumbing::SymlinkCheck;

use crate::repository::to_name;
use crate::trees::Item;
use crate::{ChangedFile, Repository, Result};

/// Looking up many paths reads the same few trees again and again.
const OBJECT_CACHE_BYTES: usize = 8 << 20;

/// What a worktree would bring to a merge after `git add -A` and a commit.
pub struct Work {
    pub(super) repository: Repository,
    /// These would be the parents of that commit. There are two while a merge is under way.
    parents: Vec<ObjectId>,
    tree: Option<ObjectId>,
    uncommitted: BTreeMap<BString, Version>,
    /// A worktree is merged with every other one, and most of those merges have the same base.
    changes_by_base: RefCell<BTreeMap<ObjectId, Changes>>,
}

pub(super) type Changes = Arc<BTreeMap<BString, Change>>;

/// Where to find what one side has at a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Version {
    Missing,
    Stored(Item),
    /// The file is in the worktree only, and is not read until it is needed.
    OnDisk(EntryKind),
}

impl From<Option<Item>> for Version {
    fn from(item: Option<Item>) -> Self {
        item.map_or(Self::Missing, Self::Stored)
    }
}

/// A file on disk may turn out to be the same as in the base.
#[derive(Clone, Copy)]
pub(super) struct Change {
    pub(super) old: Option<Item>,
    pub(super) new: Version,
}

impl Change {
    pub(super) fn is_addition(self) -> bool {
        self.old.is_none()
    }

    pub(super) fn is_deletion(self) -> bool {
        self.new == Version::Missing
    }
}

impl Work {
    /// Describes a worktree, given all or some of its changed files. The others count as committed.
    pub fn new(repository: Repository, changed: &[ChangedFile]) -> Result<Self> {
        let mut parents = Vec::from_iter(repository.head_commit()?);
        if let Some(merging) = repository.git.try_find_reference("MERGE_HEAD")? {
            parents.extend(merging.try_id().map(gix::Id::detach));
        }
        let mut work = Self::at(repository, parents)?;
        let index = work.repository.git.index_or_empty()?;
        let mut links = SymlinkCheck::new(work.repository.root.clone());
        for file in changed {
            let name = to_name(&file.path)?;
            let staged = work.repository.staged_file(&index, name.as_ref())?;
            let version = if file.is_unstaged || file.is_untracked {
                work.on_disk(&mut links, name.as_ref(), staged)?
            } else {
                staged.into()
            };
            work.uncommitted.insert(name, version);
        }
        Ok(work)
    }

    fn at(mut repository: Repository, parents: Vec<ObjectId>) -> Result<Self> {
        repository
            .git
            .object_cache_size_if_unset(OBJECT_CACHE_BYTES);
        Ok(Self {
            tree: repository.tree_of(parents.first().copied())?,
            repository,
            parents,
            uncommitted: BTreeMap::new(),
            changes_by_base: RefCell::default(),
        })
    }

    fn on_disk(
        &self,
        links: &mut SymlinkCheck,
        name: &BStr,
        staged: Option<Item>,
    ) -> Result<Version> {
        let file = links.verified_path(name);
        // For git too, a file is gone if it cannot be reached without following a link.
        let Ok(found) = file.and_then(gix::index::fs::Metadata::from_path_no_follow) else {
            return Ok(Version::Missing);
        };
        if found.is_dir() && staged.is_some_and(Item::is_submodule) {
            let (commit, kind) = (self.repository.submodule_commit(name)?, EntryKind::Commit);
            return Ok(commit.map(|id| Item { kind, id }).or(staged).into());
        }
        if !found.is_file() && !found.is_symlink() {
            return Ok(Version::Missing);
        }
        let can = self.repository.git.filesystem_options()?;
        let mut mode = staged.map_or(Mode::FILE, |item| Mode::from(EntryMode::from(item.kind)));
        if let Some(change) = mode.change_to_match_fs(&found, can.symlink, can.executable_bit) {
            mode = change.apply(mode);
        }
        Ok(Version::OnDisk(match mode {
            _ if found.is_symlink() => EntryKind::Link,
            Mode::SYMLINK => EntryKind::Link,
            Mode::FILE_EXECUTABLE => EntryKind::BlobExecutable,
            _ => EntryKind::Blob,
        }))
    }

    /// Returns the name and the work of the repository's default branch. That is the branch that
    /// `origin/HEAD` names, or else the first that exists of `init.defaultBranch`, `main` and `master`.
    pub fn default_branch(&self) -> Result<Option<(String, Self)>> {
        let git = &self.repository.git;
        let mut names = Vec::new();
        if let Some(head) = git.try_find_reference("refs/remotes/origin/HEAD")?
            && let Some(target) = head.target().try_name()
            && let Some(name) = target.as_bstr().strip_prefix(b"refs/remotes/origin/")
        {
            names.push(name.to_str_lossy().into_owned());
        }
        let configured = git.config_snapshot().string("init.defaultBranch");
        names.extend(configured.map(|name| name.to_string()));
        names.extend(["main", "master"].map(String::from));

        for name in names {
            let local = self.tip(&format!("refs/heads/{name}"))?;
            let remote = self.tip(&format!("refs/remotes/origin/{name}"))?;
            let (name, commit) = match (local, remote) {
                (Some(local), Some(remote)) if !self.is_behind(local, remote)? => (name, local),
                (_, Some(remote)) => (format!("origin/{name}"), remote),
                (Some(local), None) => (name, local),
                (None, None) => continue,
            };
            let (git, root) = (git.clone(), self.repository.root.clone());
            return Ok(Some((
                name,
                Self::at(Repository { git, root }, vec![commit])?,
            )));
        }
        Ok(None)
    }

    fn tip(&self, reference: &str) -> Result<Option<ObjectId>> {
        match self.repository.git.try_find_reference(reference)? {
            Some(mut reference) => Ok(Some(reference.peel_to_id()?.detach())),
            None => Ok(None),
        }
    }

    fn is_behind(&self, commit: ObjectId, other: ObjectId) -> Result<bool> {
        let base = self.repository.git.merge_base(commit, other)?;
        Ok(commit != other && base.is_some_and(|base| base == commit))
    }

    /// Returns whether a rebase is under way, so that some of the branch's commits are missing for now.
    pub fn is_rebasing(&self) -> bool {
        let directory = self.repository.git.git_dir();
        directory.join("rebase-merge").exists() || directory.join("rebase-apply").exists()
    }

    /// Returns the paths at which this work differs from the tree `base`.
    pub(super) fn changes_since(&self, base: ObjectId) -> Result<Changes> {
        if let Some(changes) = self.changes_by_base.borrow().get(&base) {
            return Ok(changes.clone());
        }
        let repository = &self.repository;
        let mut changes = BTreeMap::new();
        let before = repository.compare_trees(self.tree, Some(base), b"")?;
        let after = repository.compare_trees(Some(base), self.tree, b"")?;
        for ((name, old), new) in before.into_iter().zip(after.into_values()) {
            let new = new.into();
            changes.insert(name, Change { old, new });
        }
        for (name, &new) in &self.uncommitted {
            let old = match changes.remove(name) {
                Some(committed) => committed.old,
                None => repository.file_in(Some(base), name.as_ref())?,
            };
            if new != old.into() {
                changes.insert(name.clone(), Change { old, new });
            }
        }
        let changes = Arc::new(changes);
        self.changes_by_base
            .borrow_mut()
            .insert(base, changes.clone());
        Ok(changes)
    }

    /// Returns the trees of the latest commits that both histories have.
    pub(super) fn merge_bases(&self, other: &Self) -> Result<Vec<ObjectId>> {
        let (single, several) = if self.parents.len() > 1 {
            (other, self)
        } else {
            (self, other)
        };
        let Some(&head) = single
            .parents
            .first()
            .filter(|_| !several.parents.is_empty())
        else {
            return Ok(Vec::new());
        };
        let mut trees = Vec::new();
        for base in self
            .repository
            .git
            .merge_bases_many(head, &several.parents)?
        {
            trees.extend(self.repository.tree_of(Some(base.detach()))?);
        }
        Ok(trees)
    }
}
