//! Predicts the changes of the git commands that name their files: `checkout`, `mv`, `restore`, `rm`.

use super::{copy, files};
use crate::arguments::{Arguments, OptionSyntax};
use crate::effects::Effects;

pub(super) const OPTIONS: OptionSyntax =
    OptionSyntax::with_values("C c git-dir work-tree namespace").until_operand();

pub(super) fn git(global: &Arguments, effects: &mut Effects) {
    let Some((&command, words)) = global.operands.split_first() else {
        return;
    };
    let arguments =
        OptionSyntax::with_values("s b B source orphan pathspec-from-file").parse(words);
    if global.has("work-tree") || arguments.has("h help n dry-run cached") {
        return;
    }
    let cwd = effects.cwd.clone();
    for directory in global.values("C") {
        effects.change_directory(directory);
    }
    match command {
        "checkout" => checkout(&arguments, effects),
        "mv" => copy::mv(&arguments, effects),
        "restore" if arguments.has("S staged") && !arguments.has("W worktree") => {}
        "restore" | "rm" => files::remove(&arguments, effects),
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
