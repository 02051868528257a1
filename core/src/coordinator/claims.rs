//! Claims. One is in force until it expires, is released, or its session closes or is seen dead.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;

use super::{Coordinator, Tx};
use crate::frame::escape;
use crate::id::{self, ClaimId, Pair, SessionId};
use crate::records::{Claim, Session};
use crate::requests::{Acquire, Release, Selection};
use crate::store::Outcome;
use crate::vocabulary::{Authority, ClaimMode, Enforcement};
use crate::workspace::Spelling;
use crate::{Error, Resource, Result, Timestamp, field};

const DEFAULT_LEASE: Duration = Duration::from_mins(30);
const LONGEST_LEASE: Duration = Duration::from_hours(24 * 365);

/// The claims that a release ended.
pub type Released = Vec<ClaimId>;

/// A claim that is in force, and whose it is.
#[derive(Debug, Clone)]
pub(crate) struct Held {
    pub(crate) claim: Claim,
    pub(crate) owner: Rc<Session>,
}

impl Coordinator<'_> {
    /// Takes all of the resources or none. Claiming one again renews it.
    pub fn acquire(&mut self, pair: &Pair, request: &Acquire) -> Result<Vec<Claim>> {
        field::list("resource", &request.resources, field::LIST)?;
        if let Some(reason) = &request.reason {
            field::line("reason", reason, field::LINE)?;
        }
        pair.keep_out_of(request.resources.iter().chain(&request.reason))?;
        let lease = check_lease(request.lease)?;
        let resources = request
            .resources
            .iter()
            .map(|text| self.workspace.resource(text, Spelling::Strict));
        let (mut resources, mut seen) = (resources.collect::<Result<Vec<_>>>()?, HashSet::new());
        resources.retain(|resource| seen.insert(resource.key()));

        self.change_as(pair, |tx, session| {
            tx.materialise(&session.session_id, "durable_object")?;
            let take = |resource: Resource| {
                let earlier = tx
                    .db
                    .claims_on(&resource)?
                    .into_iter()
                    .find(|claim| claim.owner_session_id == session.session_id);
                // A renewal that says nothing else must not quietly turn a guarded claim into an advisory one.
                let kept = earlier.as_ref();
                let claim = Claim {
                    stamp: tx.db.stamp(),
                    claim_id: kept.map_or_else(
                        || id::generate("claim", tx.world),
                        |claim| claim.claim_id.clone(),
                    ),
                    owner_session_id: session.session_id.clone(),
                    mode: request
                        .mode
                        .or(kept.map(|claim| claim.mode))
                        .unwrap_or(ClaimMode::Exclusive),
                    enforcement: request
                        .enforcement
                        .or(kept.map(|claim| claim.enforcement))
                        .unwrap_or(Enforcement::Advisory),
                    reason: request
                        .reason
                        .as_deref()
                        .or(kept.map(|claim| claim.reason.as_str()))
                        .unwrap_or("unspecified")
                        .to_owned(),
                    acquired_at: kept.map_or(tx.now, |claim| claim.acquired_at),
                    expires_at: kept.map_or(tx.now, |claim| claim.expires_at),
                    renewed_at: tx.now,
                    resource,
                };
                tx.grant(
                    claim,
                    lease,
                    if kept.is_some() {
                        "claim.renewed"
                    } else {
                        "claim.acquired"
                    },
                )
            };
            resources.into_iter().map(take).collect()
        })
    }

    /// Extends one of the caller's claims. One that has lapsed is checked like a new one.
    pub fn renew(&mut self, pair: &Pair, claim: &str, lease: Option<Duration>) -> Result<Claim> {
        let (id, lease) = (ClaimId::parse(claim)?, check_lease(lease)?);
        self.change_as(pair, |tx, session| {
            let claim = tx
                .db
                .claim(&id)?
                .filter(|claim| claim.owner_session_id == session.session_id);
            let claim = claim.ok_or_else(|| unknown_claim(&id))?;
            tx.grant(claim, lease, "claim.renewed")
        })
    }

    /// Ends claims. Another session's needs an authority, which the event records.
    pub fn release(&mut self, pair: &Pair, request: &Release) -> Result<Released> {
        if let Some(reason) = &request.reason {
            field::line("reason", reason, field::LINE)?;
        }
        pair.keep_out_of(&request.reason)?;
        self.change_as(pair, |tx, session| {
            let claims = match &request.selection {
                Selection::All => tx.db.claims_of(&session.session_id, Timestamp::END)?,
                Selection::Claim(id) => {
                    let id = ClaimId::parse(id)?;
                    vec![tx.db.claim(&id)?.ok_or_else(|| unknown_claim(&id))?]
                }
                Selection::Resource(text) => {
                    let resource = tx.workspace.resource(text, Spelling::Lenient)?;
                    vec![tx.claim_to_release(&session, &resource, request.authority)?]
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
            Ok(claims.into_iter().map(|claim| claim.claim_id).collect())
        })
    }
}

impl Tx<'_> {
    /// The claims in force that overlap `resource`.
    pub(crate) fn held_over(&self, resource: &Resource) -> Outcome<Vec<Held>> {
        self.in_force(self.db.claims_overlapping(resource)?)
    }

    pub(crate) fn in_force(&self, claims: Vec<Claim>) -> Outcome<Vec<Held>> {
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
                    .map(|owner| Held { claim, owner }),
            );
        }
        Ok(held)
    }

    /// The one way that a claim comes into force or stays longer, so the one check for conflicts.
    pub(crate) fn grant(&self, mut claim: Claim, lease: Duration, event: &str) -> Outcome<Claim> {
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
    ) -> Outcome<()> {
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

    /// The caller's own claim on `resource`, lapsed or not, or else the one other in force.
    fn claim_to_release(
        &self,
        session: &Session,
        resource: &Resource,
        authority: Option<Authority>,
    ) -> Outcome<Claim> {
        let (mut own, others): (Vec<_>, Vec<_>) = self
            .db
            .claims_on(resource)?
            .into_iter()
            .partition(|claim| claim.owner_session_id == session.session_id);
        let mut others: Vec<_> = self
            .in_force(others)?
            .into_iter()
            .map(|held| held.claim)
            .collect();
        let candidates = match (authority, others.is_empty()) {
            (Some(_), false) => {
                others.extend(own.into_iter().filter(|claim| claim.expires_at > self.now));
                &mut others
            }
            _ => &mut own,
        };
        if candidates.len() > 1 {
            let ids: Vec<_> = candidates
                .iter()
                .map(|claim| claim.claim_id.as_str())
                .collect();
            return Err(Error::data(format!(
                "several sessions have claimed `{resource}`: {}",
                ids.join(", ")
            ))
            .hint("choose one with `--claim`")
            .detail("resource", resource)
            .detail("claims", ids)
            .into());
        }
        if let Some(claim) = candidates.pop() {
            return Ok(claim);
        }
        let held = self.db.claims_of(&session.session_id, Timestamp::END)?;
        Err(Error::data(format!("you have no claim on `{resource}`"))
            .hint(if others.is_empty() {
                "`acc status` lists the claims"
            } else {
                ASK_OR_AUTHORITY
            })
            .detail("resource", resource)
            .detail(
                "held",
                held.iter().map(|claim| &claim.resource).collect::<Vec<_>>(),
            )
            .into())
    }

    fn conflict(&self, wanted: &Claim, Held { claim, owner }: &Held) -> Error {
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

const ASK_OR_AUTHORITY: &str =
    "ask its owner to release it; `--authority human` is for when your user has decided";

fn check_lease(lease: Option<Duration>) -> Result<Duration> {
    match lease {
        Some(lease) if lease < Duration::from_millis(1) || lease > LONGEST_LEASE => Err(
            Error::usage("a lease must be longer than zero and at most a year")
                .hint("give it in seconds"),
        ),
        _ => Ok(lease.unwrap_or(DEFAULT_LEASE)),
    }
}

fn unknown_claim(id: &ClaimId) -> Error {
    Error::conflict(format!("you have no claim `{id}`"))
        .hint("`acc status` lists the claims")
        .detail("claimId", id)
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
