//! Reads revisions and their files, and keeps track of where a line's commands have taken `HEAD`.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use acc_platform::paths::from_bytes;
use acc_shell::UNKNOWN;
use gix::ObjectId;

use super::error::Result;
use super::file::{Content, name_of};
use crate::Repository;
use crate::trees::Item;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Revision {
    /// This is `HEAD`, wherever the line has taken it.
    Head,
    Known {
        tree: ObjectId,
        commit: Option<ObjectId>,
    },
    /// The revision will be known only when the line runs. It is taken to hold what `HEAD` does.
    Unknown,
}

pub(super) struct History {
    pub(super) repository: Repository,
    /// This is the tree of `HEAD` before the line has run.
    pub(super) first_tree: ObjectId,
    /// This is the commit that `HEAD` is at, if it exists already.
    pub(super) head: Option<ObjectId>,
    has_head_moved: bool,
    /// The line has fetched, so there may be references that are not there yet.
    pub(super) has_fetched: bool,
    /// The line has made these references. `-` is the branch that it has left last.
    pub(super) new_references: HashMap<String, Revision>,
}

impl History {
    pub(super) fn new(repository: Repository) -> Result<Self> {
        let first_tree = repository.git.head_tree_id_or_empty()?.detach();
        let head = repository.head_commit()?;
        Ok(Self {
            repository,
            first_tree,
            head,
            has_head_moved: false,
            has_fetched: false,
            new_references: HashMap::new(),
        })
    }

    /// Returns the revision that `name` means now, or `None` if there is none.
    pub(super) fn find(&self, name: &str) -> Option<Revision> {
        if let Some(revision) = self.new_references.get(name) {
            return Some(*revision);
        }
        let is_from_head = name.starts_with("HEAD") || name.starts_with(['@', '-']);
        match name {
            "HEAD" | "@" => Some(Revision::Head),
            _ if name.contains(UNKNOWN) => Some(Revision::Unknown),
            _ if self.has_head_moved && (is_from_head || name == "ORIG_HEAD") => {
                Some(Revision::Unknown)
            }
            "-" => self.parse("@{-1}"),
            // As a revision, `:/TEXT` searches every commit message. It is meant as a pathspec.
            _ if name.starts_with(':') => None,
            _ => self.parse(name),
        }
    }

    /// Does what [`Self::find`] does, where `name` can be nothing but a revision.
    pub(super) fn expect(&self, name: &str) -> Option<Revision> {
        let fetched = self.has_fetched.then_some(Revision::Unknown);
        self.find(name).or(fetched)
    }

    /// Returns the branch of a remote from which `git switch NAME` would make a local one.
    pub(super) fn find_on_remote(&self, name: &str) -> Option<Revision> {
        let remotes = self.repository.git.remote_names();
        let mut remotes = remotes.iter();
        remotes.find_map(|remote| self.parse(&format!("refs/remotes/{remote}/{name}")))
    }

    /// A name that cannot be parsed is no revision, which is an answer and not an error.
    fn parse(&self, name: &str) -> Option<Revision> {
        let object = self
            .repository
            .git
            .rev_parse_single(name)
            .ok()?
            .object()
            .ok()?;
        let commit = object.clone().peel_to_commit().ok();
        Some(Revision::Known {
            tree: object.peel_to_tree().ok()?.id,
            commit: commit.map(|commit| commit.id),
        })
    }

    /// Returns the revision that `HEAD` is at, in a form that stays true after it has moved on.
    pub(super) fn current(&self) -> Revision {
        let known = self.head.and_then(|head| self.parse(&head.to_string()));
        known.unwrap_or(Revision::Unknown)
    }

    pub(super) fn move_head(&mut self, revision: Revision) {
        if revision != Revision::Head {
            (self.head, self.has_head_moved) = (self.commit_of(revision), true);
        }
    }

    pub(super) fn commit_of(&self, revision: Revision) -> Option<ObjectId> {
        match revision {
            Revision::Head => self.head,
            Revision::Known { commit, .. } => commit,
            Revision::Unknown => None,
        }
    }

    /// Returns the newest commit that `revision` shares with `HEAD`.
    pub(super) fn merge_base(&self, revision: Revision) -> Result<Option<ObjectId>> {
        let (Some(head), Some(other)) = (self.head, self.commit_of(revision)) else {
            return Ok(None);
        };
        Ok(self
            .repository
            .git
            .merge_base(head, other)?
            .map(gix::Id::detach))
    }

    pub(super) fn tree_of(&self, commit: ObjectId) -> Result<ObjectId> {
        Ok(self.repository.git.find_commit(commit)?.tree_id()?.detach())
    }

    /// Returns the tree of a commit's parent, counted from 0, or the empty tree if there is none.
    pub(super) fn parent_tree(&self, commit: ObjectId, number: usize) -> Result<ObjectId> {
        match self
            .repository
            .git
            .find_commit(commit)?
            .parent_ids()
            .nth(number)
        {
            Some(parent) => self.tree_of(parent.detach()),
            None => Ok(self.empty_tree()),
        }
    }

    pub(super) fn empty_tree(&self) -> ObjectId {
        ObjectId::empty_tree(self.repository.git.object_hash())
    }

    pub(super) fn content_at_start(&self, path: &Path) -> Result<Content> {
        self.content_in(self.first_tree, path)
    }

    pub(super) fn content_in(&self, tree: ObjectId, path: &Path) -> Result<Content> {
        Ok(content_of(
            self.repository.file_in(Some(tree), name_of(path))?,
        ))
    }

    /// Returns the files that differ between two trees, with what the second holds for each.
    pub(super) fn differences(
        &self,
        from: ObjectId,
        to: ObjectId,
    ) -> Result<BTreeMap<PathBuf, Content>> {
        let mut files = BTreeMap::new();
        for (name, item) in self.repository.compare_trees(Some(from), Some(to), b"")? {
            if !item.is_some_and(Item::is_submodule) {
                files.insert(from_bytes(&name), content_of(item));
            }
        }
        Ok(files)
    }
}

fn content_of(item: Option<Item>) -> Content {
    item.map_or(Content::Absent, |item| Content::Stored(item.id, item.kind))
}
