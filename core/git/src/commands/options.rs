//! Reads git's options, and writes them again for a command that is advised.

use acc_shell::Arguments;

/// Returns whether the last of `option` and its negation `--no-OPTION` is the option itself.
/// `names` lists the option's names, with the long one last.
pub(super) fn is_on(arguments: &Arguments, names: &str) -> bool {
    let negation = format!("no-{}", names.rsplit(' ').next().unwrap_or(names));
    let last = arguments.last_of(&format!("{names} {negation}"));
    last.is_some_and(|name| name != negation)
}

pub(super) fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

/// Returns the words that give an option again.
pub(super) fn option_words(name: &str, value: &str) -> Vec<String> {
    match (name.len(), value) {
        (1, "") => vec![format!("-{name}")],
        (1, _) => vec![format!("-{name}"), value.to_owned()],
        (_, "") => vec![format!("--{name}")],
        _ => vec![format!("--{name}={value}")],
    }
}
