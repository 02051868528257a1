//! Sleeping until the store changes. A sleeper holds no lock and uses no CPU.

use std::io;
use std::time::Duration;

use super::page::Paging;
use acc_platform::Deadline;
use acc_platform::watch::FileWatcher;

use super::{Coordinator, Entry, Page};
use crate::id::Credentials;

use crate::{Error, ErrorKind, Result, text};

const MAX_WAIT: Duration = Duration::from_mins(10);
/// A waiting session wakes this often, so that its peers see it online.
const PRESENCE_INTERVAL: Duration = Duration::from_mins(1);

impl Coordinator<'_> {
    /// Lists the inbox once it has a message that the caller has not been shown.
    pub(super) fn wait_for_mail(
        &mut self,
        credentials: &Credentials,
        paging: &Paging,
        patience: Duration,
    ) -> Result<Page<Entry>> {
        paging.candidates()?;
        if !(Duration::from_secs(1)..=MAX_WAIT).contains(&patience) {
            return Err(Error::usage("the wait must be from 1 to 600 seconds")
                .hint("wait again if that is too short"));
        }
        let deadline = Deadline::after(patience);
        let mut changes = None;
        while self.view_as(credentials, |tx, me| {
            Ok(tx.db.inbox_counts(&me.participant_id)?.queued)
        })? == 0
        {
            self.rest();
            let left = deadline.remaining();
            match &mut changes {
                // Look once more before sleeping, for what came before the watch began.
                None => changes = Some(self.changes()?),
                Some(_) if left.is_zero() => return Err(nothing_arrived(patience)),
                Some(changes) => {
                    _ = changes
                        .wait(Some(left.min(PRESENCE_INTERVAL)), None)
                        .map_err(unwatchable)?
                }
            }
        }
        self.list_inbox(credentials, paging)
    }

    /// Starts watching. Whatever is read after this call, a later change to it is noticed.
    pub fn changes(&mut self) -> Result<FileWatcher> {
        FileWatcher::new(self.store.file()).map_err(unwatchable)
    }

    /// Lets go of the store until the next call.
    pub fn rest(&mut self) {
        self.store.close();
    }
}

fn nothing_arrived(patience: Duration) -> Error {
    let seconds = usize::try_from(patience.as_secs()).unwrap_or(0);
    let waited = text::count(seconds, "second", "seconds");
    Error::new(
        ErrorKind::Timeout,
        format!("no message arrived in {waited}"),
    )
    .hint("wait again, or carry on; it will be in `acc inbox` when it comes")
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn unwatchable(error: io::Error) -> Error {
    Error::data(format!("cannot watch the store for changes: {error}"))
        .hint("close some programs that watch files, or raise the system's limit on watches")
}
