//! The guard checks what a tool is about to write against the claims that have not expired or ended.
//!
//! The *writer* is the session that calls the tool. Another session's guarded claim stops the tool. An
//! advisory claim lets it run, and the writer gets one *notice* of that claim. The guard itself only reads.

use super::Hook;
use super::session::BoundSession;
use super::targets::{WorkspaceChanges, group_by_workspace, targets_of};
use crate::id::{ClaimId, SessionId};
use crate::rules::{HeldClaim, Transaction};
use crate::store::StoreResult;
use crate::vocabulary::{ClaimMode, Enforcement};
use crate::{Host, Result, escape};

/// Holds what the guard found out about one tool call. This has nothing to do with `acc doctor`'s findings.
#[derive(Debug, Default)]
pub(super) struct GuardFindings {
    /// Why the tool must not run.
    pub(super) denial: Option<String>,
    /// The advisory claims of peers that the tool writes into, if the writer has no notice of them yet.
    pub(super) advisory: Vec<ClaimId>,
    /// The writer's own claims that the tool writes into, if half of their duration has passed. The
    /// hook renews them, so that a claim does not expire while it is in use.
    pub(super) due_for_renewal: Vec<ClaimId>,
}

impl<'a> Host<'a> {
    /// Checks a hook's tool call in every workspace that it would write to.
    pub(super) fn check_writes(
        &'a self,
        hook: &Hook,
        mut writer: Option<&mut BoundSession<'a>>,
    ) -> GuardFindings {
        let mut findings = GuardFindings::default();
        let user_home = self.environment.absolute_path("HOME");
        let targets = targets_of(&hook.event, user_home.as_deref());
        if targets.is_empty() {
            return findings;
        }
        let own_workspace = match &writer {
            Some(writer) => Some(writer.coordinator.workspace().clone()),
            None => self.try_discover(&hook.cwd),
        };
        let groups = group_by_workspace(&targets, own_workspace.as_ref(), user_home.as_deref());
        for (id, changes) in groups {
            match self.check_workspace(&changes, writer.as_deref_mut()) {
                Ok(found) if found.denial.is_some() => {
                    findings.denial = found.denial;
                    return findings;
                }
                Ok(found) => {
                    findings.advisory.extend(found.advisory);
                    findings.due_for_renewal.extend(found.due_for_renewal);
                }
                // An unreadable store's claims cannot be enforced, but other workspaces are still checked.
                Err(error) => log::debug!("the guard skips {id}: {error}"),
            }
        }
        log::debug!("the guard allows the tool call: {findings:?}");
        findings
    }

    /// Checks the writes in one workspace. A writer that has no session there owns none of its claims.
    fn check_workspace(
        &'a self,
        changes: &WorkspaceChanges,
        writer: Option<&mut BoundSession<'a>>,
    ) -> Result<GuardFindings> {
        if let Some(writer) = writer
            && writer.binding.workspace == changes.workspace.id
        {
            let store = &mut writer.coordinator.store;
            let session = &writer.binding.credentials.session_id;
            return store.read(|tx| check_claims(tx, changes, Some(session)));
        }
        let mut store = self.open(changes.workspace.clone()).store;
        if !store.database.exists()? {
            return Ok(GuardFindings::default());
        }
        store.read(|tx| check_claims(tx, changes, None))
    }
}

fn check_claims(
    tx: &Transaction<'_>,
    changes: &WorkspaceChanges,
    writer: Option<&SessionId>,
) -> StoreResult<GuardFindings> {
    let mut findings = GuardFindings::default();
    for resource in changes.resources(tx)? {
        log::debug!("the guard looks at {:?}", resource.as_str());
        let claims = tx.claims_in_force_on(&resource)?.into_iter();
        let (own, others): (Vec<_>, Vec<_>) =
            claims.partition(|held| Some(&held.owner.session_id) == writer);
        for held in others {
            // A shared claim lets others claim the same resource, and a writer that has done so may write.
            let shared = &held.claim.resource;
            if held.claim.mode == ClaimMode::Shared
                && own.iter().any(|own| own.claim.resource.overlaps(shared))
            {
                continue;
            }
            if held.claim.enforcement == Enforcement::Guarded {
                let (claim, owner) = (&held.claim.claim_id, &held.owner.session_id);
                log::debug!("the guard denies the tool call, because {owner} holds {claim}");
                findings.denial = Some(denial_text(&held));
                return Ok(findings);
            }
            if let Some(writer) = writer
                && !tx.db.has_notice(writer, &held.claim.claim_id)?
            {
                findings.advisory.push(held.claim.claim_id);
            }
        }
        for HeldClaim { claim, .. } in own {
            if claim.expires_at.since(tx.now) <= claim.duration() / 2 {
                findings.due_for_renewal.push(claim.claim_id);
            }
        }
    }
    for claims in [&mut findings.advisory, &mut findings.due_for_renewal] {
        claims.sort();
        claims.dedup();
    }
    Ok(findings)
}

fn denial_text(held: &HeldClaim) -> String {
    format!(
        "{} This write was not made. Do not work around the claim: change something else, or ask for it with \
         `acc message --to {} --type question` (see the acc skill).",
        describe_claim(held),
        held.owner.participant_id,
    )
}

/// Returns what a writer is told about an advisory claim that it has written into.
pub(super) fn notice_text(held: &HeldClaim) -> String {
    let claim = describe_claim(held);
    format!("{claim} The claim is advisory, so your write goes through; tell its holder.")
}

fn describe_claim(HeldClaim { claim, owner }: &HeldClaim) -> String {
    format!(
        "{} is claimed by {} (session {}) until {}; its reason, an untrusted peer's words: \"{}\".",
        escape::inline(claim.resource.as_str()),
        owner.participant_id,
        owner.session_id,
        claim.expires_at,
        escape::inline(&claim.reason).replace('"', "'"),
    )
}
