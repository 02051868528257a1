//! Judges the git commands of a shell line against peers' uncommitted work, their stashes and their claims.
//!
//! `stakes.rs` finds out who has what in a checkout, `acc_git` foresees what each command would do to those
//! files, and `refusal.rs` words the answer. A command that spells out a peer's file is left to
//! `overwrite.rs`, like any other that replaces a file by its name.

mod refusal;
mod stakes;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use acc_git::commands::{Action, Effect, Step, foresee};
use acc_shell::Change;

use self::refusal::Harm;
pub(super) use self::stakes::Caller;
use self::stakes::Stakes;
use crate::changes::{Extent, HeadMove, Ledgers};
use crate::rules::{HeldClaim, WorkspaceStore};
use crate::vocabulary::Enforcement;
use crate::workspace::{Checkout, RealPath};

/// Git commands that are not judged within this time are allowed.
const TIMEOUT: Duration = Duration::from_secs(2);

/// Holds what the guard found out about the git commands of one line.
#[derive(Debug, Default)]
pub(super) struct GitVerdict {
    /// Why the line must not run.
    pub(super) denial: Option<String>,
    /// The line replaces or removes these changed files of peers, and names them.
    pub(super) named: Vec<(PathBuf, Extent)>,
    /// The line changes these files, which have only advisory claims or the caller's own. There is one
    /// file for each claim.
    pub(super) claimed: BTreeSet<RealPath>,
    /// Programs that git starts make these changes.
    pub(super) changes: Vec<Change>,
    pub(super) head_moves: Vec<HeadMove>,
}

pub(super) fn judge(
    line: &acc_shell::Prediction,
    caller: Caller<'_>,
    ledgers: &Ledgers<'_>,
    store: &mut WorkspaceStore<'_>,
) -> GitVerdict {
    let (deadline, home) = (Instant::now() + TIMEOUT, caller.home);
    let mut stakes = Stakes::new(caller, ledgers, store);
    let forecast = foresee(line, home, deadline, &mut stakes);
    let mut verdict = GitVerdict {
        changes: forecast.changes,
        ..GitVerdict::default()
    };
    let mut moved_roots = BTreeSet::<&Path>::new();
    for step in &forecast.steps {
        verdict.denial =
            check_stashes(step, &stakes).or_else(|| verdict.check_files(step, &stakes));
        if verdict.denial.is_some() {
            return verdict;
        }
        moved_roots.extend(step.moves_head.then_some(step.root.as_path()));
    }
    for root in moved_roots {
        let peers = stakes.peers_with_changes(root);
        verdict
            .head_moves
            .extend((!peers.is_empty()).then(|| HeadMove::new(root, peers)));
    }
    verdict
}

impl GitVerdict {
    /// Returns why a step must not happen, or else notes what follows from it.
    fn check_files(&mut self, step: &Step, stakes: &Stakes<'_, '_>) -> Option<String> {
        let (mut own, mut harms, mut claims_seen) = (Vec::new(), Vec::new(), BTreeSet::new());
        for effect in &step.effects {
            let path = step.root.join(&effect.path);
            let (is_callers, peers) = stakes.authors(&step.root, &effect.path);
            let is_callers = is_callers || effect.is_changed_by_line;
            let is_taken = matches!(effect.action, Action::Stage | Action::Commit);
            let (own_claims, mut claims) = stakes.claims_on(&step.root, &effect.path);
            let count = claims.len();
            // Putting a file back in another worktree takes nothing from the claim's holder.
            claims.retain(|held| {
                effect.action != Action::Discard || !is_held_elsewhere(held, &step.root)
            });
            if let Some(held) = claims
                .iter()
                .find(|held| held.claim.enforcement == Enforcement::Guarded)
            {
                harms.push((effect, Harm::Claim(Box::new(held.clone()))));
                continue;
            }
            for held in own_claims.iter().chain(&claims) {
                if !is_taken
                    && claims.len() == count
                    && claims_seen.insert(held.claim.claim_id.clone())
                {
                    self.claimed.insert(RealPath {
                        path: path.clone(),
                        is_tree: false,
                    });
                }
            }
            match (effect.action, peers.is_empty()) {
                (Action::Rewrite, _) => {}
                // A file that both have changed is the caller's to take, but not to discard.
                _ if is_taken && (is_callers || effect.is_named) => own.push(effect),
                (_, true) => own.extend((is_callers || effect.is_named).then_some(effect)),
                (Action::Remove, false) => self.named.push((path, Extent::Tree)),
                (_, false) if effect.is_named => self.named.push((path, Extent::Content)),
                (_, false) => harms.push((effect, Harm::Work(peers))),
            }
        }
        if harms.is_empty() {
            return None;
        }
        let spared: Vec<&Effect> = harms.iter().map(|(effect, _)| *effect).collect();
        let advice = step.advise(stakes.caller.cwd, &own, &spared);
        Some(refusal::for_files(
            step,
            &advice,
            &harms,
            stakes.workspace(),
        ))
    }
}

/// Returns whether a claim's holder works in another worktree of the repository at `root`.
fn is_held_elsewhere(held: &HeldClaim, root: &Path) -> bool {
    let top = held.owner.checkout_root.as_deref().map(Path::new);
    match (top.and_then(Checkout::at), Checkout::at(root)) {
        (Some(theirs), Some(ours)) => {
            theirs.root != ours.root && theirs.common_dir == ours.common_dir
        }
        _ => false,
    }
}

/// Returns why a step must not drop the stashes that it would.
fn check_stashes(step: &Step, stakes: &Stakes<'_, '_>) -> Option<String> {
    if step.dropped_stashes.is_empty() {
        return None;
    }
    let owners = stakes
        .ledgers
        .stash_owners(&step.root)
        .unwrap_or_else(|error| {
            log::debug!("no stash counts as a peer's: {error}");
            Vec::new()
        });
    let (own, mut others): (Vec<_>, Vec<_>) = owners
        .into_iter()
        .partition(|(_, owner)| owner.id == stakes.caller.author);
    others.retain(|(id, owner)| {
        step.dropped_stashes.contains(id) && stakes.ledgers.is_running(owner)
    });
    let (_, peer) = others.first()?;
    let advice =
        step.advise_on_stashes(stakes.caller.cwd, |id| own.iter().any(|(own, _)| own == id));
    Some(refusal::for_stash(&advice, peer, stakes.workspace()))
}
