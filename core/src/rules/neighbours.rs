//! Finds the claims on a file in every workspace that can have one. Another workspace whose files
//! overlap this one's, such as a submodule's, is called a *neighbour*.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;

use acc_platform::lock::Lock;

use super::{HeldClaim, Transaction, WorkspaceStore};
use crate::id::{ClaimId, WorkspaceId};
use crate::model::resource::Location;
use crate::records::{Claim, Session};
use crate::roots::{Names, Survey};
use crate::store::{Access, Store, StoreResult};
use crate::workspace::{Purpose, RealPath};
use crate::{Error, Resource, Result};

impl WorkspaceStore<'_> {
    pub(crate) fn survey(&self) -> Survey<'_> {
        Survey::new(&self.roots, &self.workspace)
    }

    /// Returns the names of each resource that a caller gave. Links and `..` in a `file:` path are
    /// resolved, so that every way of naming one file gives the same names.
    pub(crate) fn name_all(&self, texts: &[String], purpose: Purpose) -> Result<Vec<Names>> {
        let (workspace, mut survey) = (&self.workspace, self.survey());
        let mut all = Vec::new();
        for text in texts {
            let Some(real) = workspace.real_path(text, purpose)? else {
                all.push(Names::local(&workspace.id, Resource::parse(text)?));
                continue;
            };
            if purpose == Purpose::Claim
                && real.path.starts_with(&workspace.root)
                && !workspace.start.starts_with(&workspace.root)
                && survey.has_viewer_moved()
            {
                let root = workspace.root.display();
                let message = format!("your workspace is no longer at `{root}`");
                return Err(Error::usage(message).hint("run this from the directory that it is in"));
            }
            all.push(survey.names(&real));
        }
        Ok(all)
    }

    /// Returns the names of what one of this workspace's claims is on.
    pub(crate) fn names_of(&self, claim: &Claim) -> Names {
        let (id, mut survey) = (&self.workspace.id, self.survey());
        let mut names = match survey.path_of(claim) {
            Some(real) => survey.names(&real),
            None => Names::local(id, claim.resource.clone()),
        };
        let locations = names.stores.entry(id.clone()).or_default();
        locations.insert(claim.location.clone());
        names
    }

    /// Records that this workspace uses its root, so that it is known after a move and to neighbours.
    pub(super) fn register(&self) {
        for root in self.survey().own_roots() {
            // A sandbox cannot write the record. The session's hooks run outside it, and do.
            if let Err(error) = self.roots.register(&root, &self.workspace.id) {
                log::debug!("the root {} was not recorded: {error}", root.id);
            }
        }
    }

    /// Records the root if it has no record, as when an earlier release opened its sessions.
    pub(crate) fn register_if_unknown(&self) {
        if let Some(id) = &self.workspace.root_id
            && !self.roots.has_record(id)
        {
            self.register();
        }
    }

    /// Makes new claims findable from the paths that they are on. Where that cannot be done, a claim
    /// counts only in this workspace, which is an error if it is to guard a file outside it.
    pub(crate) fn register_claims(&self, wanted: &mut [Names], is_guarded: bool) -> Result<()> {
        for names in wanted {
            let (Some(root), Some(_)) = (&names.root, &names.location.root) else {
                continue;
            };
            let Err(error) = self.roots.register(root, &self.workspace.id) else {
                continue;
            };
            let resource = &names.resource;
            if is_guarded && *resource == names.absolute {
                let message = format!("cannot guard `{resource}` outside your workspace: {error}");
                let hint = "run this outside the sandbox, or leave out `--enforcement guarded`";
                return Err(Error::data(message).hint(hint).detail("resource", resource));
            }
            log::debug!("a claim will count only in this workspace: {error}");
            names.location = Location::local(resource.clone());
        }
        Ok(())
    }

    /// Keeps neighbours from granting the `wanted` resources until the lock is dropped. `wanted` is
    /// called with the lock held, since a neighbour may have arrived just before.
    pub(crate) fn lock_neighbours(
        &self,
        wanted: impl Fn() -> Result<Vec<Names>>,
    ) -> Result<(Option<File>, Vec<Names>)> {
        // Workspaces that have no neighbour share the lock, so they never wait for each other.
        let shared = self.roots.lock_claims(Lock::Shared)?;
        let names = wanted()?;
        if self.neighbours(&names).is_empty() {
            return Ok((shared, names));
        }
        drop(shared);
        Ok((self.roots.lock_claims(Lock::Exclusive)?, wanted()?))
    }

    /// Returns the other workspaces that have a store and may have claims on any of `all`.
    pub(crate) fn neighbours(&self, all: &[Names]) -> BTreeSet<WorkspaceId> {
        let mut ids: BTreeSet<_> = all.iter().flat_map(|names| names.stores.keys()).collect();
        ids.retain(|id| **id != self.workspace.id);
        ids.retain(|id| self.roots.has_store(id));
        ids.into_iter().cloned().collect()
    }

    /// Returns, for each of `all`, the neighbours' claims in force that overlap it.
    pub(crate) fn claims_of_neighbours(&self, all: &[Names]) -> Vec<Vec<HeldClaim>> {
        let mut found = vec![Vec::new(); all.len()];
        for id in self.neighbours(all) {
            let read = self.read_neighbour(&id, |tx| {
                for (names, claims) in all.iter().zip(&mut found) {
                    claims.extend(tx.claims_in_force_on(names)?);
                }
                Ok(())
            });
            // A store that cannot be read protects nothing, but the other workspaces still do.
            if let Err(error) = read {
                log::debug!("skipping the claims of {id}: {error}");
            }
        }
        found
    }

    /// Returns the neighbours' claims in force on any file of this workspace.
    pub(crate) fn claims_from_outside(&self) -> Vec<HeldClaim> {
        self.claims_of_neighbours(&[self.survey().everything()])
            .concat()
    }

    /// Runs `work` on a neighbour's store. Its claims are spelt as this workspace would spell them.
    pub(crate) fn read_neighbour<T>(
        &self,
        id: &WorkspaceId,
        work: impl FnOnce(&Transaction<'_>) -> StoreResult<T>,
    ) -> Result<T> {
        let mut store = Store::new(&self.roots.workspaces, id);
        store.transact(Access::Read, |db| {
            work(&Transaction::new(
                *db,
                &self.workspace,
                &self.roots,
                self.world,
            ))
        })
    }
}

impl Transaction<'_> {
    /// Returns this store's claims in force that overlap a resource.
    pub(crate) fn claims_in_force_on(&self, names: &Names) -> StoreResult<Vec<HeldClaim>> {
        let store = self.db.stamp().workspace_id;
        self.keep_in_force(self.claims_overlapping(names.locations_in(&store))?)
    }

    /// Returns a claim of this workspace or of a neighbour, if it is in force.
    pub(crate) fn find_claim_in_force(&self, id: &ClaimId) -> StoreResult<Option<HeldClaim>> {
        let find = |tx: &Transaction<'_>| {
            let claims = Vec::from_iter(tx.db.claim(id)?);
            Ok(tx.keep_in_force(claims)?.pop())
        };
        if self.db.claim(id)?.is_some() {
            return find(self);
        }
        for workspace in self.neighbours() {
            match self.read_neighbour(&workspace, find) {
                Ok(None) => {}
                Ok(found) => return Ok(found),
                Err(error) => log::debug!("skipping the claims of {workspace}: {error}"),
            }
        }
        Ok(None)
    }

    /// Returns the other workspaces that may have claims on this one's files.
    fn neighbours(&self) -> Vec<WorkspaceId> {
        let mut names = Survey::new(self.roots, self.workspace).everything();
        names.stores.remove(&self.workspace.id);
        let mut ids: Vec<_> = names.stores.into_keys().collect();
        ids.retain(|id| self.roots.has_store(id));
        ids
    }

    fn read_neighbour<T>(
        &self,
        id: &WorkspaceId,
        work: impl FnOnce(&Transaction<'_>) -> StoreResult<T>,
    ) -> Result<T> {
        let mut store = Store::new(&self.roots.workspaces, id);
        store.transact(Access::Read, |db| work(&Transaction { db: *db, ..*self }))
    }

    /// Returns this store's claims that overlap a hint of `session`, including expired ones.
    pub(super) fn claims_near_hint(
        &self,
        session: &Session,
        hint: &Resource,
    ) -> StoreResult<Vec<Claim>> {
        let Some(path) = hint.path() else {
            return self.db.claims_overlapping(&Location::local(hint.clone()));
        };
        let root = session.work.as_ref().and_then(|work| work.root_id.as_ref());
        let top = root.and_then(|id| self.roots.last_path(id));
        let names = Survey::new(self.roots, self.workspace).names(&RealPath {
            path: top.as_ref().unwrap_or(&self.workspace.root).join(path),
            is_tree: hint.is_tree(),
        });
        self.claims_overlapping(names.locations_in(&self.workspace.id))
    }

    /// Returns the claims that overlap any of `locations`, each once, including expired ones.
    pub(super) fn claims_overlapping<'a>(
        &self,
        locations: impl Iterator<Item = &'a Location>,
    ) -> StoreResult<Vec<Claim>> {
        let mut claims = BTreeMap::new();
        for location in locations {
            for claim in self.db.claims_overlapping(location)? {
                claims.insert(claim.claim_id.clone(), claim);
            }
        }
        Ok(claims.into_values().collect())
    }

    /// Returns every session's claim on exactly this resource, including expired ones.
    pub(super) fn claims_on(&self, names: &Names) -> StoreResult<Vec<Claim>> {
        let mut claims = Vec::new();
        let mut survey = Survey::new(self.roots, self.workspace);
        for location in names.locations_in(&self.db.stamp().workspace_id) {
            for mut claim in self.db.claims_on(location)? {
                // A tree also has the locations of the roots inside it, which are other resources.
                survey.respell(&mut claim);
                if *location == names.location || claim.resource.key() == names.resource.key() {
                    claims.push(claim);
                }
            }
        }
        Ok(claims)
    }
}
