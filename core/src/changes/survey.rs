//! Asks git which files differ from `HEAD`, to find what scripts have written and which changes are over.

use std::collections::{BTreeSet, HashSet};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use acc_git::ChangedFile;
use acc_platform::files::{self, FileTime};
use acc_platform::lock::{self, Lock};

use super::keys::{AuthorId, Digest};
use super::observe::{Found, is_in_forbidden_directory};
use super::records::{Change, Record};
use super::{Ledger, Ledgers};
use crate::Result;

/// A hook or a command gives a survey this long, and otherwise answers from what is recorded.
const SURVEY_TIMEOUT: Duration = Duration::from_millis(1500);
/// Nobody waits for a survey in the background, so it may take this long.
const BACKGROUND_TIMEOUT: Duration = Duration::from_mins(2);

impl Ledger<'_> {
    /// Returns every change that has an author, as it is now.
    pub(crate) fn current_changes(&mut self) -> Result<Vec<(PathBuf, Change)>> {
        self.current_changes_under(Path::new(""), |change| !change.authors.is_empty())
    }

    /// Returns every change that has an author, as it was last seen. Some may be over.
    pub(crate) fn recorded_changes(&self) -> Vec<(PathBuf, Change)> {
        let mut recorded = Vec::new();
        for (path, change) in &self.state.changes {
            if !change.authors.is_empty() {
                recorded.push((path.into(), change.clone()));
            }
        }
        recorded
    }

    /// Returns the changes to `path` and beneath it that `is_wanted` accepts, as they are now. Git is
    /// asked only if there are any, and about all files only if a script may have written more.
    pub(crate) fn current_changes_under(
        &mut self,
        path: &Path,
        is_wanted: impl Fn(&Change) -> bool,
    ) -> Result<Vec<(PathBuf, Change)>> {
        let is_directory = self
            .root
            .join(path)
            .symlink_metadata()
            .is_ok_and(|it| it.is_dir());
        let is_surveyed = is_directory
            && self.state.calls.iter().any(|call| call.needs_survey)
            && self.survey_in_time();
        if !is_surveyed {
            let mut paths = self.known_paths_under(path);
            if !is_directory {
                paths.insert(path.to_owned());
            }
            self.observe(&Vec::from_iter(paths))?;
            let wanted = self
                .state
                .changes_under(path)
                .filter(|(_, change)| is_wanted(change));
            let wanted: Vec<_> = wanted.map(|(path, _)| path.to_owned()).collect();
            self.end_if_over(&wanted)?;
        }
        let wanted = self
            .state
            .changes_under(path)
            .filter(|(_, change)| is_wanted(change));
        Ok(wanted
            .map(|(path, change)| (path.to_owned(), change.clone()))
            .collect())
    }

    /// Returns the changed files under `path`, and those that a call whose end was not reported meant to write.
    fn known_paths_under(&self, path: &Path) -> BTreeSet<PathBuf> {
        let changed = self
            .state
            .changes_under(path)
            .map(|(path, _)| path.to_owned());
        let mut paths: BTreeSet<_> = changed.collect();
        for call in self.state.calls.iter().filter(|call| call.is_pending()) {
            let written = call.writes.iter().map(|write| PathBuf::from(&write.path));
            paths.extend(written.filter(|written| written.starts_with(path)));
        }
        paths
    }

    /// Ends those of these changes that are committed, put back or ignored.
    fn end_if_over(&mut self, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let changed: HashSet<_> = match self.repository()? {
            Some(repository) => {
                let files = repository.changed_among(paths)?;
                self.remember_answer(files)
            }
            None => self.existing(paths),
        };
        for path in paths {
            if !changed.contains(path) && !is_in_forbidden_directory(&self.root.join(path)) {
                self.end(path);
            }
        }
        self.note_new_head(&changed);
        Ok(())
    }

    /// Keeps what git has said of these changed files, and returns their paths.
    fn remember_answer(&mut self, files: Vec<ChangedFile>) -> HashSet<PathBuf> {
        let paths = files.iter().map(|file| file.path.clone()).collect();
        let by_path = files.into_iter().map(|file| (file.path.clone(), file));
        self.seen_by_git.extend(by_path);
        paths
    }

    /// Outside git, a file that a session has written counts as changed for as long as it exists.
    fn existing(&self, paths: &[PathBuf]) -> HashSet<PathBuf> {
        let existing = paths
            .iter()
            .filter(|path| Found::at(&self.root.join(path)).stamp.is_some());
        existing.cloned().collect()
    }

    /// Makes sure that the peers' work is recorded and copied, before `caller` runs a command that could
    /// destroy it. The hooks after their own calls have usually seen to that.
    pub(crate) fn prepare_for_script(&mut self, caller: AuthorId) -> Result<()> {
        let is_behind = (self.state.calls.iter())
            .any(|call| call.author != caller && call.needs_survey && call.end.is_some());
        if is_behind && self.is_shared() {
            self.survey_in_time();
        }
        if self.is_shared() {
            self.catch_up_with_the_person(caller)?;
        }
        let mut paths = Vec::new();
        for (path, change) in &self.state.changes {
            if change.has_author_besides(caller) && self.needs_copy(change) {
                paths.push(PathBuf::from(path));
            }
        }
        for call in self.state.calls.iter() {
            if call.author != caller && call.is_pending() {
                paths.extend(call.writes.iter().map(|write| PathBuf::from(&write.path)));
            }
        }
        self.observe(&paths)
    }

    /// Looks at the peers' files that git has put back or committed with no hook to report it.
    /// Once a script of `caller` has written them, that could no longer be told from its own doing.
    fn catch_up_with_the_person(&mut self, caller: AuthorId) -> Result<()> {
        let (mut paths, head) = (Vec::new(), self.head());
        // Git writes its index when it puts a file back, so most hooks need not look at every file.
        let scripts = self.state.calls.iter().filter(|call| call.may_write_more);
        let last_look = scripts.map(|call| call.start).max();
        if last_look.is_none() || self.index_changed_at() >= last_look {
            paths = self.disturbed_files(caller)?;
        }
        for (path, change) in &self.state.changes {
            if change.head != head && change.has_author_besides(caller) {
                paths.push(PathBuf::from(path));
            }
        }
        paths.sort();
        paths.dedup();
        self.observe(&paths)?;
        self.end_if_over(&paths)
    }

    /// Returns whether a survey is worth starting once this hook has replied.
    pub(crate) fn wants_survey(&self) -> bool {
        if self.state.is_bloated() {
            return true;
        }
        // A session that is alone needs no copies, but those that exist must go once they are committed.
        self.is_repository()
            && self.state.calls.last_unsurveyed_end().is_some()
            && (self.is_shared() || self.has_copies())
    }

    fn has_copies(&self) -> bool {
        let mut changes = self.state.changes.values();
        changes.any(|change| change.is_copied && change.digest.is_some())
    }

    /// Returns whether the survey was finished in time. If not, or if one unreadable file has ended
    /// it, the changes that are known already must still be protected.
    fn survey_in_time(&mut self) -> bool {
        let surveyed = self.survey(Instant::now() + SURVEY_TIMEOUT);
        if let Err(error) = &surveyed {
            log::debug!("the survey was given up: {error}");
        }
        surveyed.is_ok()
    }

    fn survey(&mut self, deadline: Instant) -> Result<()> {
        log::debug!("surveying `{}`", self.root.display());
        let surveyed_until = self.state.calls.last_unsurveyed_end();
        let known = Vec::from_iter(self.known_paths_under(Path::new("")));
        let changed = match self.repository()? {
            Some(repository) => {
                let files = repository.changed_files(deadline)?;
                self.remember_answer(files)
            }
            None => self.existing(&known),
        };
        // A call that started meanwhile may have written some of these files.
        self.refresh()?;
        let mut over = known;
        over.retain(|path| !changed.contains(path));
        let mut all: Vec<_> = changed.iter().chain(&over).cloned().collect();
        all.sort_by(|left, right| left.as_os_str().cmp(right.as_os_str()));
        self.observe(&all)?;
        // Git's answer is old by now, so a change is ended only after asking again.
        self.end_if_over(&over)?;
        for path in &changed {
            self.note_if_deleted_by_the_person(path);
        }
        self.note_new_head(&changed);
        if let Some(time) = surveyed_until {
            self.record(Record::Surveyed(time));
        }
        Ok(())
    }

    /// A deleted file has no time of its own, so one that nobody is known to have deleted is
    /// recorded. Otherwise the next command that touched its directory would be blamed.
    fn note_if_deleted_by_the_person(&mut self, path: &Path) {
        if !self.state.changes.contains_key(path.as_os_str())
            && Found::at(&self.root.join(path)).stamp.is_none()
        {
            let change = Change {
                authors: Vec::new(),
                since: FileTime::now(),
                stamp: None,
                digest: None,
                head: self.head(),
                is_copied: true,
            };
            self.record(Record::Changed(path.into(), change));
        }
    }

    /// Notes which changes have outlasted a commit, as one does of which only a part was committed.
    fn note_new_head(&mut self, changed: &HashSet<PathBuf>) {
        let head = self.head();
        for path in changed {
            if let Some(change) = self.state.changes.get(path.as_os_str())
                && change.head != head
            {
                let head = head.clone();
                self.record(Record::Changed(
                    path.into(),
                    Change {
                        head,
                        ..change.clone()
                    },
                ));
            }
        }
    }

    /// Removes the copies whose content is committed, and those that are too old or too many.
    pub(super) fn remove_needless_copies(&self) -> Result<()> {
        if !self.ledgers.keeps_copies {
            return Ok(files::remove(&self.copies().0)?);
        }
        for copy in self.copies().list()? {
            let (path, Some(repository)) = (Path::new(&copy.path), self.repository()?) else {
                return Ok(());
            };
            // The file itself is looked at too, since git may have converted its line endings.
            let content = match self.state.changes.get(&copy.path) {
                Some(change) if change.digest == Some(copy.digest) => continue,
                None if repository.changed_among(&[path.to_owned()])?.is_empty() => {
                    let file = self.root.join(path);
                    Found::at(&file).content(&file)
                }
                _ => None,
            };
            let versions = [content, repository.committed("HEAD", path)?];
            if versions
                .iter()
                .flatten()
                .any(|bytes| Digest::of(bytes) == copy.digest)
            {
                self.copies().remove(path, copy.digest)?;
            }
        }
        Ok(())
    }
}

impl Ledgers<'_> {
    /// Surveys a checkout and tidies its ledger, in a process that nobody waits for. Unless
    /// `is_forced`, it does nothing if another such process has done the work meanwhile.
    pub(crate) fn survey_in_background(&self, root: &Path, is_forced: bool) -> Result<()> {
        let Some(_lock) = self.lock(root, BACKGROUND_TIMEOUT)? else {
            return Ok(());
        };
        let Some(mut ledger) = self.open(root)? else {
            return Ok(());
        };
        if !is_forced && !ledger.wants_survey() {
            return Ok(());
        }
        ledger.remember_root()?;
        let surveyed_until = ledger.state.calls.last_unsurveyed_end();
        let result = ledger.survey(Instant::now() + BACKGROUND_TIMEOUT);
        // In a repository that cannot be read, the calls would otherwise pile up for ever.
        if let (Err(_), Some(time)) = (&result, surveyed_until) {
            ledger.record(Record::Surveyed(time));
        }
        ledger.save()?;
        let removed = ledger.remove_needless_copies();
        if ledger.state.is_bloated() {
            ledger.compact()?;
        }
        result.and(removed)
    }

    /// Locks a checkout's ledger against being rewritten or removed, if it has one and that takes
    /// less than `timeout`. Hooks append to it meanwhile.
    pub(super) fn lock(&self, root: &Path, timeout: Duration) -> Result<Option<std::fs::File>> {
        let Some(directory) = self.directory_of(root) else {
            return Ok(None);
        };
        let directory = std::fs::File::open(directory);
        match directory.and_then(|file| lock::acquire(file, Lock::Exclusive, timeout)) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::TimedOut) => {
                Ok(None)
            }
            result => Ok(Some(result?)),
        }
    }
}
