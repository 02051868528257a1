//! The programs that take sources and a destination, which may be a directory.

use crate::arguments::{Arguments, Grammar};
use crate::effects::Effects;

pub(super) const GRAMMAR: Grammar =
    Grammar::valued("t S m o g target-directory suffix mode owner group");

pub(super) const RSYNC: Grammar = Grammar::valued(
    "e f B T rsh filter exclude include exclude-from include-from files-from link-dest copy-dest \
     compare-dest backup-dir suffix temp-dir chmod chown timeout bwlimit port max-size min-size \
     log-file out-format rsync-path",
);

pub(super) fn cp(arguments: &Arguments, effects: &mut Effects) {
    for (source, destination) in pairs(arguments, effects) {
        if !effects.is_directory(source) {
            effects.write(&destination);
        } else if arguments.has("r R a recursive archive") {
            copy_tree(source, &destination, effects);
        }
    }
}

pub(super) fn install(arguments: &Arguments, effects: &mut Effects) {
    if arguments.has("d directory") {
        return super::mkdir(arguments, effects);
    }
    for (_, destination) in pairs(arguments, effects) {
        effects.write(&destination);
    }
}

pub(super) fn ln(arguments: &Arguments, effects: &mut Effects) {
    match arguments.operands.as_slice() {
        [source] if !arguments.has("t target-directory") => effects.replace(file_name(source)),
        [_, link] if arguments.has("n h no-dereference") && effects.is_link(link) => {
            effects.replace(link);
        }
        _ => {
            for (_, link) in placed(arguments, effects) {
                effects.replace(&link);
            }
        }
    }
}

pub(super) fn mv(arguments: &Arguments, effects: &mut Effects) {
    for (source, destination) in pairs(arguments, effects) {
        effects.replace(source);
        effects.replace(&destination);
    }
}

pub(super) fn rsync(arguments: &Arguments, effects: &mut Effects) {
    let is_remote = |word: &str| {
        word.split('/')
            .next()
            .is_some_and(|head| head.contains(':'))
    };
    let Some((&last, sources)) = arguments.operands.split_last() else {
        return;
    };
    if is_remote(last) || arguments.has("n dry-run list-only") {
        return;
    }
    for source in sources {
        let is_tree = effects.is_directory(source);
        let is_inside = is_tree || last.ends_with('/') || effects.is_directory(last);
        let destination = if is_inside && !source.ends_with('/') {
            format!("{last}/{}", file_name(source))
        } else {
            last.to_owned()
        };
        if arguments.has("delete del delete-before delete-during delete-after") {
            effects.replace(&destination);
        } else if is_tree {
            copy_tree(source, &destination, effects);
        } else {
            effects.write(&destination);
        }
    }
}

/// Each source with the name that it gets, without those that "no clobber" leaves alone.
fn pairs<'a>(arguments: &Arguments<'a>, effects: &Effects) -> Vec<(&'a str, String)> {
    let mut pairs = placed(arguments, effects);
    if arguments.has("n no-clobber") {
        pairs.retain(|(_, name)| effects.is_directory(name) || !effects.exists(name));
    }
    pairs
}

fn placed<'a>(arguments: &Arguments<'a>, effects: &Effects) -> Vec<(&'a str, String)> {
    let operands = arguments.operands.as_slice();
    let (directory, sources) = match (arguments.value("t target-directory"), operands) {
        (Some(directory), _) => (directory, operands),
        (None, &[source, name])
            if arguments.has("T no-target-directory")
                || !effects.is_directory(name)
                    && (!name.ends_with('/') || effects.is_directory(source)) =>
        {
            return vec![(source, name.to_owned())];
        }
        (None, [sources @ .., directory]) => (*directory, sources),
        (None, []) => return Vec::new(),
    };
    let keeps_path = arguments.has("parents");
    let sources = sources
        .iter()
        .take_while(|_| effects.budget.spend(directory.len()));
    sources
        .map(|&source| {
            let name = if keeps_path {
                source
            } else {
                file_name(source)
            };
            (source, format!("{directory}/{name}"))
        })
        .collect()
}

/// A copy onto a directory changes only the names that the source has too.
fn copy_tree(source: &str, destination: &str, effects: &mut Effects) {
    let mut pending = vec![(source.to_owned(), destination.to_owned())];
    while let Some((source, destination)) = pending.pop() {
        if !effects.is_directory(&source) {
            effects.write(&destination);
        } else if effects.is_directory(&destination) {
            let inside = |name| (format!("{source}/{name}"), format!("{destination}/{name}"));
            pending.extend(effects.names_in(&source).into_iter().map(inside));
        } else {
            effects.replace(&destination);
        }
    }
}

/// The last component as it was written, so `dir/.` gives `.`.
fn file_name(word: &str) -> &str {
    word.trim_end_matches('/')
        .rsplit('/')
        .next()
        .unwrap_or_default()
}
