//! Claims resources, renews claims and releases them.

use std::collections::HashSet;
use std::time::Duration;

use clap::{ArgGroup, Args};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Coordinator;
use crate::id::{ClaimId, Credentials};
use crate::records::Claim;
use crate::rules::{ClaimTerms, ReleaseTarget};
use crate::vocabulary::{Authority, ClaimMode, Enforcement};
use crate::workspace::BareDirectory;
use crate::{Error, Result, Workspace, limits};

const DEFAULT_DURATION: Duration = Duration::from_mins(30);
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
    /// Whether others' writes are refused (default `advisory`)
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
        if named.is_empty() || args.claim_id.is_some() {
            let message = "`acquire` needs `resource`, and takes no `claimId`";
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
        let mut resources = Vec::new();
        let mut seen = HashSet::new();
        for text in &named {
            let resource = self.workspace().resource(text, BareDirectory::Refuse)?;
            if seen.insert(resource.key()) {
                resources.push(resource);
            }
        }
        let mut claims = self.write_as(caller, |tx, session| {
            tx.acquire(&session.session_id, resources, &terms)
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
        self.write_as(caller, |tx, session| {
            tx.renew(tx.own_claim(&session.session_id, &id)?, duration)
        })
    }
}

/// Checks the duration that the caller wants for a claim. The options call it a lease, which has
/// nothing to do with the launcher's lease.
fn claim_duration(seconds: Option<f64>) -> Result<Duration> {
    let Some(seconds) = seconds else {
        return Ok(DEFAULT_DURATION);
    };
    if let Ok(duration) = Duration::try_from_secs_f64(seconds)
        && (MIN_DURATION..=MAX_DURATION).contains(&duration)
    {
        return Ok(duration);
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
    fn target(&self, workspace: &Workspace) -> Result<ReleaseTarget> {
        match (&self.claim_id, &self.resource, self.all) {
            (None, None, true) => Ok(ReleaseTarget::AllOwn),
            (Some(id), None, false) => Ok(ReleaseTarget::Claim(ClaimId::parse(id)?)),
            (None, Some(text), false) => {
                let resource = workspace.resource(text, BareDirectory::MeansTree)?;
                Ok(ReleaseTarget::Resource(resource))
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
        let waker = self.waker;
        let (mut ids, plans) = self.write_as(caller, |tx, session| {
            let target = args.target(tx.workspace)?;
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
