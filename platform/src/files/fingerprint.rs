//! Recognises a directory after it has been renamed or mounted elsewhere.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::time::UNIX_EPOCH;

use serde::{Deserialize, Serialize};

/// Stays the same for as long as a directory exists, whatever its path is. The device is left out,
/// because its number can change with every mount.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Fingerprint {
    /// A file system gives this number to a new directory once the old one has been deleted.
    pub inode: u64,
    /// The directory was made this many nanoseconds after 1970, which tells those two apart.
    pub created_at: u64,
}

impl Fingerprint {
    /// Returns `None` on a file system that does not record when a directory was made.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        let age = metadata.created().ok()?.duration_since(UNIX_EPOCH).ok()?;
        let created_at = u64::try_from(age.as_nanos()).ok()?;
        (created_at > 0).then_some(Self {
            inode: metadata.ino(),
            created_at,
        })
    }
}
