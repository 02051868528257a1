//! The switch from one generation to another.
//!
//! ```text
//! plan, prepare every file │ take the mutex, check holds │ fence │ launchers │ integrations │ pointer
//! ```
//!
//! All that is slow or needs space comes before the mutex, so launches wait for a few renames and
//! a full disk is met while the old runtime is still open. The new generation's own code does all of
//! it in one process: a fix to the switch applies to the release that brings it, and a kill frees
//! the mutex and stops the writing together.

use std::io::{self, ErrorKind};
use std::thread;
use std::time::{Duration, Instant};

use acc_launcher::lock::Mutex;
use acc_launcher::{Fingerprint, Pointer};
use acc_platform::files;
use acc_platform::files::{Directory, Replacement};
use acc_platform::test_seams::checkpoint;
use serde::{Deserialize, Serialize};

use crate::disk::{self, UpdateLock};
use crate::error::with_causes;
use crate::generation::{Generation, version_of};
use crate::rollback::is_step_back;
use crate::step::{self, Kind};
use crate::{Error, Holder, HolderKind, IntegrationFailure, Outcome, Package, Updater};

const TIME_LIMIT: Duration = Duration::from_mins(2);

/// How a switch ended, as the candidate tells the updater that started it.
#[derive(Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub(crate) enum SwitchResult {
    Activated,
    Held { holders: Vec<Holder> },
    Unplanned { failures: Vec<IntegrationFailure> },
    Unfinished { failures: Vec<IntegrationFailure> },
    Failed { cause: String, is_disk_full: bool },
}

impl Updater<'_> {
    /// Makes an intact generation the active one, or else leaves it pending.
    pub(crate) fn activate(
        &self,
        lock: &UpdateLock,
        target: &Generation,
    ) -> Result<Outcome, Error> {
        disk::create_lock_file(&self.layout.admission())?;
        disk::create_lock_file(&self.layout.lease(&target.id))?;
        let previous = self.pointer()?.active;
        self.amend_pointer(lock, |pointer| {
            let target = Some(target.id.clone());
            if pointer.active != target && pointer.activating != target {
                pointer.pending = target;
            }
        })?;

        let version = target.version().clone();
        let verdict = match self.program.package() {
            Package::Foreign { .. } => self.switch_to(lock, target),
            Package::Own { .. } => {
                let program = target.directory.join(self.product.program);
                let mut command =
                    self.step(Kind::Activate, &program, &self.root, &target.directory);
                match step::ask(command.stdin(lock.share()?), TIME_LIMIT) {
                    Ok(verdict) => verdict,
                    Err(cause) => {
                        let source = io::Error::other(cause);
                        return Err(Error::Activation { version, source });
                    }
                }
            }
        };
        let error = match verdict {
            SwitchResult::Activated => {
                files::remove(&self.layout.repair_stamp())?;
                self.forget_failure();
                let previous = previous.as_ref().map(version_of);
                return Ok(Outcome::Activated { version, previous });
            }
            SwitchResult::Held { holders } => {
                self.start_waiting();
                return Ok(Outcome::Held { version, holders });
            }
            SwitchResult::Unplanned { failures } => Error::Unplanned { version, failures },
            SwitchResult::Unfinished { failures } => Error::Unfinished { version, failures },
            SwitchResult::Failed {
                cause,
                is_disk_full,
            } => {
                let kind = if is_disk_full {
                    ErrorKind::StorageFull
                } else {
                    ErrorKind::Other
                };
                let source = io::Error::new(kind, cause);
                Error::Activation { version, source }
            }
        };
        if self.pointer()?.activating.is_some() {
            self.postpone_repair();
        }
        Err(error)
    }

    pub(crate) fn switch_to(&self, lock: &UpdateLock, target: &Generation) -> SwitchResult {
        self.try_switch(lock, target)
            .unwrap_or_else(|error| SwitchResult::Failed {
                cause: with_causes(&error),
                is_disk_full: error.is_disk_full(),
            })
    }

    fn try_switch(&self, _: &UpdateLock, target: &Generation) -> Result<SwitchResult, Error> {
        let refresh = match self.program.plan() {
            Ok(refresh) => refresh,
            Err(failures) => return Ok(SwitchResult::Unplanned { failures }),
        };
        let pointer = self.pointer()?;
        let scratch = self.layout.scratch().join("switch");
        disk::fresh_directory(&scratch)?;
        let drafts = Directory::open(&scratch)?;
        let (bin, runtime) = (
            self.open_launchers()?,
            Directory::open(self.layout.directory())?,
        );
        let launchers = self.prepare_launchers(target, bin.as_ref(), &drafts)?;
        let prepare = |name: &str, pointer: Pointer| {
            let path = self.layout.pointer();
            Replacement::new(&runtime, path.file_name().unwrap_or_default())
                .with_draft(&drafts, name)
                .write(pointer.to_string().as_bytes(), files::PRIVATE)
        };
        let fence = prepare("fence", fenced(&pointer, target))?;
        let program = Fingerprint::of(&target.directory.join(self.product.program))?;
        let ready = prepare("ready", switched(&pointer, target, program))?;

        let _mutex = match self.close_admission(self.must_wait(&pointer, target)?)? {
            Ok(mutex) => mutex,
            Err(holders) => return Ok(SwitchResult::Held { holders }),
        };
        fence.commit()?;
        Replacement::commit_all(&launchers)?;
        checkpoint("refresh", &self.root)?;
        if let Err(failures) = refresh() {
            return Ok(SwitchResult::Unfinished { failures });
        }
        ready.commit()?;
        Ok(SwitchResult::Activated)
    }

    /// The entry points that differ from a generation's launcher, each with the bytes it should have.
    pub(crate) fn stale_launchers(&self, of: &Generation) -> io::Result<(Vec<&str>, Vec<u8>)> {
        let Some(launcher) = self.product.launcher else {
            return Ok((Vec::new(), Vec::new()));
        };
        let wanted = fs_err::read(of.directory.join(launcher))?;
        let is_stale = |name: &&str| {
            let path = self.layout.launchers().join(name);
            !(files::is_executable(&path) && fs_err::read(&path).is_ok_and(|found| found == wanted))
        };
        let names = self
            .product
            .entry_points
            .iter()
            .copied()
            .filter(is_stale)
            .collect();
        Ok((names, wanted))
    }

    /// Copies and not links, so that damage to one leaves the others to repair it.
    pub(crate) fn prepare_launchers<'d>(
        &self,
        of: &Generation,
        bin: Option<&'d Directory>,
        drafts: &'d Directory,
    ) -> io::Result<Vec<Replacement<'d>>> {
        let Some(bin) = bin else {
            return Ok(Vec::new());
        };
        let (names, launcher) = self.stale_launchers(of)?;
        let prepare = |name| {
            Replacement::new(bin, name)
                .with_draft(drafts, name)
                .write(&launcher, files::PRIVATE_EXECUTABLE)
        };
        names.into_iter().map(prepare).collect()
    }

    /// Opens the directory of the launchers, unless this program has none.
    pub(crate) fn open_launchers(&self) -> io::Result<Option<Directory>> {
        if self.product.launcher.is_none() {
            return Ok(None);
        }
        files::create_directories(&self.layout.launchers())?;
        Directory::open(&self.layout.launchers()).map(Some)
    }

    /// Takes the mutex, once nothing holds the runtime if `must_wait`.
    ///
    /// Most leases are those of commands that last a millisecond, and they get a few short chances to
    /// finish. Launches go on in between, so none waits long for a holder that stays.
    fn close_admission(&self, must_wait: bool) -> Result<Result<Mutex, Vec<Holder>>, Error> {
        const CHANCES: u32 = 5;
        const DRAIN: Duration = Duration::from_millis(15);
        const PAUSE: Duration = Duration::from_millis(60);

        let mut holders = Vec::new();
        for chance in 0..CHANCES {
            if chance > 0 {
                thread::sleep(PAUSE);
            }
            let Some(mutex) = Mutex::exclude(&self.layout, Duration::from_secs(1))? else {
                continue;
            };
            let started = Instant::now();
            while started.elapsed() < DRAIN || holders.is_empty() {
                holders = if must_wait {
                    self.holders()?
                } else {
                    Vec::new()
                };
                if holders.is_empty() {
                    return Ok(Ok(mutex));
                } else if holders
                    .iter()
                    .any(|holder| holder.kind == HolderKind::Binding)
                {
                    return Ok(Err(holders));
                }
                thread::sleep(Duration::from_millis(1));
            }
        }
        if holders.is_empty() {
            let message = "a stopped launcher holds the admission mutex";
            return Err(io::Error::new(ErrorKind::TimedOut, message).into());
        }
        Ok(Err(holders))
    }
}

fn fenced(pointer: &Pointer, target: &Generation) -> Pointer {
    Pointer {
        activating: Some(target.id.clone()),
        pending: pointer.pending.clone().filter(|id| *id != target.id),
        ..pointer.clone()
    }
}

fn switched(pointer: &Pointer, target: &Generation, program: Fingerprint) -> Pointer {
    let active = Some(target.id.clone());
    let previous = if pointer.active == active {
        pointer.previous.clone()
    } else if is_step_back(pointer, &target.id) {
        // After a rollback, a second one must not lead back to the version that was fled.
        None
    } else {
        pointer.active.clone()
    };
    Pointer {
        active,
        program,
        previous,
        activating: None,
        ..fenced(pointer, target)
    }
}
