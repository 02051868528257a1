//! Reads a command's operands as pathspecs.

use std::collections::BTreeSet;

use acc_platform::files;
use acc_platform::paths::{from_bytes, resolve};
use acc_shell::{Arguments, UNKNOWN};
use gix::pathspec::{Defaults, MagicSignature, Pattern, Search, SearchMode};

use super::command::Command;
use super::error::Result;
use super::pathspec::Pathspecs;

/// The file of `--pathspec-from-file` is read up to this size.
const MAX_LIST_BYTES: u64 = 1 << 20;

impl Command<'_> {
    /// Reads `words` and the list of `--pathspec-from-file`. If they include nothing, they take from
    /// `default`. It is an error if git would reject one.
    pub(super) fn pathspecs(
        &self,
        words: &[&str],
        arguments: &Arguments,
        default: &str,
    ) -> Result<Pathspecs> {
        let list = self.read_list(arguments)?;
        let listed = list
            .split(['\n', '\r', '\0'])
            .filter(|word| !word.is_empty());
        let words: Vec<_> = words.iter().copied().chain(listed).collect();
        let mut pathspecs = Pathspecs {
            inclusions: Vec::new(),
            exclusions: Vec::new(),
            named: BTreeSet::new(),
            is_default: words.is_empty(),
        };
        for word in &words {
            if word.contains(UNKNOWN) && word.starts_with(':') {
                return Err("what a pathspec excludes is known only when it runs".into());
            } else if word.contains(UNKNOWN) {
                continue;
            }
            let mut pattern = gix::pathspec::parse(word.as_bytes(), self.defaults())?;
            if pattern.is_excluded() {
                pattern.signature.remove(MagicSignature::EXCLUDE);
                pathspecs.exclusions.push(self.search(pattern)?);
                continue;
            }
            let search = self.search(pattern)?;
            if !self.invocation.is_from_wildcard(word) {
                let paths = search.patterns().map(|pattern| from_bytes(pattern.path()));
                pathspecs.named.extend(paths);
            }
            pathspecs.inclusions.push(search);
        }
        if pathspecs.exclusions.len() == words.len() {
            let pattern = gix::pathspec::parse(default.as_bytes(), Defaults::default())?;
            pathspecs.inclusions.push(self.search(pattern)?);
        }
        Ok(pathspecs)
    }

    fn read_list(&self, arguments: &Arguments) -> Result<String> {
        match arguments.last_value("pathspec-from-file") {
            None => Ok(String::new()),
            Some("-") => Err("the pathspecs come from the standard input".into()),
            Some(name) => {
                let path = self.invocation.directory.join(name);
                Ok(String::from_utf8(files::read_start(
                    &path,
                    MAX_LIST_BYTES,
                )?)?)
            }
        }
    }

    fn defaults(&self) -> Defaults {
        let invocation = self.invocation;
        let mut defaults = Defaults {
            literal: invocation.has_switch("literal-pathspecs", "GIT_LITERAL_PATHSPECS"),
            ..Defaults::default()
        };
        if invocation.has_switch("icase-pathspecs", "GIT_ICASE_PATHSPECS") {
            defaults.signature = MagicSignature::ICASE;
        }
        if invocation.has_switch("glob-pathspecs", "GIT_GLOB_PATHSPECS") {
            defaults.search_mode = SearchMode::PathAwareGlob;
        } else if invocation.has_switch("noglob-pathspecs", "GIT_NOGLOB_PATHSPECS") {
            defaults.search_mode = SearchMode::Literal;
        }
        defaults
    }

    fn search(&self, mut pattern: Pattern) -> Result<Search> {
        // An absolute pathspec may reach the checkout through a link.
        let (root, path) = (&self.invocation.root, from_bytes(pattern.path()));
        let mut spelt_root = root.as_path();
        if path.is_absolute() && !path.starts_with(root) {
            let mut ancestors = path.ancestors();
            let found = ancestors.find(|each| resolve(each) == *root);
            spelt_root = found.unwrap_or(root);
        }
        // gix takes a `.` that means the top for a prefix that every match must have.
        let prefix = self.invocation.prefix();
        if pattern.clone().normalize(prefix, spelt_root)?.is_nil() {
            pattern = Pattern::from_literal(b"", MagicSignature::TOP);
        }
        Ok(Search::from_specs([pattern], Some(prefix), spelt_root)?)
    }
}
