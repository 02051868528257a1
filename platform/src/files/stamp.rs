//! Notices that a file has changed, and when, without reading it.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

/// Holds a time as the file system tells it, in nanoseconds since 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FileTime(pub u64);

impl FileTime {
    /// Returns when a file was last written, renamed or given other permissions. Unlike the time
    /// of modification, no program can set this one.
    pub fn of_change(metadata: &Metadata) -> Self {
        Self::from_parts(metadata.ctime(), metadata.ctime_nsec())
    }

    pub(super) fn from_parts(seconds: i64, nanoseconds: i64) -> Self {
        let seconds = seconds.max(0).unsigned_abs().saturating_mul(1_000_000_000);
        Self(seconds.saturating_add(nanoseconds.unsigned_abs()))
    }

    /// Returns when a directory was renamed, if no entry has been added or removed since. New
    /// permissions look the same.
    pub fn of_rename(directory: &Metadata) -> Option<Self> {
        let modified = (directory.mtime(), directory.mtime_nsec());
        (modified != (directory.ctime(), directory.ctime_nsec()))
            .then(|| Self::of_change(directory))
    }

    /// Reads the system's clock, which can be a few milliseconds ahead of the times that files get.
    pub fn now() -> Self {
        // A clock that is set before 1970 is read as 1970.
        Self(0).plus(UNIX_EPOCH.elapsed().unwrap_or_default())
    }

    /// Returns the time that has passed since then, which is zero for a time in the future.
    pub fn age(self) -> Duration {
        Duration::from_nanos(Self::now().0.saturating_sub(self.0))
    }

    /// Returns the time that is `duration` later.
    pub fn plus(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(nanoseconds(duration)))
    }

    /// Returns the time that is `duration` earlier.
    pub fn minus(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(nanoseconds(duration)))
    }
}

fn nanoseconds(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

/// Differs after every change to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// The file last changed at this time.
    pub changed_at: FileTime,
    /// The file has this many bytes.
    pub length: u64,
}

impl Stamp {
    /// Returns the stamp of the file that `metadata` describes.
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            changed_at: FileTime::of_change(metadata),
            length: metadata.len(),
        }
    }
}
