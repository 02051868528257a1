//! Defines *steps*: jobs that an updater gives to a generation by starting its program directly.
//!
//! An old updater starts a new release in this way, so the protocol is frozen like the launcher's. The
//! command is `<program> --updater-step <kind> <root> <generation directory>`, and it prints JSON.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use acc_launcher::GenerationId;
use acc_platform::child::{self, TimedChild};
use serde::de::DeserializeOwned;

use crate::generation::Generation;
use crate::{Build, Updater};

const FLAG: &str = "--updater-step";

/// Holds a request from an updater. A program with [`Package::Own`](crate::Package::Own) looks for
/// one before anything else, and passes it to [`Updater::serve`].
#[derive(Debug)]
pub struct Step {
    pub(crate) kind: StepKind,
    root: PathBuf,
    pub(crate) directory: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum StepKind {
    /// The program reports its [`Build`].
    Describe,
    /// The program proves that it works, in a throwaway root.
    Prove,
    /// The program makes itself the active generation. Its standard input is the update lock.
    Activate,
    /// The program repairs or updates the installation in the background.
    Work,
    /// The program waits until the pending release has no holders, and then activates it.
    Wait,
}

/// Explains why a step gave no answer.
#[derive(Debug, thiserror::Error)]
pub(crate) enum StepError {
    #[error(transparent)]
    Child(#[from] child::Error),
    #[error("it does not answer as this program does")]
    BadAnswer,
}

impl Step {
    /// Returns the step that these arguments ask for. They must not include the program's name.
    pub fn parse(arguments: &[OsString]) -> Option<Self> {
        use StepKind::{Activate, Describe, Prove, Wait, Work};

        let kinds = [Describe, Prove, Activate, Work, Wait];
        match arguments {
            [flag, name, root, directory, ..] if flag == FLAG => Some(Self {
                kind: kinds.into_iter().find(|kind| name == kind.as_str())?,
                root: root.into(),
                directory: directory.into(),
            }),
            _ => None,
        }
    }

    /// Returns the root to pass to [`Updater::new`].
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Returns the generation that this process runs, and its build. Binaries that have not been
    /// installed have no record to read, and so have neither.
    pub fn generation(&self) -> Option<(GenerationId, Build)> {
        let generation = Generation::open(&self.directory).ok()?;
        Some((generation.id, generation.contents.build))
    }
}

impl StepKind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Describe => "describe",
            Self::Prove => "prove",
            Self::Activate => "activate",
            Self::Work => "work",
            Self::Wait => "wait",
        }
    }
}

impl Updater<'_> {
    /// Builds the command that gives a step to `program`, whose generation is in `directory`.
    pub(crate) fn step_command(&self, kind: StepKind, program: &Path, directory: &Path) -> Command {
        log::debug!("giving the step `{}` to a program", kind.as_str());
        let mut command = Command::new(program);
        command.args([FLAG, kind.as_str()]);
        command.args([&self.root, directory]);
        command.env_remove(self.product.variable("LAUNCH"));
        command.current_dir("/").stdin(Stdio::null());
        command
    }
}

/// Runs the command of a step and parses its answer.
pub(crate) fn run<T: DeserializeOwned>(
    command: &mut Command,
    timeout: Duration,
) -> Result<T, StepError> {
    let text = TimedChild::start(command, timeout)?.output()?;
    serde_json::from_str(&text).map_err(|_| StepError::BadAnswer)
}
