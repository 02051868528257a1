//! Copies a file's extended attributes and access control list (ACL) to the file that replaces it.
//!
//! Copying the mode is not enough. With an ACL, the mode's group bits only limit what the ACL grants.
//! Without it, the same bits would give access to the file's whole group.

use std::fs::File;
use std::io;

#[cfg(target_os = "linux")]
pub(super) fn copy(old: &File, new: &File) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
    use rustix::io::Errno;

    /// The kernel allows no longer value, and no longer list of names.
    const MAX_BYTES: usize = 64 << 10;
    const ACL: &str = "system.posix_acl_access";

    // A new file inherits its directory's default ACL, which the old file may not have had.
    match fremovexattr(new, ACL) {
        Ok(()) | Err(Errno::NODATA | Errno::NOTSUP | Errno::PERM) => {}
        Err(error) => return Err(error.into()),
    }
    let (mut names, mut value) = (vec![0; MAX_BYTES], vec![0; MAX_BYTES]);
    let length = match flistxattr(old, &mut names[..]) {
        Err(Errno::NOTSUP) => 0,
        length => length?,
    };
    for name in names[..length].split(|byte| *byte == 0) {
        // The IMA and EVM attributes sign the old content, so they would be wrong for the new.
        if matches!(name, b"" | b"security.ima" | b"security.evm") {
            continue;
        }
        let copied = fgetxattr(old, name, &mut value[..])
            .and_then(|length| fsetxattr(new, name, &value[..length], XattrFlags::empty()));
        // A security module such as `SELinux` labels new files itself, and may refuse this copy.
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
    let flags = COPYFILE_ACL | COPYFILE_XATTR;
    // SAFETY: Both descriptors stay open during the call, and the state may be null.
    let status = unsafe { fcopyfile(old, new, std::ptr::null_mut(), flags) };
    match Errno::result(status) {
        Ok(_) | Err(Errno::ENOTSUP) => Ok(()),
        Err(error) => Err(error.into()),
    }
}
