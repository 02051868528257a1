//! Finds the files that are neither in the index nor ignored.

use std::path::Path;
use std::sync::atomic::AtomicBool;

use gix::bstr::BString;
use gix::dir::entry::{Kind, Status};
use gix::dir::walk::delegate::Collect;
use gix::index::State;
use gix::index::entry::Mode;

use crate::repository::to_path;
use crate::{Repository, Result};

/// Returns the untracked files in these directories, of which the empty one is the whole worktree.
pub(super) fn beneath(
    git: &gix::Repository,
    index: &State,
    directories: &[BString],
    is_late: &AtomicBool,
) -> Result<Vec<BString>> {
    let mut pathspecs = Vec::<BString>::new();
    if directories.iter().all(|directory| !directory.is_empty()) {
        for directory in directories {
            pathspecs.push([b":(top,literal)", &directory[..]].concat().into());
        }
    }
    let mut found = Collect::default();
    let options = git.dirwalk_options()?;
    // A `.gitignore` that may not be read ends the walk. The changes that are known still count.
    if let Err(error) = git.dirwalk(index, pathspecs, is_late, options, &mut found) {
        log::debug!("some new files may be missing: {error}");
    }
    let mut names = Vec::new();
    for (entry, _) in found.unorded_entries {
        if entry.status == Status::Untracked && entry.disk_kind != Some(Kind::Untrackable) {
            names.push(entry.rela_path);
        }
    }
    Ok(names)
}

/// Returns the untracked files among `names`, none of which is in the index.
pub(super) fn among(
    repository: &Repository,
    index: &State,
    names: &[BString],
) -> Result<Vec<BString>> {
    repository.with_ignore_rules(index, |rules| {
        let mut untracked = Vec::new();
        for name in names {
            let path = to_path(name.as_ref())?;
            if let Some(mode) = mode_for_adding(&repository.root, &path)
                && !rules.at_path(&path, Some(mode))?.is_excluded()
            {
                untracked.push(name.clone());
            }
        }
        Ok(untracked)
    })
}

/// Returns whether git would add `path` as a file or as a repository, if it could add it at all.
fn mode_for_adding(root: &Path, path: &Path) -> Option<Mode> {
    let mut current = root.to_owned();
    let mut names = path.iter().peekable();
    while let Some(name) = names.next() {
        current.push(name);
        // Git cannot add what it cannot look at.
        let found = current.symlink_metadata().ok()?;
        let is_repository = found.is_dir() && current.join(".git").exists();
        match names.peek() {
            _ if name == ".git" || name == ".." || name == "/" => return None,
            Some(_) if found.is_dir() && !is_repository => {}
            None if is_repository => return Some(Mode::DIR),
            None if found.is_file() || found.is_symlink() => return Some(Mode::FILE),
            _ => return None,
        }
    }
    None
}
