//! Turns a word into arguments, by expanding its braces, its tilde and its wildcards.
//!
//! The word arrives as a *pattern*, in which quoted special characters are escaped: `"*"*.rs` is `\**.rs`.

use std::path::Path;

use crate::limits::{MAX_PATH_BYTES, WorkLimit};
use crate::syntax::UNKNOWN;
use crate::wildcard;

/// Opening a directory uses this many units of the [`WorkLimit`], which caps a prediction's work.
const LISTING_COST: usize = 1024;

pub(crate) fn arguments(
    pattern: String,
    cwd: Option<&Path>,
    home: Option<&str>,
    work: &WorkLimit,
) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut pending = vec![pattern];
    while let Some(pattern) = pending.pop() {
        if !work.spend(pattern.len()) {
            return vec![UNKNOWN.into()];
        }
        if let Some(alternatives) = expand_braces(&pattern, work) {
            pending.extend(alternatives.into_iter().rev());
            continue;
        }
        let pattern = expand_tilde(pattern, home);
        match matching_paths(&pattern, cwd, work) {
            paths if paths.is_empty() => arguments.push(unquote(&pattern)),
            paths => arguments.extend(paths),
        }
    }
    arguments
}

/// Appends `text` to a pattern, quoted so that nothing in it is expanded.
pub(crate) fn push_quoted(pattern: &mut String, text: &str) {
    for character in text.chars() {
        if "\\*?[]!^-{},~".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
}

/// Removes the quoting backslashes and the line continuations from a pattern.
pub(crate) fn unquote(pattern: &str) -> String {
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

/// Yields the bytes of a pattern that are not quoted, with their offsets.
fn unquoted_bytes(pattern: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut follows_backslash = false;
    pattern.bytes().enumerate().filter(move |&(_, byte)| {
        let is_unquoted = !follows_backslash;
        follows_backslash = is_unquoted && byte == b'\\';
        is_unquoted
    })
}

/// Expands the list (`{a,b}`) or range (`{1..3}`) whose `}` comes first. Returns `None` if there is none.
fn expand_braces(pattern: &str, work: &WorkLimit) -> Option<Vec<String>> {
    // For each brace that is still open, this holds its offset and the offsets of its commas.
    let mut open: Vec<Vec<usize>> = Vec::new();
    for (offset, byte) in unquoted_bytes(pattern) {
        match (byte, open.last_mut()) {
            (b'{', _) => open.push(vec![offset]),
            (b',', Some(cuts)) => cuts.push(offset),
            (b'}', Some(_)) => {
                let mut cuts = open.pop()?;
                cuts.push(offset);
                let items: Vec<String> = if cuts.len() > 2 {
                    let items = cuts.windows(2).map(|cut| &pattern[cut[0] + 1..cut[1]]);
                    let affordable = items.take_while(|_| work.spend(pattern.len()));
                    affordable.map(str::to_owned).collect()
                } else if let Some(numbers) = number_range(&pattern[cuts[0] + 1..offset]) {
                    numbers.take_while(|_| work.spend(pattern.len())).collect()
                } else {
                    continue;
                };
                let (before, after) = (&pattern[..cuts[0]], &pattern[offset + 1..]);
                let words = items.iter().map(|item| format!("{before}{item}{after}"));
                return Some(words.collect());
            }
            _ => {}
        }
    }
    None
}

/// Yields the numbers of a range such as `1..3`. A leading zero, as in `01..10`, pads all of them.
fn number_range(text: &str) -> Option<impl Iterator<Item = String>> {
    // Longer text cannot be two numbers, and searching it at every nested brace would be slow.
    if text.len() >= 24 {
        return None;
    }
    let (from, to) = text.split_once("..")?;
    let width = if from.starts_with('0') { from.len() } else { 0 };
    let (from, to): (u32, u32) = (from.parse().ok()?, to.parse().ok()?);
    Some((from.min(to)..=from.max(to)).map(move |number| format!("{number:0width$}")))
}

fn expand_tilde(pattern: String, home: Option<&str>) -> String {
    let Some(rest) = pattern.strip_prefix('~') else {
        return pattern;
    };
    let mut expanded = String::new();
    match home {
        Some(home) if rest.is_empty() || rest.starts_with('/') => push_quoted(&mut expanded, home),
        _ => expanded.push(UNKNOWN),
    }
    expanded + rest
}

pub(crate) fn has_wildcard(pattern: &str) -> bool {
    unquoted_bytes(pattern).any(|(_, byte)| b"*?[".contains(&byte))
}

/// Returns the existing paths that a pattern matches, or an empty list if it has no wildcards.
fn matching_paths(pattern: &str, cwd: Option<&Path>, work: &WorkLimit) -> Vec<String> {
    if !has_wildcard(pattern) || pattern.contains(UNKNOWN) || pattern.len() >= MAX_PATH_BYTES {
        return Vec::new();
    }
    let base = match cwd {
        _ if pattern.starts_with('/') => Path::new("/"),
        Some(cwd) => cwd,
        None => return Vec::new(),
    };
    let mut paths = vec![String::new()];
    for component in pattern.split_inclusive('/') {
        let (name, slash) = component.split_at(component.trim_end_matches('/').len());
        for parent in std::mem::take(&mut paths) {
            if has_wildcard(name) {
                let mut names = list_directory(&base.join(&parent), work);
                wildcard::retain_matches(&mut names, name, work);
                paths.extend(names.iter().map(|name| format!("{parent}{name}{slash}")));
            } else if work.spend(parent.len()) {
                paths.push(format!("{parent}{}{slash}", unquote(name)));
            }
        }
    }
    if has_wildcard(pattern.rsplit('/').next().unwrap_or("")) {
        paths.sort();
    } else {
        paths.retain(|path| base.join(path).symlink_metadata().is_ok());
    }
    paths
}

/// Returns the names in a directory. As in the shell, whatever cannot be read is left out.
pub(crate) fn list_directory(directory: &Path, work: &WorkLimit) -> Vec<String> {
    let mut names = Vec::new();
    if work.spend(LISTING_COST)
        && let Ok(entries) = fs_err::read_dir(directory)
    {
        for entry in entries.flatten().take_while(|_| work.spend(0)) {
            names.push(entry.file_name().to_string_lossy().into_owned());
        }
    }
    names
}
