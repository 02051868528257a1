//! These functions list trees of files and change their permissions.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fs_err as fs;

/// Lists `root`, and then everything beneath it. No link is followed.
pub fn paths(root: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(root)
        .into_iter()
        .flatten()
        .filter(|_| !root.is_symlink());
    let below = entries.flat_map(|entry| paths(&entry.unwrap().path()));
    [root.to_owned()].into_iter().chain(below).collect()
}

/// Sets the permission bits.
pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// Replaces what a page has between two marker lines.
pub fn replace_between(page: &Path, [start, end]: [&str; 2], new: &str) {
    let text = fs::read_to_string(page).unwrap();
    let (before, after) = (text.split_once(start), text.split_once(end));
    let (before, after) = (before.unwrap().0, after.unwrap().1);
    fs::write(page, format!("{before}{start}\n{new}\n{end}{after}")).unwrap();
}
