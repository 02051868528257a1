//! Selects files by pathspecs, which `gitglossary(7)` describes and gix matches.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use acc_platform::files;
use acc_platform::paths::{from_bytes, resolve};
use acc_shell::{Arguments, UNKNOWN};
use gix::bstr::{BStr, BString};
use gix::pathspec::{Defaults, MagicSignature, Pattern, Search, SearchMode};

use super::Result;
use super::checkout::{Checkout, File, name_of};
use super::command::Command;

/// The file of `--pathspec-from-file` is read up to this size.
const MAX_LIST_BYTES: u64 = 1 << 20;

/// The pathspec for the whole checkout.
pub(super) const EVERYTHING: &str = ":/";
/// The pathspec for the directory that the command runs in.
pub(super) const HERE: &str = ".";

pub(super) struct Pathspecs {
    /// Each pathspec has a search of its own, since git rejects some commands if one matches nothing.
    inclusions: Vec<Search>,
    exclusions: Vec<Search>,
    /// The caller has spelt out these paths.
    named: BTreeSet<PathBuf>,
    /// The command has no pathspec at all, so it takes its default.
    pub(super) is_default: bool,
}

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

impl Pathspecs {
    pub(super) fn matches(&mut self, path: &Path) -> bool {
        self.matches_entry(path, false)
    }

    pub(super) fn matches_directory(&mut self, path: &Path) -> bool {
        self.matches_entry(path, true)
    }

    fn matches_entry(&mut self, path: &Path, is_directory: bool) -> bool {
        let name = name_of(path);
        (self.inclusions.iter_mut()).any(|search| finds(search, name, is_directory))
            && !(self.exclusions.iter_mut()).any(|search| finds(search, name, is_directory))
    }

    pub(super) fn names(&self, path: &Path) -> bool {
        self.named.contains(path)
    }

    /// Returns the loaded files that match.
    pub(super) fn select(&mut self, checkout: &Checkout) -> Vec<(PathBuf, File)> {
        let mut files = checkout.snapshot();
        files.retain(|(path, _)| self.matches(path));
        files
    }

    /// Returns the watched files that match, including those without a change.
    pub(super) fn select_all(&mut self, checkout: &mut Checkout) -> Result<Vec<(PathBuf, File)>> {
        let prefixes = self
            .inclusions
            .iter()
            .map(|search| search.common_prefix().to_owned());
        for prefix in prefixes.collect::<BTreeSet<BString>>() {
            checkout.load_tracked(prefix.as_ref(), |path| self.matches(path))?;
        }
        Ok(self.select(checkout))
    }

    /// Returns whether each pathspec matches something in the index.
    pub(super) fn all_match(&mut self, checkout: &Checkout) -> Result<bool> {
        let index = checkout.git().index_or_empty()?;
        for search in &mut self.inclusions {
            let entries = index
                .prefixed_entries(search.common_prefix())
                .unwrap_or_default();
            let mut entries = entries.iter();
            let mut loaded = checkout.files.iter();
            if !entries.any(|entry| finds(search, entry.path(&index), entry.mode.is_submodule()))
                && !loaded
                    .any(|(path, file)| file.is_tracked() && finds(search, name_of(path), false))
            {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Returns the paths that the pathspecs would be, if none had a wildcard.
    pub(super) fn paths(&self) -> Vec<PathBuf> {
        let patterns = self.inclusions.iter().flat_map(Search::patterns);
        patterns.map(|pattern| from_bytes(pattern.path())).collect()
    }
}

/// Attributes are not read, so a pathspec that asks for one matches nothing.
fn finds(search: &mut Search, name: &BStr, is_directory: bool) -> bool {
    let found =
        search.pattern_matching_relative_path(name, Some(is_directory), &mut |_, _, _, _| false);
    found.is_some()
}
