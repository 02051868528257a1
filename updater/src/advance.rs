//! One update from the channel: what to fetch, and what to do when the registry has nothing to give.

use semver::Version;

use crate::disk::UpdateLock;
use crate::generation::{Generation, version_of};
use crate::registry::Cache;
use crate::{Check, Error, OfferStatus, Outcome, SkipReason, Updater};

/// Who wants an update.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trigger {
    User,
    Worker,
}

/// What the channel has for this machine.
enum Offered {
    Staged(Generation),
    Nothing(Check),
}

/// What is kept as the last check, whatever the update comes to.
#[derive(Default)]
struct Findings {
    latest: Option<Version>,
    /// A check or download that failed, in a run that activated the pending release all the same.
    failure: Option<Error>,
}

impl Updater<'_> {
    /// An interrupted activation comes first and needs no network; if it cannot be finished, a newer
    /// release is the way out.
    pub(crate) fn advance(&self, lock: &UpdateLock, by: Trigger) -> Result<Outcome, Error> {
        let mut findings = Findings::default();
        let outcome = match self.finish_interrupted(lock) {
            Some(Ok(outcome)) => Ok(outcome),
            Some(Err(failure)) => match self.stage_offer(lock, &mut findings) {
                Ok(Offered::Staged(newer))
                    if Some(&newer.id) != self.pointer()?.activating.as_ref() =>
                {
                    self.activate(lock, &newer)
                }
                _ => Err(failure),
            },
            None => self.move_forward(lock, by, &mut findings),
        };
        if !matches!(
            outcome,
            Ok(Outcome::Checked(Check::NoChannel | Check::NetworkDisabled))
        ) {
            let failure = outcome.as_ref().err().or(findings.failure.as_ref());
            self.note_check(findings.latest.as_ref(), failure);
        }
        outcome
    }

    fn move_forward(
        &self,
        lock: &UpdateLock,
        by: Trigger,
        findings: &mut Findings,
    ) -> Result<Outcome, Error> {
        match self.stage_offer(lock, findings) {
            Ok(Offered::Staged(target)) => {
                let policy = self.policy()?;
                let is_stopped = by == Trigger::Worker && !policy.is_automatic();
                if is_stopped || policy.pin_against(target.version()).is_some() {
                    return Ok(Outcome::Superseded);
                }
                self.activate(lock, &target)
            }
            Ok(Offered::Nothing(check)) => self.settle(lock, check),
            // What is already here is activated even if the registry cannot be reached.
            Err(failure) => match self.finish_pending(lock).transpose()? {
                Some(outcome @ Outcome::Activated { .. }) => {
                    findings.failure = Some(failure);
                    Ok(outcome)
                }
                _ => Err(failure),
            },
        }
    }

    /// Ends an update that has nothing to download.
    fn settle(&self, lock: &UpdateLock, check: Check) -> Result<Outcome, Error> {
        if let Check::Found { latest, standing } = &check
            && *standing == OfferStatus::Skipped(SkipReason::Deprecated)
        {
            self.amend_pointer(lock, |pointer| {
                pointer.pending.take_if(|id| version_of(id) == *latest);
            })?;
        }
        self.finish_pending(lock).unwrap_or_else(|| {
            if let Some(active) = self.pointer()?.active {
                self.intact_generation(&active)?;
            }
            Ok(Outcome::Checked(check))
        })
    }

    /// Downloads what the channel offers, unless it is here already. With nothing newer on offer, a
    /// damaged active version is downloaded again.
    fn stage_offer(&self, lock: &UpdateLock, findings: &mut Findings) -> Result<Offered, Error> {
        let pointer = self.pointer()?;
        let mut discovery = self.discover(None, Cache::ReadWrite)?;
        let Check::Found { latest, standing } = discovery.check.clone() else {
            return Ok(Offered::Nothing(discovery.check));
        };
        findings.latest = Some(latest.clone());
        let is_whole = |id| self.intact_generation(id).is_ok();
        if standing == OfferStatus::Newer {
            // A pin or a file may have brought something higher than `latest`.
            let waiting = pointer.activating.iter().chain(&pointer.pending);
            for id in waiting.filter(|id| version_of(id) >= latest) {
                if let Ok(generation) = self.intact_generation(id)
                    && self.policy()?.pin_against(generation.version()).is_none()
                {
                    return Ok(Offered::Staged(generation));
                }
            }
        } else if let Some(damaged) = pointer.active.as_ref().filter(|id| !is_whole(id)) {
            discovery = self.discover(Some(&version_of(damaged)), Cache::ReadWrite)?;
        } else {
            return Ok(Offered::Nothing(discovery.check));
        }
        let check = discovery.check.clone();
        let Some((registry, offer)) = self.tarball(discovery)? else {
            return Ok(Offered::Nothing(check));
        };
        let generation = self.stage(lock, self.fetch(lock, &registry, &offer)?)?;
        self.refuse_older_store_format(&generation)?;
        Ok(Offered::Staged(generation))
    }
}
