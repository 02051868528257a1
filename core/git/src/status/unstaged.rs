//! Compares the worktree with the index.

use std::io::ErrorKind;
use std::sync::atomic::AtomicBool;

use gix::bstr::{BStr, BString};
use gix::index::entry::{Stat, stat};
use gix::index::fs::Metadata;
use gix::index::{Entry, State};
use gix::status::plumbing::index_as_worktree::traits::{FastEq, SubmoduleStatus};
use gix::status::plumbing::index_as_worktree::{Change, Context, EntryStatus, Options, Recorder};
use gix::worktree::stack::state::attributes::Source;

use crate::content::{Attributes, is_forbidden_file};
use crate::repository::to_path;
use crate::{Repository, Result};

/// A thread costs more than it saves for fewer files than this.
const MIN_FILES_FOR_THREADS: usize = 500;

/// Returns the entries of `selected`, which is all or part of `index`, whose files have changed.
pub(super) fn find(
    repository: &Repository,
    index: &State,
    selected: &State,
    is_late: &AtomicBool,
) -> Result<Vec<BString>> {
    match compare(
        repository,
        index,
        selected,
        Source::WorktreeThenIdMapping,
        is_late,
    ) {
        Ok(changed) => return Ok(changed),
        Err(error) => log::debug!("comparing only what can be read: {error}"),
    }
    // One file that may not be read ends gix's whole comparison. Git goes on: it skips a file that it
    // cannot look at, and lists one that has been touched and that it cannot open.
    let (mut readable, mut changed) = (Vec::new(), Vec::new());
    let options = stat_options(repository)?;
    for entry in selected.entries() {
        let name = entry.path(selected);
        let file = repository.root.join(to_path(name)?);
        match Metadata::from_path_no_follow(&file) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {}
            Ok(found)
                if found.is_file()
                    && !is_untouched(&found, entry, options)
                    && is_forbidden_file(&file) =>
            {
                changed.push(name.to_owned());
            }
            _ => readable.push(entry),
        }
    }
    let readable = select(selected, &readable);
    // The file that may not be read could be a `.gitattributes`, so those come from the index now.
    changed.extend(compare(
        repository,
        index,
        &readable,
        Source::IdMapping,
        is_late,
    )?);
    Ok(changed)
}

/// Returns an index with only these entries of `index`, which must be in order.
pub(super) fn select(index: &State, entries: &[&Entry]) -> State {
    let mut selected = State::new(index.object_hash());
    selected.set_timestamp(index.timestamp());
    for entry in entries {
        let (stat, id, flags, mode) = (entry.stat, entry.id, entry.flags, entry.mode);
        selected.dangerously_push_entry(stat, id, flags, mode, entry.path(index));
    }
    selected
}

fn is_untouched(found: &Metadata, entry: &Entry, options: stat::Options) -> bool {
    Stat::from_fs(found).is_ok_and(|now| now.matches(&entry.stat, options))
}

/// Git refreshes the index when it finds a file unchanged, and this code may not. With whole
/// seconds, every file checked out in the index's own second would be read again each time.
fn stat_options(repository: &Repository) -> Result<stat::Options> {
    Ok(stat::Options {
        use_nsec: true,
        ..repository.git.stat_options()?
    })
}

fn compare(
    repository: &Repository,
    index: &State,
    selected: &State,
    source_of_attributes: Source,
    is_late: &AtomicBool,
) -> Result<Vec<BString>> {
    if selected.entries().is_empty() {
        return Ok(Vec::new());
    }
    let git = &repository.git;
    let mut attributes = Attributes::from_source(repository, index, source_of_attributes)?;
    let (filter, stack) = gix::filter::Pipeline::new(git, (*attributes.0).clone())?.into_parts();
    let stat = stat_options(repository)?;
    let mut recorder = Recorder::default();
    gix::status::plumbing::index_as_worktree(
        selected,
        &repository.root,
        &mut recorder,
        FastEq,
        EverySubmodule,
        git.objects.clone().into_arc()?,
        &mut gix::utils::progress::Discard,
        Context {
            pathspec: gix::pathspec::Search::from_specs([], None, &repository.root)?,
            stack,
            filter,
            should_interrupt: is_late,
        },
        Options {
            fs: git.filesystem_options()?,
            thread_limit: (selected.entries().len() < MIN_FILES_FOR_THREADS).then_some(1),
            stat,
            fscache: false,
        },
    )?;

    let mut changed = Vec::new();
    for record in recorder.records {
        let (entry, name) = (record.entry, record.relative_path);
        let is_changed = match record.status {
            EntryStatus::NeedsUpdate(_) => false,
            EntryStatus::Change(Change::SubmoduleModification(())) => repository
                .submodule_commit(name)?
                .is_some_and(|commit| commit != entry.id),
            EntryStatus::Change(Change::Modification {
                executable_bit_changed: false,
                ..
            }) if attributes.has_filter(name)? => {
                !is_clean_under_filter(repository, entry, name, stat)?
            }
            _ => true,
        };
        if is_changed {
            changed.push(name.to_owned());
        }
    }
    Ok(changed)
}

/// Only the filter could say what git would store for this file. Without it, the file is known to
/// be clean if it has not been touched since git looked, or if git stored its digest.
fn is_clean_under_filter(
    repository: &Repository,
    entry: &Entry,
    name: &BStr,
    options: stat::Options,
) -> Result<bool> {
    let file = repository.root.join(to_path(name)?);
    let found = Metadata::from_path_no_follow(&file)?;
    Ok(is_untouched(&found, entry, options)
        || (found.is_file() && repository.points_to(entry.id, &file)?))
}

/// Reports each submodule, since gix would open it with the programs that its own config names.
#[derive(Clone)]
struct EverySubmodule;

impl SubmoduleStatus for EverySubmodule {
    type Output = ();

    fn status(&mut self, _: &Entry, _: &BStr) -> gix::Result<Option<()>> {
        Ok(Some(()))
    }
}

impl Repository {
    /// Returns the commit that is checked out in a submodule, if one is.
    pub(crate) fn submodule_commit(&self, name: &BStr) -> Result<Option<gix::ObjectId>> {
        match Self::open(&self.root.join(to_path(name)?)) {
            Ok(submodule) => submodule.head_commit(),
            Err(error) => {
                log::debug!("taking a submodule as not checked out: {error}");
                Ok(None)
            }
        }
    }
}
