//! Updates and repairs that nobody has to ask for.
//!
//! A launch pays one `stat` to learn that nothing is due. When something is, the launch that manages
//! to write the stamp starts one detached worker and does not wait for it. So a burst of launches
//! starts one, and a launch in a sandbox or a read-only data home starts none.

use std::fs::Metadata;

use std::path::Path;

use std::time::{Duration, SystemTime};
use std::{io, thread};

use acc_launcher::{Admission, Scrutiny};
use acc_platform::files;

use crate::advance::Trigger;
use acc_platform::test_seams::shorten_in_tests;

use crate::step::Kind;
use crate::update::PATIENTLY;
use crate::{Error, Outcome, Package, Updater};

const DAY: Duration = Duration::from_hours(24);
const RETRY: Duration = Duration::from_secs(5);

impl Updater<'_> {
    /// Starts the worker if a check is due or an activation was interrupted. The program calls this
    /// at every launch. Whatever goes wrong here is no reason for that launch to fail, and a later
    /// one tries again.
    pub fn schedule(&self, admission: Admission) {
        let is_due = match admission {
            Admission::Interrupted => claim(&self.layout.repair_stamp(), repair_interval),
            Admission::Open | Admission::Damaged if self.may_check() => {
                claim(&self.layout.check_stamp(), check_interval).map(|is_due| {
                    let has_work = || {
                        self.source().is_ok_and(|source| source.is_some())
                            || self
                                .pointer()
                                .is_ok_and(|pointer| pointer.pending.is_some())
                    };
                    is_due && self.is_automatic() && has_work()
                })
            }
            _ => Ok(false),
        };
        if is_due.unwrap_or(false) {
            drop(self.start_worker(Kind::Work));
        }
    }

    /// Whether a held release will be activated without another command.
    pub fn is_automatic(&self) -> bool {
        self.may_check()
            && matches!(self.program.package(), Package::Own { .. })
            && self.policy().is_ok_and(|policy| policy.is_automatic())
    }

    /// Leaves a worker waiting for the holds on the pending release to end.
    pub(crate) fn start_waiting(&self) {
        if self.is_automatic() {
            // Without it, the release is activated by the next check.
            drop(self.start_worker(Kind::Wait));
        }
    }

    /// Counts a check by hand as the day's check. Without the stamp there is merely one more.
    pub(crate) fn touch_check_stamp(&self) {
        if self.may_check() {
            drop(claim(&self.layout.check_stamp(), |_| Duration::ZERO));
        }
    }

    /// Keeps the next launch from repeating at once what has just failed.
    pub(crate) fn postpone_repair(&self) {
        drop(claim(&self.layout.repair_stamp(), repair_interval));
    }

    pub(crate) fn work(&self) -> Result<(), Error> {
        self.run(PATIENTLY, |lock| {
            if self.is_automatic() {
                return self.advance(lock, Trigger::Worker);
            }
            let repaired = self.finish_interrupted(lock);
            if let Some(repaired) = &repaired {
                self.note_check(None, repaired.as_ref().err());
            }
            repaired.unwrap_or(Ok(Outcome::Unchanged))
        })
        .map(drop)
    }

    /// Waits with no lock, until the pending release is free, gone or another worker's to wait for.
    pub(crate) fn wait_for_holds(&self) -> Result<(), Error> {
        let token = format!("{} {:?}\n", std::process::id(), SystemTime::now());
        io::Write::write_all(
            &mut files::create_options(files::PRIVATE)
                .truncate(true)
                .open(self.layout.worker())?,
            token.as_bytes(),
        )?;
        loop {
            thread::sleep(shorten_in_tests("holds", RETRY));
            let is_mine = fs_err::read_to_string(self.layout.worker())? == token;
            let pointer = self.pointer()?;
            let Some(pending) = pointer
                .pending
                .as_ref()
                .filter(|_| is_mine && self.is_automatic())
            else {
                return Ok(());
            };
            if !self.must_wait(&pointer, &self.generation(pending)?)? || self.holders()?.is_empty()
            {
                break;
            }
        }
        // If it is held again after all, this run leaves the next worker waiting.
        self.run(PATIENTLY, |lock| {
            let outcome = self.finish_pending(lock).unwrap_or(Ok(Outcome::Unchanged));
            self.note_check(None, outcome.as_ref().err());
            outcome
        })
        .map(drop)
    }

    fn start_worker(&self, kind: Kind) -> Result<(), Error> {
        let pointer = self.pointer()?;
        let whole = pointer.generations().find_map(|id| {
            let program = self.layout.generation(id).join(self.product.program);
            let has_changed = pointer.active.as_ref() == Some(id)
                && pointer.program.verify(&program, Scrutiny::Quick).is_err();
            (files::is_executable(&program) && !has_changed)
                .then_some((program, self.layout.generation(id)))
        });
        let (program, generation) = whole.ok_or(Error::NotInstalled)?;
        let mut command = self.step(kind, &program, &self.root, &generation);
        Ok(acc_platform::child::start_detached(&mut command)?)
    }
}

/// A day and up to an hour, so that machines that were set up together drift apart.
fn check_interval(stamp: &Metadata) -> Duration {
    let written = stamp
        .modified()
        .ok()
        .and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
    DAY + Duration::from_secs(u64::from(written.unwrap_or_default().subsec_nanos() % 3600))
}

/// A minute after the first attempt, doubling up to about an hour.
fn repair_interval(stamp: &Metadata) -> Duration {
    Duration::from_secs(30 << stamp.len().min(7))
}

/// Renews a stamp if its interval has passed, and says whether this process did.
///
/// A stamp in the future has passed: the clock was set back. Its length counts the renewals, so an
/// empty one has only just been created. No data is written, so this works on a full disk.
fn claim(path: &Path, interval: fn(&Metadata) -> Duration) -> io::Result<bool> {
    let is_due = |stamp: &Metadata| {
        let age = stamp.modified().ok().and_then(|time| time.elapsed().ok());
        stamp.len() == 0 || age.is_none_or(|age| age >= interval(stamp))
    };
    if fs_err::metadata(path).is_ok_and(|stamp| !is_due(&stamp)) {
        return Ok(false);
    }
    let file = files::create_options(files::PRIVATE)
        .open(path)?
        .into_file();
    if file.try_lock().is_err() || !is_due(&file.metadata()?) {
        return Ok(false);
    }
    file.set_len(file.metadata()?.len().min(63) + 1)?;
    file.set_modified(SystemTime::now())?;
    Ok(true)
}
