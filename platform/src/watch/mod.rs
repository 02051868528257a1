//! Sleeps until a file changes, using no CPU meanwhile.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};

use self::system::Notifier;
use crate::signals::TerminalSignals;

/// Watches one file, which need not exist yet.
#[derive(Debug)]
pub struct FileWatcher {
    notifier: Notifier,
    file: PathBuf,
}

/// Says why [`FileWatcher::wait`] returned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WaitResult {
    /// The file may have changed.
    Changed,
    /// A key was pressed, or a signal arrived.
    Interrupted,
    /// The terminal is gone.
    HungUp,
    /// The time is up.
    TimedOut,
}

impl FileWatcher {
    /// Starts watching. A change after this call is never missed, even if it comes before [`Self::wait`].
    pub fn new(file: PathBuf) -> io::Result<Self> {
        let notifier = Notifier::new()?;
        let mut watcher = Self { notifier, file };
        watcher.subscribe()?;
        Ok(watcher)
    }

    /// Sleeps until the file changes or `timeout`, if there is one, has passed. If `terminal` is
    /// given, the signals that it catches and any input on standard input also end the sleep.
    pub fn wait(
        &mut self,
        timeout: Option<Duration>,
        terminal: Option<&TerminalSignals>,
    ) -> io::Result<WaitResult> {
        let stdin = io::stdin();
        let mut sources = vec![PollFd::new(self.notifier.queue.as_fd(), PollFlags::POLLIN)];
        if let Some(signals) = terminal {
            sources.push(PollFd::new(stdin.as_fd(), PollFlags::POLLIN));
            sources.push(PollFd::new(signals.descriptor(), PollFlags::POLLIN));
        }
        // The timeout is rounded up, or the last part of a millisecond would be spent spinning.
        let timeout = match timeout {
            Some(timeout) => timeout.saturating_add(Duration::from_millis(1)).try_into(),
            None => Ok(PollTimeout::NONE),
        };
        match poll(&mut sources, timeout.unwrap_or(PollTimeout::MAX)) {
            Ok(0) => return Ok(WaitResult::TimedOut),
            Ok(_) if sources.iter().any(has_hung_up) => return Ok(WaitResult::HungUp),
            Ok(_) if sources[0].any() == Some(true) => {}
            Ok(_) | Err(Errno::EINTR) => return Ok(WaitResult::Interrupted),
            Err(error) => return Err(error.into()),
        }
        self.notifier.clear()?;
        self.subscribe()?;
        Ok(WaitResult::Changed)
    }

    /// Watches the file and its directory or, while it is missing, its two nearest existing ancestors.
    fn subscribe(&mut self) -> io::Result<()> {
        loop {
            let nearest = nearest_existing(&self.file);
            let mut paths = nearest.iter();
            match paths.try_for_each(|path| self.notifier.watch(path)) {
                // Start again if a path appeared or vanished meanwhile, or it would go unnoticed.
                Ok(()) if nearest == nearest_existing(&self.file) => return Ok(()),
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => {}
            }
        }
    }
}

fn nearest_existing(file: &Path) -> Vec<&Path> {
    let existing = file.ancestors().filter(|path| path.exists());
    existing.take(2).collect()
}

fn has_hung_up(source: &PollFd<'_>) -> bool {
    let events = source.revents();
    events.is_some_and(|events| events.contains(PollFlags::POLLHUP))
}
