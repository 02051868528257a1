//! The installer's own places under the data home.

use std::path::PathBuf;

use crate::layout::Layout;

impl Layout {
    /// The directory that the channel route puts first on `PATH`.
    pub(crate) fn shims(&self) -> PathBuf {
        self.root().join("shims")
    }

    /// Copies of installed files as they were before they were restored.
    pub(crate) fn backups(&self) -> PathBuf {
        self.root().join("backups")
    }

    pub(crate) fn installs_lock(&self) -> PathBuf {
        self.root().join("installs.lock")
    }

    /// Everything that a purge deletes.
    pub(crate) fn contents(&self) -> Vec<PathBuf> {
        vec![
            self.backups(),
            self.shims(),
            self.bindings(),
            self.workspaces(),
            self.installs(),
            self.installs_lock(),
            self.runtime(),
        ]
    }
}
