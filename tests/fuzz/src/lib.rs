//! What the targets share.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use acc_core::hooks::Target;

/// An empty directory. Each call empties the same one.
pub fn scratch() -> PathBuf {
    static PARENT: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    let directory = PARENT.path().join("scratch");
    if directory.exists() {
        std::fs::remove_dir_all(&directory).unwrap();
    }
    std::fs::create_dir(&directory).unwrap();
    directory
}

/// The directory that commands and patches are said to run in.
pub fn nowhere() -> &'static Path {
    Path::new("/nonexistent/project")
}

/// The guard resolves a relative path from the wrong directory, and so would miss it.
pub fn assert_absolute(targets: &[Target]) {
    for target in targets {
        let is_relative = matches!(target, Target::Suffix(_) | Target::InHome { .. });
        assert_eq!(target.path().is_relative(), is_relative, "{target:?}");
    }
}
