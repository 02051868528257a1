//! Defines the paths of the updater's own files, which lie beside those that it shares with the launcher.

use std::ops::Deref;
use std::path::{Path, PathBuf};

/// Adds the updater's paths to [`acc_launcher::Layout`].
pub(crate) struct Layout {
    shared: acc_launcher::Layout,
    /// The one running updater locks this empty file.
    pub(crate) update_lock: PathBuf,
    /// This empty file is locked while the policy or the last check is rewritten.
    pub(crate) records_lock: PathBuf,
    pub(crate) release_source: PathBuf,
    pub(crate) policy: PathBuf,
    pub(crate) last_check: PathBuf,
    /// The date of this file says when a check was last started.
    pub(crate) check_stamp: PathBuf,
    /// The date of this file says when a repair was last started, and its length counts the attempts.
    pub(crate) repair_stamp: PathBuf,
    /// This file names the one background process that may wait to activate a pending release.
    pub(crate) worker: PathBuf,
    /// This directory caches the registry's last answers.
    pub(crate) metadata: PathBuf,
    /// This directory holds whatever is being downloaded or prepared, and is removed after every run.
    pub(crate) scratch: PathBuf,
}

impl Layout {
    pub(crate) fn new(root: &Path) -> Self {
        let shared = acc_launcher::Layout::new(root);
        let directory = shared.directory();
        Self {
            update_lock: directory.join("updating"),
            records_lock: directory.join("settling"),
            release_source: directory.join("channel.json"),
            policy: directory.join("policy.json"),
            last_check: directory.join("check.json"),
            check_stamp: directory.join("check-stamp"),
            repair_stamp: directory.join("repair-stamp"),
            worker: directory.join("worker"),
            metadata: directory.join("metadata"),
            scratch: directory.join("scratch"),
            shared,
        }
    }
}

impl Deref for Layout {
    type Target = acc_launcher::Layout;

    fn deref(&self) -> &Self::Target {
        &self.shared
    }
}
