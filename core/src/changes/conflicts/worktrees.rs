//! Finds the worktrees in which sessions are working.
//!
//! A store says where each session is, but a sandbox may have written that. So its paths only
//! choose among the worktrees that git lists, and are never opened themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::Result;
use crate::changes::{AuthorId, Ledgers};
use crate::id::{ParticipantId, WorkspaceId};
use crate::store::{Access, Store};
use crate::vocabulary::Presence;
use crate::workspace::Checkout;

/// Describes a worktree with the running sessions that work in it.
pub(crate) struct Worktree {
    pub(super) root: PathBuf,
    pub(super) branch: Option<String>,
    /// These sessions are in the worktree. If none is, they are those that have worked there from elsewhere.
    sessions: BTreeSet<Worker>,
    /// This holds each change in the ledger, with those of its authors that are still running.
    pub(super) authors: BTreeMap<PathBuf, BTreeSet<Worker>>,
}

/// Names a running session.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Worker {
    pub(super) id: AuthorId,
    /// This name reaches the session from the workspace in which the worktrees were looked up.
    pub(crate) name: ParticipantId,
}

impl Worktree {
    /// Returns the authors of a file's uncommitted change, or else all the worktree's sessions.
    pub(super) fn workers_on(&self, path: &Path) -> Vec<&Worker> {
        let authors = self.authors.get(path).filter(|authors| !authors.is_empty());
        Vec::from_iter(authors.unwrap_or(&self.sessions))
    }
}

/// Returns whether two different sessions work in two different worktrees.
pub(super) fn are_shared(worktrees: &[Worktree]) -> bool {
    let mut workers = BTreeSet::new();
    for worktree in worktrees {
        workers.extend(
            worktree
                .sessions
                .iter()
                .chain(worktree.authors.values().flatten()),
        );
    }
    worktrees.len() > 1 && workers.len() > 1
}

impl Ledgers<'_> {
    /// Returns the live worktrees of the repository at `root`. The one at `root` comes first.
    pub(crate) fn live_worktrees(
        &self,
        root: &Path,
        workspace: &WorkspaceId,
    ) -> Result<Vec<Worktree>> {
        let Some(here) = Checkout::at(root) else {
            return Ok(Vec::new());
        };
        let now = self.world.now();
        let mut store = Store::new(self.workspaces, workspace);
        let mut sessions = store.transact(Access::Read, |db| db.sessions_open_at(now))?;
        sessions
            .retain(|it| it.parent_session_id.is_none() && it.presence(now) != Presence::Offline);

        let mut checkouts = here.other_worktrees();
        checkouts.insert(0, here);
        let mut worktrees = Vec::new();
        for checkout in checkouts {
            let mut present = BTreeSet::new();
            for session in &sessions {
                if session.checkout_root.as_deref().map(Path::new) == Some(&checkout.root) {
                    let name = session.participant_id.clone();
                    let id = AuthorId::of(workspace, &name);
                    present.insert(Worker { id, name });
                }
            }
            worktrees.extend(self.describe_if_live(checkout, present, workspace)?);
        }
        Ok(worktrees)
    }

    fn describe_if_live(
        &self,
        checkout: Checkout,
        mut sessions: BTreeSet<Worker>,
        workspace: &WorkspaceId,
    ) -> Result<Option<Worktree>> {
        let (mut visitors, mut authors) = (Vec::new(), BTreeMap::<_, BTreeSet<_>>::new());
        if let Some(ledger) = self.open(&checkout.root)? {
            for author in ledger
                .state
                .authors
                .values()
                .filter(|it| self.is_running(it))
            {
                let (id, name) = (author.id, author.name_in(workspace));
                visitors.push(Worker { id, name });
            }
            for (path, change) in &ledger.state.changes {
                let running = visitors.iter().filter(|worker| change.is_by(worker.id));
                authors.insert(PathBuf::from(path), running.cloned().collect());
            }
        }
        // Many sessions start in the main worktree only to make one of their own, and leave nothing there.
        if sessions.is_empty() && checkout.is_linked() {
            sessions.extend(visitors);
        }
        let is_live = !sessions.is_empty() || authors.values().any(|running| !running.is_empty());
        Ok(is_live.then(|| Worktree {
            branch: checkout.branch(),
            root: checkout.root,
            sessions,
            authors,
        }))
    }
}
