//! Claims resources and releases them again.

use clap::{ArgGroup, Args};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::id::ClaimId;
use crate::records::Claim;
use crate::vocabulary::{Authority, ClaimMode, Enforcement};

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
#[expect(
    missing_docs,
    reason = "a variant's comment would become part of the schema"
)]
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
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<String>,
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
