//! Reads and writes the updater's three JSON files: the user's choices (`policy.json`), the result of
//! the last check (`check.json`), and the source of releases with its trusted key (`channel.json`).

use std::time::Duration;

use acc_platform::files;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::disk::{self, FORMAT, LONG_LOCK_TIMEOUT, UpdateLock};
use crate::error::with_causes;
use crate::generation::version_of;
use crate::release::{Manifest, ReleaseSource};
use crate::takeover::Trigger;
use crate::{Error, Package, Result, Updater};

const RECORDS_TIMEOUT: Duration = Duration::from_secs(10);

/// Says when to update, and to which version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UpdatePolicy {
    /// The user wants updates in the background.
    pub auto: bool,
    /// Pauses updates after an uninstall. It is separate from `auto`, so the user's choice survives.
    pub is_paused: bool,
    /// The user has *pinned* this version, so updates move to it instead of the latest.
    pub pin: Option<Version>,
    /// If this is set, even a release with the same store format waits until there are no holders.
    pub wait_for_idle: bool,
    /// Updates skip these versions, because the user has left them by a rollback or a downgrade.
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
    pub(crate) fn record_rollback(&mut self, target: &Version, left: Vec<Version>) {
        self.pin.take_if(|pin| pin != target);
        self.skipped.extend(left);
        self.skipped.retain(|version| version > target);
        self.skipped.sort();
        self.skipped.dedup();
    }

    pub(crate) fn allows(&self, version: &Version) -> bool {
        self.pin.as_ref().is_none_or(|pin| pin == version)
    }
}

/// Records the result of the last check or update, so that a background failure can be shown later.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LastCheck {
    /// Says when it ended, in RFC 3339.
    pub at: String,
    /// The registry last offered this version.
    pub latest: Option<Version>,
    /// Says why it failed. The next success clears this.
    pub error: Option<String>,
}

/// Lists changes to the [`UpdatePolicy`]. `None` leaves a choice as it is.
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
    /// Returns the stored policy, or the default one if none is stored.
    pub fn policy(&self) -> Result<UpdatePolicy> {
        Ok(FORMAT.read(&self.layout.policy)?.unwrap_or_default())
    }

    /// Returns whether checks and downloads are allowed. The variable `<NAME>_NO_UPDATE_CHECK`, where
    /// `<NAME>` is the program's name, forbids them unless it is unset, empty or `0`.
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

    pub(crate) fn edit_policy(&self, change: impl FnOnce(&mut UpdatePolicy)) -> Result<()> {
        let _lock = disk::lock_file(&self.layout.records_lock, RECORDS_TIMEOUT)?;
        let before = self.policy()?;
        let mut after = before.clone();
        change(&mut after);
        if after != before {
            disk::replace(&self.layout.policy, &FORMAT.encode(&after)?)?;
        }
        Ok(())
    }

    /// Drops a pending release that the pin rules out, that was rolled back from, or that is damaged.
    pub(crate) fn drop_unwanted_pending(&self, lock: &UpdateLock) -> Result<()> {
        let policy = self.policy()?;
        self.edit_pointer(lock, |pointer| {
            pointer.pending.take_if(|id| {
                let version = version_of(id);
                !policy.allows(&version) || policy.skipped.contains(&version) || !self.is_intact(id)
            });
        })
    }

    /// Returns the last check, or `None` if its file is missing or unreadable. The next check replaces it.
    pub fn last_check(&self) -> Option<LastCheck> {
        FORMAT.read(&self.layout.last_check).ok()?
    }

    /// Clears the recorded error, once the failed update has been finished or abandoned.
    pub(crate) fn clear_check_error(&self) {
        if self.last_check().is_some_and(|check| check.error.is_some()) {
            self.record_check(None, None);
        }
    }

    /// Records the result of a check. If `latest` is `None`, the version recorded before is kept. A
    /// failure to write is only logged, because the caller has the result anyway.
    pub(crate) fn record_check(&self, latest: Option<Version>, error: Option<&Error>) {
        let written =
            disk::lock_file(&self.layout.records_lock, RECORDS_TIMEOUT).and_then(|_lock| {
                let check = LastCheck {
                    at: format!("{:.0}", jiff::Timestamp::now()),
                    latest: latest.or_else(|| self.last_check()?.latest),
                    error: error.map(|error| format!("{:.1000}", with_causes(error))),
                };
                Ok(disk::replace(
                    &self.layout.last_check,
                    &FORMAT.encode(&check)?,
                )?)
            });
        if let Err(error) = written {
            log::debug!("cannot record the check: {error}");
        }
    }

    /// Returns the recorded source of releases, if a release has ever been installed.
    pub fn release_source(&self) -> Result<Option<ReleaseSource>> {
        Ok(FORMAT.read(&self.layout.release_source)?)
    }

    /// Records the source that the first installed release names. A later release can change only the
    /// key, and only to one that a chain of signatures from the trusted key leads to.
    pub(crate) fn record_source(&self, _: &UpdateLock, manifest: &Manifest) -> Result<()> {
        let key = manifest.source.key.clone();
        let source = match self.release_source()? {
            None => manifest.source.clone(),
            Some(known) if known.key != key && manifest.check_publisher(&known).is_ok() => {
                ReleaseSource { key, ..known }
            }
            Some(_) => return Ok(()),
        };
        log::debug!("recording a new trusted key");
        Ok(disk::replace(
            &self.layout.release_source,
            &FORMAT.encode(&source)?,
        )?)
    }

    /// Returns the package that updates come from, and the registry that its publisher named, which a
    /// foreign package lacks. Returns `None` for a build from source, and if nothing is installed.
    pub(crate) fn update_package(&self) -> Result<Option<(String, Option<String>)>> {
        if let Package::Foreign { name, .. } = self.program.package() {
            return Ok(Some((name.to_owned(), None)));
        }
        let active = self.pointer()?.active.map(|id| self.generation(&id));
        if matches!(&active, Some(Ok(active)) if active.contents.is_from_source) {
            return Ok(None);
        }
        match (self.release_source()?, active) {
            (Some(source), _) => Ok(Some((source.package, Some(source.registry)))),
            (None, Some(Ok(_))) => Err(Error::SourceLost(self.layout.release_source.clone())),
            (None, _) => Ok(None),
        }
    }

    /// Changes the policy, even while another updater is running.
    pub fn configure(&self, change: &PolicyChange) -> Result<()> {
        let pointer = self.pointer()?;
        let active = version_of(&pointer.active.ok_or(Error::NotInstalled)?);
        let activating = pointer.activating.as_ref().map(version_of);
        match (change.pin.clone().flatten(), activating) {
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
        match disk::lock_file(&self.layout.update_lock, Duration::ZERO).map(UpdateLock) {
            // The updater that has the lock reads the pin again before it activates anything.
            Err(Error::Busy) => Ok(()),
            lock => self.drop_unwanted_pending(&lock?),
        }
    }

    /// Stops background updates until the next install, takes over from a running one, and drops any
    /// pending release. No background process will then recreate the program's directory in the data home.
    pub fn pause(&self) -> Result<()> {
        if !self.layout.pointer().exists() {
            return Ok(());
        }
        match self.policy() {
            Ok(_) => self.edit_policy(|policy| policy.is_paused = true)?,
            Err(error) => log::debug!("no update runs without a readable policy: {error}"),
        }
        let lock = self.lock_updates(Trigger::User, LONG_LOCK_TIMEOUT)?;
        if self.is_pointer_lost() {
            return Ok(());
        }
        self.edit_pointer(&lock, |pointer| pointer.pending = None)
    }
}
