//! This module works out which path a caller means by a `file:` resource.
//!
//! A claim may name a file that does not exist yet, so a misspelt path would be granted and protect
//! nothing. A path that does not exist is therefore checked for the usual mistakes. One that exists
//! is always taken as it is written.

use std::path::{Path, PathBuf};

use acc_platform::paths::resolve;

use super::Workspace;
use crate::{Error, Resource, Result};

/// Says what a caller wants a resource for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// The resource is to be protected, so a spelling that would protect nothing is an error.
    Claim,
    /// The resource is only looked for, and a directory is treated as if it ended in `/**`.
    Search,
}

/// Holds an absolute path whose links are resolved.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct RealPath {
    pub(crate) path: PathBuf,
    /// Everything beneath the path is meant too.
    pub(crate) is_tree: bool,
}

impl Workspace {
    /// Returns the path that a resource names, or `None` if it has another scheme than `file:`.
    pub(crate) fn real_path(&self, text: &str, purpose: Purpose) -> Result<Option<RealPath>> {
        let resource = Resource::parse(text)?;
        let Some(written) = text.strip_prefix("file:") else {
            return Ok(None);
        };
        // Resolve the path as it was written. Normalising it first would get `..` after a link wrong.
        let written = written.trim_end_matches('*');
        let path = self.locate(written);
        let is_bare_directory = !text.ends_with("**") && path.is_dir();
        if purpose == Purpose::Claim {
            if is_bare_directory {
                let message =
                    format!("`{text}` is a directory, so it would cover nothing inside it");
                let hint = format!("write `{text}/**`");
                return Err(Error::usage(message).hint(hint).detail("resource", text));
            }
            if !exists(&path)
                && let Some((cause, meant)) = self.find_mistake(written)
            {
                return Err(self.mistake(text, &path, cause, &meant));
            }
        }
        let is_tree = resource.is_tree() || is_bare_directory;
        Ok(Some(RealPath { path, is_tree }))
    }

    fn locate(&self, written: &str) -> PathBuf {
        if let Some(home) = &self.user_home
            && let Some(("~" | "$HOME" | "${HOME}", rest)) = written.split_once('/')
        {
            return resolve(&home.join(rest.trim_start_matches('/')));
        }
        match written.strip_prefix("//localhost/") {
            Some(rest) => resolve(&Path::new("/").join(rest)),
            None => resolve(&self.root.join(written)),
        }
    }

    /// Returns why a path that does not exist looks like a mistake, and the paths that may be meant.
    fn find_mistake(&self, written: &str) -> Option<(&'static str, Vec<PathBuf>)> {
        if let Some(names) = expand(written, '{', '}', split_at_commas) {
            let meant = names.iter().map(|name| self.guess(name)).collect();
            return Some(("braces are not expanded", meant));
        }
        if let Some(name) = without_position(written) {
            return Some(("a claim covers a whole file", vec![self.guess(name)]));
        }
        if written.contains('?') {
            return Some(("`?` is no wildcard here", Vec::new()));
        }
        if written.starts_with(['$', '~']) && written.contains('/') {
            let is_home = self.user_home.is_some()
                && matches!(
                    written.split_once('/'),
                    Some(("~" | "$HOME" | "${HOME}", _))
                );
            if !is_home {
                return Some(("only `~/` and `$HOME/` are expanded", Vec::new()));
            }
        }
        let mut meant = Vec::new();
        for name in respellings(written) {
            let path = self.guess(&name);
            if !name.is_empty() && path.is_file() && !meant.contains(&path) {
                meant.push(path);
            }
        }
        if !meant.is_empty() {
            return Some(("a file with a similar name does", meant));
        }
        let guess = self.guess(written);
        if guess != self.locate(written) {
            return Some(("paths are relative to the repository's top", vec![guess]));
        }
        None
    }

    /// Reads a path from the root, from the caller's directory, and without its leading slashes.
    /// Returns the reading of which most exists, and prefers the documented one.
    fn guess(&self, written: &str) -> PathBuf {
        let mut best = self.locate(written);
        let mut others = vec![resolve(&self.start.join(written))];
        // `file://src/a.rs` has a host, whereas `file:/new.txt` may really mean the top of the disk.
        let relative = written.trim_start_matches('/');
        if written.starts_with('/') {
            others.push(self.locate(relative));
            others.push(resolve(&self.start.join(relative)));
        }
        let has_host = written.starts_with("//") && !written.starts_with("///");
        if has_host && !written.starts_with("//localhost/") && !best.parent().is_some_and(is_deep) {
            best = self.locate(relative);
        }
        for other in others {
            if missing_names(&other) < missing_names(&best) {
                best = other;
            }
        }
        best
    }

    fn mistake(&self, text: &str, path: &Path, cause: &str, meant: &[PathBuf]) -> Error {
        let mut options = Vec::new();
        for path in meant {
            let is_tree = text.ends_with("**") || path.is_dir();
            options.push(format!("--resource '{}'", self.resource_for(path, is_tree)));
        }
        let hint = if options.is_empty() {
            "name each file, or a whole directory with a final `/**`".to_owned()
        } else {
            let options = options.join(" ");
            let path = path.display();
            format!("write `{options}`; if you do mean `{path}`, create it first")
        };
        Error::usage(format!("`{text}` does not exist, and {cause}"))
            .hint(hint)
            .detail("resource", text)
    }
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Returns whether `directory` exists and is not the top of the disk.
fn is_deep(directory: &Path) -> bool {
    directory.parent().is_some() && exists(directory)
}

fn missing_names(path: &Path) -> usize {
    path.ancestors().take_while(|path| !exists(path)).count()
}

/// Returns what precedes a position such as `:10`, `:10-20`, `:10:5` or `#L10-L20`.
fn without_position(written: &str) -> Option<&str> {
    let (name, position) = written.split_at(written.find([':', '#'])?);
    let is_position = position.ends_with(|last: char| last.is_ascii_digit())
        && position
            .chars()
            .all(|each| ":#L-,0123456789".contains(each));
    // A name without an extension, such as `logs/10:30`, is more likely meant as it is written.
    (is_position && Path::new(name).extension().is_some()).then_some(name)
}

/// Returns the names that result from reading quotes, escapes, lists and sets as other programs do.
fn respellings(written: &str) -> Vec<String> {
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
