//! Follows one run of a hook: records how it fails, clears the failures that it shows to be over, and
//! decides when the person is told.
//!
//! A person is told once in each session, however many hooks meet the fault. A hook that works reads
//! the record once, and writes it at most once a minute.

use std::cell::OnceCell;

use acc_platform::{Deadline, paths};
use serde::{Deserialize, Serialize};

use super::targets::Prediction;
use super::{Hook, HookEvent};
use crate::failures::{Contents, FailureRecord};
use crate::model::failure::{Cause, Fault, HookFailure, HookName, Task, Verdict};
use crate::model::trace::{self, FileUse};
use crate::{Error, Timestamp, World, id};

/// Says which hook is running, and for whom.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The hook.
    pub name: HookName,
    /// A digest of the client's session id. It is empty if the payload has none.
    pub session: String,
    /// The client would show its user a notice in this hook's reply, which is not written yet.
    pub shows_notices: bool,
}

impl Origin {
    /// Returns what stands for a client's session id in the failure record.
    pub fn digest(client_session: &str) -> String {
        id::fingerprint(client_session, 12)
    }
}

/// One run of a hook.
pub struct HookRun<'a> {
    /// Which hook this is, as far as that is known yet.
    pub origin: Origin,
    /// What the client reported, once the payload has been read.
    pub hook: Option<&'a Hook>,
    record: FailureRecord,
    /// The record as this run last saw it.
    seen: Contents,
    world: &'a dyn World,
    task: OnceCell<Task>,
    faults: Vec<(Fault, Task)>,
    /// This many of the `faults` are in the record already.
    saved: usize,
    /// The reply is to show the person this line.
    line: Option<String>,
}

impl<'a> HookRun<'a> {
    /// Starts following the hook on this thread. It will wait for no store beyond `deadline`.
    pub fn begin(record: FailureRecord, world: &'a dyn World, deadline: Deadline) -> Self {
        trace::begin(deadline);
        Self {
            origin: Origin::default(),
            hook: None,
            seen: record.read(),
            record,
            world,
            task: OnceCell::new(),
            faults: Vec::new(),
            saved: 0,
            line: None,
        }
    }

    /// Brings the deadline for waits forward. It must be called before any store is used.
    pub fn limit_waits(&self, deadline: Deadline) {
        trace::begin(deadline);
    }

    /// Adds a line to what the person is told, if the client can show it.
    pub fn show(&mut self, line: &str) {
        self.line = self.origin.shows_notices.then(|| line.to_owned());
    }

    /// Notes a fault.
    pub fn fail(&mut self, fault: Fault) {
        self.faults.push((fault, self.task()));
    }

    /// Notes the error that ended the hook, unless it is the error of a store or a config, which
    /// was noted where it arose.
    pub fn fail_with(&mut self, error: &Error) {
        let mut noted = trace::uses().into_iter().filter_map(|used| used.failure);
        if !noted.any(|(_, message)| message == error.message) {
            self.fail(error.into());
        }
    }

    /// Judges the run by its faults so far.
    pub fn verdict(&self) -> Verdict {
        let mut faults: Vec<_> = self.faults.iter().map(|(fault, _)| fault.clone()).collect();
        faults.extend(
            trace::uses()
                .into_iter()
                .filter_map(|used| Some(used.failure?.0)),
        );
        match faults.first() {
            None => Verdict::Worked,
            Some(fault) if fault.cause.is_in_surroundings() => Verdict::Inconclusive,
            Some(fault) => Verdict::Failed(format!(
                "{} failed, because {}",
                self.origin.name,
                fault.explain().0
            )),
        }
    }

    /// Records the faults so far, and returns what the hook's reply should tell the person.
    pub fn notice(&mut self) -> Option<String> {
        self.save(false)
    }

    /// Records an error of the hook's background work. The session's next hook tells the person.
    pub fn fail_in_background(mut self, origin: Origin, error: &Error) {
        // After a purge, writing the record would bring the data home back.
        if !paths::parent(self.record.file()).exists() {
            return;
        }
        self.origin = Origin {
            shows_notices: false,
            ..origin
        };
        self.fail_with(error);
        self.save(false);
    }

    /// Records how the hook ended. Returns what the person should be told.
    pub fn finish(mut self) -> Option<String> {
        self.save(true)
    }

    fn save(&mut self, is_finished: bool) -> Option<String> {
        let (uses, now) = (trace::uses(), self.world.now());
        self.add_faults_of(&uses);
        // The change is tried on a copy first, because most hooks change nothing.
        let mut changed = self.seen.clone();
        let mut notice = self.apply(&mut changed, &uses, is_finished, now);
        if changed != self.seen {
            match self
                .record
                .update(|saved| self.apply(saved, &uses, is_finished, now))
            {
                Ok(text) => notice = text,
                Err(error) => {
                    log::debug!("cannot write the failure record: {error}");
                    // Nothing records that the person was told, so only a session's first hook tells.
                    let event = self.hook.map(|hook| &hook.event);
                    if !matches!(event, Some(HookEvent::SessionStart { .. })) {
                        notice = None;
                    }
                }
            }
        }
        (self.seen, self.saved) = (changed, self.faults.len());
        match (self.line.take(), notice) {
            (Some(line), Some(notice)) => Some(format!("{line}\n{notice}")),
            (line, notice) => line.or(notice),
        }
    }

    /// Adds the faults of the stores and configs that the hook has used.
    fn add_faults_of(&mut self, uses: &[FileUse]) {
        for used in uses {
            if let Some((fault, _)) = &used.failure
                && !self.has_fault(|known| known == fault)
            {
                let task = if used.is_write {
                    Task::Save
                } else {
                    self.task()
                };
                self.faults.push((fault.clone(), task));
            }
        }
    }

    /// Brings `contents` up to date with this run, and returns what the person should be told.
    fn apply(
        &self,
        contents: &mut Contents,
        uses: &[FileUse],
        is_finished: bool,
        now: Timestamp,
    ) -> Option<String> {
        let Origin { name, session, .. } = &self.origin;
        if is_finished {
            contents.failures.retain(|old| !self.ends(old, uses));
            if self.faults.is_empty() && name.event.is_some() {
                contents.add_success(name, now);
            }
        }
        contents.tidy(now);
        contents.rearm_notices();
        for (fault, task) in &self.faults[self.saved..] {
            contents.add_failure(name, fault, *task, now);
            contents.add_notice(session, fault, now);
        }
        contents.tidy(now);
        if !self.origin.shows_notices {
            return None;
        }
        contents.tell(session)
    }

    /// Returns whether this run has done, without a fault, what an earlier one failed to do.
    fn ends(&self, failure: &HookFailure, uses: &[FileUse]) -> bool {
        let (name, cause) = (&self.origin.name, failure.fault.cause);
        if let Some(file) = &failure.fault.file {
            let mut uses = uses.iter().filter(|used| used.file == *file);
            let is_used = uses.any(|used| used.is_write || failure.task != Task::Save);
            // Damage may lie in a table that only some hooks read.
            let has_read_as_much = cause != Cause::StoreDamaged
                || matches!(failure.task, Task::Save | Task::Other)
                || failure.task == self.task();
            return is_used
                && has_read_as_much
                && !self.has_fault(|it| it.file == failure.fault.file);
        }
        if self.hook.is_none() {
            return false;
        }
        if cause.is_in_payload() {
            return failure.hook.includes(name) && !self.has_fault(|it| it.cause.is_in_payload());
        }
        let is_same_hook = match cause {
            Cause::UpdateRunning | Cause::RuntimeUnavailable => true,
            // A session starts only once, and its next turn makes up for a start that failed.
            _ if failure.task == Task::Session => {
                failure.hook.client == name.client && self.task() == Task::Session
            }
            _ => failure.hook.includes(name),
        };
        is_same_hook && self.faults.is_empty()
    }

    fn has_fault(&self, is_wanted: impl Fn(&Fault) -> bool) -> bool {
        self.faults.iter().any(|(fault, _)| is_wanted(fault))
    }

    /// Works out what the hook is doing. That reads a shell command again, so it is done only for a failure.
    fn task(&self) -> Task {
        let Some(hook) = self.hook else {
            return Task::Other;
        };
        *self.task.get_or_init(|| match &hook.event {
            HookEvent::SessionStart { .. }
            | HookEvent::BeforeTurn
            | HookEvent::SessionEnd { .. } => Task::Session,
            event if Prediction::at(event, None).names_files() => Task::Guard,
            _ => Task::Other,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::RealWorld;

    #[test]
    fn a_failure_in_the_background_is_recorded_unless_the_data_home_is_gone() {
        let scratch = tempfile::tempdir().unwrap();
        for (name, is_present) in [("", true), ("purged", false)] {
            let home = scratch.path().join(name);
            let deadline = Deadline::after(Duration::ZERO);
            let run = HookRun::begin(FailureRecord::new(&home), &RealWorld, deadline);
            run.fail_in_background(Origin::default(), &Error::conflict("a fault"));
            assert_eq!(home.exists(), is_present);
            let failures = FailureRecord::new(&home).failures(RealWorld.now());
            assert_eq!(failures.len(), usize::from(is_present));
        }
    }
}
