//! Changes the user's choices about updates, and pauses updates for an uninstall.

use std::time::Duration;

use acc_platform::files;
use semver::Version;

use super::run::LONG_LOCK_TIMEOUT;
use crate::generation::version_of;
use crate::{Error, Result, Updater};

/// Lists changes to the [`UpdatePolicy`](crate::UpdatePolicy). `None` leaves a choice as it is.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PolicyChange {
    /// Turns background updates on or off.
    pub auto: Option<bool>,
    /// Sets the pin, or with `Some(None)` clears it.
    pub pin: Option<Option<Version>>,
    /// Says whether every release must wait until there are no holders.
    pub wait_for_idle: Option<bool>,
}

impl Updater<'_> {
    /// Changes the policy, even while another updater is running.
    pub fn configure(&self, change: &PolicyChange) -> Result<()> {
        let pointer = self.pointer()?;
        let active = version_of(&pointer.active.ok_or(Error::NotInstalled)?);
        match (
            change.pin.clone().flatten(),
            pointer.activating.as_ref().map(version_of),
        ) {
            (Some(offered), _) if offered < active => return Err(Error::Older { offered, active }),
            (Some(pin), Some(target)) if pin < target => {
                return Err(Error::PinTooOld { pin, target });
            }
            _ => {}
        }
        self.edit_policy(|policy| {
            policy.auto = change.auto.unwrap_or(policy.auto);
            policy.wait_for_idle = change.wait_for_idle.unwrap_or(policy.wait_for_idle);
            if let Some(pin) = &change.pin {
                policy.skipped.retain(|one| Some(one) != pin.as_ref());
                policy.pin.clone_from(pin);
            }
        })?;
        if change.auto == Some(true) {
            files::remove(&self.layout.check_stamp)?;
        }
        match self.lock_updates(Duration::ZERO) {
            // The updater that has the lock reads the pin again before it activates anything.
            Err(Error::Busy) => Ok(()),
            lock => self.drop_unwanted_pending(&lock?),
        }
    }

    /// Stops background updates until the next install, waits for a running one to give up, and drops
    /// any pending release. The root can then be removed, and no worker will create it again.
    pub fn pause(&self) -> Result<()> {
        if !self.layout.pointer().exists() {
            return Ok(());
        }
        self.edit_policy(|policy| policy.is_paused = true)?;
        let lock = self.lock_updates(LONG_LOCK_TIMEOUT)?;
        if self.is_pointer_lost() {
            return Ok(());
        }
        self.edit_pointer(&lock, |pointer| pointer.pending = None)
    }
}
