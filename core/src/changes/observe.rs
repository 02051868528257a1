//! Compares files with what the ledger knows of them. A file that differs gets its author, a copy while
//! the checkout is shared, and a notice to both sessions if one has altered the other's work.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use acc_platform::files::{self, FileTime, Stamp};

use super::calls::{Call, Extent};
use super::copies::{Kept, MAX_FILE_BYTES};
use super::keys::{AuthorId, Digest, Key};
use super::records::{Change, Record};
use super::{Ledger, wording};
use crate::Result;

/// Holds a file as it is now.
pub(super) struct Found {
    /// A missing file has no stamp, and neither has a directory.
    pub(super) stamp: Option<Stamp>,
    /// For a missing file this is when its directory last changed, which is the best that is known.
    changed_at: FileTime,
    /// Only a regular file has a mode here.
    mode: Option<u32>,
}

impl Found {
    pub(super) fn at(file: &Path) -> Self {
        let mut existing = file.ancestors().map(Path::symlink_metadata).enumerate();
        // The directory `/` is always there.
        let Some((depth, Ok(metadata))) = existing.find(|(_, metadata)| metadata.is_ok()) else {
            unreachable!("the path is absolute");
        };
        Self {
            stamp: (depth == 0 && !metadata.is_dir()).then(|| Stamp::of(&metadata)),
            changed_at: FileTime::of_change(&metadata),
            mode: (depth == 0 && metadata.is_file()).then(|| files::mode(&metadata)),
        }
    }

    /// Reads the file, if it is a regular one that is small enough to be copied.
    pub(super) fn content(&self, file: &Path) -> Option<Vec<u8>> {
        if self.mode.is_none() || self.stamp?.length > MAX_FILE_BYTES {
            return None;
        }
        let content = files::read_start(file, MAX_FILE_BYTES + 1);
        let content =
            content.inspect_err(|error| log::debug!("a changed file is not read: {error}"));
        content
            .ok()
            .filter(|bytes| bytes.len() as u64 <= MAX_FILE_BYTES)
    }
}

/// Returns whether a directory that may not be entered hides `file`, which then only looks deleted.
pub(super) fn is_in_forbidden_directory(file: &Path) -> bool {
    let found = file.symlink_metadata();
    found.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
}

/// Holds the files that a command has altered, by who ran it, when it started and whose work they were.
type Altered = BTreeMap<(AuthorId, FileTime, AuthorId), AlteredFiles>;

#[derive(Default)]
struct AlteredFiles {
    all: Vec<PathBuf>,
    /// These have a copy of the work that was altered.
    restorable: Vec<PathBuf>,
}

impl Ledger<'_> {
    /// Brings the ledger up to date on these files, whose paths are relative to the top of the checkout.
    pub(crate) fn observe(&mut self, paths: &[PathBuf]) -> Result<()> {
        let mut altered = Altered::new();
        let result = (paths.iter()).try_for_each(|path| self.observe_file(path, &mut altered));
        for ((writer, start, peer), files) in altered {
            self.tell_of_alteration(writer, start, peer, &files);
        }
        result
    }

    /// Returns the files that `caller` shares with others or has no part in, and that have changed
    /// since they were last seen. This takes one `stat` for each.
    pub(super) fn disturbed_files(&self, caller: AuthorId) -> Result<Vec<PathBuf>> {
        let (root, mut disturbed) = (files::Directory::open(&self.root)?, Vec::new());
        for (path, change) in &self.state.changes {
            if change.has_author_besides(caller) && root.stamp_of(path.as_ref()) != change.stamp {
                disturbed.push(path.into());
            }
        }
        Ok(disturbed)
    }

    /// Looks at what a call that has just ended is known to have written.
    pub(crate) fn observe_writes_of(&mut self, call: &Call) -> Result<()> {
        let mut paths = Vec::new();
        for write in &call.writes {
            let beneath = self.state.changes_under(write.path.as_ref());
            paths.extend(beneath.map(|(path, _)| path.to_owned()));
            paths.push(PathBuf::from(&write.path));
        }
        if call.may_write_more {
            paths.extend(self.disturbed_files(call.author)?);
        }
        paths.sort();
        paths.dedup();
        self.observe(&paths)
    }

    fn observe_file(&mut self, path: &Path, altered: &mut Altered) -> Result<()> {
        let file = self.root.join(path);
        let found = Found::at(&file);
        let old = self.state.changes.get(path.as_os_str()).cloned();
        let is_unchanged = old.as_ref().is_some_and(|old| old.stamp == found.stamp);
        if is_unchanged && old.as_ref().is_some_and(|old| !self.needs_copy(old)) {
            return Ok(());
        }
        if found.stamp.is_none() && is_in_forbidden_directory(&file) {
            return Ok(());
        }
        let mut suspects = self.state.calls.suspects(path, found.changed_at);
        if suspects.is_empty()
            && old.is_none()
            && found.stamp.is_some()
            && let Some(moved_at) = self.last_move_above(path)
            && moved_at > found.changed_at
        {
            suspects = self.state.calls.suspects(path, moved_at);
        }
        let suspects: Vec<Call> = suspects.into_iter().cloned().collect();
        if old.is_none() && (suspects.is_empty() || found.stamp.is_none() && file.is_dir()) {
            return Ok(());
        }

        let content = found.content(&file);
        let digest = content.as_deref().map(Digest::of);
        let mut change = match old {
            // A program that writes a file's own content back, as a formatter may, has changed nothing.
            Some(old) if is_unchanged || digest.is_some() && digest == old.digest => old,
            old => {
                let old = self.unless_ended(path, old, &suspects)?;
                if let Some(old) = &old {
                    self.note_alteration(path, old, &suspects, altered);
                    self.note_if_made_by_alteration(path, old, &suspects, found.changed_at);
                    if let Err(error) = self.drop_superseded_copy(path, old, &suspects) {
                        self.ledgers.report_later(error);
                    }
                }
                self.with_new_writer(path, old, &suspects, found.changed_at)
            }
        };
        (change.stamp, change.digest) = (found.stamp, digest);
        if self.needs_copy(&change) {
            if let Some(repository) = self.repository_if_new(path)?
                && repository.is_ignored(path)?
            {
                self.end(path);
                return Ok(());
            }
            change.is_copied = true;
            if let Some(content) = &content
                && let Err(error) = self.keep_copy(path, &found, content, &change.authors)
            {
                change.is_copied = false;
                self.ledgers.report_later(error);
            }
        }
        self.record(Record::Changed(path.into(), change));
        Ok(())
    }

    /// Returns when a directory above a file was last moved, which leaves the file's own times as they were.
    fn last_move_above(&self, path: &Path) -> Option<FileTime> {
        let mut latest = None;
        for directory in path.ancestors().skip(1) {
            if directory.as_os_str().is_empty() {
                break;
            }
            let metadata = self.root.join(directory).symlink_metadata().ok()?;
            // A new entry hides a rename, but a command that names the directory still shows it.
            let foreseen = self.state.calls.last_replacement_of(directory);
            let foreseen = foreseen.filter(|start| *start <= FileTime::of_change(&metadata));
            latest = latest.max(foreseen).max(FileTime::of_rename(&metadata));
        }
        latest
    }

    /// Returns the repository unless a copy of this file was made before, which shows that it is not ignored.
    fn repository_if_new(&self, path: &Path) -> Result<Option<&acc_git::Repository>> {
        match self.state.changes.get(path.as_os_str()) {
            Some(change) if change.is_copied => Ok(None),
            _ => self.repository(),
        }
    }

    pub(super) fn needs_copy(&self, change: &Change) -> bool {
        !change.is_copied && self.ledgers.keeps_copies && self.is_shared()
    }

    /// Returns `old` unless it was committed or put back before the file changed again.
    fn unless_ended(
        &self,
        path: &Path,
        old: Option<Change>,
        suspects: &[Call],
    ) -> Result<Option<Change>> {
        let Some(old) = old else { return Ok(None) };
        // An author who carries on needs no answer, and asking git takes time.
        if matches!(suspects, [call] if !old.has_author_besides(call.author)) {
            return Ok(Some(old));
        }
        let Some(repository) = self.repository()? else {
            return Ok(Some(old));
        };
        let committed = repository.committed("HEAD", path)?;
        let is_committed = match &committed {
            Some(content) => old.digest == Some(Digest::of(content)),
            None => old.stamp.is_none(),
        };
        // A command that has moved `HEAD` itself may have destroyed the change on the way.
        let head = suspects
            .first()
            .map_or_else(|| self.head(), |call| call.head.clone());
        let was_in_a_commit = head != old.head
            && committed_in(repository, head.as_deref(), path)
                != committed_in(repository, old.head.as_deref(), path);
        Ok((!is_committed && !was_in_a_commit).then_some(old))
    }

    fn with_new_writer(
        &self,
        path: &Path,
        old: Option<Change>,
        suspects: &[Call],
        changed_at: FileTime,
    ) -> Change {
        let (mut authors, since) = match old {
            Some(old) => (old.authors, old.since),
            None => (Vec::new(), changed_at),
        };
        for call in suspects {
            match call.extent_at(path) {
                // Nobody can tell which of several scripts wrote the file.
                None if suspects.len() > 1 => continue,
                Some(Extent::Content | Extent::Tree) if suspects.len() == 1 => authors.clear(),
                _ => authors.retain(|(id, _)| *id != call.author),
            }
            authors.push((call.author, changed_at));
        }
        Change {
            authors,
            since,
            stamp: None,
            digest: None,
            head: self.head(),
            is_copied: false,
        }
    }

    /// Adds the file to `altered` if a command has changed a peer's work without the guard foreseeing it.
    fn note_alteration(
        &mut self,
        path: &Path,
        old: &Change,
        suspects: &[Call],
        altered: &mut Altered,
    ) {
        // If one of its authors was busy with the file too, this may well be that author's own doing.
        if suspects.len() > 1 && suspects.iter().any(|call| old.is_by(call.author)) {
            return;
        }
        for call in suspects
            .iter()
            .filter(|call| call.extent_at(path).is_none())
        {
            for (peer, _) in self.peers_of(old, call.author) {
                if self.note(Key::of(&(call.start, peer.id, path.as_os_str()))) {
                    let files = altered
                        .entry((call.author, call.start, peer.id))
                        .or_default();
                    files.all.push(path.to_owned());
                    if old.is_copied && old.digest.is_some() {
                        files.restorable.push(path.to_owned());
                    }
                }
            }
        }
    }

    /// Notes that a script has made the file's new version out of another's work, of which there is a copy.
    fn note_if_made_by_alteration(
        &mut self,
        path: &Path,
        old: &Change,
        suspects: &[Call],
        changed_at: FileTime,
    ) {
        if let [call] = suspects
            && call.extent_at(path).is_none()
            && old.has_author_besides(call.author)
            && old.is_copied
            && old.digest.is_some()
        {
            self.note(key_of_alteration(path, changed_at));
        }
    }

    fn tell_of_alteration(
        &self,
        writer: AuthorId,
        start: FileTime,
        peer: AuthorId,
        altered: &AlteredFiles,
    ) {
        let (Some(writer), Some(peer)) = (self.author(writer), self.author(peer)) else {
            return;
        };
        let advice = wording::how_to_restore(&self.root, &altered.restorable);
        let files = wording::list_of_files(&altered.all);
        let key = Key::of(&(start, peer.id, altered.all[0].as_os_str()));
        let name = writer.name_in(&peer.workspace);
        let text =
            format!("A command of {name} has altered your uncommitted work in {files}. {advice}");
        self.ledgers.notify(peer.id, key, &text);
        let name = peer.name_in(&writer.workspace);
        let text =
            format!("Your command has altered the uncommitted work of {name} in {files}. {advice}");
        self.ledgers.notify(writer.id, key, &text);
    }

    /// Removes the copy that an author's own next edit has made needless.
    fn drop_superseded_copy(&self, path: &Path, old: &Change, suspects: &[Call]) -> io::Result<()> {
        if let ([call], Some((last, time)), Some(digest)) =
            (suspects, old.authors.last(), old.digest)
            && call.author == *last
            && old.stamp.is_some_and(|stamp| stamp.changed_at == *time)
            && old.is_copied
        {
            let is_needless = match call.extent_at(path) {
                _ if !old.has_author_besides(call.author) => true,
                Some(extent) => extent == Extent::Part,
                // The result of an earlier script would hide the peer's own copy from `acc restore`.
                None => (self.state.notes).contains_key(&key_of_alteration(path, *time)),
            };
            if is_needless {
                self.copies().remove(path, digest)?;
            }
        }
        Ok(())
    }

    pub(super) fn keep_copy(
        &self,
        path: &Path,
        found: &Found,
        content: &[u8],
        authors: &[(AuthorId, FileTime)],
    ) -> io::Result<()> {
        let author = authors.last().and_then(|(id, _)| self.author(*id));
        let copy = Kept {
            path: path.into(),
            author: author.map(|author| author.participant.clone()),
            authors: authors.iter().map(|(id, _)| *id).collect(),
            changed_at: found.changed_at,
            length: content.len() as u64,
            mode: found.mode.unwrap_or(files::PRIVATE),
            digest: Digest::of(content),
        };
        self.copies().keep(&copy, content)
    }

    /// Notes that a file is no change any more.
    pub(super) fn end(&mut self, path: &Path) {
        if let Some(change) = self.state.changes.get(path.as_os_str()) {
            self.record(Record::Ended(path.into(), change.stamp));
        }
    }
}

fn key_of_alteration(path: &Path, changed_at: FileTime) -> Key {
    Key::of(&("altered", path.as_os_str(), changed_at))
}

/// Returns a file's content in a commit. One that git has pruned since counts as not having the file.
fn committed_in(
    repository: &acc_git::Repository,
    commit: Option<&str>,
    path: &Path,
) -> Option<Vec<u8>> {
    repository.committed(commit?, path).unwrap_or_else(|error| {
        log::debug!("an earlier commit is not read: {error}");
        None
    })
}
