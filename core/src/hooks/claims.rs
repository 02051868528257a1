//! Says which claims stand in a writer's way, and words what the writer is told about one.

use crate::id::SessionId;
use crate::rules::HeldClaim;
use crate::vocabulary::ClaimMode;
use crate::workspace::{enclosing, join};
use crate::{Resource, Workspace, escape};

/// Splits the claims on one path into the writer's own, and those of others that stand in its way.
pub(super) fn split_claims(
    claims: Vec<HeldClaim>,
    writer: Option<&SessionId>,
    workspace: &Workspace,
) -> (Vec<HeldClaim>, Vec<HeldClaim>) {
    let (own, mut others): (Vec<_>, Vec<_>) = claims.into_iter().partition(|held| {
        Some(&held.owner.session_id) == writer && held.claim.stamp.workspace_id == workspace.id
    });
    // A shared claim does not stand in the way of a writer who has claimed the same thing.
    others.retain(|held| {
        held.claim.mode != ClaimMode::Shared || !own.iter().any(|own| overlap(own, held, workspace))
    });
    (own, others)
}

/// Compares two claims by their absolute paths, since only one of them may lie inside the workspace.
fn overlap(one: &HeldClaim, other: &HeldClaim, workspace: &Workspace) -> bool {
    let (top, _) = enclosing(&workspace.root);
    let [one, other] = [one, other].map(|HeldClaim { claim, .. }| {
        let path = join(&top, claim.resource.path().unwrap_or_default().as_ref());
        Resource::file(&path.to_string_lossy(), claim.resource.is_tree())
    });
    one.overlaps(&other)
}

pub(super) fn denial_text(held: &HeldClaim, workspace: &Workspace) -> String {
    format!(
        "{} This write was not made. Do not work around the claim: change something else, or ask for it with \
         `acc message --to {} --type question` (see the acc skill).",
        describe_claim(held, workspace),
        held.holder(&workspace.id),
    )
}

/// Returns what a writer is told about an advisory claim that it has written into.
pub(super) fn notice_text(held: &HeldClaim, workspace: &Workspace) -> String {
    let claim = describe_claim(held, workspace);
    format!("{claim} The claim is advisory, so your write goes through; tell its holder.")
}

fn describe_claim(held: &HeldClaim, workspace: &Workspace) -> String {
    let HeldClaim { claim, owner } = held;
    format!(
        "{} is claimed by {} (session {}){} until {}; its reason, an untrusted peer's words: \"{}\".",
        escape::inline(claim.resource.as_str()),
        held.holder(&workspace.id),
        owner.session_id,
        held.whereabouts(workspace),
        claim.expires_at,
        escape::inline(&claim.reason).replace('"', "'"),
    )
}
