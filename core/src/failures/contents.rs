//! Defines what the failure record holds, and how long it keeps each part.

use std::cmp::Reverse;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use acc_platform::paths;
use serde::{Deserialize, Serialize};

use crate::Timestamp;
use crate::model::failure::{Cause, Fault, HookFailure, HookName, Task};
use crate::workspace::config::Config;

const MAX_FAILURES: usize = 32;
const MAX_NOTICES: usize = 64;
/// A failure that has not happened for this long is forgotten, as its hook may never run again.
const FAILURE_LIFETIME: Duration = Duration::from_hours(7 * 24);
/// After this long, a person is told again of a failure that is still there.
const NOTICE_LIFETIME: Duration = Duration::from_hours(24);
/// A fault that comes and goes is told this often in a day at most.
const MAX_TIMES_TOLD: u32 = 3;
/// The time of a hook's last success is kept to this precision.
const SUCCESS_PRECISION: Duration = Duration::from_mins(1);

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Contents {
    successes: Vec<Success>,
    pub(crate) failures: Vec<HookFailure>,
    notices: Vec<Notice>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Success {
    hook: HookName,
    at: Timestamp,
}

/// Says whether the person at one client session knows of a fault.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Notice {
    /// A digest of the client's session id.
    session: String,
    fault: Fault,
    is_told: bool,
    times_told: u32,
    since: Timestamp,
}

impl Contents {
    pub(crate) fn add_success(&mut self, hook: &HookName, now: Timestamp) {
        match self.successes.iter_mut().find(|it| it.hook == *hook) {
            Some(success) if now.distance(success.at) < SUCCESS_PRECISION => {}
            Some(success) => success.at = now,
            None => self.successes.push(Success {
                hook: hook.clone(),
                at: now,
            }),
        }
    }

    pub(crate) fn add_failure(
        &mut self,
        hook: &HookName,
        fault: &Fault,
        task: Task,
        now: Timestamp,
    ) {
        for known in &mut self.failures {
            if known.hook == *hook && known.fault == *fault {
                known.count = known.count.saturating_add(1);
                known.last_at = now;
                if task == Task::Guard {
                    known.task = task;
                }
                return;
            }
        }
        let successes = self.successes.iter().filter(|it| hook.includes(&it.hook));
        self.failures.push(HookFailure {
            hook: hook.clone(),
            fault: fault.clone(),
            task,
            count: 1,
            first_at: now,
            last_at: now,
            last_success_at: successes.map(|success| success.at).max(),
        });
    }

    /// Notes that the person at `session` should be told of `fault`, unless that is noted already.
    pub(crate) fn add_notice(&mut self, session: &str, fault: &Fault, now: Timestamp) {
        let is_known = self
            .notices
            .iter()
            .any(|it| it.session == session && it.fault == *fault);
        if fault.cause.is_worth_telling() && !is_known {
            self.notices.push(Notice {
                session: session.to_owned(),
                fault: fault.clone(),
                is_told: false,
                times_told: 0,
                since: now,
            });
        }
    }

    /// Lets the faults that are over be told again if they come back.
    pub(crate) fn rearm_notices(&mut self) {
        for notice in &mut self.notices {
            notice.is_told &= self.failures.iter().any(|it| it.fault == notice.fault);
        }
    }

    /// Marks a session's untold faults as told, and returns their text. That includes the faults
    /// of earlier hooks that had replied already, or whose replies the client does not show.
    pub(crate) fn tell(&mut self, session: &str) -> Option<String> {
        let mut lines = Vec::new();
        for notice in &mut self.notices {
            if notice.session == session
                && !notice.is_told
                && notice.times_told < MAX_TIMES_TOLD
                && let Some(failure) = self.failures.iter().find(|it| it.fault == notice.fault)
            {
                notice.is_told = true;
                notice.times_told += 1;
                lines.push(failure.notice());
            }
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// Drops what is over or too old, and keeps the rest within its bounds.
    pub(crate) fn tidy(&mut self, now: Timestamp) {
        self.failures.retain(|failure| !is_outdated(failure, now));
        self.failures.sort_by_key(|each| Reverse(each.last_at));
        self.failures.truncate(MAX_FAILURES);
        self.notices
            .retain(|notice| now.distance(notice.since) < NOTICE_LIFETIME);
        self.notices.sort_by_key(|notice| Reverse(notice.since));
        self.notices.truncate(MAX_NOTICES);
    }
}

/// Returns whether a failure can be seen to be over without running its hook.
fn is_outdated(failure: &HookFailure, now: Timestamp) -> bool {
    let (cause, age) = (failure.fault.cause, now.distance(failure.last_at));
    // No success can follow a call that names no client, so it is kept only while it recurs.
    if age > FAILURE_LIFETIME || (cause == Cause::UnknownClient && age > Duration::from_hours(1)) {
        return true;
    }
    // A path that is not UTF-8 was recorded inexactly, so it cannot be looked at.
    let file = match &failure.fault.file {
        Some(file) if !file.contains(char::REPLACEMENT_CHARACTER) => Path::new(file),
        _ => return false,
    };
    if cause == Cause::ConfigInvalid {
        return file.symlink_metadata().is_err() || Config::read(file).is_ok();
    }
    if failure.task == Task::Save
        && let Ok(changed) = file.symlink_metadata().and_then(|found| found.modified())
        && let Ok(changed) = changed.duration_since(UNIX_EPOCH)
    {
        return Timestamp::EPOCH + changed > failure.last_at;
    }
    // A store that is gone was moved away or removed, unless the failure was to create it.
    let is_about_existing_store = matches!(
        cause,
        Cause::StoreDamaged | Cause::StoreFormatNewer | Cause::Locked
    );
    is_about_existing_store && paths::parent(file).symlink_metadata().is_err()
}
