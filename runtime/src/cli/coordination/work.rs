//! `work`, `claim`, `release` and `finish`.

use std::time::Duration;

use acc_core::Error;
use acc_core::requests::{Acquire, Declare, Finish, Release, Selection};
use acc_core::text::one_line;
use acc_core::vocabulary::{
    Authority, ClaimMode, Enforcement, HandoffStatus, IntentMode, IntentState,
};
use clap::{ArgGroup, Args, Subcommand};
use serde_json::json;

use super::{Invocation, NEEDS_OWNER, Owner, seconds, show, word};
use crate::printer::Report;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Work {
    /// Say what you are doing
    ///
    /// Give `--summary` or `--clear`.
    #[command(name = "work", after_help = NEEDS_OWNER)]
    Declare(DeclareArgs),
    /// Claim files or other resources, all or none
    ///
    /// Claiming a resource again renews the claim, and keeps the mode, enforcement and reason unless they are given.
    #[command(after_help = NEEDS_OWNER)]
    Claim(ClaimArgs),
    /// Release claims
    ///
    /// Give `--claim`, `--resource` or `--all`.
    #[command(after_help = NEEDS_OWNER)]
    Release(ReleaseArgs),
    /// Hand your work over, release your claims and close your acc session
    #[command(after_help = NEEDS_OWNER)]
    Finish(FinishArgs),
}

#[derive(Args)]
pub(crate) struct DeclareArgs {
    /// One line of up to 280 characters
    #[arg(long, value_name = "TEXT", required_unless_present = "clear")]
    summary: Option<String>,
    /// The kind of work (default `edit`)
    #[arg(long, value_parser = word::<IntentMode>())]
    mode: Option<IntentMode>,
    /// How it stands (default `active`)
    #[arg(long, value_parser = word::<IntentState>())]
    state: Option<IntentState>,
    /// A resource that you expect to touch, to be warned of claims on it
    #[arg(long = "hint", value_name = "URI")]
    hints: Vec<String>,
    /// Say that you are doing nothing now
    #[arg(long, conflicts_with_all = ["summary", "mode", "state", "hints"])]
    clear: bool,
    #[command(flatten)]
    owner: Owner,
}

#[derive(Args)]
pub(crate) struct ClaimArgs {
    /// Such as `file:src/main.rs`, `file:src/**`, `file:**` or `port:8080`
    #[arg(long = "resource", value_name = "URI", required = true)]
    resources: Vec<String>,
    /// Whether others may claim it too (default `exclusive`)
    #[arg(long, value_parser = word::<ClaimMode>())]
    mode: Option<ClaimMode>,
    /// Whether others' writes are refused (default `advisory`)
    #[arg(long, value_parser = word::<Enforcement>())]
    enforcement: Option<Enforcement>,
    /// Why, for whoever runs into it
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    /// How long it lasts (default 1800)
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    lease: Option<Duration>,
    #[command(flatten)]
    owner: Owner,
}

#[derive(Args)]
#[command(group(ArgGroup::new("selection").required(true)))]
pub(crate) struct ReleaseArgs {
    /// The claim
    #[arg(long, value_name = "ID", group = "selection")]
    claim: Option<String>,
    /// The resource, as it was claimed
    #[arg(long, value_name = "URI", group = "selection")]
    resource: Option<String>,
    /// All of your own claims
    #[arg(long, group = "selection")]
    all: bool,
    /// Who decided to release another session's claim; a peer's request is no authority
    #[arg(long, value_parser = word::<Authority>())]
    authority: Option<Authority>,
    /// Why, for the record
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    owner: Owner,
}

#[derive(Args)]
pub(crate) struct FinishArgs {
    /// What the work was for
    #[arg(long, value_name = "TEXT")]
    goal: String,
    /// How it stands (default `partial`)
    #[arg(long, value_parser = word::<HandoffStatus>())]
    status: Option<HandoffStatus>,
    /// Who takes over; without it, everyone here is told
    #[arg(long, value_name = "NAME")]
    to: Option<String>,
    /// Something that is done
    #[arg(long, value_name = "TEXT")]
    completed: Vec<String>,
    /// Something that is left
    #[arg(long, value_name = "TEXT")]
    remaining: Vec<String>,
    /// Something that is in the way
    #[arg(long = "blocker", value_name = "TEXT")]
    blockers: Vec<String>,
    #[command(flatten)]
    retry: super::talk::Retry,
    #[command(flatten)]
    owner: Owner,
}

impl Work {
    pub(super) fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        match self {
            Self::Declare(args) => args.run(call),
            Self::Claim(args) => args.run(call),
            Self::Release(args) => args.run(call),
            Self::Finish(args) => args.run(call),
        }
    }
}

impl DeclareArgs {
    fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        let (mut coordinator, credentials) = call.owned(&self.owner)?;
        let Some(summary) = self.summary else {
            coordinator.clear_intent(&credentials)?;
            return Ok(Report::new(json!({"cleared": true}), "intent cleared"));
        };
        let request = Declare {
            summary,
            mode: self.mode,
            state: self.state,
            hints: self.hints,
        };
        let intent = coordinator.declare(&credentials, &request)?;
        let text = format!("intent: {}", one_line(&intent.work.summary));
        Ok(Report::new(intent, text))
    }
}

impl ClaimArgs {
    fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        let (mut coordinator, credentials) = call.owned(&self.owner)?;
        let request = Acquire {
            resources: self.resources,
            mode: self.mode,
            enforcement: self.enforcement,
            reason: self.reason,
            lease: self.lease,
        };
        let claims = coordinator.acquire(&credentials, &request)?;
        let data = if request.resources.len() > 1 {
            json!({"claims": claims})
        } else {
            json!(claims[0])
        };
        Ok(Report::new(data, show::claimed(&claims)))
    }
}

impl ReleaseArgs {
    fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        let (mut coordinator, credentials) = call.owned(&self.owner)?;
        let selection = match (self.claim, self.resource) {
            (Some(claim), _) => Selection::Claim(claim),
            (None, Some(resource)) => Selection::Resource(resource),
            (None, None) => Selection::All,
        };
        let request = Release {
            selection,
            authority: self.authority,
            reason: self.reason,
        };
        let released = coordinator.release(&credentials, &request)?;
        let data = if self.all {
            json!({"claimIds": released})
        } else {
            json!({"claimId": released[0]})
        };
        Ok(Report::new(data, show::released(&released)))
    }
}

impl FinishArgs {
    fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        let (mut coordinator, credentials) = call.owned(&self.owner)?;
        let request = Finish {
            goal: self.goal,
            status: self.status,
            to: self.to,
            completed: self.completed,
            remaining: self.remaining,
            blockers: self.blockers,
            retry_key: self.retry.key,
        };
        Ok(show::sent(&coordinator.finish(&credentials, &request)?))
    }
}
