//! Selects files by pathspecs, which `gitglossary(7)` describes and gix matches.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use acc_platform::paths::from_bytes;
use gix::bstr::{BStr, BString};
use gix::pathspec::Search;

use super::checkout::Checkout;
use super::error::Result;
use super::file::{File, name_of};

/// The pathspec for the whole checkout.
pub(super) const EVERYTHING: &str = ":/";
/// The pathspec for the directory that the command runs in.
pub(super) const HERE: &str = ".";

pub(super) struct Pathspecs {
    /// Each pathspec has a search of its own, since git rejects some commands if one matches nothing.
    pub(super) inclusions: Vec<Search>,
    pub(super) exclusions: Vec<Search>,
    /// The caller has spelt out these paths.
    pub(super) named: BTreeSet<PathBuf>,
    /// The command has no pathspec at all, so it takes its default.
    pub(super) is_default: bool,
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
