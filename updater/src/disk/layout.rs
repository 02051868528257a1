//! Defines the paths of the updater's own files, which lie beside those that it shares with the launcher.

use std::ops::Deref;
use std::path::{Path, PathBuf};

/// Adds these paths to [`acc_launcher::Layout`], in the same directory:
///
/// ```text
/// updating       an empty file, locked by the one updater at work
/// settling       an empty file, locked while the policy or the last check is rewritten
/// channel.json   where releases come from, and the key that must sign them
/// policy.json    the user's choices
/// check.json     the result of the last check
/// check-stamp    modified when a check was last started
/// repair-stamp   modified when a repair was last started; its length counts the attempts
/// worker         names the one background process that may wait to activate a pending release
/// metadata/      the registry's last answers, with their ETags
/// scratch/       whatever is being downloaded or prepared; emptied by every collection
/// ```
#[derive(Debug, Clone)]
pub(crate) struct Layout(acc_launcher::Layout);

impl Layout {
    pub(crate) fn new(root: &Path) -> Self {
        Self(acc_launcher::Layout::new(root))
    }

    pub(crate) fn update_lock(&self) -> PathBuf {
        self.directory().join("updating")
    }

    pub(crate) fn records_lock(&self) -> PathBuf {
        self.directory().join("settling")
    }

    pub(crate) fn release_source(&self) -> PathBuf {
        self.directory().join("channel.json")
    }

    pub(crate) fn policy(&self) -> PathBuf {
        self.directory().join("policy.json")
    }

    pub(crate) fn last_check(&self) -> PathBuf {
        self.directory().join("check.json")
    }

    pub(crate) fn check_stamp(&self) -> PathBuf {
        self.directory().join("check-stamp")
    }

    pub(crate) fn repair_stamp(&self) -> PathBuf {
        self.directory().join("repair-stamp")
    }

    pub(crate) fn worker(&self) -> PathBuf {
        self.directory().join("worker")
    }

    pub(crate) fn metadata(&self) -> PathBuf {
        self.directory().join("metadata")
    }

    pub(crate) fn scratch(&self) -> PathBuf {
        self.directory().join("scratch")
    }
}

impl Deref for Layout {
    type Target = acc_launcher::Layout;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
