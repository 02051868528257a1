//! Records who made each uncommitted change, so that one session does not destroy another's work.
//!
//! Each checkout has a [`Ledger`]. Hooks note in it when a tool call starts and ends (`calls.rs`), and then
//! look at the files that the call is known to write (`observe.rs`). What a script has written is found by a
//! *survey* of the whole checkout (`survey.rs`), which runs after the hook has exited, or when an answer needs it.
//!
//! Ledgers are outside the stores, because a hook must neither wait nor sync to write one, and because
//! they hold copies of files (`copies.rs`), which a sandbox must not be able to forge.

mod calls;
pub(crate) mod conflicts;
mod copies;
mod git_calls;
mod keys;
mod ledger;
mod notices;
mod observe;
mod records;
mod restore;
mod status;
mod survey;
mod wording;

use std::cell::OnceCell;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use acc_platform::files::{self, FileTime, Fingerprint};
use acc_platform::journal::Journal;
use acc_platform::process::Liveness;
use fs_err as fs;

pub(crate) use self::calls::{Call, CallIdentity, Extent, Write, mentions_in};
pub(crate) use self::copies::Kept;
pub(crate) use self::git_calls::HeadMove;
pub(crate) use self::keys::{AuthorId, Key};
pub(crate) use self::ledger::Ledger;
pub(crate) use self::notices::Notices;
pub(crate) use self::records::Author;
use self::records::{MAX_AGE, Record};
pub(crate) use self::wording::{how_to_restore, list_of_files, quoted};
use crate::World;
use crate::delivery::bindings::{Binding, Bindings};
use crate::id::WorkspaceId;
use crate::store::{Access, Store};
use crate::vocabulary::Presence;

/// The number in the name is the format of the records.
const JOURNAL: &str = "journal-1";
/// This file holds the path at which the checkout was last seen.
const ROOT: &str = "root";

/// Gives access to the ledgers of one data home.
pub(crate) struct Ledgers<'a> {
    directory: PathBuf,
    workspaces: &'a Path,
    bindings: &'a Bindings,
    world: &'a dyn World,
    keeps_copies: bool,
    all_bindings: OnceCell<Vec<Binding>>,
}

impl<'a> Ledgers<'a> {
    pub(crate) fn new(
        workspaces: &'a Path,
        bindings: &'a Bindings,
        world: &'a dyn World,
        keeps_copies: bool,
    ) -> Self {
        Self {
            directory: workspaces.with_file_name("changes"),
            workspaces,
            bindings,
            world,
            keeps_copies,
            all_bindings: OnceCell::new(),
        }
    }

    /// Opens the ledger of the checkout whose top is `root`, if it has one.
    pub(crate) fn open(&self, root: &Path) -> io::Result<Option<Ledger<'_>>> {
        let directory = self.directory_of(root)?;
        match Journal::open(&directory.join(JOURNAL))? {
            Some(journal) => Ok(Some(Ledger::read(self, root, directory, journal)?)),
            None => Ok(None),
        }
    }

    /// Opens a checkout's ledger for an author who works there, and creates it if it is missing.
    pub(crate) fn join(&self, root: &Path, author: &Author) -> io::Result<Ledger<'_>> {
        let mut ledger = if let Some(ledger) = self.open(root)? {
            ledger
        } else {
            let directory = self.directory_of(root)?;
            create_directory(&self.directory)?;
            create_directory(&directory)?;
            let journal = Journal::create(&directory.join(JOURNAL))?;
            Ledger::read(self, root, directory, journal)?
        };
        if ledger.state.authors.get(&author.id) != Some(author) {
            ledger.remember_root()?;
            ledger.record(Record::Joined(author.clone()));
        }
        Ok(ledger)
    }

    /// Notes that an author's turn is over. It reads no record, so it costs the same in every checkout.
    pub(crate) fn end_turn(&self, root: &Path, author: AuthorId) -> io::Result<()> {
        let Some(mut journal) = Journal::open(&self.directory_of(root)?.join(JOURNAL))? else {
            return Ok(());
        };
        journal.append(&[Record::TurnEnded(author, journal.clock()?.end)])
    }

    /// Returns the top of each checkout that has a ledger and lies in one of these directories.
    pub(crate) fn roots_in(&self, directories: &[&Path]) -> io::Result<Vec<PathBuf>> {
        let mut roots = Vec::new();
        for ledger in files::list(&self.directory)? {
            // A directory of notices has no such file.
            if let Some(bytes) = files::optional(fs::read(ledger.join(ROOT)))? {
                let root = acc_platform::paths::from_bytes(&bytes);
                if directories.iter().any(|above| root.starts_with(above)) && root.is_dir() {
                    roots.push(root);
                }
            }
        }
        roots.sort();
        roots.dedup();
        Ok(roots)
    }

    /// Names a ledger after its checkout's directory itself, so that it follows a rename or another mount.
    fn directory_of(&self, root: &Path) -> io::Result<PathBuf> {
        let key = match Fingerprint::at(root) {
            Some(fingerprint) => Key::of(&fingerprint),
            None if root.exists() => Key::of(root.as_os_str()),
            None => return Err(io::ErrorKind::NotFound.into()),
        };
        Ok(self.directory.join(key.to_string()))
    }

    /// Returns whether an author's client is still running, in whichever conversation and checkout.
    pub(crate) fn is_running(&self, author: &Author) -> bool {
        if self.is_still_bound(author) {
            return true;
        }
        self.all_bindings()
            .iter()
            .any(|binding| self.runs(author, binding))
    }

    /// Returns whether a session other than `caller` may have work in the checkout at `root`, in its
    /// submodules or in the other worktrees of `workspace`.
    pub(crate) fn has_others_near(
        &self,
        root: &Path,
        workspace: &WorkspaceId,
        caller: AuthorId,
    ) -> bool {
        let mut others = self.all_bindings().to_vec();
        others.retain(|it| AuthorId::of(&it.workspace, &it.participant) != caller);
        if others.is_empty() {
            return false;
        }
        let mut near = others
            .iter()
            .filter(|it| it.workspace == *workspace || it.cwd.starts_with(root));
        near.any(|binding| binding.liveness() != Liveness::Dead)
            || matches!(self.open(root), Ok(Some(ledger)) if !ledger.peers(caller).is_empty())
    }

    fn all_bindings(&self) -> &[Binding] {
        self.all_bindings.get_or_init(|| {
            self.bindings.readable().unwrap_or_else(|error| {
                log::debug!("no session counts as running: {error}");
                Vec::new()
            })
        })
    }

    /// Returns whether an author is still running in the conversation in which it joined a ledger.
    fn is_still_bound(&self, author: &Author) -> bool {
        matches!(self.bindings.get(&author.binding), Ok(Some(binding)) if self.runs(author, &binding))
    }

    fn runs(&self, author: &Author, binding: &Binding) -> bool {
        if binding.participant != author.participant || binding.workspace != author.workspace {
            return false;
        }
        match binding.liveness() {
            Liveness::Alive => true,
            Liveness::Dead => false,
            // A client whose process cannot be seen runs for as long as `acc status` lists it.
            Liveness::Unknown => {
                let mut store = Store::new(self.workspaces, &binding.workspace);
                let id = &binding.credentials.session_id;
                let session = store.transact(Access::Read, |db| db.session(id));
                matches!(session, Ok(Some(it)) if it.presence(self.world.now()) != Presence::Offline)
            }
        }
    }

    /// Removes the ledgers and notices that nobody has touched for [`MAX_AGE`], unless an author still runs.
    pub(crate) fn remove_abandoned(&self) -> io::Result<()> {
        for directory in files::list(&self.directory)? {
            let file = directory.join(JOURNAL);
            let Ok(metadata) = file.metadata().or_else(|_| directory.metadata()) else {
                continue;
            };
            if FileTime::of_change(&metadata).age() < MAX_AGE {
                continue;
            }
            let mut is_in_use = false;
            if let Some(mut journal) = Journal::open(&file)? {
                is_in_use = journal.read()?.any(
                    |record| matches!(record, Record::Joined(author) if self.is_running(&author)),
                );
            }
            if !is_in_use {
                files::remove(&directory)?;
            }
        }
        Ok(())
    }
}

/// Creates one private directory, unless it is there. A power cut may lose it, as it may its files.
fn create_directory(path: &Path) -> io::Result<()> {
    match files::create_unsynced_directory(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        result => result,
    }
}
