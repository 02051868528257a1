//! Where everything lives under the data home.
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

use std::path::{Path, PathBuf};

/// The paths under one data home.
#[derive(Debug, Clone)]
pub(crate) struct Layout {
    root: PathBuf,
}

impl Layout {
    /// The layout of `<data home>/acc`, given with its links resolved.
    pub(crate) fn new(root: PathBuf) -> Self {
        Self { root }
    }

    pub(crate) fn data_home(&self) -> &Path {
        self.root.parent().unwrap_or(&self.root)
    }

    pub(crate) fn root(&self) -> PathBuf {
        self.root.clone()
    }

    pub(crate) fn runtime(&self) -> PathBuf {
        self.managed().directory().to_owned()
    }

    /// The stable path of an entry point such as `acc-hook`, which is what client configs name.
    pub(crate) fn entry_point(&self, name: &str) -> PathBuf {
        self.managed().launchers().join(name)
    }

    fn managed(&self) -> acc_launcher::Layout {
        acc_launcher::Layout::new(&self.root)
    }

    pub(crate) fn installs(&self) -> PathBuf {
        self.root.join("installs.json")
    }

    pub(crate) fn bindings(&self) -> PathBuf {
        self.root.join("bindings")
    }

    pub(crate) fn workspaces(&self) -> PathBuf {
        self.root.join("workspaces")
    }

    pub(crate) fn shims(&self) -> PathBuf {
        self.root.join("shims")
    }

    pub(crate) fn backups(&self) -> PathBuf {
        self.root.join("backups")
    }

    pub(crate) fn installs_lock(&self) -> PathBuf {
        self.root.join("installs.lock")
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
