//! Predicts the changes of `cp`, `ditto`, `install`, `ln` and `mv`. Each takes sources and a
//! destination, which may be a directory to put them in.

use crate::arguments::{Arguments, OptionSyntax};
use crate::effects::Effects;

pub(super) const OPTIONS: OptionSyntax =
    OptionSyntax::with_values("t S m o g target-directory suffix mode owner group").abbreviations(
        "archive backup force no-clobber no-dereference no-target-directory parents recursive \
         suffix target-directory update",
    );
/// BSD's `cp` has no `-t`, so a command with it is meant for GNU's.
pub(super) const BSD_OPTIONS: OptionSyntax = OptionSyntax::with_values("t");
pub(super) const BSD_INSTALL_OPTIONS: OptionSyntax = OptionSyntax::with_values("B f g m o t");
pub(super) const DITTO_OPTIONS: OptionSyntax =
    OptionSyntax::with_values("arch bom zlibCompressionLevel");

pub(super) fn cp(arguments: &Arguments, effects: &mut Effects) {
    for (source, destination) in destinations(arguments, effects) {
        if !effects.is_directory(source) || arguments.has("r R a recursive archive") {
            copy_tree(source, &destination, arguments, effects);
        }
    }
}

/// BSD's `cp` copies the contents of a source that ends in a slash, and not the directory itself.
pub(super) fn bsd_cp(arguments: &Arguments, effects: &mut Effects) {
    let Some((&last, sources)) = arguments.operands.split_last() else {
        return;
    };
    if arguments.has("t T") {
        return cp(arguments, effects);
    }
    let sources: Vec<_> = (sources.iter())
        .map(|source| match source.strip_suffix('/') {
            Some(directory) => format!("{directory}/."),
            None => (*source).to_owned(),
        })
        .collect();
    let arguments = Arguments {
        options: arguments.options.clone(),
        operands: sources.iter().map(String::as_str).chain([last]).collect(),
        separator: None,
    };
    cp(&arguments, effects);
}

/// `ditto` merges the contents of each directory into the destination.
pub(super) fn ditto(arguments: &Arguments, effects: &mut Effects) {
    let Some((&last, sources)) = arguments.operands.split_last() else {
        return;
    };
    // What an archive holds, or a bill of materials selects, is not known.
    if arguments.has("h x bom") {
        return;
    }
    for source in sources {
        let is_inside = sources.len() > 1 || last.ends_with('/') || effects.is_directory(last);
        if arguments.has("c") {
            if last != "-" {
                effects.write(last);
            }
        } else if is_inside && !effects.is_directory(source) {
            effects.write(&format!("{last}/{}", file_name(source)));
        } else {
            copy_tree(source, last, &Arguments::default(), effects);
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
    for (_, destination) in destinations(arguments, effects) {
        back_up(&destination, arguments, effects);
        effects.write(&destination);
    }
}

pub(super) fn ln(arguments: &Arguments, effects: &mut Effects) {
    let links = match *arguments.operands.as_slice() {
        [source] if !arguments.has("t target-directory") => {
            vec![(source, file_name(source).to_owned())]
        }
        [source, link] if arguments.has("n h no-dereference") && effects.is_link(link) => {
            vec![(source, link.to_owned())]
        }
        _ => destinations(arguments, effects),
    };
    for (_, link) in links {
        if arguments.has("b f F i backup force interactive") || !effects.exists(&link) {
            back_up(&link, arguments, effects);
            effects.replace(&link);
        }
    }
}

pub(super) fn mv(arguments: &Arguments, effects: &mut Effects) {
    let moves = match *arguments.operands.as_slice() {
        // With BSD's `-h`, a link to a directory is replaced and not entered.
        [source, link] if arguments.has("h") && effects.is_link(link) => {
            vec![(source, link.to_owned())]
        }
        _ => destinations(arguments, effects),
    };
    let never_replaces = matches!(
        arguments.last_of("n no-clobber f force i interactive"),
        Some("n" | "no-clobber")
    );
    for (source, destination) in moves {
        // Only a backup gets a directory with files in it out of the way.
        let is_blocked = !effects.is_link(&destination)
            && effects.has_entries(&destination)
            && !arguments.has("b backup");
        let is_kept = never_replaces && effects.metadata(&destination).is_some()
            || needs_no_update(source, &destination, arguments, effects);
        if !is_blocked && !is_kept {
            back_up(&destination, arguments, effects);
            effects.replace(source);
            effects.replace(&destination);
        }
    }
}

/// Returns whether `--update` leaves the destination as it is.
fn needs_no_update(
    source: &str,
    destination: &str,
    arguments: &Arguments,
    effects: &Effects,
) -> bool {
    match arguments.last_value("u update") {
        Some("none" | "none-fail") => effects.metadata(destination).is_some(),
        Some("" | "older") => {
            effects.metadata(source).is_some()
                && effects.metadata(destination).is_some()
                && !effects.is_newer(source, destination)
        }
        _ => false,
    }
}

/// Records the copy that `--backup` makes of an existing file.
fn back_up(file: &str, arguments: &Arguments, effects: &mut Effects) {
    let is_simple = matches!(arguments.last_value("b backup"), Some("" | "simple"));
    if is_simple && effects.exists(file) {
        let suffix = arguments
            .last_value("S suffix")
            .filter(|suffix| !suffix.is_empty());
        effects.replace(&format!("{file}{}", suffix.unwrap_or("~")));
    }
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

/// Records a copy. In an existing directory, only names that the source also has change.
fn copy_tree(source: &str, destination: &str, arguments: &Arguments, effects: &mut Effects) {
    let mut pending = vec![(source.to_owned(), destination.to_owned())];
    while let Some((source, destination)) = pending.pop() {
        if !effects.is_directory(&source) {
            let is_kept = arguments.has("n no-clobber") && effects.metadata(&destination).is_some()
                || needs_no_update(&source, &destination, arguments, effects);
            if !is_kept {
                back_up(&destination, arguments, effects);
                effects.write(&destination);
            }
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
pub(super) fn file_name(word: &str) -> &str {
    let path = word.trim_end_matches('/');
    path.rsplit('/').next().unwrap_or(path)
}
