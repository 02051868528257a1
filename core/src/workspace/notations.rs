//! This module reads the notations that other programs have for paths, so that a caller who has used
//! one in a resource can be told what to write instead. It does not look at the disk.

use std::path::Path;

/// Returns the names that a shell would make of `{a,b}` or `{1..3}`.
pub(super) fn expand_braces(written: &str) -> Option<Vec<String>> {
    expand(written, '{', '}', split_at_commas)
}

/// Returns what precedes a position such as `:10`, `:10-20`, `:10:5` or `#L10-L20`.
pub(super) fn without_position(written: &str) -> Option<&str> {
    let (name, position) = written.split_at(written.find([':', '#'])?);
    let is_position = position.ends_with(|last: char| last.is_ascii_digit())
        && position
            .chars()
            .all(|each| ":#L-,0123456789".contains(each));
    // A name without an extension, such as `logs/10:30`, is more likely meant as it is written.
    (is_position && Path::new(name).extension().is_some()).then_some(name)
}

/// Returns the names that result from reading quotes, escapes, lists and sets as other programs do.
pub(super) fn respellings(written: &str) -> Vec<String> {
    let mut names = vec![
        written.trim_matches([' ', '"', '\'', '`', '@']).to_owned(),
        written.replace('\\', "/"),
        written.replace('\\', ""),
        written.replace("%20", " "),
        written.trim_start_matches("file:").to_owned(),
    ];
    if let Some((name, _)) = written.split_once([':', '#']) {
        names.push(name.to_owned());
    }
    let listed = written.split([',', ' ']).filter(|name| !name.is_empty());
    if listed.clone().all(|name| name.contains(['.', '/'])) {
        names.extend(listed.map(str::to_owned));
    }
    names.extend(expand(written, '[', ']', split_set).unwrap_or_default());
    names.retain(|name| name != written);
    names
}

/// Replaces the first bracketed part with each of the choices that `split` finds in it.
fn expand(
    written: &str,
    open: char,
    close: char,
    split: fn(&str) -> Vec<String>,
) -> Option<Vec<String>> {
    let (before, rest) = written.split_once(open)?;
    let (inside, after) = rest.split_once(close)?;
    let mut names = Vec::new();
    for choice in split(inside) {
        names.push(format!("{before}{choice}{after}"));
    }
    (names.len() > 1).then_some(names)
}

fn split_at_commas(list: &str) -> Vec<String> {
    if let Some((first, last)) = list.split_once("..")
        && let (Ok(first), Ok(last)) = (first.parse::<u8>(), last.parse::<u8>())
    {
        return (first..=last).map(|number| number.to_string()).collect();
    }
    list.split(',').map(|name| name.trim().to_owned()).collect()
}

fn split_set(set: &str) -> Vec<String> {
    set.chars().map(String::from).collect()
}
