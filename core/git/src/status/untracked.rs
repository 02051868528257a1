//! Finds the files that are neither in the index nor ignored.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use gix::bstr::BString;
use gix::dir::entry::{Kind, Status};
use gix::dir::walk::delegate::Collect;
use gix::index::State;
use gix::index::entry::Mode;

use crate::ignore::IgnoreRules;
use crate::repository::{to_name, to_path};
use crate::{Repository, Result};

/// Returns the untracked files in these directories, of which the empty one is the whole worktree.
pub(super) fn beneath(
    repository: &Repository,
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
    let git = &repository.git;
    let options = git.dirwalk_options()?;
    if let Err(error) = git.dirwalk(index, pathspecs, is_late, options, &mut found) {
        log::debug!("walking only what can be read: {error}");
        return walk_readable(repository, index, is_late);
    }
    let mut names = Vec::new();
    for (entry, _) in found.unorded_entries {
        if entry.status == Status::Untracked && entry.disk_kind != Some(Kind::Untrackable) {
            names.push(entry.rela_path);
        }
    }
    Ok(names)
}

/// Returns the untracked files of the whole worktree. Like git, and unlike gix, it goes on past
/// whatever it may not read.
fn walk_readable(
    repository: &Repository,
    index: &State,
    is_late: &AtomicBool,
) -> Result<Vec<BString>> {
    let mut rules = IgnoreRules::new(repository, index);
    let (mut directories, mut untracked) = (vec![PathBuf::new()], Vec::new());
    while let Some(directory) = directories.pop()
        && !is_late.load(Ordering::Relaxed)
    {
        let Ok(entries) = fs_err::read_dir(repository.root.join(&directory)) else {
            continue;
        };
        // An entry that cannot be read is left out, as its directory would be.
        for entry in entries.flatten().filter(|it| it.file_name() != ".git") {
            let path = directory.join(entry.file_name());
            let name = to_name(&path)?;
            let is_directory = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_directory && !entry.path().join(".git").exists() {
                if !rules.excludes(&path, Mode::DIR)? {
                    directories.push(path);
                }
            } else if index.entry_range(name.as_ref()).is_none()
                && is_addable(repository, &mut rules, &path)?
            {
                untracked.push(name);
            }
        }
    }
    Ok(untracked)
}

/// Returns the untracked files among `names`, none of which is in the index.
pub(super) fn among(
    repository: &Repository,
    index: &State,
    names: &[BString],
) -> Result<Vec<BString>> {
    let mut rules = IgnoreRules::new(repository, index);
    let mut untracked = Vec::new();
    for name in names {
        if is_addable(repository, &mut rules, &to_path(name.as_ref())?)? {
            untracked.push(name.clone());
        }
    }
    Ok(untracked)
}

/// Returns whether `git add` would take this path without being forced.
fn is_addable(repository: &Repository, rules: &mut IgnoreRules<'_>, path: &Path) -> Result<bool> {
    match mode_for_adding(&repository.root, path) {
        Some(mode) => Ok(!rules.excludes(path, mode)?),
        None => Ok(false),
    }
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
