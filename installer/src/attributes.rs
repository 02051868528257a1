//! Carries a file's extended attributes and access control list over to its replacement.
//!
//! The mode alone is not enough: under a list its group bits are only a mask, and without the list
//! they would let the whole group in.

use std::fs::File;
use std::io;

#[cfg(target_os = "linux")]
pub(crate) fn copy(old: &File, new: &File) -> io::Result<()> {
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
pub(crate) fn copy(old: &File, new: &File) -> io::Result<()> {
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

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::path::Path;

    use rustix::fs::{XattrFlags, getxattr, setxattr};
    use rustix::io::Errno;

    use crate::{Artifact, Entry, Format, Options, Ownership, Plan};

    const ACCESS: &str = "system.posix_acl_access";

    /// The kernel's form of `user::rw-, user:12345:rw-, group::---, mask::rw-, other::---`.
    fn access_list() -> Vec<u8> {
        let entries = [
            (1, 6, !0),
            (2, 6, 12_345),
            (4, 0, !0),
            (16, 6, !0),
            (32, 0, !0),
        ];
        let words = entries.map(|(tag, rights, id): (u32, u32, u32)| [tag | rights << 16, id]);
        let words = [2].iter().chain(words.as_flattened());
        words.flat_map(|word| word.to_le_bytes()).collect()
    }

    fn get(path: &Path, name: &str) -> Option<Vec<u8>> {
        let mut value = [0; 100];
        let length = getxattr(path, name, &mut value[..]).ok()?;
        Some(value[..length].to_owned())
    }

    #[test]
    fn an_edit_neither_loses_nor_gains_an_attribute_or_a_reader() {
        let home = tempfile::tempdir().unwrap();
        let [listed, bare] = ["listed", "bare"].map(|name| home.path().join(name));
        fs_err::write(&listed, "{}").unwrap();
        fs_err::write(&bare, "{}").unwrap();
        for (path, name, value) in [
            (&*listed, ACCESS, access_list()),
            (&*listed, "user.tag", b"mine".to_vec()),
            (home.path(), "system.posix_acl_default", access_list()),
        ] {
            match setxattr(path, name, &value, XattrFlags::empty()) {
                // Such a file system has nothing to lose.
                Err(Errno::NOTSUP) => return,
                set => set.unwrap(),
            }
        }

        let edit = |path| Artifact::entries(path, Format::Json, [Entry::member(&["a"], 1)]);
        let mut owned = Ownership::default();
        let plan = Plan::new(&owned, &[&listed, &bare].map(edit), &Options::default()).unwrap();
        plan.apply(&mut owned, &|_, _| Ok(())).unwrap();
        assert_eq!(get(&listed, ACCESS), Some(access_list()));
        assert_eq!(get(&listed, "user.tag"), Some(b"mine".to_vec()));
        assert_eq!(get(&bare, ACCESS), None);
    }
}
