//! Claims resources, renews claims and releases them.

use std::collections::HashSet;
use std::time::Duration;

use clap::{ArgGroup, Args};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Coordinator;
use crate::id::{ClaimId, Credentials};
use crate::records::Claim;
use crate::rules::{ClaimTerms, ReleaseTarget, WorkspaceStore};
use crate::vocabulary::{Authority, ClaimMode, Enforcement};
use crate::{Error, Result, limits};

const MIN_DURATION: Duration = Duration::from_millis(1);
const MAX_DURATION: Duration = Duration::from_hours(24 * 365);

/// Claim files or other resources, all or none
///
/// Claiming a resource again renews the claim, and keeps the mode, enforcement and reason unless they are given.
#[derive(Debug, Clone, Default, Args, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ClaimArgs {
    /// `acquire` (the default) takes resources, and `renew` extends the claim `claimId`
    #[arg(skip)]
    pub action: Option<ClaimAction>,
    /// One resource, in place of `resources`
    #[arg(skip)]
    pub resource: Option<String>,
    /// Such as `file:src/main.rs`, `file:src/**`, `file:**` or `port:8080`
    #[arg(long = "resource", value_name = "URI", required = true)]
    #[serde(default)]
    pub resources: Vec<String>,
    /// Whether others may claim it too (default `exclusive`)
    #[arg(long)]
    pub mode: Option<ClaimMode>,
    /// Whether others' writes are refused (default `advisory`, or `policy.claimMode`)
    #[arg(long)]
    pub enforcement: Option<Enforcement>,
    /// Why, for whoever runs into it
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
    /// The claim to renew
    #[arg(skip)]
    pub claim_id: Option<String>,
    /// How many seconds it lasts (default 1800)
    #[arg(long = "lease", value_name = "SECONDS")]
    pub lease_seconds: Option<f64>,
}

/// Whether a claim is taken by its resource or renewed by its id.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "docs would show in the MCP schema")]
pub enum ClaimAction {
    Acquire,
    Renew,
}

/// The result of [`ClaimArgs`].
#[derive(Debug, Serialize)]
#[serde(untagged)]
#[expect(clippy::large_enum_variant, reason = "a call makes only one")]
pub enum Claimed {
    /// The caller named one resource, or renewed one claim.
    One(Claim),
    /// The caller named several resources.
    Several {
        /// Their claims, in the order in which they were named.
        claims: Vec<Claim>,
    },
}

impl Claimed {
    /// Returns the claims, however many there are.
    pub fn claims(&self) -> &[Claim] {
        match self {
            Self::One(claim) => std::slice::from_ref(claim),
            Self::Several { claims } => claims,
        }
    }
}

impl Coordinator<'_> {
    /// Claims all of the named resources or none of them, or renews one claim by its id.
    pub fn claim(&mut self, caller: &Credentials, args: &ClaimArgs) -> Result<Claimed> {
        let mut named = Vec::from_iter(args.resource.clone());
        named.extend_from_slice(&args.resources);
        if args.action == Some(ClaimAction::Renew) {
            let has_terms =
                args.mode.is_some() || args.enforcement.is_some() || args.reason.is_some();
            return match &args.claim_id {
                Some(id) if named.is_empty() && !has_terms => {
                    Ok(Claimed::One(self.renew(caller, id, args.lease_seconds)?))
                }
                _ => Err(Error::usage(
                    "`renew` needs `claimId`, and takes only `leaseSeconds` besides",
                )),
            };
        }
        if args.claim_id.is_some() {
            return Err(Error::usage("`claimId` goes only with the action `renew`"));
        }
        if named.is_empty() {
            let message = "there is nothing to claim: name at least one resource in `resources`";
            return Err(Error::usage(message));
        }
        limits::check_list("resource", &named, limits::MAX_LIST)?;
        if let Some(reason) = &args.reason {
            limits::check_line("reason", reason, limits::MAX_LINE)?;
        }
        caller.refuse_token_in(named.iter().chain(&args.reason))?;
        let terms = ClaimTerms {
            mode: args.mode,
            enforcement: args.enforcement,
            reason: args.reason.clone(),
            duration: claim_duration(args.lease_seconds)?,
        };
        let default = self.workspace().default_enforcement();
        let is_guarded = terms.enforcement.unwrap_or(default) == Enforcement::Guarded;
        // The caller is checked first, so that only a session can leave a record of a root.
        self.store.read(|tx| tx.authenticate(caller))?;
        for text in &named {
            self.store.check_claimable(&caller.session_id, text)?;
        }
        let (_lock, wanted) = self.store.lock_neighbours(|| {
            let mut wanted = self.store.name_all(&named)?;
            let mut seen = HashSet::new();
            wanted.retain(|names| seen.insert(names.location.key()));
            self.store.register_claims(&mut wanted, is_guarded)?;
            Ok(wanted)
        })?;
        let outside = self.store.claims_of_neighbours(&wanted);
        let mut claims = self.write_as(caller, |tx, session| {
            tx.acquire(&session.session_id, &wanted, &outside, &terms)
        })?;
        match named.len() {
            1 => Ok(Claimed::One(claims.remove(0))),
            _ => Ok(Claimed::Several { claims }),
        }
    }

    /// Extends one of the caller's claims. An expired claim is checked for conflicts like a new one.
    pub fn renew(&mut self, caller: &Credentials, id: &str, seconds: Option<f64>) -> Result<Claim> {
        let id = ClaimId::parse(id)?;
        let duration = claim_duration(seconds)?;
        let claim = self.read_as(caller, |tx, session| tx.own_claim(&session.session_id, &id))?;
        let (_lock, names) = self
            .store
            .lock_neighbours(|| Ok(vec![self.store.names_of(&claim)]))?;
        let outside = self.store.claims_of_neighbours(&names).concat();
        self.write_as(caller, |tx, session| {
            let claim = tx.own_claim(&session.session_id, &id)?;
            tx.check_conflicts(&claim, &names[0], &outside)?;
            tx.renew(claim, duration)
        })
    }
}

/// Checks for how long the caller wants a claim to last.
fn claim_duration(seconds: Option<f64>) -> Result<Option<Duration>> {
    let Some(seconds) = seconds else {
        return Ok(None);
    };
    if let Ok(duration) = Duration::try_from_secs_f64(seconds)
        && (MIN_DURATION..=MAX_DURATION).contains(&duration)
    {
        return Ok(Some(duration));
    }
    let error = Error::usage("a lease must be longer than zero and at most a year");
    Err(error.hint("give it in seconds"))
}

/// Release claims
///
/// Name one claim, one resource, or all of your own.
#[derive(Debug, Clone, Default, Args, Deserialize, JsonSchema)]
#[command(group(ArgGroup::new("selection").required(true)))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ReleaseArgs {
    /// The claim
    #[arg(long = "claim", value_name = "ID", group = "selection")]
    pub claim_id: Option<String>,
    /// The resource, as it was claimed
    #[arg(long, value_name = "URI", group = "selection")]
    pub resource: Option<String>,
    /// All of your own claims
    #[arg(long, group = "selection")]
    #[serde(default)]
    pub all: bool,
    /// Who decided to release another session's claim; a peer's request is no authority
    #[arg(long)]
    pub authority: Option<Authority>,
    /// Why; another session's claim needs it, and its holder and the user are shown it
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
}

impl ReleaseArgs {
    fn target(&self, store: &WorkspaceStore<'_>) -> Result<ReleaseTarget> {
        match (&self.claim_id, &self.resource, self.all) {
            (None, None, true) => Ok(ReleaseTarget::AllOwn),
            (Some(id), None, false) => Ok(ReleaseTarget::Claim(ClaimId::parse(id)?)),
            (None, Some(text), false) => {
                let mut names = store.name_all(std::slice::from_ref(text))?;
                Ok(ReleaseTarget::Resource(Box::new(names.remove(0))))
            }
            _ => Err(Error::usage(
                "give exactly one of `claimId`, `resource` and `all`",
            )),
        }
    }
}

/// The result of [`ReleaseArgs`].
#[derive(Debug, Serialize)]
pub enum Released {
    /// The caller named one claim or one resource.
    #[serde(rename = "claimId")]
    One(ClaimId),
    /// The caller released all of its own claims.
    #[serde(rename = "claimIds")]
    All(Vec<ClaimId>),
}

impl Released {
    /// Returns the ids of the claims that ended.
    pub fn claim_ids(&self) -> &[ClaimId] {
        match self {
            Self::One(id) => std::slice::from_ref(id),
            Self::All(ids) => ids,
        }
    }
}

impl Coordinator<'_> {
    /// Releases claims. Another session's claim needs an authority and a reason, and its holder is told.
    pub fn release(&mut self, caller: &Credentials, args: &ReleaseArgs) -> Result<Released> {
        if let Some(reason) = &args.reason {
            limits::check_line("reason", reason, limits::MAX_LINE)?;
        }
        caller.refuse_token_in(&args.reason)?;
        let target = args.target(&self.store)?;
        if let Some(authority) = args.authority
            && let Some(id) =
                self.release_outside(caller, &target, authority, args.reason.as_deref())?
        {
            return Ok(Released::One(id));
        }
        let waker = self.waker;
        let (mut ids, plans) = self.write_as(caller, |tx, session| {
            let reason = args.reason.as_deref();
            let mut plans = Vec::new();
            if let Some(authority) = args.authority {
                for claim in tx.claims_named(&session.session_id, &target, args.authority)? {
                    if claim.owner_session_id != session.session_id
                        && let Some(note) = tx.tell_holder(&session, &claim, authority, reason)?
                    {
                        plans.push(waker.plan(tx, &note, &note.to_participant_ids)?);
                    }
                }
            }
            let ids = tx.release(&session.session_id, &target, args.authority, reason)?;
            Ok((ids, plans))
        })?;
        for plan in &plans {
            waker.deliver(&mut self.store, plan);
        }
        if args.all {
            return Ok(Released::All(ids));
        }
        Ok(Released::One(ids.remove(0)))
    }
}
