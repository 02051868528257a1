//! The guard checks what a tool is about to write against the claims that have not expired or ended.
//!
//! The *writer* is the session that calls the tool. Another session's guarded claim stops the tool. An
//! advisory claim lets it run, and the writer gets one *notice* of that claim. The guard itself only reads.

use std::collections::BTreeSet;

use super::Hook;
use super::session::BoundSession;
use super::targets::Prediction;
use crate::id::{ClaimId, SessionId};
use crate::rules::{HeldClaim, WorkspaceStore};
use crate::vocabulary::{ClaimMode, Enforcement, Source};
use crate::workspace::{RealPath, enclosing, is_linked_worktree, join};
use crate::{Host, Resource, Workspace, escape, id};

/// Holds what the guard found out about one tool call. This has nothing to do with `acc doctor`'s findings.
#[derive(Debug, Default)]
pub(super) struct GuardVerdict {
    /// Why the tool must not run.
    pub(super) denial: Option<String>,
    /// The advisory claims of peers that the tool writes into, if the writer has no notice of them yet.
    pub(super) advisory: Vec<ClaimId>,
    /// The writer's own claims that the tool writes into, if half of their duration has passed. The
    /// hook renews them, so that a claim does not expire while it is in use.
    pub(super) due_for_renewal: Vec<ClaimId>,
}

impl<'a> Host<'a> {
    /// Checks a hook's tool call against the claims of every workspace, even if it has no session.
    pub(super) fn check_writes(
        &'a self,
        hook: &Hook,
        prediction: &Prediction,
        writer: Option<&mut BoundSession<'a>>,
    ) -> GuardVerdict {
        if !prediction.names_files() {
            return GuardVerdict::default();
        }
        let mut unbound;
        let (store, session) = if let Some(writer) = writer {
            let session = &writer.binding.credentials.session_id;
            (&mut writer.coordinator.store, Some(session))
        } else {
            let workspace = self.try_discover(&hook.cwd).unwrap_or_else(|| {
                let id = id::from_valid_parts("unknown".to_owned());
                Workspace::from_record(id, Source::Directory, hook.cwd.clone())
            });
            unbound = self.open(workspace).store;
            (&mut unbound, None)
        };
        let paths = prediction.real_paths(store);
        let findings = check_paths(store, &paths, session);
        if findings.denial.is_none() {
            log::debug!("the guard allows the tool call: {findings:?}");
        }
        findings
    }
}

fn check_paths(
    store: &mut WorkspaceStore<'_>,
    paths: &BTreeSet<RealPath>,
    writer: Option<&SessionId>,
) -> GuardVerdict {
    let mut survey = store.survey();
    let all: Vec<_> = paths.iter().map(|path| survey.names(path)).collect();
    let mut claims = store.claims_of_neighbours(&all);
    let mut noticed = BTreeSet::new();
    let read = store.read(|tx| {
        for (names, claims) in all.iter().zip(&mut claims) {
            log::debug!("the guard looks at {:?}", names.resource.as_str());
            claims.splice(..0, tx.claims_in_force_on(names)?);
            for HeldClaim { claim, .. } in claims {
                if let Some(writer) = writer
                    && claim.enforcement == Enforcement::Advisory
                    && tx.db.has_notice(writer, &claim.claim_id)?
                {
                    noticed.insert(claim.claim_id.clone());
                }
            }
        }
        Ok(())
    });
    // A store that cannot be read protects nothing, but the other workspaces still do.
    if let Err(error) = read {
        log::debug!("the guard skips {}: {error}", store.workspace.id);
    }

    let (workspace, now) = (&store.workspace, store.world.now());
    let mut findings = GuardVerdict::default();
    for (RealPath { path, is_tree }, mut claims) in paths.iter().zip(claims) {
        // Removing a linked worktree takes nothing from a holder who works in another one.
        if *is_tree && !claims.is_empty() && is_linked_worktree(path) {
            claims.retain(|held| held.is_holder_in(path));
        }
        let (own, others): (Vec<_>, Vec<_>) = claims.into_iter().partition(|held| {
            Some(&held.owner.session_id) == writer && held.claim.stamp.workspace_id == workspace.id
        });
        for held in others {
            // A shared claim does not stand in the way of a writer who has claimed the same thing.
            if held.claim.mode == ClaimMode::Shared
                && own.iter().any(|own| overlap(own, &held, workspace))
            {
                continue;
            }
            if held.claim.enforcement == Enforcement::Guarded {
                let (claim, owner) = (&held.claim.claim_id, &held.owner.session_id);
                log::debug!("the guard denies the tool call, because {owner} holds {claim}");
                findings.denial = Some(denial_text(&held, workspace));
                return findings;
            }
            if writer.is_some() && !noticed.contains(&held.claim.claim_id) {
                findings.advisory.push(held.claim.claim_id);
            }
        }
        for HeldClaim { claim, .. } in own {
            if claim.expires_at.since(now) <= claim.duration() / 2 {
                findings.due_for_renewal.push(claim.claim_id);
            }
        }
    }
    for claims in [&mut findings.advisory, &mut findings.due_for_renewal] {
        claims.sort();
        claims.dedup();
    }
    findings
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

fn denial_text(held: &HeldClaim, workspace: &Workspace) -> String {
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
