//! Looks into committed trees. A comparison skips every directory that is the same on both sides.

use std::collections::BTreeMap;

use gix::ObjectId;
use gix::bstr::{BStr, BString, ByteSlice};
use gix::objs::tree::EntryKind;

use crate::{Repository, Result};

/// What a tree holds under one name.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Item {
    pub(crate) kind: EntryKind,
    pub(crate) id: ObjectId,
}

impl Item {
    pub(crate) fn is_regular(self) -> bool {
        matches!(self.kind, EntryKind::Blob | EntryKind::BlobExecutable)
    }

    pub(crate) fn is_submodule(self) -> bool {
        self.kind == EntryKind::Commit
    }
}

/// The contents of one directory, by name.
#[derive(Default)]
pub(crate) struct Listing {
    pub(crate) files: BTreeMap<BString, Item>,
    pub(crate) directories: BTreeMap<BString, ObjectId>,
}

/// The files that differ between two trees, each as the newer tree has it.
pub(crate) type Differences = BTreeMap<BString, Option<Item>>;

/// In these functions, a tree that is `None` is empty.
impl Repository {
    pub(crate) fn tree_of(&self, commit: Option<ObjectId>) -> Result<Option<ObjectId>> {
        match commit {
            Some(commit) => Ok(Some(self.git.find_commit(commit)?.tree_id()?.detach())),
            None => Ok(None),
        }
    }

    /// Returns the file, link or submodule at `path`.
    pub(crate) fn file_in(&self, tree: Option<ObjectId>, path: &BStr) -> Result<Option<Item>> {
        let item = self.item_in(tree, path)?;
        Ok(item.filter(|item| item.kind != EntryKind::Tree))
    }

    /// Returns whatever is at `path`, which may be a directory.
    pub(crate) fn item_in(&self, tree: Option<ObjectId>, path: &BStr) -> Result<Option<Item>> {
        let kind = EntryKind::Tree;
        let mut found = tree.map(|id| Item { kind, id });
        for name in path.split_str("/") {
            let Some(directory) = found.filter(|item| item.kind == EntryKind::Tree) else {
                return Ok(None);
            };
            let directory = self.git.find_tree(directory.id)?;
            found = directory.find_entry(name).map(|entry| Item {
                kind: entry.mode().kind(),
                id: entry.object_id(),
            });
        }
        Ok(found)
    }

    pub(crate) fn list(&self, tree: Option<ObjectId>) -> Result<Listing> {
        let mut listing = Listing::default();
        let Some(tree) = tree else { return Ok(listing) };
        for entry in self.git.find_tree(tree)?.decode()?.entries {
            let (name, id) = (entry.filename.to_owned(), entry.oid.to_owned());
            let kind = entry.mode.kind();
            if kind == EntryKind::Tree {
                listing.directories.insert(name, id);
            } else {
                listing.files.insert(name, Item { kind, id });
            }
        }
        Ok(listing)
    }

    /// Compares two trees of the directory `prefix`, which is empty or ends with a slash.
    pub(crate) fn compare_trees(
        &self,
        old: Option<ObjectId>,
        new: Option<ObjectId>,
        prefix: &[u8],
    ) -> Result<Differences> {
        let mut differences = Differences::new();
        let mut pending = vec![(old, new, prefix.to_vec())];
        while let Some((old, new, prefix)) = pending.pop() {
            if old == new {
                continue;
            }
            let (mut old, new) = (self.list(old)?, self.list(new)?);
            for (name, file) in new.files {
                if old.files.remove(&name) != Some(file) {
                    differences.insert([&prefix, &name[..]].concat().into(), Some(file));
                }
            }
            for name in old.files.into_keys() {
                differences.insert([&prefix, &name[..]].concat().into(), None);
            }
            for (name, tree) in new.directories {
                let before = old.directories.remove(&name);
                pending.push((before, Some(tree), [&prefix, &name[..], b"/"].concat()));
            }
            for (name, tree) in old.directories {
                pending.push((Some(tree), None, [&prefix, &name[..], b"/"].concat()));
            }
        }
        Ok(differences)
    }
}
