//! The work that one generation asks of another by starting it at its path, not through the launcher.
//!
//! An old updater starts a new candidate, so this protocol is frozen like the launcher's:
//! `<program> --updater-step <kind> <root> <generation directory>`, answered by JSON on stdout.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use acc_launcher::GenerationId;
use acc_platform::child::TimedChild;
use acc_platform::paths;
use serde::Serialize;

use crate::disk::{self, UpdateLock};
use crate::generation::Generation;
use crate::{Build, Error, Package, Updater};

const FLAG: &str = "--updater-step";
const HEALTH_LIMIT: Duration = Duration::from_secs(10);

/// A request from an updater. A program with [`Package::Own`] looks for one before anything else,
/// and passes it to [`Updater::serve`].
#[derive(Debug)]
pub struct Step {
    kind: Kind,
    root: PathBuf,
    generation: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Say what build this is.
    Describe,
    /// Prove to be healthy, in a throwaway root.
    Prove,
    /// Become the active generation. The update lock comes as standard input.
    Activate,
    /// Repair or update in the background.
    Work,
    /// Activate the pending release once its holds have ended.
    Wait,
}

impl Kind {
    const ALL: [Self; 5] = [
        Self::Describe,
        Self::Prove,
        Self::Activate,
        Self::Work,
        Self::Wait,
    ];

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

impl Step {
    /// The step that these arguments, without the program's name, ask for.
    pub fn parse(arguments: &[OsString]) -> Option<Self> {
        match arguments {
            [flag, kind, root, generation, ..] if flag == FLAG => Some(Self {
                kind: Kind::ALL.into_iter().find(|one| kind == one.as_str())?,
                root: root.into(),
                generation: generation.into(),
            }),
            _ => None,
        }
    }

    /// The root to make the [`Updater`] for.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The generation that this process is, and its build. `None` before it has been staged.
    pub fn generation(&self) -> Option<(GenerationId, Build)> {
        let generation = Generation::open(self.generation.clone()).ok()?;
        Some((generation.id, generation.contents.build))
    }
}

impl Updater<'_> {
    /// Does a step and gives the text for standard output. An error goes to standard error, with
    /// an exit code that is not zero.
    pub fn serve(&self, step: &Step) -> Result<String, Box<dyn std::error::Error>> {
        let Package::Own { build } = self.program.package() else {
            return Err("this program manages someone else's package".into());
        };
        let generation = || Generation::open(step.generation.clone());
        match step.kind {
            Kind::Describe => answer(&build),
            Kind::Prove => {
                self.program.self_test(&self.root)?;
                self.policy()?;
                crate::registry::self_test()?;
                let version = generation()?.contents.build.version;
                answer(&Build { version, ..build })
            }
            Kind::Activate => answer(&self.switch_to(&UpdateLock::inherit()?, &generation()?)),
            Kind::Work => answer(&self.work()?),
            Kind::Wait => answer(&self.wait_for_holds()?),
        }
    }

    pub(crate) fn step(
        &self,
        kind: Kind,
        program: &Path,
        root: &Path,
        generation: &Path,
    ) -> Command {
        let mut command = Command::new(program);
        command.args([FLAG, kind.as_str()]).args([root, generation]);
        command.env_remove(self.product.variable("LAUNCH"));
        command.current_dir("/").stdin(Stdio::null());
        command
    }

    /// Asks a program that no manifest describes what it is.
    pub(crate) fn describe(&self, program: &Path) -> Result<Build, Error> {
        let mut command = self.step(Kind::Describe, program, &self.root, paths::parent(program));
        ask(&mut command, HEALTH_LIMIT).map_err(|cause| Error::Unreadable {
            path: program.to_owned(),
            source: cause.into(),
        })
    }

    /// Runs a candidate with a throwaway home and nothing of the user's environment.
    pub(crate) fn check_health(&self, _: &UpdateLock, candidate: &Generation) -> Result<(), Error> {
        let home = self.layout.scratch().join("home");
        disk::fresh_directory(&home)?;
        let program = candidate.directory.join(self.product.program);
        let isolate = |command: &mut Command| {
            command.env_clear().current_dir(&home).stdin(Stdio::null());
            command
                .env("HOME", &home)
                .env(self.product.variable("DATA_HOME"), &home);
            command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        };

        let expected = &candidate.contents.build;
        let verdict = match self.program.package() {
            Package::Own { .. } => {
                let mut command = self.step(Kind::Prove, &program, &home, &candidate.directory);
                isolate(&mut command);
                ask(&mut command, HEALTH_LIMIT).and_then(|found| is_build(&found, expected))
            }
            Package::Foreign {
                version_arguments, ..
            } => {
                let mut command = Command::new(program);
                isolate(command.args(version_arguments));
                output(&mut command, HEALTH_LIMIT).and_then(|text| names(&text, expected))
            }
        };
        verdict.map_err(|cause| Error::Unhealthy {
            version: expected.version.clone(),
            cause,
        })
    }
}

fn is_build(found: &Build, expected: &Build) -> Result<(), String> {
    if found == expected {
        return Ok(());
    }
    let (version, format) = (&found.version, found.store_format);
    Err(format!(
        "it reports version {version} with store format {format}"
    ))
}

fn names(text: &str, expected: &Build) -> Result<(), String> {
    let version = expected.version.to_string();
    let mut words =
        text.split(|character: char| character.is_whitespace() || "/,()".contains(character));
    if words.any(|word| word.trim_start_matches('v') == version) {
        return Ok(());
    }
    Err(format!("it reports the version `{:.80}`", text.trim()))
}

fn answer(value: &impl Serialize) -> Result<String, Box<dyn std::error::Error>> {
    Ok(serde_json::to_string(value)? + "\n")
}

fn output(command: &mut Command, timeout: Duration) -> Result<String, String> {
    let output = TimedChild::start(command, timeout).and_then(TimedChild::output);
    output.map_err(|error| error.to_string())
}

/// Runs a step and reads its answer.
pub(crate) fn ask<T: serde::de::DeserializeOwned>(
    command: &mut Command,
    limit: Duration,
) -> Result<T, String> {
    let text = output(command, limit)?;
    serde_json::from_str(&text).map_err(|_| "it does not answer as this program does".to_owned())
}
