//! Signals as a descriptor to sleep on, so that one that comes just before the sleep is not missed.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;

use signal_hook::consts::{SIGINT, SIGTERM, SIGWINCH};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

/// A change of the terminal's size, or a request to stop, which must leave the terminal usable.
pub(super) struct Signals(SignalDelivery<UnixStream, SignalOnly>);

impl Signals {
    pub(super) fn catch() -> io::Result<Self> {
        let (read, write) = UnixStream::pair()?;
        SignalDelivery::with_pipe(read, write, SignalOnly, [SIGWINCH, SIGINT, SIGTERM]).map(Self)
    }

    /// Takes the signals that have come.
    pub(super) fn must_stop(&mut self) -> bool {
        self.0.pending().any(|signal| signal != SIGWINCH)
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }
}
