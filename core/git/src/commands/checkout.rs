//! Keeps the state of a checkout's watched files, as the commands of a line would leave it.
//!
//! Every watched file that has a change is loaded before the first command. So any other watched file
//! is the same in `HEAD`, in the index and on the disk, and is loaded only when a command rewrites it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use acc_platform::paths::{from_bytes, resolve, resolve_parent};
use acc_shell::Change;
use gix::bstr::BStr;
use gix::index::entry::{Flags, Stage};
use gix::objs::tree::EntryKind;

use super::error::Result;
use super::file::{Content, File, name_of};
use super::forecast::{Action, Effect};
use super::history::{History, Revision};
use super::watcher::{Watched, Watcher};
use crate::{ChangedFile, Repository};

/// Looking up many files decodes the same few directories again and again.
const OBJECT_CACHE_BYTES: usize = 16 << 20;

pub(super) struct Checkout {
    pub(super) history: History,
    root: PathBuf,
    deadline: Instant,
    watched_files: HashSet<PathBuf>,
    watched_trees: Vec<PathBuf>,
    pub(super) files: BTreeMap<PathBuf, File>,
    /// A command has committed or discarded the change of every tracked file that is not loaded.
    pub(super) has_only_untracked_changes: bool,
    /// This many of the line's changes are in `files`. It is `None` until the files are loaded.
    changes_seen: Option<usize>,
    versions: usize,
}

impl Checkout {
    pub(super) fn open(root: &Path, deadline: Instant, watcher: &mut dyn Watcher) -> Result<Self> {
        let mut repository = match watcher.open_repository(root) {
            Some(repository) => repository,
            None => Repository::open(root)?,
        };
        repository
            .git
            .object_cache_size_if_unset(OBJECT_CACHE_BYTES);
        Ok(Self {
            history: History::new(repository)?,
            root: root.to_owned(),
            deadline,
            watched_files: HashSet::new(),
            watched_trees: Vec::new(),
            files: BTreeMap::new(),
            has_only_untracked_changes: false,
            changes_seen: None,
            versions: 0,
        })
    }

    pub(super) fn git(&self) -> &gix::Repository {
        &self.history.repository.git
    }

    /// Loads the watched changes, and applies those of the line's `changes` that are new.
    pub(super) fn catch_up(&mut self, changes: &[Change], watcher: &mut dyn Watcher) -> Result<()> {
        if self.changes_seen.is_none() {
            self.load_watched_changes(watcher)?;
        }
        let seen = self.changes_seen.replace(changes.len());
        for change in &changes[seen.unwrap_or(0)..] {
            self.apply(change)?;
        }
        Ok(())
    }

    fn load_watched_changes(&mut self, watcher: &mut dyn Watcher) -> Result<()> {
        let Watched {
            files: listed,
            trees,
        } = watcher.watched(&self.root);
        (self.watched_files, self.watched_trees) = (listed.iter().cloned().collect(), trees);
        if !self.is_watching() {
            return Ok(());
        }
        let (mut changed, mut unknown) = (Vec::new(), Vec::new());
        for path in &listed {
            match watcher.known_change(&self.root, path) {
                Some(file) => changed.push(file),
                None => unknown.push(path.clone()),
            }
        }
        changed.extend(self.history.repository.changed_among(&unknown)?);
        self.load_changed(changed)?;
        if !self.watched_trees.is_empty() {
            // The listed files are still judged if a huge directory takes too long.
            match self
                .history
                .repository
                .changed_beneath(&self.watched_trees, self.deadline)
            {
                Ok(changed) => self.load_changed(changed)?,
                Err(error) => log::debug!("the watched directories count as unchanged: {error}"),
            }
        }
        // An ignored file has no change, but `git clean -x` takes it. A directory stands for its files.
        for path in [listed, self.watched_trees.clone()].concat() {
            if !self.files.contains_key(&path)
                && self.root.join(&path).symlink_metadata().is_ok()
                && !self.has_tracked(&path)?
                && self.history.repository.is_ignored(&path)?
            {
                let disk = self.new_version();
                let file = self.file_mut(&path);
                (file.disk, file.is_ignored) = (disk, true);
            }
        }
        Ok(())
    }

    /// Loads the changes of the files that are not watched too. That costs a walk of the checkout.
    pub(super) fn load_all_changes(&mut self) -> Result<()> {
        let mut changed = self.history.repository.changed_files(self.deadline)?;
        changed.retain(|file| !self.files.contains_key(&file.path));
        changed.retain(|file| file.is_untracked || !self.has_only_untracked_changes);
        self.load_changed(changed)
    }

    fn load_changed(&mut self, changed: Vec<ChangedFile>) -> Result<()> {
        let index = self.git().index_or_empty()?;
        for found in changed {
            let mut file = clean_file(&index, &found.path);
            if found.is_staged || file.index == Content::Promised {
                file.head = self.history.content_at_start(&found.path)?;
                file.base = file.head;
            }
            if found.is_unstaged || found.is_untracked || file.index == Content::Conflicted {
                let metadata = self.root.join(&found.path).symlink_metadata();
                file.disk = match metadata {
                    Ok(metadata) if !metadata.is_dir() => self.new_version(),
                    // The directory is a submodule or another repository, which is a checkout of its own.
                    Ok(_) if found.is_untracked || is_submodule(file.index) => continue,
                    _ => Content::Absent,
                };
            }
            self.files.insert(found.path, file);
        }
        Ok(())
    }

    /// Applies a change that another program of the line makes.
    fn apply(&mut self, change: &Change) -> Result<()> {
        let real = match change {
            Change::Replace(path) => resolve_parent(path),
            _ => resolve(change.path()),
        };
        let Ok(path) = real.strip_prefix(&self.root) else {
            return Ok(());
        };
        let path = &*acc_platform::paths::as_git_spells(path);
        // A path that exists is taken to be removed, and one that does not to be a destination.
        let is_removed = matches!(change, Change::Replace(_)) && real.symlink_metadata().is_ok();
        let disk = if is_removed {
            Content::Absent
        } else {
            self.new_version()
        };
        if !real.is_dir() && !self.files.contains_key(path) && !path.starts_with(".git") {
            let mut file = clean_file(&*self.git().index_or_empty()?, path);
            file.is_ignored = self.history.repository.is_ignored(path)?;
            self.files.insert(path.to_owned(), file);
        }
        for (known, file) in self.files.range_mut(path.to_owned()..) {
            if known != path && !(is_removed && known.starts_with(path)) {
                break;
            }
            (file.disk, file.is_changed_by_line) = (disk, true);
        }
        Ok(())
    }

    /// Loads the watched files without a change whose paths start with `prefix` and pass `is_wanted`.
    pub(super) fn load_tracked(
        &mut self,
        prefix: &BStr,
        mut is_wanted: impl FnMut(&Path) -> bool,
    ) -> Result<()> {
        if !self.is_watching() {
            return Ok(());
        }
        let index = self.git().index_or_empty()?;
        for entry in index.prefixed_entries(prefix).unwrap_or_default() {
            let path = from_bytes(entry.path(&index));
            if !entry.mode.is_submodule()
                && !entry.flags.contains(Flags::SKIP_WORKTREE)
                && self.is_watched(&path)
                && is_wanted(&path)
            {
                self.load(&index, path);
            }
        }
        Ok(())
    }

    /// Loads the watched ones among `paths`.
    pub(super) fn load_paths<'p>(
        &mut self,
        paths: impl Iterator<Item = &'p PathBuf>,
    ) -> Result<()> {
        let index = self.git().index_or_empty()?;
        for path in paths {
            if self.is_watched(path) {
                self.load(&index, path.clone());
            }
        }
        Ok(())
    }

    fn load(&mut self, index: &gix::index::State, path: PathBuf) {
        let file = clean_file(index, &path);
        self.files.entry(path).or_insert(file);
    }

    /// Returns what `revision` holds for each file that has a change or that differs from `HEAD`.
    pub(super) fn contents_of(&mut self, revision: Revision) -> Result<Vec<(PathBuf, Content)>> {
        if self.is_watching()
            && let Revision::Known { tree, .. } = revision
        {
            let different = self.history.differences(self.history.first_tree, tree)?;
            self.load_paths(different.keys())?;
        }
        let mut contents = Vec::new();
        for (path, file) in &self.files {
            let content = match revision {
                Revision::Known { tree, .. } => self.history.content_in(tree, path)?,
                Revision::Head | Revision::Unknown => file.head,
            };
            contents.push((path.clone(), content));
        }
        Ok(contents)
    }

    /// Returns whether the index has `path`, or a file beneath it.
    pub(super) fn has_tracked(&self, path: &Path) -> Result<bool> {
        let index = self.git().index_or_empty()?;
        let name = name_of(path);
        let mut loaded =
            (self.files.range(path.to_owned()..)).take_while(|(known, _)| known.starts_with(path));
        Ok(name.is_empty()
            || index.entry_range(name).is_some()
            || index.path_is_directory(name)
            || loaded.any(|(_, file)| file.is_tracked()))
    }

    pub(super) fn is_ignored(&self, path: &Path) -> Result<bool> {
        Ok(self.history.repository.is_ignored(path)?)
    }

    /// Returns the effects of deleting the whole checkout. Without force, git deletes none that has a change.
    pub(super) fn into_removal(
        mut self,
        is_forced: bool,
        watcher: &mut dyn Watcher,
    ) -> Result<Vec<Effect>> {
        self.load_watched_changes(watcher)?;
        if !is_forced && self.files.values().any(|file| !file.is_ignored) {
            return Ok(Vec::new());
        }
        self.load_tracked("".into(), |_| true)?;
        let mut effects = Vec::new();
        for (path, file) in &self.files {
            effects.push(Effect::new(path, Action::Discard, *file));
        }
        Ok(effects)
    }

    /// Returns a copy of the loaded files, so that a command can change them while it goes through them.
    pub(super) fn snapshot(&self) -> Vec<(PathBuf, File)> {
        self.files.clone().into_iter().collect()
    }

    pub(super) fn file(&self, path: &Path) -> File {
        self.files.get(path).copied().unwrap_or_default()
    }

    pub(super) fn file_mut(&mut self, path: &Path) -> &mut File {
        self.files.entry(path.to_owned()).or_default()
    }

    /// Returns content that differs from all other content.
    pub(super) fn new_version(&mut self) -> Content {
        self.versions += 1;
        Content::Other(self.versions)
    }

    fn is_watching(&self) -> bool {
        !self.watched_files.is_empty() || !self.watched_trees.is_empty()
    }

    fn is_watched(&self, path: &Path) -> bool {
        self.watched_files.contains(path)
            || self.watched_trees.iter().any(|tree| path.starts_with(tree))
    }
}

fn is_submodule(content: Content) -> bool {
    matches!(content, Content::Stored(_, EntryKind::Commit))
}

/// Returns the state of a file that is everywhere as the index has it.
fn clean_file(index: &gix::index::State, path: &Path) -> File {
    let entry = (index.entry_range(name_of(path))).map(|range| index.entry(range.start));
    let content = match entry {
        None => Content::Absent,
        Some(entry) if entry.flags.contains(Flags::INTENT_TO_ADD) => Content::Promised,
        Some(entry) => match entry.mode.to_tree_entry_mode() {
            Some(mode) if entry.stage() == Stage::Unconflicted => {
                Content::Stored(entry.id, mode.kind())
            }
            _ => Content::Conflicted,
        },
    };
    File {
        base: content,
        head: content,
        index: content,
        disk: content,
        was_in_index: entry.is_some(),
        ..File::default()
    }
}
