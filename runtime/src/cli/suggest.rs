//! Works out which command someone meant by a word that is not one.

use acc_core::Error;
use clap::Command;

/// Each row has a command, and the words that people try for it.
const SYNONYMS: [(&str, &str); 15] = [
    (
        "status",
        "who whoami ls list ps agents peers sessions claims info",
    ),
    ("log", "history messages chat tail thread"),
    ("name", "rename alias nick"),
    ("say", "send tell note post broadcast announce notify msg"),
    ("ask", "question query"),
    ("reply", "answer respond"),
    ("inbox", "read mail show wait"),
    ("withdraw", "cancel retract unsend"),
    ("claim", "lock reserve take"),
    ("release", "unlock unclaim free"),
    ("pause", "stop halt freeze"),
    ("resume", "continue unpause"),
    ("finish", "done handoff"),
    ("install", "setup connect init"),
    ("update", "upgrade"),
];

pub(super) fn unknown_command(root: &Command, word: &str) -> Error {
    let error = Error::usage(format!("there is no command `acc {word}`"));
    match meant(root, &word.to_lowercase()) {
        Some(name) => error.hint(format!("did you mean `acc {name}`?")),
        None => error.hint("`acc help` lists the commands"),
    }
}

fn meant<'a>(root: &'a Command, word: &str) -> Option<&'a str> {
    for (name, synonyms) in SYNONYMS {
        if synonyms.split(' ').any(|synonym| synonym == word) {
            return Some(name);
        }
    }
    let names = root.get_subcommands().map(Command::get_name);
    let (distance, nearest) = names
        .map(|name| (typos(word, name), name))
        .min_by_key(|(typos, _)| *typos)?;
    // Any short word is only a few letters away from some command.
    (distance <= word.len() / 3).then_some(nearest)
}

/// Counts the mistakes that turn `name` into `word`. Leaving out the end counts as one.
fn typos(word: &str, name: &str) -> usize {
    if word != name && name.starts_with(word) {
        return 1;
    }
    strsim::osa_distance(word, name)
}
