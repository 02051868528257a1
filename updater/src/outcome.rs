//! Defines the results that an update and a check report to the program.

use semver::Version;

use crate::Holder;

/// Says how an operation ended, if it did not fail.
#[derive(Debug, Clone)]
pub enum Outcome {
    /// A generation became active.
    Activated {
        /// The generation has this version.
        version: Version,
        /// This version was active before.
        previous: Option<Version>,
    },
    /// A release is pending until its holders have gone.
    Held {
        /// The release has this version.
        version: Version,
        /// The release waits for these holders.
        holders: Vec<Holder>,
    },
    /// Nothing was installed, for the reason that the check gives.
    Checked(Check),
    /// A pending release was dropped, and the active one stays.
    Dropped(Version),
    /// The requested generation is already active, or a repair found nothing to finish.
    Unchanged,
    /// The user changed the policy while the release was being downloaded.
    Superseded,
    /// Another updater is at work.
    Busy,
}

/// Says what a check for a new version found.
#[derive(Debug, Clone)]
pub enum Check {
    /// The registry answered.
    Found {
        /// The `latest` tag, or the user's pin, names this version.
        latest: Version,
        /// Says whether an update would install it.
        standing: OfferStatus,
    },
    /// `<NAME>_NO_UPDATE_CHECK` forbids the network.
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
    /// It is younger than the user's `min-release-age`.
    TooRecent,
}
