//! Brace, tilde and file name expansion.
//!
//! These work on a *pattern*: a word in which a backslash precedes each character that was quoted
//! and would otherwise be special.

use std::path::Path;

use fs_err as fs;

use super::{Budget, UNKNOWN};

/// Appends `text` to a pattern so that it stands for itself.
pub(super) fn push_quoted(pattern: &mut String, text: &str) {
    for character in text.chars() {
        if "\\*?[]{},~".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
}

/// The text that a pattern stands for when nothing in it expands.
pub(super) fn literal(pattern: &str) -> String {
    let mut characters = pattern.chars();
    let mut text = String::with_capacity(pattern.len());
    while let Some(character) = characters.next() {
        match character {
            '\\' => text.extend(characters.next().filter(|&escaped| escaped != '\n')),
            _ => text.push(character),
        }
    }
    text
}

/// The arguments that one word becomes.
pub(super) fn arguments(
    pattern: String,
    cwd: Option<&Path>,
    home: Option<&str>,
    budget: &Budget,
) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut pending = vec![pattern];
    while let Some(pattern) = pending.pop() {
        if !budget.spend(pattern.len()) {
            return vec![UNKNOWN.into()];
        }
        match braces(&pattern, budget) {
            Some(alternatives) => pending.extend(alternatives.into_iter().rev()),
            None => arguments.append(&mut file_names(&tilde(pattern, home), cwd, budget)),
        }
    }
    arguments
}

/// The characters of a pattern that are not quoted, with their offsets.
fn specials(pattern: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut is_escaped = false;
    pattern.bytes().enumerate().filter(move |&(_, byte)| {
        let is_special = !is_escaped;
        is_escaped = is_special && byte == b'\\';
        is_special
    })
}

/// Expands the first pair of braces that closes around a list or a range of numbers.
fn braces(pattern: &str, budget: &Budget) -> Option<Vec<String>> {
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (end, byte) in specials(pattern) {
        match (byte, open.last_mut()) {
            (b'{', _) => open.push(vec![end]),
            (b',', Some(cuts)) => cuts.push(end),
            (b'}', Some(_)) => {
                let mut cuts = open.pop()?;
                cuts.push(end);
                let (before, after) = (&pattern[..cuts[0]], &pattern[end + 1..]);
                let splice = |middle: &str| {
                    budget
                        .spend(pattern.len())
                        .then(|| format!("{before}{middle}{after}"))
                };
                if cuts.len() > 2 {
                    let items = cuts.windows(2).map(|cut| &pattern[cut[0] + 1..cut[1]]);
                    return Some(items.map_while(splice).collect());
                }
                if let Some((first, last, width)) = range(&pattern[cuts[0] + 1..end]) {
                    let numbers = (first..=last).map(|number| format!("{number:0width$}"));
                    return Some(numbers.map_while(|number| splice(&number)).collect());
                }
            }
            _ => {}
        }
    }
    None
}

/// `1..3`, or `01..10` with the width that its zero asks for.
fn range(text: &str) -> Option<(u32, u32, usize)> {
    let (first, last) = Some(text)
        .filter(|text| text.len() < 24)?
        .split_once("..")?;
    let width = if first.starts_with('0') {
        first.len()
    } else {
        0
    };
    let ends: [u32; 2] = [first.parse().ok()?, last.parse().ok()?];
    Some((ends[0].min(ends[1]), ends[0].max(ends[1]), width))
}

fn tilde(pattern: String, home: Option<&str>) -> String {
    let Some(rest) = pattern.strip_prefix('~') else {
        return pattern;
    };
    let mut expanded = String::new();
    match home.filter(|_| rest.is_empty() || rest.starts_with('/')) {
        Some(home) => push_quoted(&mut expanded, home),
        None => expanded.push(UNKNOWN),
    }
    expanded + rest
}

/// The paths that match, in order, or the pattern itself if none does.
fn file_names(pattern: &str, cwd: Option<&Path>, budget: &Budget) -> Vec<String> {
    let is_glob = |text: &str| specials(text).any(|(_, byte)| b"*?[".contains(&byte));
    let base = if pattern.starts_with('/') {
        Some(Path::new("/"))
    } else {
        cwd
    };
    let can_match = is_glob(pattern) && !pattern.contains(UNKNOWN) && pattern.len() < 4096;
    let Some(base) = base.filter(|_| can_match) else {
        return vec![literal(pattern)];
    };
    let mut paths = vec![String::new()];
    for component in pattern.split_inclusive('/') {
        let name = component.trim_end_matches('/');
        let slash = &component[name.len()..];
        let extend = |path: String| {
            let names = if is_glob(name) {
                matches_in(&base.join(&path), name, budget)
            } else {
                Vec::from_iter(budget.spend(path.len()).then(|| literal(name)))
            };
            names
                .into_iter()
                .map(move |name| format!("{path}{name}{slash}"))
        };
        paths = paths.into_iter().flat_map(extend).collect();
    }
    if is_glob(pattern.rsplit('/').next().unwrap_or_default()) {
        paths.sort();
    } else {
        paths.retain(|path| base.join(path).symlink_metadata().is_ok());
    }
    if paths.is_empty() {
        paths.push(literal(pattern));
    }
    paths
}

/// The names in a directory, as far as the budget goes.
pub(super) fn names_in(directory: &Path, budget: &Budget) -> Vec<String> {
    // What cannot be listed matches nothing, as in the shell.
    let entries = budget.spend(1024).then(|| fs::read_dir(directory).ok());
    (entries.flatten().into_iter().flatten().flatten())
        .take_while(|_| budget.spend(0))
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect()
}

fn matches_in(directory: &Path, glob: &str, budget: &Budget) -> Vec<String> {
    let Ok(pattern) = glob::Pattern::new(glob) else {
        return Vec::new();
    };
    let mut names = names_in(directory, budget);
    names.retain(|name| budget.spend(glob.len()) && pattern.matches(name));
    names
}
