//! Where everything lives under the data home.
//!
//! ```text
//! <data home>/acc/      0700
//!   runtime/            launchers and generations, laid out by `acc_launcher`
//!   installs.json       what the installer wrote, and each client's delivery consent
//!   bindings/           client session -> ACC session, process identity, live endpoint
//!   workspaces/<id>/    the stores, and the only part that a client's sandbox may write
//! ```

use std::path::{Path, PathBuf};

/// The paths under one data home.
#[derive(Debug, Clone)]
pub(crate) struct Layout {
    data_home: PathBuf,
}

impl Layout {
    pub(crate) fn new(data_home: PathBuf) -> Self {
        Self { data_home }
    }

    pub(crate) fn data_home(&self) -> &Path {
        &self.data_home
    }

    pub(crate) fn root(&self) -> PathBuf {
        self.data_home.join("acc")
    }

    pub(crate) fn runtime(&self) -> PathBuf {
        self.root().join("runtime")
    }

    /// The stable path of an entry point such as `acc-hook`, which is what client configs name.
    pub(crate) fn entry_point(&self, name: &str) -> PathBuf {
        self.runtime().join("bin").join(name)
    }

    pub(crate) fn installs(&self) -> PathBuf {
        self.root().join("installs.json")
    }

    pub(crate) fn bindings(&self) -> PathBuf {
        self.root().join("bindings")
    }

    pub(crate) fn workspaces(&self) -> PathBuf {
        self.root().join("workspaces")
    }
}
