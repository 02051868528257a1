//! Recognises a directory after it has been renamed or mounted elsewhere.

use std::path::Path;
use std::time::Duration;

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
    /// Describes what is at `path`, without following a final link. Returns `None` if nothing is
    /// there, or if its file system does not record when a directory was made.
    pub fn at(path: &Path) -> Option<Self> {
        let (inode, age) = inode_and_creation(path)?;
        let created_at = u64::try_from(age.as_nanos()).ok()?;
        (created_at > 0).then_some(Self { inode, created_at })
    }
}

/// The standard library reports a creation time only with glibc, so this asks the kernel itself.
#[cfg(target_os = "linux")]
fn inode_and_creation(path: &Path) -> Option<(u64, Duration)> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};

    let wanted = StatxFlags::INO | StatxFlags::BTIME;
    let found = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, wanted).ok()?;
    if !StatxFlags::from_bits_retain(found.stx_mask).contains(wanted) {
        return None;
    }
    let seconds = u64::try_from(found.stx_btime.tv_sec).ok()?;
    Some((
        found.stx_ino,
        Duration::new(seconds, found.stx_btime.tv_nsec),
    ))
}

#[cfg(not(target_os = "linux"))]
fn inode_and_creation(path: &Path) -> Option<(u64, Duration)> {
    use std::os::unix::fs::MetadataExt;

    let metadata = path.symlink_metadata().ok()?;
    let created = metadata.created().ok()?;
    Some((
        metadata.ino(),
        created.duration_since(std::time::UNIX_EPOCH).ok()?,
    ))
}
