//! Defines the updater's errors. They give no advice on what to do next, because only the program knows
//! what its own commands are called.

use std::io;
use std::path::PathBuf;

use acc_launcher::GenerationId;
use acc_platform::record;
use semver::Version;

use crate::{IntegrationFailure, RegistryError, Rejection};

/// Explains why an operation failed. The active generation still runs, except after
/// [`Error::Unfinished`].
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),

    #[error(transparent)]
    Registry(#[from] RegistryError),

    #[error(transparent)]
    NoTarball(io::Error),

    #[error("refused {what}")]
    Rejected { what: String, source: Rejection },

    #[error("cannot read `{}`", path.display())]
    Unreadable {
        path: PathBuf,
        source: Box<dyn std::error::Error + Send + Sync>,
    },

    #[error("`{}` has format {found}, and this version knows only format {known}", path.display())]
    NewerFormat {
        path: PathBuf,
        found: u32,
        known: u32,
    },

    #[error("{version} failed its health check: {cause}")]
    Unhealthy { version: Version, cause: String },

    #[error("{version} cannot be activated: {}", list(failures))]
    Unplanned {
        version: Version,
        failures: Vec<IntegrationFailure>,
    },

    #[error("the activation of {version} stopped part-way: {}", list(failures))]
    Unfinished {
        version: Version,
        failures: Vec<IntegrationFailure>,
    },

    #[error("the activation of {version} failed")]
    Activation { version: Version, source: io::Error },

    #[error(transparent)]
    Damaged(#[from] Damage),

    #[error("another updater is still at work")]
    AtWork,

    #[error("no runtime is installed")]
    NotInstalled,

    #[error("`{}` is missing, so updates have nowhere to come from", .0.display())]
    ChannelLost(PathBuf),

    #[error("there is no previous generation to return to")]
    NoPrevious,

    #[error("{target} cannot read the store format {format} that {active} has brought")]
    OlderStoreFormat {
        target: Version,
        active: Version,
        format: u32,
    },

    #[error("{offered} is older than the active version, {active}")]
    Older { offered: Version, active: Version },

    #[error("{pin} is older than {target}, whose activation has begun")]
    Overtaken { pin: Version, target: Version },

    #[error("{offered} is not the pinned version, {pin}")]
    Pinned { offered: Version, pin: Version },
}

/// Names a part of the installation that is missing or has changed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Damage {
    #[error("the generation {id} is damaged: {cause}")]
    Generation { id: GenerationId, cause: String },

    #[error("`{}` is missing or has changed", .0.display())]
    File(PathBuf),
}

impl From<record::Error> for Error {
    fn from(error: record::Error) -> Self {
        match error {
            record::Error::Io(error) => Self::Io(error),
            record::Error::Damaged { path, source } => Self::Unreadable {
                path,
                source: source.into(),
            },
            record::Error::Newer { path, found, known } => Self::NewerFormat { path, found, known },
        }
    }
}

impl Error {
    /// Returns whether freeing disk space would help.
    pub fn is_disk_full(&self) -> bool {
        matches!(self, Self::Io(source) | Self::Activation { source, .. }
            if matches!(source.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded))
    }
}

fn list(failures: &[IntegrationFailure]) -> String {
    let mut lines = Vec::new();
    for failure in failures {
        let mut line = format!("{}: {}", failure.integration, failure.error);
        for path in &failure.paths {
            if !failure.error.contains(path) {
                line.extend([" (`", path, "`)"]);
            }
        }
        lines.push(line);
    }
    lines.join("; ")
}

/// Formats an error and all its causes on one line, separated by colons.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    let messages: Vec<_> = chain.map(ToString::to_string).collect();
    messages.join(": ")
}
