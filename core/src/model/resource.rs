//! What can be claimed: a URI, or with a final `/**` everything beneath it.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Result, limits};

/// A resource in its one spelling.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Resource(String);

const LIMIT: usize = 1024;
const FILE: &str = "file:";

impl Resource {
    /// Checks a URI's shape, and for `file:` folds `.` and `..` without looking at the disk.
    pub fn parse(text: &str) -> Result<Self> {
        limits::line("resource", text, LIMIT)?;
        let (_, name) = text
            .split_once(':')
            .filter(|(scheme, name)| is_uri(scheme, name))
            .ok_or_else(|| {
                Error::invalid(
                    "resource",
                    text,
                    &format!("must be a URI, and `{text}` is not one"),
                )
                .hint("write `file:src/main.rs`, `file:src/**` or `port:8080`")
            })?;
        let stem = tree_stem(name);
        let unmatchable =
            |why: &str| Error::usage(format!("`{text}` {why}")).detail("resource", text);
        if stem.unwrap_or(name).contains('*') {
            return Err(unmatchable("has a wildcard that nothing would match")
                .hint("name each file, or a whole directory with a final `/**`"));
        }
        if name.ends_with('/') {
            return Err(
                unmatchable("would cover nothing inside it").hint(format!("write `{text}**`"))
            );
        }
        if !text.starts_with(FILE) {
            return Ok(Self(text.to_owned()));
        }
        let path = normalise(stem.unwrap_or(name));
        if stem.is_none() && !path.is_empty() && path.trim().is_empty() {
            return Err(unmatchable("has a blank file name").hint("name a file"));
        }
        Ok(Self::file(&path, stem.is_some()))
    }

    /// The resource for a normal path. The empty path is the repository, which can only be a tree.
    pub(crate) fn file(path: &str, is_tree: bool) -> Self {
        Self(match (path, is_tree) {
            ("" | "/", _) => format!("{FILE}{path}**"),
            (_, true) => format!("{FILE}{path}/**"),
            (_, false) => format!("{FILE}{path}"),
        })
    }

    pub(crate) fn from_store(text: String) -> Self {
        Self(text)
    }

    /// The URI.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The path of a `file:` resource, without a final `/**`.
    pub(crate) fn path(&self) -> Option<&str> {
        let name = self.0.strip_prefix(FILE)?;
        Some(match tree_stem(name) {
            Some("/") => "/",
            Some(stem) => stem.trim_end_matches('/'),
            None => name,
        })
    }

    pub(crate) fn is_tree(&self) -> bool {
        self.0.ends_with("**")
    }

    /// What two resources are compared by: the URI, without case where file names have none.
    pub(crate) fn key(&self) -> String {
        if self.0.starts_with(FILE) {
            acc_platform::paths::fold_case(&self.0)
        } else {
            self.0.clone()
        }
    }

    /// Whether anything belongs to both.
    pub fn overlaps(&self, other: &Self) -> bool {
        let (key, other_key) = (self.key(), other.key());
        key == other_key || contains(&key, &other_key) || contains(&other_key, &key)
    }

    /// Where in an index by key every overlapping resource is found.
    pub(crate) fn neighbourhood(&self) -> Neighbourhood {
        let key = self.key();
        let name = key.trim_end_matches("**").trim_end_matches('/');
        let scheme_end = name.find(':').unwrap_or_default();
        let cuts = name
            .match_indices('/')
            .map(|(cut, _)| cut)
            .chain([scheme_end]);
        let mut keys: Vec<_> = cuts.map(|cut| format!("{}**", &name[..=cut])).collect();
        keys.push(name.to_owned());
        let prefix = key.strip_suffix("**").map(str::to_owned);
        if prefix.is_none() {
            keys.push(format!("{name}/**"));
        }
        Neighbourhood { keys, prefix }
    }
}

/// Some exact keys, and for a tree every key with its prefix.
pub(crate) struct Neighbourhood {
    pub(crate) keys: Vec<String>,
    pub(crate) prefix: Option<String>,
}

fn is_uri(scheme: &str, name: &str) -> bool {
    scheme.starts_with(|first: char| first.is_ascii_lowercase())
        && scheme
            .chars()
            .all(|character| matches!(character, 'a'..='z' | '0'..='9' | '+' | '.' | '-'))
        && !name.trim().is_empty()
        && (scheme == "file" || !name.contains(char::is_whitespace))
}

/// What comes before a final `**`, which is nothing or ends in a slash.
fn tree_stem(name: &str) -> Option<&str> {
    name.strip_suffix("**")
        .filter(|stem| stem.is_empty() || stem.ends_with('/'))
}

fn contains(tree: &str, key: &str) -> bool {
    let Some(prefix) = tree.strip_suffix("**") else {
        return false;
    };
    match key.strip_prefix(prefix) {
        // `file:**` is the repository, not the machine.
        Some(rest) => prefix != FILE || !rest.starts_with('/'),
        None => prefix.strip_suffix('/') == Some(key),
    }
}

fn normalise(path: &str) -> String {
    let root = if path.starts_with('/') { "/" } else { "" };
    let mut segments = Vec::new();
    for segment in path
        .split('/')
        .filter(|segment| !matches!(*segment, "" | "."))
    {
        let climbs_out = root.is_empty() && segments.last().is_none_or(|last| *last == "..");
        if segment == ".." && !climbs_out {
            segments.pop();
        } else {
            segments.push(segment);
        }
    }
    format!("{root}{}", segments.join("/"))
}

impl fmt::Display for Resource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::ErrorKind;

    fn resource(text: &str) -> Resource {
        Resource::parse(text).unwrap()
    }

    #[test]
    fn a_path_has_one_spelling() {
        for (given, expected) in [
            ("file:./src//a/../b.rs", "file:src/b.rs"),
            ("file:my notes.md", "file:my notes.md"),
            ("file:./**", "file:**"),
            ("file:src/../**", "file:**"),
            ("file:../../x", "file:../../x"),
            ("file:///tmp/../x/**", "file:/x/**"),
            ("file:/**", "file:/**"),
            ("tool:a/../b", "tool:a/../b"),
        ] {
            assert_eq!(resource(given).as_str(), expected);
        }
    }

    #[test]
    fn a_shape_that_could_match_nothing_is_refused() {
        for (given, kind) in [
            ("file:src/*.rs", ErrorKind::Usage),
            ("file:src**", ErrorKind::Usage),
            ("file:src/", ErrorKind::Usage),
            ("file:src/../ ", ErrorKind::Usage),
            ("src/a.rs", ErrorKind::Data),
            ("File:a", ErrorKind::Data),
            ("file:", ErrorKind::Data),
            ("port:80 80", ErrorKind::Data),
            ("file:a\nb", ErrorKind::Data),
        ] {
            assert_eq!(Resource::parse(given).unwrap_err().kind, kind, "{given}");
        }
    }

    #[test]
    fn trees_cover_whole_segments() {
        for (left, right, expected) in [
            ("file:src/**", "file:src/a/b", true),
            ("file:src/**", "file:src", true),
            ("file:src/**", "file:src/a/**", true),
            ("file:src/**", "file:srcs/a", false),
            ("file:src", "file:src/a", false),
            ("file:**", "file:a/b", true),
            ("file:**", "file:/etc/hosts", false),
            ("file:a/**", "tool:a/b", false),
        ] {
            assert_eq!(
                resource(left).overlaps(&resource(right)),
                expected,
                "{left} {right}"
            );
            assert_eq!(
                resource(right).overlaps(&resource(left)),
                expected,
                "{right} {left}"
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(4000))]

        #[test]
        fn the_index_finds_every_overlap(left in SHAPES, right in SHAPES) {
            if let (Ok(left), Ok(right)) = (Resource::parse(&left), Resource::parse(&right)) {
                let (near, key) = (left.neighbourhood(), right.key());
                let is_found = near.keys.contains(&key) || near.prefix.is_some_and(|prefix| key.starts_with(&prefix));
                prop_assert!(is_found || !left.overlaps(&right));
                prop_assert_eq!(Resource::parse(left.as_str()).unwrap(), left);
            }
        }
    }

    const SHAPES: &str = r"(file|x):/?((a|b|\.|\.\.)/){0,2}(a|b|ab|\*\*)";
}
