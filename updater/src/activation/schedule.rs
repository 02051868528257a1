//! Starts a *worker*, which is a detached process that updates or repairs in the background.
//!
//! The date of a *stamp* file says when a worker last started, so one `stat` shows that nothing is due.
//! Only the launch that manages to *renew* the stamp, by setting its date to now, starts a worker. A burst
//! of launches thus starts one, and a launch that cannot write the data home, as in a sandbox, starts none.

use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use acc_launcher::{Admission, Scrutiny};
use acc_platform::{child, files};

use crate::step::StepKind;
use crate::{Error, Result, Updater};

impl Updater<'_> {
    /// Starts a worker if a check for updates is due or an activation was interrupted. The program
    /// calls this at every launch. It reports no failure, because a later launch will try again.
    pub fn schedule(&self, admission: Admission) {
        let is_due = match admission {
            Admission::Interrupted => renew_if_due(&self.layout.repair_stamp, repair_interval),
            Admission::Open | Admission::Damaged => {
                self.may_check()
                    && renew_if_due(&self.layout.check_stamp, check_interval)
                    && self.is_automatic()
                    && self.can_update()
            }
            Admission::Busy => false,
        };
        if is_due {
            self.start_worker(StepKind::Update);
        }
    }

    fn can_update(&self) -> bool {
        matches!(self.update_package(), Ok(Some(_)))
            || matches!(self.pointer(), Ok(pointer) if pointer.pending.is_some())
    }

    /// Makes the next background check wait for a whole interval from now.
    pub(crate) fn postpone_check(&self) {
        if self.may_check() {
            renew_if_due(&self.layout.check_stamp, |_| Duration::ZERO);
        }
    }

    /// Keeps the next launch from repeating at once an activation that has just failed.
    pub(super) fn postpone_repair(&self) {
        renew_if_due(&self.layout.repair_stamp, repair_interval);
    }

    /// Starts a worker. A failure is only logged, because the next check does the same work.
    pub(super) fn start_worker(&self, kind: StepKind) {
        if let Err(error) = self.try_start_worker(kind) {
            log::debug!("cannot start a worker: {error}");
        }
    }

    /// Starts the worker from the first generation whose program seems undamaged.
    fn try_start_worker(&self, kind: StepKind) -> Result<()> {
        let pointer = self.pointer()?;
        for id in pointer.generations() {
            let (program, directory) = (self.program_path(id), self.layout.generation(id));
            let has_changed = pointer.active.as_ref() == Some(id)
                && pointer.program.verify(&program, Scrutiny::Quick).is_err();
            if files::is_executable(&program) && !has_changed {
                let mut command = self.step_command(kind, &program, &directory);
                return Ok(child::start_detached(&mut command)?);
            }
        }
        Err(Error::NotInstalled)
    }
}

/// Returns a day plus up to an hour, so that machines that were set up together check at different times.
fn check_interval(stamp: &Metadata) -> Duration {
    let jitter = match stamp.modified().map(|time| time.duration_since(UNIX_EPOCH)) {
        Ok(Ok(time)) => time.subsec_nanos() % 3600,
        _ => 0,
    };
    Duration::from_hours(24) + Duration::from_secs(jitter.into())
}

/// Returns the wait before the next repair. It is a minute after the first attempt, and doubles with
/// each one, up to about an hour. The stamp's length in bytes is the number of attempts.
fn repair_interval(stamp: &Metadata) -> Duration {
    Duration::from_secs(30 << stamp.len().min(7))
}

/// Renews a stamp if its interval has passed, and returns whether this process did so.
fn renew_if_due(path: &Path, interval: fn(&Metadata) -> Duration) -> bool {
    if fs_err::metadata(path).is_ok_and(|stamp| !is_due(&stamp, interval)) {
        return false;
    }
    try_renew(path, interval).unwrap_or_else(|error| {
        log::debug!("cannot renew a stamp: {error}");
        false
    })
}

/// Renews the stamp unless another process has got there first, and makes it one byte longer to count
/// the attempt. Neither change writes data, so this works on a full disk.
fn try_renew(path: &Path, interval: fn(&Metadata) -> Duration) -> io::Result<bool> {
    let file = files::create_options(files::PRIVATE).open(path)?;
    let file = file.into_file();
    if file.try_lock().is_err() || !is_due(&file.metadata()?, interval) {
        return Ok(false);
    }
    file.set_len(file.metadata()?.len().min(63) + 1)?;
    file.set_modified(SystemTime::now())?;
    Ok(true)
}

fn is_due(stamp: &Metadata, interval: fn(&Metadata) -> Duration) -> bool {
    match stamp.modified().map(|time| time.elapsed()) {
        Ok(Ok(age)) if stamp.len() > 0 => age >= interval(stamp),
        // An empty stamp has only just been created. A date in the future means the clock was set back.
        _ => true,
    }
}
