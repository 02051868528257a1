//! Finds the ledgers of a data home, and tells which of their authors are still running.

use acc_platform::files::{self, Fingerprint};
use acc_platform::journal::Journal;
use acc_platform::process::Liveness;
use fs_err as fs;
use std::cell::{OnceCell, RefCell};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::keys::{AuthorId, Key};
use super::records::{Author, Record};
use crate::World;
use crate::delivery::bindings::{Binding, Bindings};
use crate::id::WorkspaceId;
use crate::store::{Access, Store};
use crate::vocabulary::Presence;

/// The number in the name is the format of the records.
pub(super) const JOURNAL: &str = "journal-1";
pub(super) const COPIES: &str = "copies";
/// This file holds the path at which the checkout was last seen.
pub(super) const ROOT: &str = "root";

/// Gives access to the ledgers of one data home.
pub(crate) struct Ledgers<'a> {
    pub(super) directory: PathBuf,
    pub(super) workspaces: &'a Path,
    bindings: &'a Bindings,
    pub(super) world: &'a dyn World,
    pub(super) keeps_copies: bool,
    all_bindings: OnceCell<Vec<Binding>>,
    /// The first error of a copy or a notice, until [`Self::take_failure`] takes it.
    failure: RefCell<Option<io::Error>>,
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
            failure: RefCell::new(None),
        }
    }

    /// Keeps the error of a copy or a notice. To return it now would end the hook before it has
    /// refused or recorded anything, and the work that has no copy is the work that most needs that.
    pub(super) fn report_later(&self, error: io::Error) {
        log::debug!("going on without a copy or a notice: {error}");
        self.failure.borrow_mut().get_or_insert(error);
    }

    /// Returns the error that [`Self::report_later`] has kept.
    pub(crate) fn take_failure(&self) -> Option<io::Error> {
        self.failure.take()
    }

    /// Notes that an author's turn is over. It reads no record, so it costs the same in every checkout.
    pub(crate) fn end_turn(&self, root: &Path, author: AuthorId) -> io::Result<()> {
        let Some(directory) = self.directory_of(root) else {
            return Ok(());
        };
        let Some(mut journal) = Journal::open(&directory.join(JOURNAL))? else {
            return Ok(());
        };
        journal.append(&[Record::TurnEnded(author, journal.clock()?.end)])
    }

    /// Returns the top of each checkout that has a ledger and lies in one of these directories.
    pub(crate) fn roots_in(&self, directories: &[&Path]) -> io::Result<Vec<PathBuf>> {
        let mut roots = Vec::new();
        for ledger in files::list(&self.directory)? {
            // Notices and stray files have no root, and must not hide the ledgers beside them.
            if let Ok(bytes) = fs::read(ledger.join(ROOT)) {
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
    /// A checkout that has been removed has none.
    pub(super) fn directory_of(&self, root: &Path) -> Option<PathBuf> {
        let key = match Fingerprint::at(root) {
            Some(fingerprint) => Key::of(&fingerprint),
            None if root.exists() => Key::of(root.as_os_str()),
            None => return None,
        };
        Some(self.directory.join(key.to_string()))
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

    pub(super) fn all_bindings(&self) -> &[Binding] {
        self.all_bindings.get_or_init(|| {
            self.bindings.readable().unwrap_or_else(|error| {
                log::debug!("no session counts as running: {error}");
                Vec::new()
            })
        })
    }

    /// Returns whether an author is still running in the conversation in which it joined a ledger.
    pub(super) fn is_still_bound(&self, author: &Author) -> bool {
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
}

/// Creates one private directory, unless it is there. A power cut may lose it, as it may its files.
pub(super) fn create_directory(path: &Path) -> io::Result<()> {
    match files::create_unsynced_directory(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        result => result,
    }
}
