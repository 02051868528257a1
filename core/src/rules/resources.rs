//! Gives a caller's resources their [`Names`], and finds this workspace's claims by those names.

use std::collections::BTreeMap;

use super::{HeldClaim, Transaction, WorkspaceStore};
use crate::id::SessionId;
use crate::model::resource::Location;
use crate::records::{Claim, Session};
use crate::roots::{Names, Survey};
use crate::store::StoreResult;
use crate::workspace::RealPath;
use crate::{Error, Resource, Result};

impl WorkspaceStore<'_> {
    pub(crate) fn survey(&self) -> Survey<'_> {
        Survey::new(&self.roots, &self.workspace)
    }

    /// Returns the names of each resource that a caller gave. Links and `..` in a `file:` path are
    /// resolved, so that every way of naming one file gives the same names.
    pub(crate) fn name_all(&self, texts: &[String]) -> Result<Vec<Names>> {
        let (workspace, mut survey) = (&self.workspace, self.survey());
        let mut all = Vec::new();
        for text in texts {
            all.push(match workspace.real_path(text)? {
                Some(real) => survey.names(&real),
                None => Names::local(&workspace.id, Resource::parse(text)?),
            });
        }
        Ok(all)
    }

    /// Fails if a claim by `owner` on `text` would not protect what is meant.
    pub(crate) fn check_claimable(&mut self, owner: &SessionId, text: &str) -> Result<()> {
        let workspace = &self.workspace;
        let Some(real) = workspace.real_path(text)? else {
            return Ok(());
        };
        if real.path.starts_with(&workspace.root)
            && !workspace.start.starts_with(&workspace.root)
            && self.survey().has_viewer_moved()
        {
            let root = workspace.root.display();
            let message = format!("your workspace is no longer at `{root}`");
            return Err(Error::usage(message).hint("run this from the directory that it is in"));
        }
        workspace.check_meaning(text)?;
        let Err(mistake) = workspace.check_spelling(text) else {
            return Ok(());
        };
        // A resource that is held already is not misspelt. Its file has been moved or deleted.
        let names = self.survey().names(&real);
        let claims = self.read(|tx| tx.claims_on(&names))?;
        if claims.iter().any(|claim| claim.owner_session_id == *owner) {
            return Ok(());
        }
        Err(mistake)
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
            let is_outside = resource.path().is_some_and(|path| path.starts_with('/'));
            if is_guarded && is_outside {
                let message = format!("cannot guard `{resource}` outside your workspace: {error}");
                let hint = "run this outside the sandbox, or use `--enforcement advisory`";
                return Err(Error::data(message).hint(hint).detail("resource", resource));
            }
            log::debug!("a claim will count only in this workspace: {error}");
            names.location = Location::local(resource.clone());
        }
        Ok(())
    }
}

impl Transaction<'_> {
    pub(super) fn survey(&self) -> Survey<'_> {
        Survey::new(self.roots, self.workspace)
    }

    /// Returns this store's claims in force that overlap a resource.
    pub(crate) fn claims_in_force_on(&self, names: &Names) -> StoreResult<Vec<HeldClaim>> {
        let store = self.db.stamp().workspace_id;
        self.keep_in_force(self.claims_overlapping(names.locations_in(&store))?)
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
        let names = self.survey().names(&RealPath {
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
        let mut survey = self.survey();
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
