//! Sleeping until the store changes. A sleeper holds no lock and uses no CPU.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use super::{Coordinator, Entry, Page};
use crate::id::Pair;
use crate::requests::Paging;
use crate::system::Notifier;
use crate::{Error, ErrorKind, Result, text};

const LONGEST_WAIT: Duration = Duration::from_mins(10);
/// A waiting session wakes this often, so that its peers see it online.
const PRESENCE_INTERVAL: Duration = Duration::from_mins(1);

/// Notice of changes to one store, which need not exist yet.
#[derive(Debug)]
pub struct Changes {
    notifier: Notifier,
    database: PathBuf,
}

/// Why [`Changes::wait`] returned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Woke {
    /// The store may have changed.
    Changed,
    /// Another descriptor can be read, or a signal came.
    Interrupted,
    /// Another descriptor's far end is gone.
    HungUp,
    /// The time is up.
    TimedOut,
}

impl Coordinator<'_> {
    /// Lists the inbox once it has a message that the caller has not been shown.
    pub fn wait_for_mail(
        &mut self,
        pair: &Pair,
        paging: &Paging,
        patience: Duration,
    ) -> Result<Page<Entry>> {
        paging.candidates()?;
        if !(Duration::from_secs(1)..=LONGEST_WAIT).contains(&patience) {
            return Err(Error::usage("the wait must be from 1 to 600 seconds")
                .hint("wait again if that is too short"));
        }
        let deadline = Instant::now() + patience;
        let mut changes = None;
        while self.view_as(pair, |tx, me| Ok(tx.db.tally(&me.participant_id)?.queued))? == 0 {
            self.rest();
            let left = deadline.saturating_duration_since(Instant::now());
            match &mut changes {
                // Look once more before sleeping, for what came before the watch began.
                None => changes = Some(self.changes()?),
                Some(_) if left.is_zero() => return Err(nothing_arrived(patience)),
                Some(changes) => drop(changes.wait(Some(left.min(PRESENCE_INTERVAL)), &[])?),
            }
        }
        self.inbox(pair, paging)
    }

    /// Starts watching. Whatever is read after this call, a later change to it is noticed.
    pub fn changes(&mut self) -> Result<Changes> {
        let mut changes = Changes {
            notifier: Notifier::new().map_err(unwatchable)?,
            database: self.store.file(),
        };
        changes.arm().map_err(unwatchable)?;
        Ok(changes)
    }

    /// Lets go of the store until the next call.
    pub fn rest(&mut self) {
        self.store.close();
    }
}

impl Changes {
    /// Sleeps until the store changes, one of `others` can be read, or `limit` has passed.
    pub fn wait(&mut self, limit: Option<Duration>, others: &[BorrowedFd<'_>]) -> Result<Woke> {
        let watched = std::iter::once(self.notifier.as_fd()).chain(others.iter().copied());
        let mut descriptors: Vec<_> = watched
            .map(|descriptor| PollFd::new(descriptor, PollFlags::POLLIN))
            .collect();
        // Rounded up, or the last part of a millisecond would be spent spinning.
        let limit = limit.map(|limit| {
            PollTimeout::try_from(limit + Duration::from_millis(1)).unwrap_or(PollTimeout::MAX)
        });
        match poll(&mut descriptors, limit.unwrap_or(PollTimeout::NONE)) {
            Ok(0) => return Ok(Woke::TimedOut),
            Ok(_) if descriptors.iter().any(has_hung_up) => return Ok(Woke::HungUp),
            Ok(_) if descriptors[0].any() == Some(true) => {}
            Ok(_) | Err(Errno::EINTR) => return Ok(Woke::Interrupted),
            Err(error) => return Err(unwatchable(error.into())),
        }
        self.notifier
            .clear()
            .and_then(|()| self.arm())
            .map_err(unwatchable)?;
        Ok(Woke::Changed)
    }

    /// Watches the database and its directory, or else the nearest directory that they will appear under.
    fn arm(&mut self) -> io::Result<()> {
        loop {
            let existing: Vec<_> = self
                .database
                .ancestors()
                .filter(|path| path.exists())
                .take(2)
                .collect();
            let watched = existing
                .iter()
                .try_for_each(|path| self.notifier.watch(path));
            let is_still_nearest =
                self.database.ancestors().find(|path| path.exists()) == existing.first().copied();
            match watched {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                Ok(()) if is_still_nearest => return Ok(()),
                _ => {}
            }
        }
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

fn has_hung_up(descriptor: &PollFd<'_>) -> bool {
    let events = descriptor.revents();
    events.is_some_and(|events| events.contains(PollFlags::POLLHUP))
}

#[expect(clippy::needless_pass_by_value, reason = "it is given to `map_err`")]
fn unwatchable(error: io::Error) -> Error {
    Error::data(format!("cannot watch the store for changes: {error}"))
        .hint("close some programs that watch files, or raise the system's limit on watches")
}
