//! Carries a file's extended attributes and access control list over to its replacement.
//!
//! The mode alone is not enough: under a list its group bits are only a mask, and without the list
//! they would let the whole group in.

use std::fs::File;
use std::io;

#[cfg(target_os = "linux")]
pub(super) fn copy(old: &File, new: &File) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
    use rustix::io::Errno;

    /// The kernel's limit for a value, and for the list of names.
    const LIMIT: usize = 64 << 10;
    const ACCESS_LIST: &str = "system.posix_acl_access";

    // A new file inherits its directory's default list, which the old one need not have had.
    match fremovexattr(new, ACCESS_LIST) {
        Ok(()) | Err(Errno::NODATA | Errno::NOTSUP | Errno::PERM) => {}
        Err(error) => return Err(error.into()),
    }
    let (mut names, mut value) = (vec![0; LIMIT], vec![0; LIMIT]);
    let length = match flistxattr(old, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        length => length?,
    };
    for name in names[..length].split(|byte| *byte == 0) {
        // These two are signatures of the old content.
        if matches!(name, b"" | b"security.ima" | b"security.evm") {
            continue;
        }
        let copied = fgetxattr(old, name, &mut value[..])
            .and_then(|length| fsetxattr(new, name, &value[..length], XattrFlags::empty()));
        // The system labels a new file by itself, and may not let a user choose the label.
        if !name.starts_with(b"security.") {
            copied?;
        }
    }
    Ok(())
}

#[cfg(target_os = "macos")]
#[expect(unsafe_code, reason = "no safe wrapper has `fcopyfile`")]
pub(super) fn copy(old: &File, new: &File) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    use nix::errno::Errno;
    use nix::libc::{COPYFILE_ACL, COPYFILE_XATTR, fcopyfile};

    let (old, new) = (old.as_raw_fd(), new.as_raw_fd());
    // SAFETY: both descriptors stay open for the call, and with a null state it makes its own.
    let status = unsafe {
        fcopyfile(
            old,
            new,
            std::ptr::null_mut(),
            COPYFILE_ACL | COPYFILE_XATTR,
        )
    };
    match Errno::result(status) {
        Ok(_) | Err(Errno::ENOTSUP) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
