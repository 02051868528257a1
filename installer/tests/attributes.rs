//! An edit keeps a file's extended attributes and its access control list.
#![cfg(target_os = "linux")]
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::{XattrFlags, getxattr, setxattr};
use tempfile::TempDir;

use acc_installer::{Artifact, Entry, Format, Options, Ownership, Plan};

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
        if set(&trial, ACCESS, &access_list()).is_ok() && set(&trial, "user.tag", b"x").is_ok() {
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
    plan.apply(&mut owned).unwrap();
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
