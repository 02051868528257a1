//! The git commands that change files which they name.

use super::copy;
use crate::arguments::{Arguments, Grammar};
use crate::effects::Effects;

pub(super) const GRAMMAR: Grammar = Grammar::valued("C c git-dir work-tree namespace").ordered();

pub(super) fn git(global: &Arguments, effects: &mut Effects) {
    let Some((&command, words)) = global.operands.split_first() else {
        return;
    };
    let arguments = Grammar::valued("s b B source orphan pathspec-from-file").parse(words);
    if global.has("work-tree") || arguments.has("h help n dry-run cached") {
        return;
    }
    let cwd = effects.cwd.clone();
    for directory in global.values("C") {
        effects.enter(directory);
    }
    match command {
        "checkout" => checkout(&arguments, effects),
        "mv" => copy::mv(&arguments, effects),
        "restore" if arguments.has("S staged") && !arguments.has("W worktree") => {}
        "restore" | "rm" => super::remove_operands(&arguments, effects),
        _ => {}
    }
    effects.cwd = cwd;
}

fn checkout(arguments: &Arguments, effects: &mut Effects) {
    for (index, &word) in arguments.operands.iter().enumerate() {
        let is_path = match arguments.separator {
            Some(separator) => index >= separator,
            // The first operand may be a branch, and branches are often named like directories.
            None => index > 0 || word == "." || effects.exists(word) && !effects.is_directory(word),
        };
        if is_path {
            effects.replace(word);
        }
    }
}
