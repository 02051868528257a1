//! Words the refusal of a git command. What to do instead comes first, and then the peer and its files,
//! because some clients show only the first 256 characters.

use std::path::PathBuf;

use acc_git::commands::{Action, Advice, Effect, Step};

use crate::changes::{Author, list_of_files};
use crate::hooks::claims::denial_text;
use crate::rules::HeldClaim;
use crate::{Workspace, escape};

/// The command for all of a caller's files is left out if it is longer than this.
const MAX_WHOLE_COMMAND_BYTES: usize = 8 << 10;

const NOTHING_RAN: &str = "Nothing in this command was run.";

/// Says why an effect must not happen.
pub(super) enum Harm {
    /// It takes or discards the uncommitted work of these peers.
    Work(Vec<Author>),
    Claim(Box<HeldClaim>),
}

pub(super) fn for_files(
    step: &Step,
    advice: &Advice,
    harms: &[(&Effect, Harm)],
    workspace: &Workspace,
) -> String {
    let (mut by_peer, mut claim) = (Vec::<(&Author, Vec<PathBuf>)>::new(), None);
    let mut verb = "";
    for (effect, harm) in harms {
        let peers = match harm {
            Harm::Work(peers) => peers,
            Harm::Claim(held) => {
                claim = claim.or(Some((effect, held)));
                continue;
            }
        };
        verb = verb_for(step, effect.action);
        for peer in peers {
            match by_peer.iter_mut().find(|(known, _)| known.id == peer.id) {
                Some((_, files)) => files.push(effect.path.clone()),
                None => by_peer.push((peer, vec![effect.path.clone()])),
            }
        }
    }
    let lack_of_part = if by_peer.is_empty() {
        "it has no part that is yours alone"
    } else {
        "none of the changes that it would touch is yours alone"
    };
    let mut sentences = vec![first_sentence(advice, lack_of_part)];
    for (peer, files) in by_peer {
        let (name, files) = (peer.name_in(&workspace.id), list_of_files(&files));
        sentences.push(format!(
            "This would {verb} {name}'s uncommitted work in {files}."
        ));
    }
    if let Some((effect, held)) = claim {
        let verb = verb_for(step, effect.action);
        sentences.push(format!(
            "This would {verb} a claimed file: {}",
            denial_text(held, workspace)
        ));
    } else {
        sentences.push(NOTHING_RAN.to_owned());
    }
    sentences.join(" ") + &postscript(advice)
}

pub(super) fn for_stash(advice: &Advice, peer: &Author, workspace: &Workspace) -> String {
    format!(
        "{} This would take a stash that {} made; all worktrees share one list. {NOTHING_RAN}",
        first_sentence(advice, "you have no stash here for it to take"),
        peer.name_in(&workspace.id),
    )
}

fn first_sentence(advice: &Advice, lack_of_part: &str) -> String {
    match advice {
        Advice::OwnPart {
            command,
            whole_command,
            lacks_message,
        } => {
            let remark = match (whole_command, lacks_message) {
                (Some(_), _) => ", adding your other files",
                (None, true) => ", with your full message",
                (None, false) => "",
            };
            format!("Run `{}` instead{remark}.", escape::inline(command))
        }
        Advice::Elsewhere(command) => {
            format!(
                "Run `{}` and do it in that worktree.",
                escape::inline(command)
            )
        }
        Advice::Wait => "Ask your peer to commit or set aside its work first.".to_owned(),
        Advice::NoPart => format!("Leave this step out: {lack_of_part}."),
    }
}

fn postscript(advice: &Advice) -> String {
    let Advice::OwnPart {
        whole_command: Some(whole),
        lacks_message,
        ..
    } = advice
    else {
        return String::new();
    };
    if whole.len() > MAX_WHOLE_COMMAND_BYTES {
        return " `acc status --json` lists your files.".to_owned();
    }
    let remark = if *lacks_message {
        ", with your full message"
    } else {
        ""
    };
    format!(
        " For all your files, run `{}`{remark}.",
        escape::inline(whole)
    )
}

fn verb_for(step: &Step, action: Action) -> &'static str {
    match (action, step.name.as_str()) {
        (Action::Stage, _) => "stage",
        (Action::Commit, _) => "commit",
        (Action::Discard, "stash") => "stash",
        (Action::Discard, "merge" | "pull" | "rebase") => "stash or discard",
        (Action::Discard, _) => "discard",
        (Action::Rewrite | Action::Remove, _) => "change",
    }
}
