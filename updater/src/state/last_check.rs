//! Keeps the result of the last check in `check.json`, so that a background failure can be shown later.

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::disk::FORMAT;
use crate::error::with_causes;
use crate::{Error, Updater};

/// Records the result of the last check or update.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LastCheck {
    /// Says when it ended, in RFC 3339.
    pub at: String,
    /// The registry last offered this version.
    pub latest: Option<Version>,
    /// Says why it failed. The next success clears this.
    pub error: Option<String>,
}

impl Updater<'_> {
    /// Returns the last check. An unreadable record counts as none, and the next check replaces it.
    pub fn last_check(&self) -> Option<LastCheck> {
        FORMAT.read(&self.layout.last_check()).ok()?
    }

    /// Clears the recorded error, once the failed update has been finished or abandoned.
    pub(crate) fn clear_check_error(&self) {
        if self.last_check().is_some_and(|check| check.error.is_some()) {
            self.record_check(None, None);
        }
    }

    /// Records a result. A failure to write is only logged, because the caller has the result anyway.
    pub(crate) fn record_check(&self, latest: Option<Version>, error: Option<&Error>) {
        let written = self.lock_records().and_then(|_lock| {
            let check = LastCheck {
                at: format!("{:.0}", jiff::Timestamp::now()),
                latest: latest.or_else(|| self.last_check()?.latest),
                error: error.map(|error| format!("{:.1000}", with_causes(error))),
            };
            Ok(FORMAT.write(&self.layout.last_check(), &check)?)
        });
        if let Err(error) = written {
            log::debug!("cannot record the check: {error}");
        }
    }
}
