//! Names every file and directory that `acc` keeps in the data home.
//!
//! ```text
//! <data home>/acc/      0700
//!   runtime/            launchers and generations, laid out by `acc_launcher`
//!   installs.json       what the installer wrote, and each client's delivery consent
//!   installs.lock       held while that record is changed
//!   backups/            installed files as they were before they were restored
//!   shims/              what the channel route puts first on `PATH`
//!   bindings/           client session -> ACC session, process identity, live endpoint
//!   workspaces/<id>/    the stores, and the only part that a client's sandbox may write
//! ```

use std::path::PathBuf;

/// The paths in one data home. The launcher decides the three that belong to the runtime.
#[derive(Debug, Clone)]
pub struct Layout {
    /// The directory `<data home>/acc`, with its links resolved.
    pub root: PathBuf,
    /// The directory that holds the launchers and the generations.
    pub runtime: PathBuf,
    /// The directory of the launchers, which keep their paths through every update.
    pub launchers: PathBuf,
    /// The directory of the installed versions of the runtime.
    pub generations: PathBuf,
}

impl Layout {
    /// Returns the path of an entry point such as `acc-hook`, as the clients' settings name it.
    pub fn entry_point(&self, name: &str) -> PathBuf {
        self.launchers.join(name)
    }

    /// Returns the directory that maps the clients' sessions to acc's.
    pub fn bindings(&self) -> PathBuf {
        self.root.join("bindings")
    }

    /// Returns the directory of the workspaces' stores.
    pub fn workspaces(&self) -> PathBuf {
        self.root.join("workspaces")
    }

    pub(crate) fn record(&self) -> PathBuf {
        self.root.join("installs.json")
    }

    pub(crate) fn record_lock(&self) -> PathBuf {
        self.root.join("installs.lock")
    }

    pub(crate) fn shims(&self) -> PathBuf {
        self.root.join("shims")
    }

    pub(crate) fn backups(&self) -> PathBuf {
        self.root.join("backups")
    }

    /// Lists everything that `acc uninstall --purge` deletes.
    pub(crate) fn contents(&self) -> Vec<PathBuf> {
        vec![
            self.backups(),
            self.shims(),
            self.bindings(),
            self.workspaces(),
            self.record(),
            self.record_lock(),
            self.runtime.clone(),
        ]
    }
}
