//! Decides whether git ignores a path.
//!
//! Git takes a file of ignore rules that it may not read as empty, while gix fails. So gix is asked
//! first, and after a failure the rules are gathered here from the files that can be read.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use gix::glob::pattern::Case;
use gix::ignore::Search;
use gix::ignore::search::Ignore;
use gix::index::State;
use gix::index::entry::Mode;
use gix::worktree::stack::state::ignore::Source;

use crate::repository::to_name;
use crate::{Repository, Result};

impl Repository {
    /// Returns whether git ignores this relative path. It never ignores a tracked file.
    pub fn is_ignored(&self, path: &Path) -> Result<bool> {
        // The index is slow to load, and most paths match no pattern.
        let no_index = State::new(self.git.object_hash());
        let found = self.root.join(path).symlink_metadata();
        let is_directory = found.is_ok_and(|found| found.is_dir());
        let mode = if is_directory { Mode::DIR } else { Mode::FILE };
        if !IgnoreRules::new(self, &no_index).excludes(path, mode)? {
            return Ok(false);
        }
        let index = self.git.index_or_empty()?;
        let name = to_name(path)?;
        Ok(index.entry_range(name.as_ref()).is_none() && !index.path_is_directory(name.as_ref()))
    }
}

/// Holds the rules of one worktree. They apply to tracked files too, so callers check the index.
pub(crate) struct IgnoreRules<'a> {
    repository: &'a Repository,
    /// This is gone once gix has failed.
    from_gix: Option<gix::AttributeStack<'a>>,
    readable: Search,
    /// The `.gitignore` of each of these directories is in `readable`, if it can be read.
    directories: HashSet<PathBuf>,
}

impl<'a> IgnoreRules<'a> {
    pub(crate) fn new(repository: &'a Repository, index: &State) -> Self {
        let source = Source::WorktreeThenIdMappingIfNotSkipped;
        let from_gix = repository.git.excludes(index, None, source);
        Self {
            repository,
            from_gix: from_gix
                .inspect_err(|error| log::debug!("using the readable ignore rules: {error}"))
                .ok(),
            readable: Search::default(),
            directories: HashSet::new(),
        }
    }

    /// Returns whether a rule excludes this relative path, or a directory above it.
    pub(crate) fn excludes(&mut self, path: &Path, mode: Mode) -> Result<bool> {
        if let Some(rules) = &mut self.from_gix {
            match rules.at_path(path, Some(mode)) {
                Ok(found) => return Ok(found.is_excluded()),
                Err(error) => log::debug!("using the readable ignore rules: {error}"),
            }
            self.from_gix = None;
        }
        let case = self.repository.case()?;
        let mut current = PathBuf::new();
        for name in path {
            self.add_directory(&current)?;
            current.push(name);
            if self.matches(&current, mode == Mode::DIR || current != path, case)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn matches(&self, path: &Path, is_directory: bool, case: Case) -> Result<bool> {
        let (rules, name) = (&self.readable, to_name(path)?);
        let rule = rules.pattern_matching_relative_path(name.as_ref(), Some(is_directory), case);
        Ok(rule.is_some_and(|rule| !rule.pattern.is_negative()))
    }

    /// Adds a directory's rules, once. The rules that are added later take precedence.
    fn add_directory(&mut self, directory: &Path) -> Result<()> {
        let (git, root) = (&self.repository.git, &self.repository.root);
        if self.directories.is_empty() {
            let configured = git.config_snapshot().trusted_path("core.excludesFile")?;
            let default = gix::path::env::xdg_config("ignore", &mut |name| env::var_os(name));
            if let Some(file) = configured.or(default) {
                self.add_file(root.join(file), None);
            }
            self.add_file(git.common_dir().join("info/exclude"), None);
        }
        if self.directories.insert(directory.to_owned()) {
            self.add_file(root.join(directory).join(".gitignore"), Some(root));
        }
        Ok(())
    }

    /// Adds a file's rules. `root` is given for a file of the worktree, to which git follows no link.
    fn add_file(&mut self, file: PathBuf, root: Option<&Path>) {
        if let Err(error) = gix::glob::search::add_patterns_file(
            &mut self.readable.patterns,
            file,
            root.is_none(),
            root,
            &mut Vec::new(),
            Ignore::default(),
        ) {
            log::debug!("taking a file of ignore rules as empty: {error}");
        }
    }
}
