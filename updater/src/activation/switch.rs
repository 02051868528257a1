//! Switches from one generation to another, in this order:
//!
//! 1. Plan the changes to other programs' settings, and write drafts of the launchers and pointers.
//! 2. Take the admission mutex, and check for holders.
//! 3. Mark the pointer as `activating`, so that no launch is admitted if this process is killed.
//! 4. Replace the launchers, and change the other programs' settings.
//! 5. Name the new generation as `active` in the pointer.
//!
//! Whatever is slow or needs space comes first, so launches wait only for a few renames, and a full
//! disk is noticed while the old version still works. The new generation does all this in one process.
//! A fix to this code thus applies to the release that brings it, and a kill both frees the mutex and
//! stops the writing.

use std::io::{self, ErrorKind};
use std::thread;
use std::time::Duration;

use acc_launcher::lock::Mutex;
use acc_launcher::{Fingerprint, GenerationId, Pointer};
use acc_platform::files::{self, Directory, Replacement};
use acc_platform::test_seams::checkpoint;
use acc_platform::{Attempt, Deadline, retry};
use serde::{Deserialize, Serialize};

use crate::disk::UpdateLock;
use crate::error::with_causes;
use crate::generation::{Generation, is_rollback};
use crate::{Holder, HolderKind, IntegrationFailure, Result, Updater};

const MUTEX_TIMEOUT: Duration = Duration::from_secs(1);
const MAX_MUTEX_ATTEMPTS: u32 = 5;
/// Launches go on for this long between two attempts, so that a lasting holder does not block them.
const MUTEX_PAUSE: Duration = Duration::from_millis(60);
/// Most leases belong to commands that take a millisecond, so each attempt gives them time to end.
const LEASE_TIMEOUT: Duration = Duration::from_millis(15);

/// Says how a switch ended. The new generation prints this for the updater that started it.
#[derive(Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub(crate) enum SwitchResult {
    Activated,
    Held {
        holders: Vec<Holder>,
    },
    #[serde(rename = "unplanned")]
    PlanFailed {
        failures: Vec<IntegrationFailure>,
    },
    Unfinished {
        failures: Vec<IntegrationFailure>,
    },
    Failed {
        cause: String,
        is_disk_full: bool,
    },
}

impl Updater<'_> {
    pub(crate) fn switch_to(&self, _: &UpdateLock, target: &Generation) -> SwitchResult {
        match self.try_switch(target) {
            Ok(result) => result,
            Err(error) => SwitchResult::Failed {
                cause: with_causes(&error),
                is_disk_full: error.is_disk_full(),
            },
        }
    }

    fn try_switch(&self, target: &Generation) -> Result<SwitchResult> {
        let refresh = match self.program.plan() {
            Ok(refresh) => refresh,
            Err(failures) => return Ok(SwitchResult::PlanFailed { failures }),
        };
        let pointer = self.pointer()?;
        let directories = self.open_launcher_directories()?;
        let launchers = self.draft_launchers(target, &directories)?;
        let program = Fingerprint::of(&target.directory.join(self.product.program))?;
        let [during, after] = next_pointers(&pointer, &target.id, program);
        let (runtime, path) = (
            Directory::open(self.layout.directory())?,
            self.layout.pointer(),
        );
        let [during, after] = [("during", during), ("after", after)].map(|(name, pointer)| {
            Replacement::new(&runtime, path.file_name().unwrap_or_default())
                .with_draft(&directories.drafts, name)
                .write(pointer.to_string().as_bytes(), files::PRIVATE)
        });
        let (during, after) = (during?, after?);

        let (must_wait, mut holders) = (self.must_wait(&pointer, target)?, Vec::new());
        let mutex = retry(MAX_MUTEX_ATTEMPTS, |_| {
            match self.take_mutex(must_wait, &mut holders) {
                Ok(None) if !has_binding(&holders) => Attempt::Again(Ok(None), MUTEX_PAUSE),
                result => Attempt::Done(result),
            }
        })?;
        if mutex.is_none() && holders.is_empty() {
            let message = "a stopped launcher holds the admission mutex";
            return Err(io::Error::new(ErrorKind::TimedOut, message).into());
        } else if mutex.is_none() {
            return Ok(SwitchResult::Held { holders });
        }
        during.commit()?;
        Replacement::commit_all(&launchers)?;
        checkpoint("refresh", &self.root)?;
        if let Err(failures) = refresh() {
            return Ok(SwitchResult::Unfinished { failures });
        }
        after.commit()?;
        Ok(SwitchResult::Activated)
    }

    /// Makes one attempt to take the admission mutex. With `must_wait`, it gives the mutex up again if
    /// there are holders, and leaves them in `holders`.
    fn take_mutex(&self, must_wait: bool, holders: &mut Vec<Holder>) -> io::Result<Option<Mutex>> {
        let mutex = Mutex::exclude(&self.layout, MUTEX_TIMEOUT)?;
        if mutex.is_none() || !must_wait {
            return Ok(mutex);
        }
        let deadline = Deadline::after(LEASE_TIMEOUT);
        loop {
            *holders = self.holders()?;
            if holders.is_empty() {
                return Ok(mutex);
            } else if has_binding(holders) || deadline.has_passed() {
                return Ok(None);
            }
            thread::sleep(Duration::from_millis(1));
        }
    }
}

/// Returns whether the program itself has named a holder. Such a holder is unlikely to end soon.
fn has_binding(holders: &[Holder]) -> bool {
    holders.iter().any(|one| one.kind == HolderKind::Binding)
}

/// Returns the pointer as it is during the switch to `target`, and as it is afterwards.
fn next_pointers(before: &Pointer, target: &GenerationId, program: Fingerprint) -> [Pointer; 2] {
    let mut during = before.clone();
    during.pending.take_if(|id| id == target);
    during.activating = Some(target.clone());

    let mut after = during.clone();
    after.active = after.activating.take();
    after.program = program;
    if after.active != before.active {
        // A rollback leaves no previous generation, or a second one would return to the bad version.
        after.previous = before
            .active
            .clone()
            .filter(|_| !is_rollback(before, target));
    }
    [during, after]
}

#[cfg(test)]
mod tests {
    use super::SwitchResult;

    #[test]
    fn the_answers_of_a_switch_keep_their_released_spelling() {
        for answer in [
            r#"{"verdict":"activated"}"#,
            r#"{"verdict":"held","holders":[{"kind":"lease","pid":7,"description":"a","until":"b"}]}"#,
            r#"{"verdict":"unplanned","failures":[{"integration":"a","error":"b","paths":[]}]}"#,
            r#"{"verdict":"unfinished","failures":[]}"#,
            r#"{"verdict":"failed","cause":"a","is_disk_full":true}"#,
        ] {
            let result: SwitchResult = serde_json::from_str(answer).unwrap();
            assert_eq!(serde_json::to_string(&result).unwrap(), answer);
        }
    }
}
