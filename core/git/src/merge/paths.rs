//! Decides which files of the two sides belong together, and which of them conflict.

use std::collections::BTreeSet;

use gix::attrs::State;
use gix::bstr::{BStr, BString, ByteSlice};

use super::conflict::{Conflict, ConflictKind};
use super::lines::{self, Lines};
use super::renames::{self, Renames};
use super::side::{File, Side};
use super::work::Change;
use crate::Result;
use crate::content::is_binary;
use crate::repository::to_path;
use crate::trees::Item;

/// Each pair has a side's index and then the other side's.
const BOTH_WAYS: [(usize, usize); 2] = [(0, 1), (1, 0)];

pub(super) fn conflicts(sides: &mut [Side<'_>; 2]) -> Result<Vec<Conflict>> {
    let mut merger = Merger {
        sides,
        renames: Default::default(),
        dropped: Default::default(),
        merged_after_rename: BTreeSet::new(),
        conflicts: Vec::new(),
    };
    for (own, other) in BOTH_WAYS {
        merger.follow_renames(own, other)?;
    }
    let mut added = Vec::new();
    for name in merger.sides[0].paths_where(|_| true) {
        match merger.sides[1].changes.get(&name).map(|change| change.old) {
            Some(Some(old)) => merger.merge_existing(name.as_ref(), old)?,
            Some(None) => added.push(name),
            None => {}
        }
    }
    for name in added {
        merger.merge_added(name.as_ref())?;
    }
    for (own, other) in BOTH_WAYS {
        merger.find_files_in_the_way(own, other)?;
    }
    Ok(merger.conflicts)
}

struct Merger<'a, 'work> {
    sides: &'a mut [Side<'work>; 2],
    renames: [Renames; 2],
    /// Each side has these paths, but the merge moves or deletes them.
    dropped: [BTreeSet<BString>; 2],
    /// A file that both sides have changed ends up under each of these new names.
    merged_after_rename: BTreeSet<BString>,
    conflicts: Vec<Conflict>,
}

impl Merger<'_, '_> {
    /// Finds those of one side's renames that matter, and the other side's new files that they strand.
    fn follow_renames(&mut self, own: usize, other: usize) -> Result<()> {
        let mut sources = BTreeSet::from_iter(self.sides[own].paths_where(Change::is_deletion));
        sources.retain(|name| self.sides[other].changes.contains_key(name));
        let mut stranded = Vec::new();
        for name in self.sides[other].paths_where(Change::is_addition) {
            if let Some((directory, _)) = name.rsplit_once_str("/")
                && self.sides[own].has_removed(directory.as_bstr())?
            {
                sources.extend(
                    self.sides[own]
                        .changes_in(directory)
                        .map(|(name, _)| name.clone()),
                );
                stranded.push(([directory, b"/"].concat(), name));
            }
        }
        self.renames[own] = renames::find(&mut self.sides[own], &sources)?;
        for (directory, name) in stranded {
            if self.renames[own]
                .keys()
                .any(|source| source.starts_with(&directory))
            {
                self.report(
                    [name.as_ref(); 2],
                    ConflictKind::DirectoryRenamed,
                    Lines::default(),
                )?;
            }
        }
        Ok(())
    }

    /// Merges a file of the base that both sides have changed, renamed or deleted.
    fn merge_existing(&mut self, name: &BStr, old: Item) -> Result<()> {
        let names = [0, 1].map(|side| self.renames[side].get(name).cloned().unwrap_or(name.into()));
        let names = names.each_ref().map(|name| name.as_bstr());
        let is_renamed = names.map(|new| new != name);
        let files = [self.sides[0].file(names[0])?, self.sides[1].file(names[1])?];
        let mut is_changed = is_renamed;
        for (own, other) in BOTH_WAYS {
            is_changed[own] |= files[own].as_ref().is_none_or(|file| file.item != old);
            if is_renamed[other] || !is_changed[own] {
                self.dropped[own].insert(name.into());
            }
        }
        if is_changed != [true; 2] {
            return Ok(());
        }
        let [Some(ours), Some(theirs)] = files else {
            if self
                .sides
                .iter()
                .zip(names)
                .any(|(side, name)| !side.changes[name].is_deletion())
            {
                self.report(names, ConflictKind::Deleted, Lines::default())?;
            }
            return Ok(());
        };
        if is_renamed == [true; 2] && names[0] != names[1] {
            return self.report(names, ConflictKind::Renamed, Lines::default());
        }
        if is_renamed.contains(&true) {
            self.merged_after_rename
                .insert(names[usize::from(is_renamed[1])].into());
        }
        if let Some(lines) = self.merge_files(names[0], Some(old), ours, theirs)? {
            self.report(names, ConflictKind::BothChanged, lines)?;
        }
        Ok(())
    }

    /// Merges two files that have the same name, which is not in the base.
    fn merge_added(&mut self, name: &BStr) -> Result<()> {
        let conflict = if self.merged_after_rename.contains(name) {
            let [ours, theirs] = &self.renames;
            let mut to_this_name = ours.iter().filter(|(_, new)| *new == name);
            let is_same_rename = to_this_name.any(|(old, new)| theirs.get(old) == Some(new));
            (!is_same_rename).then(Lines::default)
        } else if let (Some(ours), Some(theirs)) =
            (self.sides[0].file(name)?, self.sides[1].file(name)?)
        {
            self.merge_files(name, None, ours, theirs)?
        } else {
            None
        };
        match conflict {
            Some(lines) => self.report([name; 2], ConflictKind::BothAdded, lines),
            None => Ok(()),
        }
    }

    /// Returns the lines that conflict, or `None` if the merge is clean.
    fn merge_files(
        &mut self,
        name: &BStr,
        old: Option<Item>,
        ours: File,
        theirs: File,
    ) -> Result<Option<Lines>> {
        let whole_file = Some(Lines::default());
        let old = old.filter(|old| is_same_type(*old, ours.item));
        if !is_same_type(ours.item, theirs.item)
            || (old.is_none() && ours.item.kind != theirs.item.kind)
        {
            return Ok(whole_file);
        }
        let ids = [ours.item.id, theirs.item.id];
        if ids[0] == ids[1] || old.is_some_and(|old| ids.contains(&old.id)) {
            return Ok(None);
        }
        let base = match old {
            Some(old) => self.sides[0].content(old.into())?,
            None => Some(Vec::new()),
        };
        let texts = [
            base,
            self.sides[0].content(ours)?,
            self.sides[1].content(theirs)?,
        ];
        let [Some(base), Some(ours), Some(theirs)] =
            texts.map(|text| text.filter(|text| !is_binary(text)))
        else {
            return Ok(whole_file);
        };
        // A driver of the user's own is a program, so its files are merged as plain text.
        Ok(match self.sides[0].merge_attribute(name)? {
            State::Unset => whole_file,
            State::Value(driver) if driver.as_ref().as_bstr() == "binary" => whole_file,
            State::Value(driver) if driver.as_ref().as_bstr() == "union" => None,
            _ => lines::conflicts(&base, &ours, &theirs, &|| self.sides[0].check_deadline())?,
        })
    }

    /// Finds one side's files that have the name of a directory in which the other has new work.
    fn find_files_in_the_way(&mut self, own: usize, other: usize) -> Result<()> {
        for name in self.sides[own].paths_where(|change| !change.is_deletion()) {
            let is_needed_as_directory =
                (self.sides[other].changes_in(&name)).any(|(inner, change)| {
                    !change.is_deletion() && !self.dropped[other].contains(inner)
                });
            if is_needed_as_directory && !self.dropped[own].contains(&name) {
                self.report(
                    [name.as_ref(); 2],
                    ConflictKind::FileAndDirectory,
                    Lines::default(),
                )?;
            }
        }
        Ok(())
    }

    fn report(&mut self, names: [&BStr; 2], kind: ConflictKind, lines: Lines) -> Result<()> {
        let paths = [to_path(names[0])?, to_path(names[1])?];
        self.conflicts.push(Conflict { paths, kind, lines });
        Ok(())
    }
}

/// Returns whether both are regular files, both links or both submodules.
fn is_same_type(one: Item, other: Item) -> bool {
    one.kind == other.kind || (one.is_regular() && other.is_regular())
}
