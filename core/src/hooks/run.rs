//! Follows one run of a hook: records how it fails, clears the failures that it shows to be over, and
//! decides when the person is told.
//!
//! A person is told once in each session, however many hooks meet the fault. A hook that works reads
//! the record once, and writes it at most once a minute.

use std::cell::OnceCell;
use std::time::Duration;

use acc_platform::Deadline;
use serde::{Deserialize, Serialize};

use super::targets::targets_of;
use super::{Hook, HookEvent};
use crate::failures::{Contents, FailureRecord, Notice, Success};
use crate::model::failure::{Cause, Fault, HookFailure, HookName, Task};
use crate::model::trace::{self, FileUse};
use crate::{Error, Timestamp, World, id};

/// The time of a hook's last success is kept to this precision.
const SUCCESS_PRECISION: Duration = Duration::from_mins(1);
/// A fault that comes and goes is told this often in a day at most.
const MAX_TIMES_TOLD: u32 = 3;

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
        }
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

    /// Records the faults so far, and returns what the hook's reply should tell the person.
    pub fn notice(&mut self) -> Option<String> {
        self.save(false)
    }

    /// Records how the hook ended. Returns what the person should be told.
    pub fn finish(mut self) -> Option<String> {
        self.save(true)
    }

    fn save(&mut self, is_finished: bool) -> Option<String> {
        let (uses, now) = (trace::uses(), self.world.now());
        for used in &uses {
            if let Some((fault, _)) = &used.failure
                && !self.faults.iter().any(|(known, _)| known == fault)
            {
                let task = if used.is_write {
                    Task::Save
                } else {
                    self.task()
                };
                self.faults.push((fault.clone(), task));
            }
        }
        let change = |contents: &mut Contents| {
            if is_finished {
                contents.failures.retain(|old| !self.ends(old, &uses));
                self.add_success(contents, now);
            }
            contents.tidy(now);
            for notice in &mut contents.notices {
                notice.is_told &= contents.failures.iter().any(|it| it.fault == notice.fault);
            }
            for (fault, task) in &self.faults[self.saved..] {
                self.add_failure(contents, fault, *task, now);
            }
            contents.tidy(now);
            self.tell(contents)
        };
        // The change is tried on a copy first, because most hooks change nothing.
        let mut changed = self.seen.clone();
        let mut notice = change(&mut changed);
        if changed != self.seen {
            notice = self.record.update(change).unwrap_or_else(|error| {
                log::debug!("cannot write the failure record: {error}");
                // With nowhere to note that the person was told, any other hook would repeat it.
                let event = self.hook.map(|hook| &hook.event);
                notice.filter(|_| matches!(event, Some(HookEvent::SessionStart { .. })))
            });
        }
        (self.seen, self.saved) = (changed, self.faults.len());
        notice
    }

    fn add_success(&self, contents: &mut Contents, now: Timestamp) {
        let name = &self.origin.name;
        if !self.faults.is_empty() || name.event.is_none() {
            return;
        }
        let mut successes = contents.successes.iter_mut();
        match successes.find(|success| success.hook == *name) {
            Some(success) if now.distance(success.at) < SUCCESS_PRECISION => {}
            Some(success) => success.at = now,
            None => contents.successes.push(Success {
                hook: name.clone(),
                at: now,
            }),
        }
    }

    fn add_failure(&self, contents: &mut Contents, fault: &Fault, task: Task, now: Timestamp) {
        let Origin { name, session, .. } = &self.origin;
        let mut failures = contents.failures.iter_mut();
        if let Some(known) = failures.find(|it| it.hook == *name && it.fault == *fault) {
            known.count = known.count.saturating_add(1);
            known.last_at = now;
            if task == Task::Guard {
                known.task = task;
            }
        } else {
            let successes = contents.successes.iter();
            let of_this_hook = successes.filter(|success| includes(name, &success.hook));
            contents.failures.push(HookFailure {
                hook: name.clone(),
                fault: fault.clone(),
                task,
                count: 1,
                first_at: now,
                last_at: now,
                last_success_at: of_this_hook.map(|success| success.at).max(),
            });
        }
        let mut notices = contents.notices.iter();
        if fault.cause.is_worth_telling()
            && !notices.any(|notice| notice.session == *session && notice.fault == *fault)
        {
            contents.notices.push(Notice {
                session: session.clone(),
                fault: fault.clone(),
                is_told: false,
                times_told: 0,
                since: now,
            });
        }
    }

    /// Marks this session's untold faults as told, and returns their text. That includes the faults
    /// of earlier hooks that had replied already, or whose replies the client does not show.
    fn tell(&self, contents: &mut Contents) -> Option<String> {
        if !self.origin.shows_notices {
            return None;
        }
        let mut lines = Vec::new();
        for notice in &mut contents.notices {
            if notice.session == self.origin.session
                && !notice.is_told
                && notice.times_told < MAX_TIMES_TOLD
                && let Some(failure) = contents.failures.iter().find(|it| it.fault == notice.fault)
            {
                notice.is_told = true;
                notice.times_told += 1;
                lines.push(failure.notice());
            }
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// Returns whether this run has done, without a fault, what an earlier one failed to do.
    fn ends(&self, failure: &HookFailure, uses: &[FileUse]) -> bool {
        let (name, cause) = (&self.origin.name, failure.fault.cause);
        let mut faults = self.faults.iter().map(|(fault, _)| fault);
        if let Some(file) = &failure.fault.file {
            let mut uses = uses.iter().filter(|used| used.file == *file);
            let is_used = uses.any(|used| used.is_write || failure.task != Task::Save);
            // Damage may lie in a table that only some hooks read.
            let has_read_as_much = cause != Cause::StoreDamaged
                || matches!(failure.task, Task::Save | Task::Other)
                || failure.task == self.task();
            return is_used && has_read_as_much && !faults.any(|it| it.file == failure.fault.file);
        }
        if self.hook.is_none() {
            return false;
        }
        if cause.is_in_payload() {
            return includes(&failure.hook, name) && !faults.any(|it| it.cause.is_in_payload());
        }
        let is_same_hook = match cause {
            Cause::UpdateRunning | Cause::RuntimeUnavailable => true,
            // A session starts only once, and its next turn makes up for a start that failed.
            _ if failure.task == Task::Session => {
                failure.hook.client == name.client && self.task() == Task::Session
            }
            _ => includes(&failure.hook, name),
        };
        is_same_hook && self.faults.is_empty()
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
            event if !targets_of(event, None).is_empty() => Task::Guard,
            _ => Task::Other,
        })
    }
}

/// Returns whether `known` may be the hook that `partial` names, of which less may have been read.
fn includes(partial: &HookName, known: &HookName) -> bool {
    partial.client == known.client
        && (partial.event.is_none() || partial.event == known.event)
        && (partial.tool.is_none() || partial.tool == known.tool)
}
