//! Keeps the *failure record*: which hooks are failing, when each last worked, and who has been told.
//!
//! It is one small file outside `workspaces/`, so that it outlives a damaged store and no sandbox can
//! write it. It is overwritten in place and never synced. That costs a hook little, and still works on
//! a full disk. A record that cannot be read counts as empty, since a failing hook writes it again.

use std::cmp::Reverse;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use acc_platform::lock::{self, Lock};
use acc_platform::record::Format;
use acc_platform::user::UserId;
use acc_platform::{files, paths};
use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::model::failure::{Cause, Fault, HookFailure, HookName, Task};
use crate::workspace::config::Config;

const FORMAT: Format = Format::new(1);
/// The file is padded to this size, so that there is room for a failure once the disk is full.
const RESERVED_BYTES: usize = 8 << 10;
const MAX_BYTES: u64 = 1 << 20;
const MAX_FAILURES: usize = 32;
const MAX_NOTICES: usize = 64;
/// A failure that has not happened for this long is forgotten, as its hook may never run again.
const FAILURE_LIFETIME: Duration = Duration::from_hours(7 * 24);
/// After this long, a person is told again of a failure that is still there.
const NOTICE_LIFETIME: Duration = Duration::from_hours(24);
const LOCK_TIMEOUT: Duration = Duration::from_millis(50);

/// The failure record of one data home.
#[derive(Debug, Clone)]
pub struct FailureRecord(PathBuf);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub(crate) successes: Vec<Success>,
    pub(crate) failures: Vec<HookFailure>,
    pub(crate) notices: Vec<Notice>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Success {
    pub(crate) hook: HookName,
    pub(crate) at: Timestamp,
}

/// Says whether the person at one client session knows of a fault.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Notice {
    /// A digest of the client's session id.
    pub(crate) session: String,
    pub(crate) fault: Fault,
    pub(crate) is_told: bool,
    pub(crate) times_told: u32,
    pub(crate) since: Timestamp,
}

impl FailureRecord {
    /// Returns the record in `root`, which is `<data home>/acc`.
    pub fn new(root: &Path) -> Self {
        Self(root.join("hook-failures"))
    }

    /// Returns the record's file, which need not exist.
    pub fn file(&self) -> &Path {
        &self.0
    }

    /// Returns the failures that are not known to be over, newest first.
    pub fn failures(&self, now: Timestamp) -> Vec<HookFailure> {
        let mut contents = self.read();
        contents.tidy(now);
        contents.failures
    }

    /// Returns the failures that concern the workspace at `root`, whose database is `store`.
    pub(crate) fn failures_in(
        &self,
        root: &Path,
        store: &Path,
        now: Timestamp,
    ) -> Vec<HookFailure> {
        let mut failures = self.failures(now);
        failures.retain(|failure| {
            let Some(file) = &failure.fault.file else {
                return true;
            };
            let directory = paths::parent(Path::new(file));
            *file == store.to_string_lossy()
                || (failure.fault.cause == Cause::ConfigInvalid
                    && (root.starts_with(directory) || directory.starts_with(root)))
        });
        failures
    }

    /// Reads the record with no lock, so that a stopped reader holds up no hook.
    pub(crate) fn read(&self) -> Contents {
        // A read can meet a write half done, and then the next one succeeds.
        for _ in 0..2 {
            let Ok(bytes) = files::read_start(&self.0, MAX_BYTES) else {
                break;
            };
            match FORMAT.decode(&self.0, bytes.trim_ascii_end()) {
                Ok(contents) => return contents,
                Err(error) => log::debug!("{error}"),
            }
        }
        Contents::default()
    }

    /// Applies `change` to the present record, and saves it.
    pub(crate) fn update<T>(&self, change: impl FnOnce(&mut Contents) -> T) -> io::Result<T> {
        let root = paths::parent(&self.0);
        files::create_own_directories(root)?;
        // Under `sudo`, a file of root's here would keep its user from recording anything.
        if UserId::owner_of(root)? != UserId::current() {
            return Err(ErrorKind::PermissionDenied.into());
        }
        let mut file = files::create_options(files::PRIVATE).open(&self.0)?;
        // Behind a stopped holder the write goes ahead, because a lost count is better than no record.
        match lock::acquire(
            file.file().try_clone()?,
            Lock::ExclusiveUrgent,
            LOCK_TIMEOUT,
        ) {
            Ok(_) => {}
            Err(error) => log::debug!("writing the failure record without its lock: {error}"),
        }
        let mut contents = self.read();
        let result = change(&mut contents);
        let mut bytes = FORMAT.encode(&contents)?;
        bytes.resize(bytes.len().max(RESERVED_BYTES), b' ');
        file.write_all(&bytes)?;
        file.set_len(bytes.len() as u64)?;
        Ok(result)
    }
}

impl Contents {
    /// Drops what is over or too old, and keeps the rest within its bounds.
    pub(crate) fn tidy(&mut self, now: Timestamp) {
        self.failures.retain(|failure| !is_outdated(failure, now));
        self.failures.sort_by_key(|each| Reverse(each.last_at));
        self.failures.truncate(MAX_FAILURES);
        self.notices
            .retain(|notice| now.distance(notice.since) < NOTICE_LIFETIME);
        self.notices.sort_by_key(|notice| Reverse(notice.since));
        self.notices.truncate(MAX_NOTICES);
    }
}

/// Returns whether a failure can be seen to be over without running its hook.
fn is_outdated(failure: &HookFailure, now: Timestamp) -> bool {
    let (cause, age) = (failure.fault.cause, now.distance(failure.last_at));
    // No success can follow a call that names no client, so it is kept only while it recurs.
    if age > FAILURE_LIFETIME || (cause == Cause::UnknownClient && age > Duration::from_hours(1)) {
        return true;
    }
    // A path that is not UTF-8 was recorded inexactly, so it cannot be looked at.
    let file = match &failure.fault.file {
        Some(file) if !file.contains(char::REPLACEMENT_CHARACTER) => Path::new(file),
        _ => return false,
    };
    if cause == Cause::ConfigInvalid {
        return file.symlink_metadata().is_err() || Config::read(file).is_ok();
    }
    if failure.task == Task::Save
        && let Ok(changed) = file.symlink_metadata().and_then(|found| found.modified())
        && let Ok(changed) = changed.duration_since(UNIX_EPOCH)
    {
        return Timestamp::EPOCH + changed > failure.last_at;
    }
    // A store that is gone was moved away or removed, unless the failure was to create it.
    let is_about_existing_store = matches!(
        cause,
        Cause::StoreDamaged | Cause::StoreFormatNewer | Cause::Locked
    );
    is_about_existing_store && paths::parent(file).symlink_metadata().is_err()
}
