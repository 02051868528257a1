//! Keeps the user's choices about updates in `policy.json`.

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::disk::{FORMAT, UpdateLock};
use crate::generation::version_of;
use crate::{Error, Package, Updater};

/// Says when to update, and to which version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UpdatePolicy {
    /// The user wants updates in the background.
    pub auto: bool,
    /// The program has been uninstalled. This is separate from `auto`, so that the user's choice
    /// survives.
    pub is_paused: bool,
    /// Updates move to this version instead of the latest.
    pub pin: Option<Version>,
    /// Even a compatible release waits until there are no holders.
    pub wait_for_idle: bool,
    /// The user has left these versions by a rollback or a downgrade.
    pub skipped: Vec<Version>,
}

impl Default for UpdatePolicy {
    fn default() -> Self {
        Self {
            auto: true,
            is_paused: false,
            pin: None,
            wait_for_idle: false,
            skipped: Vec::new(),
        }
    }
}

impl UpdatePolicy {
    /// Returns whether updates now happen in the background.
    pub fn is_automatic(&self) -> bool {
        self.auto && !self.is_paused
    }

    /// Records a move back to `target` from the versions in `left`, so that no update undoes it.
    pub(crate) fn record_rollback(
        &mut self,
        target: &Version,
        left: impl IntoIterator<Item = Version>,
    ) {
        self.pin.take_if(|pin| pin != target);
        self.skipped.extend(left);
        self.skipped.retain(|version| version > target);
        self.skipped.sort();
        self.skipped.dedup();
    }

    /// Returns whether `version` is the pinned one, or nothing is pinned.
    pub(crate) fn allows(&self, version: &Version) -> bool {
        self.pin.as_ref().is_none_or(|pin| pin == version)
    }
}

impl Updater<'_> {
    /// Returns the stored policy, or the default one if none is stored.
    pub fn policy(&self) -> Result<UpdatePolicy, Error> {
        Ok(FORMAT.read(&self.layout.policy())?.unwrap_or_default())
    }

    /// Returns whether `<NAME>_NO_UPDATE_CHECK` allows checks and downloads.
    pub fn may_check(&self) -> bool {
        let value = std::env::var_os(self.product.variable("NO_UPDATE_CHECK"));
        value.is_none_or(|value| value.is_empty() || value == "0")
    }

    /// Returns whether a pending release will be activated without another command.
    pub fn is_automatic(&self) -> bool {
        self.may_check()
            && matches!(self.program.package(), Package::Own { .. })
            && self.policy().is_ok_and(|policy| policy.is_automatic())
    }

    pub(crate) fn edit_policy(&self, change: impl FnOnce(&mut UpdatePolicy)) -> Result<(), Error> {
        let _lock = self.lock_records()?;
        let before = self.policy()?;
        let mut after = before.clone();
        change(&mut after);
        if after != before {
            FORMAT.write(&self.layout.policy(), &after)?;
        }
        Ok(())
    }

    /// Drops a pending release that the pin rules out, that was rolled back from, or that is damaged.
    pub(crate) fn drop_unwanted_pending(&self, lock: &UpdateLock) -> Result<(), Error> {
        let policy = self.policy()?;
        self.edit_pointer(lock, |pointer| {
            pointer.pending.take_if(|id| {
                let version = version_of(id);
                !policy.allows(&version) || policy.skipped.contains(&version) || !self.is_intact(id)
            });
        })
    }
}
