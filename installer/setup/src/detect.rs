//! Finds each client's program on `PATH`, and its version.
//!
//! Some clients take two seconds to print their version. A client is therefore run only if neither
//! its package's files nor the install record give the version.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use acc_adapters::Adapter;
use acc_core::Environment;
use acc_platform::child::TimedChild;
use semver::Version;
use serde::{Deserialize, Serialize};

const PROBE_TIMEOUT: Duration = Duration::from_secs(3);

/// What is known about a client's program.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct DetectedClient {
    /// The program's place on `PATH`, if it has one.
    pub(crate) program: Option<PathBuf>,
    pub(crate) version: Option<Version>,
    /// The program's size and modification time, if it had to be run to learn the version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    probed: Option<(u64, i64)>,
}

/// Looks for the clients of all `adapters` in parallel. `earlier` holds the results of past searches.
pub(crate) fn detect(
    adapters: &[&'static Adapter],
    earlier: &[&DetectedClient],
    environment: &Environment,
) -> Vec<(&'static Adapter, DetectedClient)> {
    thread::scope(|scope| {
        let mut searches = Vec::new();
        for &adapter in adapters {
            let search = scope.spawn(move || DetectedClient::find(adapter, earlier, environment));
            searches.push((adapter, search));
        }
        let mut clients = Vec::new();
        for (adapter, search) in searches {
            // A search that panicked has printed why, and its client counts as not found.
            let client = search.join().unwrap_or_default();
            log::debug!("{}: {client:?}", adapter.profile().id);
            clients.push((adapter, client));
        }
        clients
    })
}

impl DetectedClient {
    fn find(adapter: &Adapter, earlier: &[&Self], environment: &Environment) -> Self {
        let mut found = Self {
            program: adapter.profile().locate(environment),
            ..Self::default()
        };
        found.read_version_from_files(adapter);
        if let (Some(program), None) = (&found.program, &found.version) {
            found.probed = size_and_time(program);
            let unchanged = earlier
                .iter()
                .find(|old| old.program == found.program && old.probed == found.probed);
            found.version = match unchanged {
                Some(old) if old.version.is_some() => old.version.clone(),
                _ => ask_version(program, environment),
            };
        }
        found
    }

    /// Updates the version if the program's package or path gives it.
    pub(crate) fn read_version_from_files(&mut self, adapter: &Adapter) {
        if let Some(program) = &self.program
            && let Some(version) = adapter.profile().version_of(program)
        {
            self.version = Some(version);
        }
    }
}

/// The result only saves a later run of the program, so an error does not matter.
fn size_and_time(program: &Path) -> Option<(u64, i64)> {
    let metadata = program.metadata().ok()?;
    let modified = metadata.modified().unwrap_or(UNIX_EPOCH);
    let time = modified.duration_since(UNIX_EPOCH).unwrap_or_default();
    Some((metadata.len(), time.as_secs().cast_signed()))
}

fn ask_version(program: &Path, environment: &Environment) -> Option<Version> {
    for line in start_probe(program, &["--version"], environment)?.lines() {
        for word in line.split_whitespace() {
            if let Ok(version) = word.trim_matches(['v', ',', '(', ')']).parse() {
                return Some(version);
            }
        }
    }
    None
}

/// Starts a program whose output is wanted, with a short time limit.
pub(crate) fn start_probe(
    program: &Path,
    arguments: &[&str],
    environment: &Environment,
) -> Option<TimedChild> {
    let timeout = match environment.text("ACC_PROBE_TIMEOUT_MS").map(str::parse) {
        Some(Ok(milliseconds @ 1..)) => Duration::from_millis(milliseconds),
        _ => PROBE_TIMEOUT,
    };
    let mut command = Command::new(program);
    command.args(arguments).env_clear().envs(environment.iter());
    command.current_dir("/").stdin(Stdio::null());
    TimedChild::start_group(&mut command, timeout)
        .inspect_err(|error| log::debug!("cannot ask `{}`: {error}", program.display()))
        .ok()
}
