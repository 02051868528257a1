//! Defines the trait through which a program describes itself, and the results that it gets back.

use std::error::Error;
use std::path::Path;

use acc_launcher::Product;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::Candidate;

/// Describes a program that is kept in generations. One that has no data of its own, and changes no
/// other program's settings, needs only [`Self::product`] and [`Self::package`].
pub trait Program {
    /// Returns the program's name, the file to run, and the command names that start it.
    fn product(&self) -> Product<'_>;

    /// Says what kind of npm package its releases are.
    fn package(&self) -> Package<'_>;

    /// Checks, for the health check, that this build works. It may use only the given throwaway directory.
    fn self_test(&self, _scratch: &Path) -> Result<(), Box<dyn Error>> {
        Ok(())
    }

    /// Checks, for the health check, that a later release does what this build's users rely on. Every
    /// later release must pass this, so it should ask only for what is promised to them.
    fn examine(&self, _: &Candidate) -> Result<(), Box<dyn Error>> {
        Ok(())
    }

    /// Works out what this build would change in other programs' settings, and checks that it can. It
    /// changes nothing itself, and returns the function that does.
    fn plan(&self) -> Result<Refresh<'_>, Vec<IntegrationFailure>> {
        Ok(Box::new(|| Ok(())))
    }

    /// Lists the holders that are not processes of the program, such as open sessions that use its data.
    fn holders(&self) -> Vec<Holder> {
        Vec::new()
    }

    /// Returns the name to show for a running process of the program that delays an update.
    fn name_of(&self, _pid: u32) -> String {
        self.product().name.to_owned()
    }

    /// Returns whether a download may draw a progress bar when stderr is a terminal.
    fn shows_progress(&self) -> bool {
        true
    }

    /// Receives a notice each time that an update passes a milestone.
    fn reached(&self, _: Milestone) {}
}

/// Says where generations come from, and how they are verified.
#[derive(Debug, Clone)]
pub enum Package<'a> {
    /// Releases come from [`crate::release::pack`] and are verified by signature. A release checks and
    /// activates itself, by carrying out each [`Step`](crate::Step), a job that an updater starts it for.
    Own {
        /// The version and store format compiled into this code. A manifest overrides the version.
        build: Build,
    },
    /// The releases are someone else's native package, and only the registry's digest verifies them.
    Foreign {
        /// Names the package that holds the binary for this platform.
        name: &'a str,
        /// These arguments make the binary print its version, which serves as its health check.
        version_arguments: &'a [&'a str],
    },
}

/// Identifies a version of the program and the format of the data that it writes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Build {
    /// The program reports this version.
    pub version: Version,
    /// Numbers the format of the program's data. Builds with different formats never run side by side.
    pub store_format: u32,
}

/// Updates other programs' settings while launches wait. It is repeated after a kill or a failure.
pub type Refresh<'a> = Box<dyn FnOnce() -> Result<(), Vec<IntegrationFailure>> + 'a>;

/// Describes something that still depends on the running version, and so may delay an update.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holder {
    /// Says why it depends on that version.
    pub kind: HolderKind,
    /// Identifies its process, if that is known.
    pub pid: Option<u32>,
    /// Describes it to the user.
    pub description: String,
    /// Says when it stops being a holder, in words that can follow "until".
    pub until: String,
}

/// Distinguishes the two kinds of holder.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HolderKind {
    /// It is a running process of the program.
    Lease,
    /// It was listed by [`Program::holders`].
    Binding,
}

/// Explains why the settings of one other program could not be planned or changed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct IntegrationFailure {
    /// Names the other program.
    pub integration: String,
    /// Describes the cause.
    pub error: String,
    /// Lists the files concerned.
    pub paths: Vec<String>,
}

/// Names a point that an update has passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Milestone {
    /// The release is fetched, unpacked and verified.
    Verified,
    /// It is safely on disk.
    Synced,
    /// It has passed its health check and is a generation.
    Staged,
}

/// Says how an install, an update, a repair or a rollback ended, if it did not fail.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "each variant's comment explains its fields")]
pub enum Outcome {
    /// This version became active in place of the `previous` one.
    Activated {
        version: Version,
        previous: Option<Version>,
    },
    /// This version is pending until these holders have gone.
    Held {
        version: Version,
        holders: Vec<Holder>,
    },
    /// A check for a new version ended with nothing to install, and the [`Check`] says why.
    Checked(Check),
    /// A pending release was dropped, and the active one stays.
    Dropped(Version),
    /// The requested generation is already active, or a repair found nothing to finish.
    Unchanged,
    /// During the download, the user switched background updates off or chose another version.
    Superseded,
    /// Another updater is at work.
    Busy,
}

/// Says what a check for a new version found.
#[derive(Debug, Clone)]
#[expect(missing_docs, reason = "each variant's comment explains its fields")]
pub enum Check {
    /// The registry has this version, which is the one tagged `latest` or the one that the user has
    /// *pinned*, that is, chosen to stay at. `status` says whether an update takes it.
    Found {
        latest: Version,
        status: OfferStatus,
    },
    /// The variable `<NAME>_NO_UPDATE_CHECK`, where `<NAME>` is the program's name, forbids the network.
    NetworkDisabled,
    /// Updates have no source, because this is a build from source or nothing is installed.
    NoSource,
}

/// Says what an update does with the version that the registry offers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum OfferStatus {
    /// It is the active version.
    Active,
    /// It is newer, and an update takes it.
    Newer,
    /// An update skips it.
    Skipped(SkipReason),
}

/// Says why an update skips a version.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SkipReason {
    /// It is below the active version.
    Older,
    /// It is not a stable version.
    Prerelease,
    /// Its publisher has deprecated it.
    Deprecated,
    /// The user rolled back from it.
    RolledBack,
    /// It has failed on this machine, as [`Updater::failed_releases`](crate::Updater::failed_releases) says.
    Failed,
    /// It was published more recently than the user's npm setting `min-release-age` allows.
    TooRecent,
}
