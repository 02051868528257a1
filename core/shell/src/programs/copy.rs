//! Predicts the changes of `cp`, `install`, `ln`, `mv` and `rsync`, whose destination may be a directory.

use crate::arguments::{Arguments, OptionSyntax};
use crate::effects::Effects;

pub(super) const OPTIONS: OptionSyntax =
    OptionSyntax::with_values("t S m o g target-directory suffix mode owner group");

pub(super) const RSYNC_OPTIONS: OptionSyntax = OptionSyntax::with_values(
    "e f B T rsh filter exclude include exclude-from include-from files-from link-dest copy-dest \
     compare-dest backup-dir suffix temp-dir chmod chown timeout bwlimit port max-size min-size \
     log-file out-format rsync-path",
);

pub(super) fn cp(arguments: &Arguments, effects: &mut Effects) {
    for (source, destination) in transfers(arguments, effects) {
        if !effects.is_directory(source) {
            effects.write(&destination);
        } else if arguments.has("r R a recursive archive") {
            copy_tree(source, &destination, effects);
        }
    }
}

pub(super) fn install(arguments: &Arguments, effects: &mut Effects) {
    if arguments.has("d directory") {
        for directory in &arguments.operands {
            effects.create_directory(directory);
        }
        return;
    }
    for (_, destination) in transfers(arguments, effects) {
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
            for (_, link) in destinations(arguments, effects) {
                effects.replace(&link);
            }
        }
    }
}

pub(super) fn mv(arguments: &Arguments, effects: &mut Effects) {
    for (source, destination) in transfers(arguments, effects) {
        effects.replace(source);
        effects.replace(&destination);
    }
}

pub(super) fn rsync(arguments: &Arguments, effects: &mut Effects) {
    let Some((&last, sources)) = arguments.operands.split_last() else {
        return;
    };
    let is_remote = last.split('/').next().unwrap_or(last).contains(':');
    if is_remote || arguments.has("n dry-run list-only") {
        return;
    }
    for source in sources {
        let is_directory = effects.is_directory(source);
        let is_inside = is_directory || last.ends_with('/') || effects.is_directory(last);
        let destination = if is_inside && !source.ends_with('/') {
            format!("{last}/{}", file_name(source))
        } else {
            last.to_owned()
        };
        if arguments.has("delete del delete-before delete-during delete-after") {
            effects.replace(&destination);
        } else if is_directory {
            copy_tree(source, &destination, effects);
        } else {
            effects.write(&destination);
        }
    }
}

/// Returns the [`destinations`], except for existing files that `--no-clobber` protects.
fn transfers<'a>(arguments: &Arguments<'a>, effects: &Effects) -> Vec<(&'a str, String)> {
    let mut transfers = destinations(arguments, effects);
    if arguments.has("n no-clobber") {
        transfers.retain(|(_, name)| effects.is_directory(name) || !effects.exists(name));
    }
    transfers
}

/// Pairs each source with the path that it is copied, moved or linked to.
fn destinations<'a>(arguments: &Arguments<'a>, effects: &Effects) -> Vec<(&'a str, String)> {
    let operands = arguments.operands.as_slice();
    let (directory, sources) = match (arguments.last_value("t target-directory"), operands) {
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
    // With `--parents`, the whole path of a source is repeated in the directory.
    let parents = arguments.has("parents");
    let mut destinations = Vec::new();
    for &source in sources {
        if !effects.work.spend(directory.len()) {
            break;
        }
        let name = if parents { source } else { file_name(source) };
        destinations.push((source, format!("{directory}/{name}")));
    }
    destinations
}

/// Records a recursive copy. In an existing destination, it changes only names that the source also has.
fn copy_tree(source: &str, destination: &str, effects: &mut Effects) {
    let mut pending = vec![(source.to_owned(), destination.to_owned())];
    while let Some((source, destination)) = pending.pop() {
        if !effects.is_directory(&source) {
            effects.write(&destination);
        } else if effects.is_directory(&destination) {
            for name in effects.list_directory(&source) {
                pending.push((format!("{source}/{name}"), format!("{destination}/{name}")));
            }
        } else {
            effects.replace(&destination);
        }
    }
}

/// Returns the last component of a path as it was written, so `dir/.` gives `.`.
fn file_name(word: &str) -> &str {
    let path = word.trim_end_matches('/');
    path.rsplit('/').next().unwrap_or(path)
}
