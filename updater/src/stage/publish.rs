//! Runs the health check of a verified release, and moves it to its place among the generations.

use std::process::{Command, Stdio};
use std::time::Duration;

use acc_platform::child::TimedChild;
use acc_platform::files;

use super::verify::Verified;
use crate::disk::{self, FORMAT, UpdateLock};
use crate::generation::{Generation, RECORD};
use crate::step::{self, StepKind};
use crate::{Build, Error, Milestone, Package, Result, Updater};

pub(super) const HEALTH_CHECK_TIMEOUT: Duration = Duration::from_secs(10);

impl Updater<'_> {
    /// Syncs a release, runs its health check, and only then gives it a generation's name.
    pub(crate) fn stage(&self, lock: &UpdateLock, release: Verified) -> Result<Generation> {
        let mut tree = release.tree;
        let mut generation = Generation::new(tree.directory.clone(), release.contents);
        let record = FORMAT.encode(&generation.contents)?;
        tree.add(RECORD, false, &mut record.as_slice())
            .map_err(|error| error.about(generation.version().to_string()))?;
        self.report(Milestone::Verified);
        tree.sync()?;
        self.report(Milestone::Synced);

        self.check_health(&generation)?;
        if let Some(manifest) = &release.manifest {
            self.record_source(lock, manifest)?;
        }
        generation.directory = self.layout.generation(&generation.id);
        disk::create_lock_file(&self.layout.lease(&generation.id))?;
        if generation.directory.exists() && self.is_intact(&generation.id) {
            // The updater that put it there may have been killed before it synced the name.
            files::sync(&self.layout.generations())?;
        } else {
            tree.move_to(&generation.directory)?;
        }
        self.report(Milestone::Staged);
        Ok(generation)
    }

    fn report(&self, milestone: Milestone) {
        log::debug!("the release has reached the milestone {milestone:?}");
        self.program.reached(milestone);
    }

    /// Runs the new program with a throwaway home, and checks that it reports the expected version.
    fn check_health(&self, new: &Generation) -> Result<()> {
        let home = self.layout.scratch.join("home");
        disk::fresh_directory(&home)?;
        let program = new.directory.join(self.product.program);
        let isolated = Updater::new(self.program, &home);
        let mut command = match self.program.package() {
            Package::Own { .. } => isolated.step_command(StepKind::Prove, &program, &new.directory),
            Package::Foreign { .. } => Command::new(program),
        };
        command.env_clear().current_dir(&home).stdin(Stdio::null());
        command.env("HOME", &home);
        command.env(self.product.variable("DATA_HOME"), &home);
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));

        let version = new.version().clone();
        let cause = match self.program.package() {
            Package::Own { .. } => match step::run::<Build>(&mut command, HEALTH_CHECK_TIMEOUT) {
                Ok(build) if build == new.contents.build => return Ok(()),
                Ok(build) => format!(
                    "it reports version {} with store format {}",
                    build.version, build.store_format
                ),
                Err(error) => error.to_string(),
            },
            Package::Foreign {
                version_arguments, ..
            } => {
                command.args(version_arguments);
                let child = TimedChild::start(&mut command, HEALTH_CHECK_TIMEOUT);
                match child.and_then(TimedChild::output) {
                    Ok(text) if mentions_version(&text, &version.to_string()) => return Ok(()),
                    Ok(text) => format!("it reports the version `{:.80}`", text.trim()),
                    Err(error) => error.to_string(),
                }
            }
        };
        Err(Error::Unhealthy { version, cause })
    }
}

fn mentions_version(text: &str, version: &str) -> bool {
    let mut words = text.split(|c: char| c.is_whitespace() || "/,()".contains(c));
    words.any(|word| word.trim_start_matches('v') == version)
}
