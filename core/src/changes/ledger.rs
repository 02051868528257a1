//! Holds one checkout's ledger in memory, and appends to its journal what this process finds out.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use acc_git::{ChangedFile, Repository};
use acc_platform::files::{self, FileTime};
use acc_platform::journal::{FileClock, Journal};

use super::calls::{Call, CallIdentity, Write};
use super::copies::Copies;
use super::keys::{AuthorId, Key};
use super::ledgers::{COPIES, JOURNAL, Ledgers, ROOT, create_directory};
use super::records::{Author, Change, Record, State};
use crate::workspace::Checkout;
use crate::{Error, Result};

/// A ledger says who has changed what in one checkout: a git worktree, or a workspace outside git.
/// What was recorded is saved when it is dropped.
pub(crate) struct Ledger<'a> {
    pub(crate) ledgers: &'a Ledgers<'a>,
    pub(crate) root: PathBuf,
    pub(super) directory: PathBuf,
    pub(super) state: State,
    journal: Journal,
    unsaved: Vec<Record>,
    /// Git has called these files changed since the ledger was opened.
    pub(crate) seen_by_git: HashMap<PathBuf, ChangedFile>,
    checkout: Option<Checkout>,
    repository: OnceCell<Result<Repository>>,
    head: OnceCell<Option<String>>,
    is_shared: OnceCell<bool>,
}

impl Ledgers<'_> {
    /// Opens the ledger of the checkout whose top is `root`, if it has one.
    pub(crate) fn open(&self, root: &Path) -> io::Result<Option<Ledger<'_>>> {
        self.open_for(root, None)
    }

    fn open_for(&self, root: &Path, only: Option<&[Write]>) -> io::Result<Option<Ledger<'_>>> {
        let Some(directory) = self.directory_of(root) else {
            return Ok(None);
        };
        match Journal::open(&directory.join(JOURNAL))? {
            Some(journal) => Ok(Some(Ledger::read(self, root, directory, journal, only)?)),
            None => Ok(None),
        }
    }

    /// Opens a checkout's ledger for an author who works there, and creates it if it is missing.
    /// Returns `None` if the checkout has been removed, which a session can outlive.
    pub(crate) fn join(&self, root: &Path, author: &Author) -> io::Result<Option<Ledger<'_>>> {
        self.join_for(root, author, None)
    }

    /// Does what [`Self::join`] does. With `only`, the ledger knows of the changes to just those files,
    /// which is all that the hooks around an edit need, however many files the peers have changed.
    pub(crate) fn join_for(
        &self,
        root: &Path,
        author: &Author,
        only: Option<&[Write]>,
    ) -> io::Result<Option<Ledger<'_>>> {
        let mut ledger = if let Some(ledger) = self.open_for(root, only)? {
            ledger
        } else {
            let Some(directory) = self.directory_of(root) else {
                return Ok(None);
            };
            create_directory(&self.directory)?;
            create_directory(&directory)?;
            let journal = Journal::create(&directory.join(JOURNAL))?;
            Ledger::read(self, root, directory, journal, None)?
        };
        if ledger.state.authors.get(&author.id) != Some(author) {
            ledger.remember_root()?;
            ledger.record(Record::Joined(author.clone()));
        }
        Ok(Some(ledger))
    }
}

impl<'a> Ledger<'a> {
    fn read(
        ledgers: &'a Ledgers<'a>,
        root: &Path,
        directory: PathBuf,
        mut journal: Journal,
        only: Option<&[Write]>,
    ) -> io::Result<Self> {
        let (mut state, mut unread_count) = (State::default(), 0);
        let records = journal.read_unless(|encoded| {
            let (Some(writes), Some(path)) = (only, Record::changed_path(encoded)) else {
                return false;
            };
            let is_needless = writes
                .iter()
                .all(|write| write.path.as_encoded_bytes() != path);
            unread_count += usize::from(is_needless);
            is_needless
        })?;
        for record in records {
            state.apply(record);
        }
        state.unread_count = unread_count;
        Ok(Self {
            ledgers,
            root: root.to_owned(),
            directory,
            state,
            journal,
            unsaved: Vec::new(),
            seen_by_git: HashMap::new(),
            checkout: Checkout::at(root),
            repository: OnceCell::new(),
            head: OnceCell::new(),
            is_shared: OnceCell::new(),
        })
    }

    pub(super) fn record(&mut self, record: Record) {
        self.unsaved.push(record.clone());
        self.state.apply(record);
    }

    /// Appends this process's records, and takes in those that others have appended meanwhile.
    pub(super) fn refresh(&mut self) -> io::Result<()> {
        if let Err(error) = self.save() {
            log::debug!("the ledger is only read: {error}");
        }
        for record in self.journal.read()? {
            self.state.apply(record);
        }
        self.head.take();
        Ok(())
    }

    pub(crate) fn save(&mut self) -> io::Result<()> {
        if self.unsaved.is_empty() {
            return Ok(());
        }
        self.journal.append(&std::mem::take(&mut self.unsaved))
    }

    /// Rewrites the journal without its outdated records. The caller must hold the ledger's lock.
    pub(super) fn compact(mut self) -> io::Result<()> {
        self.refresh()?;
        let present = self.present_authors().map(|author| author.id).collect();
        let records = std::mem::take(&mut self.state).into_records(present);
        self.journal.rewrite(&records)
    }

    pub(super) fn remember_root(&self) -> io::Result<()> {
        let (file, path) = (self.directory.join(ROOT), self.root.as_os_str());
        if fs_err::read(&file).is_ok_and(|known| known == path.as_encoded_bytes()) {
            return Ok(());
        }
        let mut file = files::create_options(files::PRIVATE)
            .truncate(true)
            .open(file)?;
        io::Write::write_all(&mut file, path.as_encoded_bytes())
    }

    pub(crate) fn clock(&self) -> io::Result<FileClock> {
        self.journal.clock()
    }

    pub(crate) fn start_call(&mut self, call: Call) {
        self.record(Record::Started(call));
    }

    pub(crate) fn finish_call(&mut self, call: &Call, end: FileTime) {
        self.record(Record::Finished(call.author, call.start, end));
    }

    /// Returns the call whose end a hook reports.
    pub(crate) fn find_call(&self, author: AuthorId, identity: CallIdentity) -> Option<&Call> {
        self.state.calls.matching(author, identity)
    }

    pub(crate) fn running_calls(&self, author: AuthorId) -> Vec<Call> {
        let calls = self.state.calls.iter();
        let running = calls.filter(|call| call.author == author && call.end.is_none());
        running.cloned().collect()
    }

    /// Returns whether this is the first time that `key` is noted.
    pub(crate) fn note(&mut self, key: Key) -> bool {
        let is_new = !self.state.notes.contains_key(&key);
        if is_new {
            self.record(Record::Noted(key, FileTime::now()));
        }
        is_new
    }

    /// Leaves a notice for an author's next hook, unless it has had one with this key.
    pub(crate) fn tell_once(&mut self, to: AuthorId, key: Key, text: &str) {
        if self.note(Key::of(&(to, key))) {
            self.ledgers.notify(to, key, text);
        }
    }

    pub(crate) fn author(&self, id: AuthorId) -> Option<&Author> {
        self.state.authors.get(&id)
    }

    /// Returns those authors of a change, other than `caller`, whose clients are still running.
    /// Each comes with the time of its last write.
    pub(crate) fn peers_of(&self, change: &Change, caller: AuthorId) -> Vec<(Author, FileTime)> {
        let mut peers = Vec::new();
        for &(id, time) in &change.authors {
            if let Some(author) = self.author(id)
                && id != caller
                && self.ledgers.is_running(author)
            {
                peers.push((author.clone(), time));
            }
        }
        peers
    }

    /// Returns the sessions other than `caller` that have worked here and are still running. If there
    /// are none, nothing that `caller` does here can harm a peer.
    pub(crate) fn peers(&self, caller: AuthorId) -> Vec<Author> {
        let others = self.state.authors.values().filter(|it| it.id != caller);
        let running = others.filter(|author| self.ledgers.is_running(author));
        running.cloned().collect()
    }

    /// Returns whether two running sessions work in this checkout.
    pub(crate) fn is_shared(&self) -> bool {
        *self
            .is_shared
            .get_or_init(|| self.state.authors.len() > 1 && self.present_authors().nth(1).is_some())
    }

    pub(super) fn present_authors(&self) -> impl Iterator<Item = &Author> {
        let authors = self.state.authors.values();
        authors.filter(|author| self.ledgers.is_still_bound(author))
    }

    pub(super) fn copies(&self) -> Copies {
        Copies(self.directory.join(COPIES))
    }

    pub(crate) fn is_repository(&self) -> bool {
        self.checkout.is_some()
    }

    /// Returns the checkout's repository, which takes about a millisecond to open. Outside git there is none.
    pub(crate) fn repository(&self) -> Result<Option<&Repository>> {
        if !self.is_repository() {
            return Ok(None);
        }
        match self
            .repository
            .get_or_init(|| Ok(Repository::open(&self.root)?))
        {
            Ok(repository) => Ok(Some(repository)),
            Err(error) => Err(Error::data(error.message.clone())),
        }
    }

    pub(super) fn index_changed_at(&self) -> Option<FileTime> {
        let index = self.checkout.as_ref()?.index_file().metadata().ok()?;
        Some(FileTime::of_change(&index))
    }

    /// Returns the commit that `HEAD` is at, without opening the repository.
    pub(crate) fn head(&self) -> Option<String> {
        let head = self.head.get_or_init(|| self.checkout.as_ref()?.head());
        head.clone()
    }
}

impl Drop for Ledger<'_> {
    fn drop(&mut self) {
        // A command in a sandbox cannot write the journal. The next hook will find the same things.
        if let Err(error) = self.save() {
            log::debug!(
                "the ledger of `{}` is not saved: {error}",
                self.root.display()
            );
        }
    }
}
