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
use crate::hooks::claims::Refusal;
use crate::id::ClaimId;
use crate::rules::{HeldClaim, WorkspaceStore};
use crate::vocabulary::Enforcement;
use crate::workspace::RealPath;

/// Git commands that are not judged within this time are allowed.
const TIMEOUT: Duration = Duration::from_secs(2);

/// Holds what the guard found out about the git commands of one line.
#[derive(Debug, Default)]
pub(super) struct GitVerdict {
    /// Why the line must not run.
    pub(super) denial: Option<String>,
    /// The claim that is a cause of the denial, if one is.
    pub(super) refusal: Option<Refusal>,
    /// The line replaces or removes these changed files of peers, and names them.
    pub(super) named: Vec<(PathBuf, Extent)>,
    /// The line changes these files, which have only advisory claims or the caller's own. There is one
    /// file for each claim.
    pub(super) claimed: BTreeSet<RealPath>,
    claims_seen: BTreeSet<ClaimId>,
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
        let (mut own, mut harms) = (Vec::new(), Vec::new());
        for effect in &step.effects {
            if let Some(held) = self.check_claims(step, effect, stakes) {
                self.refusal.get_or_insert_with(|| Refusal::by(&held));
                harms.push((effect, Harm::Claim(Box::new(held))));
                continue;
            }
            let path = step.root.join(&effect.path);
            let (has_caller, peers) = stakes.authors(&step.root, &effect.path);
            let is_callers = has_caller || effect.is_changed_by_line || effect.is_named;
            match effect.action {
                Action::Rewrite => {}
                // A file that both have changed is the caller's to take, but not to discard.
                Action::Stage | Action::Commit if is_callers => own.push(effect),
                _ if peers.is_empty() => own.extend(is_callers.then_some(effect)),
                Action::Remove => self.named.push((path, Extent::Tree)),
                Action::Discard if effect.is_named => self.named.push((path, Extent::Content)),
                _ => harms.push((effect, Harm::Work(peers))),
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

    /// Returns the guarded claim that stops an effect, or else notes the other claims that it writes into.
    fn check_claims(
        &mut self,
        step: &Step,
        effect: &Effect,
        stakes: &Stakes<'_, '_>,
    ) -> Option<HeldClaim> {
        // Putting a file back in another worktree, or taking that worktree to another commit, makes no
        // change that could clash with the holder's.
        let is_local =
            effect.action == Action::Discard || effect.action == Action::Rewrite && step.moves_head;
        let (own, others) = stakes.claims_on(&step.root, &effect.path);
        let mut guarded = others
            .iter()
            .filter(|held| held.claim.enforcement == Enforcement::Guarded)
            .peekable();
        if guarded.peek().is_some() {
            return guarded
                .find(|held| !is_local || !stakes.is_held_elsewhere(&step.root, held))
                .cloned();
        }
        if !matches!(effect.action, Action::Stage | Action::Commit) {
            for held in own.into_iter().chain(others) {
                if self.claims_seen.insert(held.claim.claim_id) {
                    let path = step.root.join(&effect.path);
                    self.claimed.insert(RealPath {
                        path,
                        is_tree: false,
                    });
                }
            }
        }
        None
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
