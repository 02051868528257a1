//! Reads the files in which git keeps its references and its list of tracked files.

use std::path::{Path, PathBuf};

use super::index::{self, Entry};
use crate::effects::read_file;
use crate::limits::WorkLimit;

/// Git's files are read up to this size, which an index reaches at about 500,000 files.
const MAX_FILE_BYTES: u64 = 64 << 20;

pub(super) struct Repository {
    /// This is the top of the working tree, with its links resolved.
    pub(super) root: PathBuf,
    /// This directory holds what belongs to one worktree, such as the index.
    directory: PathBuf,
    /// This directory holds what the worktrees share, such as the branches.
    common_directory: PathBuf,
}

impl Repository {
    /// Finds the repository around `cwd`, whose links must be resolved.
    pub(super) fn around(cwd: &Path, work: &WorkLimit) -> Option<Self> {
        let root = cwd.ancestors().find(|root| root.join(".git").exists())?;
        let mut directory = root.join(".git");
        if let Some(text) = read_text(&directory, work) {
            directory = root.join(text.strip_prefix("gitdir:")?.trim());
        }
        let common_directory = match read_text(&directory.join("commondir"), work) {
            Some(text) => directory.join(text.trim()),
            None => directory.clone(),
        };
        Some(Self {
            root: root.to_owned(),
            directory,
            common_directory,
        })
    }

    /// Returns the tracked files, or `None` if there is no index that can be read.
    pub(super) fn tracked_files(&self, work: &WorkLimit) -> Option<Vec<Entry>> {
        let config = read_text(&self.common_directory.join("config"), work)?;
        let is_sha256 = config.contains("objectformat = sha256");
        let bytes = read_file(&self.directory.join("index"), MAX_FILE_BYTES, work)?;
        index::parse(&bytes, if is_sha256 { 32 } else { 20 })
    }

    /// Returns whether `name` is a branch, a tag or another reference, here or on a remote.
    /// Returns `None` if the references are in the reftable format, which is not read.
    pub(super) fn has_reference(&self, name: &str, work: &WorkLimit) -> Option<bool> {
        let common = &self.common_directory;
        if common.join("reftable").is_dir() {
            return None;
        }
        let mut candidates = vec![format!("refs/remotes/{name}/HEAD")];
        for prefix in ["refs", "refs/tags", "refs/heads", "refs/remotes"] {
            candidates.push(format!("{prefix}/{name}"));
        }
        // `git checkout` also takes the name of a remote's branch.
        let config = read_text(&common.join("config"), work).unwrap_or_default();
        for line in config.lines() {
            if let Some(rest) = line.trim().strip_prefix("[remote \"")
                && let Some((remote, _)) = rest.split_once('"')
            {
                candidates.push(format!("refs/remotes/{remote}/{name}"));
            }
        }
        if name.ends_with("HEAD") && self.directory.join(name).is_file()
            || candidates.iter().any(|path| common.join(path).is_file())
        {
            return Some(true);
        }
        let packed = read_text(&common.join("packed-refs"), work).unwrap_or_default();
        let mut references = packed.lines().filter_map(|line| line.split_once(' '));
        Some(references.any(|(_, reference)| candidates.iter().any(|path| path == reference)))
    }
}

fn read_text(path: &Path, work: &WorkLimit) -> Option<String> {
    let bytes = read_file(path, MAX_FILE_BYTES, work)?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
