//! A watcher wakes for every change to its file, and otherwise sleeps.

use std::time::Duration;

use acc_platform::files;
use acc_platform::watch::{FileWatcher, WaitResult};
use fs_err as fs;

use crate::{LONG, SHORT};

fn assert_changed(watcher: &mut FileWatcher) {
    assert_eq!(watcher.wait(Some(LONG), None).unwrap(), WaitResult::Changed);
}

#[test]
fn a_change_ends_one_wait_and_a_read_ends_none() {
    let home = tempfile::tempdir().unwrap();
    let file = home.path().join("file");
    fs::write(&file, "old").unwrap();
    let mut watcher = FileWatcher::new(file.clone()).unwrap();
    fs::write(&file, "new").unwrap();
    let result = watcher.wait(Some(Duration::MAX), None);
    assert_eq!(result.unwrap(), WaitResult::Changed);

    fs::read(&file).unwrap();
    assert_eq!(
        watcher.wait(Some(SHORT), None).unwrap(),
        WaitResult::TimedOut
    );
}

#[test]
fn a_file_is_followed_as_it_appears_is_replaced_and_goes() {
    let home = tempfile::tempdir().unwrap();
    // The watcher also watches the directory above the nearest one, which no other test may touch.
    fs::create_dir(home.path().join("quiet")).unwrap();
    let file = home.path().join("quiet/a/b/file");
    let mut watcher = FileWatcher::new(file.clone()).unwrap();
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    assert_changed(&mut watcher);
    for _ in 0..2 {
        files::replace(&file, b"replaced").unwrap();
        assert_changed(&mut watcher);
        fs::write(&file, "edited").unwrap();
        assert_changed(&mut watcher);
    }
    fs::remove_file(&file).unwrap();
    assert_changed(&mut watcher);
}
