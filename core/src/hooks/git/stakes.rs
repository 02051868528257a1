//! Finds out who has what at stake in the checkouts that a line's git commands reach.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use acc_git::commands::{Watched, Watcher};
use acc_git::{ChangedFile, Repository};

use crate::Workspace;
use crate::changes::{Author, AuthorId, Ledger, Ledgers};
use crate::hooks::claims::split_claims;
use crate::id::SessionId;
use crate::rules::{HeldClaim, WorkspaceStore};
use crate::workspace::{Checkout, RealPath, enclosing, join};

/// Says who runs the line. Its session may not be open yet.
#[derive(Clone, Copy)]
pub(in crate::hooks) struct Caller<'a> {
    pub(in crate::hooks) session: Option<&'a SessionId>,
    pub(in crate::hooks) author: AuthorId,
    /// The line starts in this directory.
    pub(in crate::hooks) cwd: &'a Path,
    pub(in crate::hooks) home: Option<&'a Path>,
}

pub(super) struct Stakes<'a, 's> {
    pub(super) caller: Caller<'a>,
    pub(super) ledgers: &'a Ledgers<'a>,
    store: &'a mut WorkspaceStore<'s>,
    open_ledgers: HashMap<PathBuf, Option<Ledger<'a>>>,
    claims: HashMap<PathBuf, Vec<ClaimHere>>,
    /// The changed files of each checkout, by their relative paths.
    changes: HashMap<PathBuf, HashMap<PathBuf, Authors>>,
}

/// A claim as it applies to one checkout.
struct ClaimHere {
    held: HeldClaim,
    /// The claim covers this path, which is relative to the checkout's top.
    path: PathBuf,
    is_tree: bool,
    /// The holder works in another worktree of the same repository.
    is_held_elsewhere: bool,
}

#[derive(Clone, Default)]
struct Authors {
    has_caller: bool,
    /// These authors are still running.
    peers: Vec<Author>,
}

impl<'a, 's> Stakes<'a, 's> {
    pub(super) fn new(
        caller: Caller<'a>,
        ledgers: &'a Ledgers<'a>,
        store: &'a mut WorkspaceStore<'s>,
    ) -> Self {
        Self {
            caller,
            ledgers,
            store,
            open_ledgers: HashMap::new(),
            claims: HashMap::new(),
            changes: HashMap::new(),
        }
    }

    pub(super) fn workspace(&self) -> &Workspace {
        &self.store.workspace
    }

    /// Returns whether the caller has changed a file, and which peers have.
    pub(super) fn authors(&self, root: &Path, path: &Path) -> (bool, Vec<Author>) {
        let found = self.changes.get(root).and_then(|changes| changes.get(path));
        let Authors { has_caller, peers } = found.cloned().unwrap_or_default();
        (has_caller, peers)
    }

    /// Returns the caller's own claims on a file, and those of others that stand in its way.
    pub(super) fn claims_on(&self, root: &Path, path: &Path) -> (Vec<HeldClaim>, Vec<HeldClaim>) {
        let mut covering = Vec::new();
        for claim in self.claims.get(root).into_iter().flatten() {
            if claim.path == path || claim.is_tree && path.starts_with(&claim.path) {
                covering.push(claim.held.clone());
            }
        }
        split_claims(covering, self.caller.session, self.workspace())
    }

    /// Returns whether a claim's holder works in another worktree of the repository at `root`.
    pub(super) fn is_held_elsewhere(&self, root: &Path, held: &HeldClaim) -> bool {
        let mut claims = self.claims.get(root).into_iter().flatten();
        claims.any(|claim| {
            claim.held.claim.claim_id == held.claim.claim_id && claim.is_held_elsewhere
        })
    }

    pub(super) fn peers_with_changes(&mut self, root: &Path) -> Vec<Author> {
        let mut peers = Vec::new();
        for peer in self
            .load_changes(root)
            .values()
            .flat_map(|authors| &authors.peers)
        {
            if !peers.contains(peer) {
                peers.push(peer.clone());
            }
        }
        peers
    }

    fn load_changes(&mut self, root: &Path) -> &HashMap<PathBuf, Authors> {
        if !self.changes.contains_key(root) {
            let has_claims = self.has_claims_of_others(root);
            let changes = self.read_changes(root, has_claims);
            self.changes.insert(root.to_owned(), changes);
        }
        &self.changes[root]
    }

    /// The caller's own changes are needed only to advise it, so they are not read if nothing can be refused.
    fn read_changes(&mut self, root: &Path, has_claims: bool) -> HashMap<PathBuf, Authors> {
        let mut changes = HashMap::new();
        let caller = self.caller.author;
        let Some(ledger) = self.ledger(root) else {
            return changes;
        };
        let peers = ledger.peers(caller);
        if peers.is_empty() && !has_claims {
            return changes;
        }
        // A failure here must not switch the guard off. Git is asked about each file anyway.
        let current = ledger.current_changes().unwrap_or_else(|error| {
            log::debug!("the changes count as they were last seen: {error}");
            ledger.recorded_changes()
        });
        for (path, change) in current {
            let mut peers = peers.clone();
            peers.retain(|peer| change.is_by(peer.id));
            changes.insert(
                path,
                Authors {
                    has_caller: change.is_by(caller),
                    peers,
                },
            );
        }
        changes
    }

    fn ledger(&mut self, root: &Path) -> Option<&mut Ledger<'a>> {
        let ledger = self.open_ledgers.entry(root.to_owned()).or_insert_with(|| {
            self.ledgers.open(root).unwrap_or_else(|error| {
                log::debug!("no change counts as a peer's: {error}");
                None
            })
        });
        ledger.as_mut()
    }

    fn has_claims_of_others(&mut self, root: &Path) -> bool {
        if !self.claims.contains_key(root) {
            let claims = self.read_claims(root);
            self.claims.insert(root.to_owned(), claims);
        }
        let mut holders = self.claims[root]
            .iter()
            .map(|claim| &claim.held.owner.session_id);
        holders.any(|holder| Some(holder) != self.caller.session)
    }

    fn read_claims(&mut self, root: &Path) -> Vec<ClaimHere> {
        let whole = RealPath {
            path: root.to_owned(),
            is_tree: true,
        };
        let names = [self.store.survey().names(&whole)];
        let mut found = self.store.claims_of_neighbours(&names).concat();
        // A store that cannot be read protects nothing, but the other workspaces still do.
        match self.store.read(|tx| tx.claims_in_force_on(&names[0])) {
            Ok(claims) => found.extend(claims),
            Err(error) => log::debug!("the guard skips {}: {error}", self.store.workspace.id),
        }
        if found.is_empty() {
            return Vec::new();
        }
        // A claim is spelt as a path in the main worktree, and covers the same path in every other.
        let (workspace_top, top) = (enclosing(&self.store.workspace.root).0, enclosing(root).0);
        let mut claims = Vec::new();
        for held in found {
            let resource = &held.claim.resource;
            let absolute = join(&workspace_top, resource.path().unwrap_or_default().as_ref());
            // A claim that overlaps the checkout and is not inside it covers all of it.
            let path = absolute
                .strip_prefix(&top)
                .unwrap_or(Path::new(""))
                .to_owned();
            claims.push(ClaimHere {
                path,
                is_tree: resource.is_tree(),
                is_held_elsewhere: is_held_elsewhere(&held, root),
                held,
            });
        }
        claims
    }
}

impl Watcher for Stakes<'_, '_> {
    fn is_shared(&mut self, root: &Path) -> bool {
        let (caller, workspace) = (self.caller.author, &self.store.workspace.id);
        self.ledgers.has_others_near(root, workspace, caller) || self.has_claims_of_others(root)
    }

    fn open_repository(&mut self, root: &Path) -> Option<Repository> {
        // If this fails, the repository is opened again, and that failure is logged.
        self.ledger(root)?.repository().ok()?.cloned()
    }

    fn watched(&mut self, root: &Path) -> Watched {
        let mut watched = Watched {
            files: self.load_changes(root).keys().cloned().collect(),
            trees: Vec::new(),
        };
        for ClaimHere {
            held,
            path,
            is_tree,
            ..
        } in &self.claims[root]
        {
            if !is_tree {
                watched.files.push(path.clone());
            } else if Some(&held.owner.session_id) != self.caller.session {
                watched.trees.push(path.clone());
            }
        }
        watched
    }

    fn known_change(&self, root: &Path, path: &Path) -> Option<ChangedFile> {
        let ledger = self.open_ledgers.get(root)?.as_ref()?;
        ledger.seen_by_git.get(path).cloned()
    }
}

fn is_held_elsewhere(held: &HeldClaim, root: &Path) -> bool {
    let top = held.owner.checkout_root.as_deref().map(Path::new);
    match (top.and_then(Checkout::at), Checkout::at(root)) {
        (Some(theirs), Some(ours)) => {
            theirs.root != ours.root && theirs.common_dir == ours.common_dir
        }
        _ => false,
    }
}
