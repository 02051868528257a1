//! Keeps the *failure record*: which hooks are failing, when each last worked, and who has been told.
//!
//! It is one small file outside `workspaces/`, so that it outlives a damaged store and no sandbox can
//! write it. It is overwritten in place and never synced. That costs a hook little, and still works on
//! a full disk. A record that cannot be read counts as empty, since a failing hook writes it again.

mod contents;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use acc_platform::lock::{self, Lock};
use acc_platform::record::Format;
use acc_platform::user::UserId;
use acc_platform::{files, paths};

pub(crate) use self::contents::Contents;
use crate::Timestamp;
use crate::model::failure::{Cause, HookFailure};

const FORMAT: Format = Format::new(1);
/// The file is padded to this size, so that there is room for a failure once the disk is full.
const RESERVED_BYTES: usize = 8 << 10;
const MAX_BYTES: u64 = 1 << 20;
const LOCK_TIMEOUT: Duration = Duration::from_millis(50);

/// The failure record of one data home.
#[derive(Debug, Clone)]
pub struct FailureRecord(PathBuf);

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
        // The copy shares its lock with `file`, which keeps it until the end of this function.
        let copy = file.file().try_clone()?;
        if let Err(error) = lock::acquire(copy, Lock::ExclusiveUrgent, LOCK_TIMEOUT) {
            log::debug!("writing the failure record without its lock: {error}");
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
