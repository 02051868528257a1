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
#[expect(clippy::unwrap_used, reason = "a panic is how a test fails")]
mod tests {
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;

    use rustix::fs::{XattrFlags, getxattr, setxattr};
    use tempfile::TempDir;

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

    fn set(path: &Path, name: &str, value: &[u8]) -> rustix::io::Result<()> {
        setxattr(path, name, value, XattrFlags::empty())
    }

    /// The temporary directory is often a `tmpfs`, which older kernels give no user attributes.
    fn directory_with_attributes() -> TempDir {
        let program = std::env::current_exe().unwrap();
        for parent in [&std::env::temp_dir(), program.parent().unwrap()] {
            let directory = tempfile::tempdir_in(parent).unwrap();
            let trial = directory.path().join("trial");
            fs_err::write(&trial, "").unwrap();
            if set(&trial, ACCESS, &access_list()).is_ok() && set(&trial, "user.tag", b"x").is_ok()
            {
                return directory;
            }
        }
        panic!("set `TMPDIR` to a file system with extended attributes and access control lists");
    }

    /// Edits a file, and expects that a new file has taken its place.
    fn replace(path: &Path) {
        let before = fs_err::metadata(path).unwrap().ino();
        let edit = Artifact::entries(path, Format::Json, [Entry::member(&["a"], 1)]);
        let mut owned = Ownership::default();
        let plan = Plan::new(&owned, &[edit], &Options::default()).unwrap();
        plan.apply(&mut owned, &|_, _| Ok(())).unwrap();
        assert!(fs_err::read_to_string(path).unwrap().contains("\"a\""));
        assert_ne!(fs_err::metadata(path).unwrap().ino(), before);
    }

    #[test]
    fn an_edit_keeps_the_attributes_and_the_access_list() {
        let home = directory_with_attributes();
        let file = home.path().join("listed");
        fs_err::write(&file, "{}").unwrap();
        set(&file, ACCESS, &access_list()).unwrap();
        set(&file, "user.tag", b"mine").unwrap();

        replace(&file);
        assert_eq!(get(&file, ACCESS), Some(access_list()));
        assert_eq!(get(&file, "user.tag"), Some(b"mine".to_vec()));
    }

    #[test]
    fn an_edit_gains_no_reader_from_the_directorys_default_list() {
        let home = directory_with_attributes();
        let (file, newer) = (home.path().join("bare"), home.path().join("newer"));
        fs_err::write(&file, "{}").unwrap();
        set(home.path(), "system.posix_acl_default", &access_list()).unwrap();
        // Any other new file does inherit the list.
        fs_err::write(&newer, "").unwrap();
        assert!(get(&newer, ACCESS).is_some());

        replace(&file);
        assert_eq!(get(&file, ACCESS), None);
    }
}
