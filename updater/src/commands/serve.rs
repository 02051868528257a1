//! Carries out a [`Step`], which is the job for which an updater has started this process.

use std::io::Write;
use std::thread;
use std::time::{Duration, SystemTime};

use acc_platform::test_seams::shorten_in_tests;
use acc_platform::{child, files};
use serde_json::to_string as to_json;

use super::update::Trigger;
use crate::disk::{LONG_LOCK_TIMEOUT, UpdateLock};
use crate::generation::Generation;
use crate::step::StepKind;
use crate::{Build, Outcome, Package, Result, Step, Updater, registry};

const HOLDER_POLL_INTERVAL: Duration = Duration::from_secs(5);

impl Updater<'_> {
    /// Carries out a step and returns the text for standard output. The caller must print an error to
    /// standard error, and exit with a code other than zero.
    pub fn serve(&self, step: &Step) -> Result<String, Box<dyn std::error::Error>> {
        let Package::Own { build } = self.program.package() else {
            return Err("this program manages someone else's package".into());
        };
        let answer = match step.kind {
            StepKind::Describe => to_json(&build),
            StepKind::HealthCheck => {
                self.program.self_test(&self.root)?;
                self.policy()?;
                registry::self_test()?;
                let version = Generation::open(&step.directory)?.contents.build.version;
                to_json(&Build { version, ..build })
            }
            StepKind::Activate => {
                let lock = UpdateLock(child::take_stdin()?);
                to_json(&self.switch_to(&lock, &Generation::open(&step.directory)?))
            }
            StepKind::Update => to_json(&self.update_in_background()?),
            StepKind::Wait => to_json(&self.activate_when_free()?),
        };
        Ok(answer? + "\n")
    }

    /// Updates if background updates are on, and otherwise only finishes an interrupted activation.
    fn update_in_background(&self) -> Result<()> {
        self.run(LONG_LOCK_TIMEOUT, |lock| {
            if self.is_automatic() {
                return self.update_locked(lock, Trigger::Worker);
            }
            let Some(outcome) = self.finish_interrupted(lock).transpose() else {
                return Ok(Outcome::Unchanged);
            };
            self.record_check(None, outcome.as_ref().err());
            outcome
        })?;
        Ok(())
    }

    /// Waits, without any lock, until the pending release has no holders, and then activates it. Each
    /// waiting process, or *worker*, writes its pid and the time into the `worker` file. It gives up if a
    /// later one overwrites them, if the release is dropped, or if background updates are switched off.
    fn activate_when_free(&self) -> Result<()> {
        let name = format!("{} {:?}\n", std::process::id(), SystemTime::now());
        let mut options = files::create_options(files::PRIVATE);
        write!(options.truncate(true).open(&self.layout.worker)?, "{name}")?;
        loop {
            thread::sleep(shorten_in_tests("holds", HOLDER_POLL_INTERVAL));
            let is_replaced = fs_err::read_to_string(&self.layout.worker)? != name;
            let pointer = self.pointer()?;
            let pending = match &pointer.pending {
                Some(id) if !is_replaced && self.is_automatic() => self.generation(id)?,
                _ => return Ok(()),
            };
            if !self.must_wait(&pointer, &pending)? || self.holders()?.is_empty() {
                break;
            }
        }
        // If a new holder has appeared by now, the activation starts another waiting worker.
        self.run(LONG_LOCK_TIMEOUT, |lock| {
            let outcome = self.finish_pending(lock);
            self.record_check(None, outcome.as_ref().err());
            Ok(outcome?.unwrap_or(Outcome::Unchanged))
        })?;
        Ok(())
    }
}
