//! Finds the claims on a file in every workspace that can have one. Another workspace whose files
//! overlap this one's, such as a submodule's, is called a *neighbour*.

use std::collections::BTreeSet;
use std::fs::File;

use acc_platform::lock::Lock;

use super::{HeldClaim, Transaction, WorkspaceStore};
use crate::id::{ClaimId, WorkspaceId};
use crate::roots::{Names, Roots};
use crate::store::{Access, Store, StoreResult};
use crate::{Result, Workspace};

impl WorkspaceStore<'_> {
    /// Keeps neighbours from granting the `wanted` resources until the lock is dropped. `wanted` is
    /// called with the lock held, since a neighbour may have arrived just before.
    pub(crate) fn lock_neighbours(
        &self,
        wanted: impl Fn() -> Result<Vec<Names>>,
    ) -> Result<(Option<File>, Vec<Names>)> {
        // Workspaces that have no neighbour share the lock, so they never wait for each other.
        let shared = self.roots.lock_claims(Lock::Shared)?;
        let names = wanted()?;
        if neighbours(&self.roots, &self.workspace, &names).is_empty() {
            return Ok((shared, names));
        }
        drop(shared);
        Ok((self.roots.lock_claims(Lock::Exclusive)?, wanted()?))
    }

    /// Returns, for each of `all`, the neighbours' claims in force that overlap it.
    pub(crate) fn claims_of_neighbours(&self, all: &[Names]) -> Vec<Vec<HeldClaim>> {
        let mut found = vec![Vec::new(); all.len()];
        for id in neighbours(&self.roots, &self.workspace, all) {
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
        read_store(&self.roots, id, &self.workspace, work)
    }
}

impl Transaction<'_> {
    /// Returns a claim of this workspace or of a neighbour, if it is in force.
    pub(crate) fn find_claim_in_force(&self, id: &ClaimId) -> StoreResult<Option<HeldClaim>> {
        if self.db.claim(id)?.is_some() {
            return self.claim_in_force(id);
        }
        let everything = self.survey().everything();
        for other in neighbours(self.roots, self.workspace, &[everything]) {
            match read_store(self.roots, &other, self.workspace, |tx| {
                tx.claim_in_force(id)
            }) {
                Ok(None) => {}
                Ok(found) => return Ok(found),
                Err(error) => log::debug!("skipping the claims of {other}: {error}"),
            }
        }
        Ok(None)
    }

    fn claim_in_force(&self, id: &ClaimId) -> StoreResult<Option<HeldClaim>> {
        let claims = Vec::from_iter(self.db.claim(id)?);
        Ok(self.keep_in_force(claims)?.pop())
    }
}

/// Runs `work` on the store of `id`, whose claims it sees spelt as `viewer` would spell them.
fn read_store<T>(
    roots: &Roots<'_>,
    id: &WorkspaceId,
    viewer: &Workspace,
    work: impl FnOnce(&Transaction<'_>) -> StoreResult<T>,
) -> Result<T> {
    Store::new(&roots.workspaces, id).transact(Access::Read, |db| {
        work(&Transaction::new(*db, viewer, roots, roots.world))
    })
}

/// Returns the workspaces other than `viewer` that have a store and may have claims on any of `all`.
fn neighbours(roots: &Roots<'_>, viewer: &Workspace, all: &[Names]) -> BTreeSet<WorkspaceId> {
    let mut ids: BTreeSet<_> = all.iter().flat_map(|names| names.stores.keys()).collect();
    ids.retain(|id| **id != viewer.id && roots.has_store(id));
    ids.into_iter().cloned().collect()
}
