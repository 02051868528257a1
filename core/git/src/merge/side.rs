//! Lists what one side of a merge has changed since the merge base, and reads those files on demand.

use std::path::PathBuf;
use std::time::Instant;

use gix::ObjectId;
use gix::attrs::State;
use gix::bstr::{BStr, BString};

use super::work::{Change, Changes, Version, Work};
use crate::content::{Attributes, MAX_TEXT_BYTES, Reader};
use crate::repository::to_path;
use crate::trees::Item;
use crate::{Error, Result};

pub(super) struct Side<'a> {
    work: &'a Work,
    base: ObjectId,
    pub(super) changes: Changes,
    deadline: Instant,
    // Most merges read no file, so these two are made on first use.
    reader: Option<Reader<'a>>,
    attributes: Option<Attributes<'a>>,
}

pub(super) struct File {
    pub(super) item: Item,
    /// The content is here if it came from the worktree, and otherwise in the repository.
    content: Option<Vec<u8>>,
}

impl From<Item> for File {
    fn from(item: Item) -> Self {
        let content = None;
        Self { item, content }
    }
}

impl<'a> Side<'a> {
    pub(super) fn new(work: &'a Work, base: ObjectId, deadline: Instant) -> Result<Self> {
        Ok(Self {
            work,
            base,
            changes: work.changes_since(base)?,
            deadline,
            reader: None,
            attributes: None,
        })
    }

    pub(super) fn changed_paths(&self) -> Result<Vec<PathBuf>> {
        self.changes
            .keys()
            .map(|name| to_path(name.as_ref()))
            .collect()
    }

    /// Returns the paths whose change `is_wanted` accepts.
    pub(super) fn paths_where(&self, is_wanted: fn(Change) -> bool) -> Vec<BString> {
        let wanted = self
            .changes
            .iter()
            .filter(|(_, change)| is_wanted(**change));
        wanted.map(|(name, _)| name.clone()).collect()
    }

    pub(super) fn changes_in(&self, directory: &[u8]) -> impl Iterator<Item = (&BString, &Change)> {
        let prefix = BString::from([directory, b"/"].concat());
        let from_prefix = self.changes.range(prefix.clone()..);
        from_prefix.take_while(move |(name, _)| name.starts_with(&prefix))
    }

    /// Returns whether the base has this directory, and this side has no file left in it.
    pub(super) fn has_removed(&self, directory: &BStr) -> Result<bool> {
        let count = self.changes_in(directory).count();
        if count == 0
            || !self
                .changes_in(directory)
                .all(|(_, change)| change.is_deletion())
        {
            return Ok(false);
        }
        let repository = &self.work.repository;
        let tree = repository
            .item_in(Some(self.base), directory)?
            .map(|tree| tree.id);
        Ok(repository.compare_trees(None, tree, b"")?.len() == count)
    }

    /// Returns this side's file at a changed path.
    pub(super) fn file(&mut self, name: &BStr) -> Result<Option<File>> {
        self.check_deadline()?;
        let kind = match self.changes[name].new {
            Version::Missing => return Ok(None),
            Version::Stored(item) => return Ok(Some(item.into())),
            Version::OnDisk(kind) => kind,
        };
        let reader = match &mut self.reader {
            Some(reader) => reader,
            empty => empty.insert(Reader::new(&self.work.repository)?),
        };
        let (id, content) = reader.read(name)?;
        let item = Item { kind, id };
        Ok(Some(File { item, content }))
    }

    /// Returns the content of a regular file, unless it is too large to hold in memory.
    pub(super) fn content(&self, file: File) -> Result<Option<Vec<u8>>> {
        if !file.item.is_regular() {
            return Ok(None);
        }
        if file.content.is_some() {
            return Ok(file.content);
        }
        let repository = &self.work.repository;
        match repository.git.try_find_header(file.item.id)? {
            Some(header) if header.size() <= MAX_TEXT_BYTES => {
                Ok(Some(repository.blob(file.item.id)?))
            }
            // A partial clone has not fetched the blob, or it is a very large file on disk.
            _ => Ok(None),
        }
    }

    /// Returns what `.gitattributes` says about how to merge a file.
    pub(super) fn merge_attribute(&mut self, name: &BStr) -> Result<State> {
        let repository = &self.work.repository;
        let attributes = match &mut self.attributes {
            Some(attributes) => attributes,
            empty => empty.insert(Attributes::new(
                repository,
                &*repository.git.index_or_empty()?,
            )?),
        };
        attributes.get(name, "merge")
    }

    pub(super) fn check_deadline(&self) -> Result<()> {
        if Instant::now() >= self.deadline {
            return Err(Error::TimedOut(self.work.repository.root.clone()));
        }
        Ok(())
    }
}
