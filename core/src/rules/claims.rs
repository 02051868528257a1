//! Claims. One is in force until it expires, is released, or its session closes or is seen dead.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;

use super::{Coordinator, Transaction};
use crate::escape;
use crate::id::{self, ClaimId, Credentials, SessionId};
use crate::operations::{ClaimAction, ClaimArgs, Claimed, ReleaseArgs, Released};
use crate::records::{Claim, Session};
use crate::store::StoreResult;
use crate::vocabulary::{Authority, ClaimMode, Enforcement};
use crate::workspace::BareDirectory;
use crate::{Error, Resource, Result, Timestamp, limits};

const DEFAULT_LEASE: Duration = Duration::from_mins(30);
const MAX_LEASE: Duration = Duration::from_hours(24 * 365);
const SEE_STATUS: &str = "`acc status` lists the claims";
const ASK_OR_AUTHORITY: &str =
    "ask its owner to release it; `--authority human` is for when your user has decided";

/// A claim that is in force, and whose it is.
#[derive(Debug, Clone)]
pub(crate) struct HeldClaim {
    pub(crate) claim: Claim,
    pub(crate) owner: Rc<Session>,
}

impl Coordinator<'_> {
    /// Takes resources, or renews one claim by its id.
    pub fn claim(&mut self, credentials: &Credentials, request: &ClaimArgs) -> Result<Claimed> {
        let named: Vec<_> = request
            .resource
            .iter()
            .chain(&request.resources)
            .cloned()
            .collect();
        let has_terms =
            request.mode.is_some() || request.enforcement.is_some() || request.reason.is_some();
        let is_renewal = request.action == Some(ClaimAction::Renew);
        match &request.claim_id {
            Some(id) if is_renewal && named.is_empty() && !has_terms => self
                .renew(credentials, id, request.lease_seconds)
                .map(Claimed::One),
            _ if is_renewal => Err(Error::usage(
                "`renew` needs `claimId`, and takes only `leaseSeconds` besides",
            )),
            None if !named.is_empty() => {
                let mut claims = self.acquire(credentials, &named, request)?;
                Ok(if named.len() == 1 {
                    Claimed::One(claims.remove(0))
                } else {
                    Claimed::Several { claims }
                })
            }
            _ => Err(Error::usage(
                "`acquire` needs `resource`, and takes no `claimId`",
            )),
        }
    }

    /// Takes all of the resources or none. Claiming one again renews it.
    fn acquire(
        &mut self,
        credentials: &Credentials,
        named: &[String],
        request: &ClaimArgs,
    ) -> Result<Vec<Claim>> {
        limits::list("resource", named, limits::LIST)?;
        if let Some(reason) = &request.reason {
            limits::line("reason", reason, limits::LINE)?;
        }
        credentials.refuse_token_in(named.iter().chain(&request.reason))?;
        let lease = check_lease(request.lease_seconds)?;
        let mut resources = named
            .iter()
            .map(|text| self.workspace.resource(text, BareDirectory::Refuse))
            .collect::<Result<Vec<_>>>()?;
        let mut seen = HashSet::new();
        resources.retain(|resource| seen.insert(resource.key()));

        self.change_as(credentials, |tx, session| {
            tx.start_history(&session.session_id, "durable_object")?;
            let take = |resource| tx.take(&session.session_id, resource, request, lease);
            resources.into_iter().map(take).collect()
        })
    }

    /// Extends one of the caller's claims. One that has lapsed is checked like a new one.
    pub fn renew(
        &mut self,
        credentials: &Credentials,
        claim: &str,
        lease: Option<f64>,
    ) -> Result<Claim> {
        let (id, lease) = (ClaimId::parse(claim)?, check_lease(lease)?);
        self.change_as(credentials, |tx, session| {
            let claim = tx
                .db
                .claim(&id)?
                .filter(|claim| claim.owner_session_id == session.session_id);
            let claim = claim.ok_or_else(|| unknown_claim(&id))?;
            tx.grant(claim, lease, "claim.renewed")
        })
    }

    /// Ends claims. Another session's needs an authority, which the event records.
    pub fn release(
        &mut self,
        credentials: &Credentials,
        request: &ReleaseArgs,
    ) -> Result<Released> {
        if let Some(reason) = &request.reason {
            limits::line("reason", reason, limits::LINE)?;
        }
        credentials.refuse_token_in(&request.reason)?;
        self.change_as(credentials, |tx, session| {
            let claims = match (&request.claim_id, &request.resource, request.all) {
                (None, None, true) => tx.db.claims_of(&session.session_id, Timestamp::END)?,
                (Some(id), None, false) => {
                    let id = ClaimId::parse(id)?;
                    vec![tx.db.claim(&id)?.ok_or_else(|| unknown_claim(&id))?]
                }
                (None, Some(text), false) => {
                    let resource = tx.workspace.resource(text, BareDirectory::MeansTree)?;
                    vec![tx.claim_to_release(&session, &resource, request.authority)?]
                }
                _ => {
                    return Err(Error::usage(
                        "give exactly one of `claimId`, `resource` and `all`",
                    )
                    .into());
                }
            };
            for claim in &claims {
                if claim.owner_session_id != session.session_id && request.authority.is_none() {
                    return Err(foreign_claim(claim).into());
                }
                tx.drop_claim(
                    &session,
                    claim,
                    request.authority,
                    request.reason.as_deref(),
                )?;
            }
            let mut ids: Vec<_> = claims.into_iter().map(|claim| claim.claim_id).collect();
            Ok(if request.all {
                Released::All(ids)
            } else {
                Released::One(ids.remove(0))
            })
        })
    }
}

impl Transaction<'_> {
    /// Grants one resource of a request, or renews the owner's claim on it.
    fn take(
        &self,
        owner: &SessionId,
        resource: Resource,
        request: &ClaimArgs,
        lease: Duration,
    ) -> StoreResult<Claim> {
        let mut claims = self.db.claims_on(&resource)?.into_iter();
        let (base, event) = match claims.find(|claim| claim.owner_session_id == *owner) {
            // A renewal that says nothing else must not quietly turn a guarded claim into an advisory one.
            Some(earlier) => (
                Claim {
                    resource,
                    ..earlier
                },
                "claim.renewed",
            ),
            None => (self.default_claim(owner, resource), "claim.acquired"),
        };
        let claim = Claim {
            mode: request.mode.unwrap_or(base.mode),
            enforcement: request.enforcement.unwrap_or(base.enforcement),
            reason: request.reason.clone().unwrap_or(base.reason),
            ..base
        };
        self.grant(claim, lease, event)
    }

    /// A claim that is not in force until it has been granted.
    fn default_claim(&self, owner: &SessionId, resource: Resource) -> Claim {
        Claim {
            stamp: self.db.stamp(),
            claim_id: id::generate("claim", self.world),
            owner_session_id: owner.clone(),
            resource,
            mode: ClaimMode::Exclusive,
            enforcement: Enforcement::Advisory,
            reason: "unspecified".to_owned(),
            acquired_at: self.now,
            expires_at: self.now,
            renewed_at: self.now,
        }
    }

    /// The claims in force that overlap `resource`.
    pub(crate) fn held_over(&self, resource: &Resource) -> StoreResult<Vec<HeldClaim>> {
        self.in_force(self.db.claims_overlapping(resource)?)
    }

    pub(crate) fn in_force(&self, claims: Vec<Claim>) -> StoreResult<Vec<HeldClaim>> {
        let mut owners: HashMap<SessionId, Option<Rc<Session>>> = HashMap::new();
        let mut held = Vec::new();
        for claim in claims
            .into_iter()
            .filter(|claim| claim.expires_at > self.now)
        {
            if !owners.contains_key(&claim.owner_session_id) {
                let owner = self
                    .db
                    .session(&claim.owner_session_id)?
                    .filter(|owner| !owner.has_ended());
                owners.insert(claim.owner_session_id.clone(), owner.map(Rc::new));
            }
            held.extend(
                owners[&claim.owner_session_id]
                    .clone()
                    .map(|owner| HeldClaim { claim, owner }),
            );
        }
        Ok(held)
    }

    /// The one way that a claim comes into force or stays longer, so the one check for conflicts.
    pub(crate) fn grant(
        &self,
        mut claim: Claim,
        lease: Duration,
        event: &str,
    ) -> StoreResult<Claim> {
        let is_rival = |other: &Claim| {
            other.owner_session_id != claim.owner_session_id
                && [other.mode, claim.mode].contains(&ClaimMode::Exclusive)
        };
        let mut rivals = self.db.claims_overlapping(&claim.resource)?;
        rivals.retain(is_rival);
        if let Some(rival) = self.in_force(rivals.clone())?.first() {
            return Err(self.conflict(&claim, rival).into());
        }
        // A clock that is set back would otherwise revive a lapsed claim beside this one.
        for lapsed in rivals
            .into_iter()
            .filter(|rival| rival.expires_at > Timestamp::EPOCH)
        {
            self.db.save_claim(&Claim {
                expires_at: Timestamp::EPOCH,
                ..lapsed
            })?;
        }
        if claim.expires_at <= self.now {
            claim.acquired_at = self.now;
        }
        (claim.renewed_at, claim.expires_at) = (self.now, self.now + lease);
        self.db.save_claim(&claim)?;
        let payload =
            json!({"claimId": claim.claim_id, "resource": claim.resource, "mode": claim.mode});
        self.record(&claim.owner_session_id, event, &payload)?;
        Ok(claim)
    }

    pub(super) fn drop_claim(
        &self,
        actor: &Session,
        claim: &Claim,
        authority: Option<Authority>,
        reason: Option<&str>,
    ) -> StoreResult<()> {
        self.db.delete_claim(&claim.claim_id)?;
        let event = if claim.owner_session_id == actor.session_id {
            "claim.released"
        } else {
            "claim.force_released"
        };
        let payload = json!({
            "claimId": claim.claim_id,
            "resource": claim.resource,
            "ownerSessionId": claim.owner_session_id,
            "authority": authority,
            "reason": reason,
        });
        self.record(&actor.session_id, event, &payload)
    }

    /// The caller's own claim on `resource`, lapsed or not. With an authority, the one in force,
    /// whoever holds it.
    fn claim_to_release(
        &self,
        session: &Session,
        resource: &Resource,
        authority: Option<Authority>,
    ) -> StoreResult<Claim> {
        let (mut candidates, others): (Vec<_>, Vec<_>) = self
            .db
            .claims_on(resource)?
            .into_iter()
            .partition(|claim| claim.owner_session_id == session.session_id);
        let others: Vec<_> = self
            .in_force(others)?
            .into_iter()
            .map(|held| held.claim)
            .collect();
        let hint = if others.is_empty() {
            SEE_STATUS
        } else {
            ASK_OR_AUTHORITY
        };
        if authority.is_some() && !others.is_empty() {
            candidates.retain(|own| own.expires_at > self.now);
            candidates.splice(..0, others);
        }
        if candidates.len() > 1 {
            return Err(several_claims(resource, &candidates).into());
        }
        if let Some(claim) = candidates.pop() {
            return Ok(claim);
        }
        let held = self.db.claims_of(&session.session_id, Timestamp::END)?;
        let held: Vec<_> = held.iter().map(|claim| &claim.resource).collect();
        Err(Error::data(format!("you have no claim on `{resource}`"))
            .hint(hint)
            .detail("resource", resource)
            .detail("held", held)
            .into())
    }

    fn conflict(&self, wanted: &Claim, HeldClaim { claim, owner }: &HeldClaim) -> Error {
        let holder = &owner.participant_id;
        Error::conflict(format!(
            "cannot claim `{}`: {holder} holds `{}` until {} ({})",
            wanted.resource,
            escape::inline(claim.resource.as_str()),
            claim.expires_at,
            escape::inline(&claim.reason),
        ))
        .hint(format!(
            "work on something else, or ask with `acc message --to {holder} --type question`"
        ))
        .detail("claimId", &claim.claim_id)
        .detail("resource", &claim.resource)
        .detail("ownerSessionId", &owner.session_id)
        .detail("ownerParticipantId", holder)
        .detail("ownerPresence", owner.presence(self.now))
        .detail("expiresAt", claim.expires_at)
        .detail("requestedBy", &wanted.owner_session_id)
    }
}

fn check_lease(seconds: Option<f64>) -> Result<Duration> {
    match seconds.map(Duration::try_from_secs_f64) {
        None => Ok(DEFAULT_LEASE),
        Some(Ok(lease)) if (Duration::from_millis(1)..=MAX_LEASE).contains(&lease) => Ok(lease),
        Some(_) => Err(
            Error::usage("a lease must be longer than zero and at most a year")
                .hint("give it in seconds"),
        ),
    }
}

fn unknown_claim(id: &ClaimId) -> Error {
    Error::conflict(format!("you have no claim `{id}`"))
        .hint(SEE_STATUS)
        .detail("claimId", id)
}

fn several_claims(resource: &Resource, claims: &[Claim]) -> Error {
    let ids: Vec<_> = claims.iter().map(|claim| claim.claim_id.as_str()).collect();
    let list = ids.join(", ");
    Error::data(format!(
        "several sessions have claimed `{resource}`: {list}"
    ))
    .hint("choose one with `--claim`")
    .detail("resource", resource)
    .detail("claims", ids)
}

fn foreign_claim(claim: &Claim) -> Error {
    Error::conflict(format!(
        "claim `{}` belongs to session `{}`",
        claim.claim_id, claim.owner_session_id
    ))
    .hint(ASK_OR_AUTHORITY)
    .detail("claimId", &claim.claim_id)
    .detail("ownerSessionId", &claim.owner_session_id)
}
