//! What a program tells the updater about itself.

use std::error::Error;
use std::path::Path;

use acc_launcher::Product;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::Holder;

/// A program that is kept in generations. Only [`Self::product`] and [`Self::package`] are needed
/// for one that has no data and is wired into nothing.
pub trait Program {
    /// Its name, the file to run and its entry points.
    fn product(&self) -> Product<'_>;

    /// What its releases are.
    fn package(&self) -> Package<'_>;

    /// Proves that this code can do its work, in a throwaway directory.
    fn self_test(&self, _scratch: &Path) -> Result<(), Box<dyn Error>> {
        Ok(())
    }

    /// Plans what this code would change in the other programs that it is wired into, and proves
    /// that it can. It changes nothing.
    fn plan(&self) -> Result<Refresh<'_>, Vec<IntegrationFailure>> {
        Ok(Box::new(|| Ok(())))
    }

    /// Who, beside its own processes, depends on the format of its data.
    fn holders(&self) -> Vec<Holder> {
        Vec::new()
    }

    /// What to call one of its running processes when that holds up an update.
    fn name_of(&self, _pid: u32) -> String {
        self.product().name.to_owned()
    }

    /// Whether a download may draw a progress bar, if stderr is a terminal.
    fn shows_progress(&self) -> bool {
        true
    }

    /// Hears how far an update has come.
    fn reached(&self, _: Milestone) {}
}

/// Where generations come from, and how far they are trusted.
#[derive(Debug, Clone)]
pub enum Package<'a> {
    /// Releases made by [`crate::release::pack`], verified by signature. The program serves each
    /// [`Step`](crate::Step), so that a release is checked and activated by its own code.
    Own {
        /// What the running code calls itself when no release names it.
        build: Build,
    },
    /// Someone else's native package, verified by the registry's digest alone.
    Foreign {
        /// The package that holds the binary for this platform.
        name: &'a str,
        /// Arguments that make the binary print its version, which is its health check.
        version_arguments: &'a [&'a str],
    },
}

/// A version of the program and the format of the data that it writes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Build {
    /// Its version.
    pub version: Version,
    /// Builds with different formats never run side by side.
    pub store_format: u32,
}

/// Applies a plan while launches wait. After a kill or a failure it is planned and applied again.
pub type Refresh<'a> = Box<dyn FnOnce() -> Result<(), Vec<IntegrationFailure>> + 'a>;

/// Why one integration could not be planned or changed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct IntegrationFailure {
    /// Which one.
    pub integration: String,
    /// The cause.
    pub error: String,
    /// The files concerned.
    pub paths: Vec<String>,
}

/// A point that an update has passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Milestone {
    /// The release is fetched, unpacked and verified.
    Verified,
    /// It is safely on disk.
    Synced,
    /// It has passed its health check and is a generation.
    Staged,
}
