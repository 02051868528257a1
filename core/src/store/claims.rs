//! Claims, and the notices that writers get of advisory ones.

use rusqlite::{Params, params};

use super::{Db, StoreResult};
use crate::id::{ClaimId, SessionId};
use crate::records::Claim;
use crate::{Resource, Timestamp};

impl Db<'_> {
    pub(crate) fn claim(&self, id: &ClaimId) -> StoreResult<Option<Claim>> {
        Ok(self
            .claims("SELECT * FROM claims WHERE id = ?", [id])?
            .pop())
    }

    /// Every session's claim on exactly this resource, lapsed or not.
    pub(crate) fn claims_on(&self, resource: &Resource) -> StoreResult<Vec<Claim>> {
        self.claims_with_key(&resource.key())
    }

    /// Every claim that overlaps `resource`, lapsed or not.
    pub(crate) fn claims_overlapping(&self, resource: &Resource) -> StoreResult<Vec<Claim>> {
        let near = resource.neighbourhood();
        let mut claims = Vec::new();
        for key in &near.keys {
            claims.extend(self.claims_with_key(key)?);
        }
        if let Some(prefix) = near.prefix {
            let end = format!("{prefix}{}", char::MAX);
            claims.extend(self.claims(
                "SELECT * FROM claims WHERE key >= ? AND key < ?",
                [prefix, end],
            )?);
        }
        claims.retain(|claim| claim.resource.overlaps(resource));
        claims.sort_by(|left, right| left.claim_id.cmp(&right.claim_id));
        claims.dedup_by(|left, right| left.claim_id == right.claim_id);
        Ok(claims)
    }

    fn claims_with_key(&self, key: &str) -> StoreResult<Vec<Claim>> {
        self.claims("SELECT * FROM claims WHERE key = ?", [key])
    }

    /// A session's claims that expire by `moment`.
    pub(crate) fn claims_of(
        &self,
        session: &SessionId,
        moment: Timestamp,
    ) -> StoreResult<Vec<Claim>> {
        let sql = "SELECT * FROM claims INDEXED BY claims_by_session WHERE session = ? AND expires_at <= ?";
        self.claims(sql, (session, moment))
    }

    /// The claims that expire at or after `moment`, by resource.
    pub(crate) fn claims_after(&self, moment: Timestamp) -> StoreResult<Vec<Claim>> {
        let mut claims = self.claims(
            "SELECT * FROM claims INDEXED BY claims_by_expiry WHERE expires_at >= ?",
            [moment],
        )?;
        claims.sort_by(|left, right| {
            (&left.resource, left.acquired_at).cmp(&(&right.resource, right.acquired_at))
        });
        Ok(claims)
    }

    pub(crate) fn has_claims(&self) -> StoreResult<bool> {
        Ok(self.value("SELECT 1 FROM claims", [])?.unwrap_or(false))
    }

    pub(crate) fn save_claim(&self, claim: &Claim) -> StoreResult<()> {
        self.run(
            "REPLACE INTO claims VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                claim.resource.key(),
                claim.owner_session_id,
                claim.claim_id,
                claim.resource,
                claim.mode,
                claim.enforcement,
                claim.reason,
                claim.acquired_at,
                claim.renewed_at,
                claim.expires_at,
            ],
        )
    }

    pub(crate) fn delete_claim(&self, id: &ClaimId) -> StoreResult<()> {
        self.run("DELETE FROM claims WHERE id = ?", [id])
    }

    fn claims(&self, sql: &str, values: impl Params) -> StoreResult<Vec<Claim>> {
        self.all(sql, values, |row| {
            Ok(Claim {
                stamp: self.stamp(),
                owner_session_id: row.get(1)?,
                claim_id: row.get(2)?,
                resource: row.get(3)?,
                mode: row.get(4)?,
                enforcement: row.get(5)?,
                reason: row.get(6)?,
                acquired_at: row.get(7)?,
                renewed_at: row.get(8)?,
                expires_at: row.get(9)?,
            })
        })
    }

    pub(crate) fn has_notice(&self, session: &SessionId, claim: &ClaimId) -> StoreResult<bool> {
        let sql = "SELECT 1 FROM notices WHERE session = ? AND claim = ?";
        Ok(self.value(sql, (session, claim))?.unwrap_or(false))
    }

    pub(crate) fn untold_notices(&self, session: &SessionId) -> StoreResult<Vec<ClaimId>> {
        self.values(
            "SELECT claim FROM notices WHERE session = ? AND NOT is_told",
            [session],
        )
    }

    pub(crate) fn save_notice(
        &self,
        session: &SessionId,
        claim: &ClaimId,
        is_told: bool,
    ) -> StoreResult<()> {
        self.run(
            "REPLACE INTO notices VALUES (?, ?, ?)",
            (session, claim, is_told),
        )
    }

    /// Drops a session's notices of claims that are gone.
    pub(crate) fn delete_stale_notices(&self, session: &SessionId) -> StoreResult<()> {
        let sql = "DELETE FROM notices WHERE session = ? AND NOT EXISTS (SELECT 1 FROM claims WHERE id = claim)";
        self.run(sql, [session])
    }

    pub(crate) fn delete_notices(&self, session: &SessionId) -> StoreResult<()> {
        self.run("DELETE FROM notices WHERE session = ?", [session])
    }
}
