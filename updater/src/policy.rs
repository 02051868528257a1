//! The user's choices about updates.

use std::time::Duration;

use acc_platform::files;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::disk::{RecordsLock, UpdateLock, record};
use crate::generation::version_of;
use crate::update::PATIENTLY;
use crate::{Error, Updater};

/// When to update, and to what.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UpdatePolicy {
    /// Whether the user wants updates in the background.
    pub auto: bool,
    /// Set while the program is uninstalled, apart from `auto` so that the choice survives.
    pub is_paused: bool,
    /// The one version to run, in place of the latest.
    pub pin: Option<Version>,
    /// Whether even a compatible release waits until nothing holds the runtime.
    pub wait_for_idle: bool,
    /// Versions that were left by a rollback or a downgrade.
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
    /// Whether updates happen in the background now.
    pub fn is_automatic(&self) -> bool {
        self.auto && !self.is_paused
    }

    /// Notes a step back to `staying`, so that no update undoes it.
    pub(crate) fn step_back(&mut self, staying: &Version, left: impl IntoIterator<Item = Version>) {
        self.pin.take_if(|pin| pin != staying);
        self.skipped.extend(left);
        self.skipped.retain(|version| version > staying);
        self.skipped.sort();
        self.skipped.dedup();
    }

    /// The pin, if it rules out `version`.
    pub(crate) fn pin_against(&self, version: &Version) -> Option<Version> {
        self.pin.clone().filter(|pin| pin != version)
    }
}

/// Changes to the [`Policy`]. `None` leaves a choice as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PolicyChange {
    /// Turns background updates on or off.
    pub auto: Option<bool>,
    /// Sets the pin, or with `Some(None)` clears it.
    pub pin: Option<Option<Version>>,
    /// Turns waiting for idleness on or off.
    pub wait_for_idle: Option<bool>,
}

impl Updater<'_> {
    /// The policy in force.
    pub fn policy(&self) -> Result<UpdatePolicy, Error> {
        Ok(record::FORMAT
            .read(&self.layout.policy())?
            .unwrap_or_default())
    }

    /// Changes the policy, even while another updater is at work.
    pub fn configure(&self, change: &PolicyChange) -> Result<(), Error> {
        let pointer = self.pointer()?;
        let active = version_of(&pointer.active.ok_or(Error::NotInstalled)?);
        if let Some(pin) = change.pin.clone().flatten() {
            let target = pointer.activating.as_ref().map(version_of);
            if pin < active {
                return Err(Error::Older {
                    offered: pin,
                    active,
                });
            } else if let Some(target) = target.filter(|target| pin < *target) {
                return Err(Error::Overtaken { pin, target });
            }
        }
        self.amend_policy(|policy| {
            policy.auto = change.auto.unwrap_or(policy.auto);
            policy.wait_for_idle = change.wait_for_idle.unwrap_or(policy.wait_for_idle);
            if let Some(pin) = &change.pin {
                policy
                    .skipped
                    .retain(|version| Some(version) != pin.as_ref());
                policy.pin.clone_from(pin);
            }
        })?;
        if change.auto == Some(true) {
            files::remove(&self.layout.check_stamp())?;
        }
        // An updater that holds the lock reads the pin again before it activates anything.
        if let Some(lock) = UpdateLock::acquire(&self.layout, Duration::ZERO)? {
            self.drop_unwanted_pending(&lock)?;
        }
        Ok(())
    }

    /// Stops background updates until the next install, waits for one that is under way to give up,
    /// and drops a pending release. The root can then be removed, and nothing brings it back.
    pub fn pause(&self) -> Result<(), Error> {
        if !self.layout.pointer().exists() {
            return Ok(());
        }
        self.amend_policy(|policy| policy.is_paused = true)?;
        let lock = UpdateLock::acquire(&self.layout, PATIENTLY)?.ok_or(Error::AtWork)?;
        if self.is_pointer_lost() {
            return Ok(());
        }
        self.amend_pointer(&lock, |pointer| pointer.pending = None)
    }

    pub(crate) fn amend_policy(&self, change: impl FnOnce(&mut UpdatePolicy)) -> Result<(), Error> {
        let _lock = RecordsLock::acquire(&self.layout)?;
        let before = self.policy()?;
        let mut after = before.clone();
        change(&mut after);
        if after != before {
            record::FORMAT.write(&self.layout.policy(), &after)?;
        }
        Ok(())
    }

    /// Drops a pending release that the pin rules out, that was rolled back from, or that is damaged.
    pub(crate) fn drop_unwanted_pending(&self, lock: &UpdateLock) -> Result<(), Error> {
        let policy = self.policy()?;
        self.amend_pointer(lock, |pointer| {
            pointer.pending.take_if(|id| {
                let version = version_of(id);
                policy.pin_against(&version).is_some()
                    || policy.skipped.contains(&version)
                    || self.intact_generation(id).is_err()
            });
        })
    }
}
