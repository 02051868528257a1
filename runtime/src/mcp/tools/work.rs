//! `acc_work`, `acc_claim`, `acc_release` and `acc_finish`.

use std::time::Duration;

use acc_core::id::Credentials;
use acc_core::requests::{self, Acquire, Declare, Selection};
use acc_core::vocabulary::{ClaimMode, Enforcement, HandoffStatus, IntentMode, IntentState};
use acc_core::{Coordinator, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Arguments, Choice, chosen};
use crate::printer::json;

/// Say what you are doing, with `summary` and `mode`, or that you have stopped, with `clear` alone.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Work {
    /// One line of up to 280 characters
    summary: Option<String>,
    mode: Option<Choice<IntentMode>>,
    state: Option<Choice<IntentState>>,
    /// Resources that you expect to touch, such as `file:src/**`
    resource_hints: Option<Vec<String>>,
    clear: Option<bool>,
}

impl Arguments for Work {
    const NAME: &str = "acc_work";

    fn check(&self) -> Result<(), &'static str> {
        let has_detail =
            self.mode.is_some() || self.state.is_some() || self.resource_hints.is_some();
        match (self.clear == Some(true), self.summary.is_some(), has_detail) {
            (true, false, false) | (false, true, _) => Ok(()),
            _ => Err("give `summary`, or `clear` and nothing else"),
        }
    }

    fn call(&self, coordinator: &mut Coordinator<'_>, credentials: &Credentials) -> Result<Value> {
        let Some(summary) = self.summary.clone() else {
            return coordinator
                .clear_intent(credentials)
                .map(|()| json!({"cleared": true}));
        };
        let hints = self.resource_hints.clone().unwrap_or_default();
        coordinator
            .declare(
                credentials,
                &Declare {
                    summary,
                    mode: chosen(self.mode),
                    state: chosen(self.state),
                    hints,
                },
            )
            .map(json)
    }
}

/// Claim a resource before you change it, or renew a claim. It is advisory: peers are told, not stopped.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Claim {
    action: Action,
    /// To acquire: such as `file:src/main.rs`, `file:src/**` or `port:8080`
    resource: Option<String>,
    /// To acquire: whether others may claim it too (default `exclusive`)
    mode: Option<Choice<ClaimMode>>,
    /// To acquire: why, for whoever runs into it
    reason: Option<String>,
    /// To renew: the claim
    #[serde(rename = "claimId")]
    id: Option<String>,
    /// How long it lasts (default 1800)
    lease_seconds: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Action {
    Acquire,
    Renew,
}

impl Arguments for Claim {
    const NAME: &str = "acc_claim";

    fn check(&self) -> Result<(), &'static str> {
        match (&self.action, &self.resource, &self.id) {
            (Action::Acquire, Some(_), None) => Ok(()),
            (Action::Renew, None, Some(_)) if self.mode.is_none() && self.reason.is_none() => {
                Ok(())
            }
            (Action::Acquire, ..) => Err("`acquire` needs `resource`, and takes no `claimId`"),
            (Action::Renew, ..) => {
                Err("`renew` needs `claimId`, and takes only `leaseSeconds` besides")
            }
        }
    }

    fn call(&self, coordinator: &mut Coordinator<'_>, credentials: &Credentials) -> Result<Value> {
        let lease = self
            .lease_seconds
            .map(|seconds| Duration::from_secs(seconds.into()));
        if let Some(claim) = &self.id {
            return coordinator.renew(credentials, claim, lease).map(json);
        }
        let request = Acquire {
            resources: self.resource.iter().cloned().collect(),
            mode: chosen(self.mode),
            enforcement: Some(Enforcement::Advisory),
            reason: self.reason.clone(),
            lease,
        };
        coordinator
            .acquire(credentials, &request)
            .map(|claims| json(claims.first()))
    }
}

/// Release one of your claims.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Release {
    claim_id: String,
}

impl Arguments for Release {
    const NAME: &str = "acc_release";

    fn call(&self, coordinator: &mut Coordinator<'_>, credentials: &Credentials) -> Result<Value> {
        let request = requests::Release {
            selection: Selection::Claim(self.claim_id.clone()),
            authority: None,
            reason: None,
        };
        coordinator
            .release(credentials, &request)
            .map(|_| json!({"released": self.claim_id}))
    }
}

/// Hand your work over, release your claims and close your session. A later call opens a new one.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Finish {
    /// What the work was for, in one line
    goal: String,
    status: Option<Choice<HandoffStatus>>,
    #[serde(default)]
    completed: Vec<String>,
    #[serde(default)]
    remaining: Vec<String>,
    #[serde(default)]
    blockers: Vec<String>,
    /// Who takes over; without it, everyone here is told
    to_participant_id: Option<String>,
    /// A key of your choice that makes a retry safe
    client_message_id: Option<String>,
}

impl Arguments for Finish {
    const NAME: &str = "acc_finish";

    fn call(&self, coordinator: &mut Coordinator<'_>, credentials: &Credentials) -> Result<Value> {
        let request = requests::Finish {
            goal: self.goal.clone(),
            status: chosen(self.status),
            to: self.to_participant_id.clone(),
            completed: self.completed.clone(),
            remaining: self.remaining.clone(),
            blockers: self.blockers.clone(),
            retry_key: self.client_message_id.clone(),
        };
        coordinator.finish(credentials, &request).map(json)
    }
}
