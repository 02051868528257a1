//! Finds the clients. Some take two seconds to print their version, so files are asked first.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use std::thread;
use std::time::Duration;

use acc_adapters::Adapter;
use acc_core::Environment;
use acc_platform::child::TimedChild;
use fs_err as fs;
use semver::Version;
use serde::{Deserialize, Serialize};

use super::Record;

const PROBE_TIMEOUT_MS: u64 = 3_000;

/// What is known of a client's program.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Detected {
    /// Where it is on `PATH`, if it is.
    pub(crate) program: Option<PathBuf>,
    pub(crate) version: Option<Version>,
    /// The size and age of the file that was run to learn the version, if one had to be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    probed: Option<(u64, i64)>,
}

/// Looks for each of `adapters`, side by side.
pub(crate) fn detect(
    adapters: &[&Adapter],
    record: &Record,
    environment: &Environment,
) -> Vec<Detected> {
    thread::scope(|scope| {
        let search = |adapter| scope.spawn(move || Detected::find(adapter, record, environment));
        let searches: Vec<_> = adapters.iter().copied().map(search).collect();
        searches
            .into_iter()
            .map(|search| search.join().unwrap_or_default())
            .collect()
    })
}

impl Detected {
    fn find(adapter: &Adapter, record: &Record, environment: &Environment) -> Self {
        let mut found = Self {
            program: adapter.profile().locate(environment),
            ..Self::default()
        };
        found.reread(adapter);
        let Some(program) = found.program.as_deref().filter(|_| found.version.is_none()) else {
            return found;
        };
        found.probed = fs::metadata(program).ok().map(|file| {
            let age = file
                .modified()
                .ok()
                .and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
            (file.len(), age.unwrap_or_default().as_secs().cast_signed())
        });
        let mut known = record
            .contents
            .installs
            .iter()
            .map(|install| &install.client);
        let same =
            known.find(|known| (&known.program, known.probed) == (&found.program, found.probed));
        found.version = same.and_then(|same| same.version.clone()).or_else(|| {
            probe(program, &["--version"], environment, |line| {
                let mut words = line.split_whitespace();
                words.find_map(|word| word.trim_matches(['v', ',', '(', ')']).parse().ok())
            })
        });
        found
    }

    /// Takes the version from the program's files, where they give it.
    pub(super) fn reread(&mut self, adapter: &Adapter) {
        let read = self
            .program
            .as_ref()
            .and_then(|program| adapter.profile().version_of(program));
        self.version = read.or(self.version.take());
    }
}

/// Runs a program until `read` accepts a line of its output, or until it has taken too long.
pub(super) fn probe<T: Send + 'static>(
    program: &Path,
    arguments: &[&str],
    environment: &Environment,
    read: fn(&str) -> Option<T>,
) -> Option<T> {
    let timeout = environment
        .text("ACC_PROBE_TIMEOUT_MS")
        .and_then(|text| text.parse().ok());
    let timeout = timeout
        .filter(|timeout| *timeout > 0)
        .unwrap_or(PROBE_TIMEOUT_MS);
    let mut command = Command::new(program);
    command
        .args(arguments)
        .env_clear()
        .envs(environment.iter())
        .current_dir("/")
        .stdin(Stdio::null());
    let child = TimedChild::start_group(&mut command, Duration::from_millis(timeout)).ok()?;
    child.lines().find_map(|line| read(&line))
}
