//! Handles signals, for a process that must never fail and for a full-screen program.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::net::UnixStream;
use std::sync::OnceLock;
use std::time::Duration;

use nix::libc;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, SigmaskHow, Signal, sigaction};
use nix::sys::time::{TimeVal, TimeValLike};
use signal_hook::consts::{SIGINT, SIGTERM, SIGWINCH};
use signal_hook::iterator::backend::SignalDelivery;
use signal_hook::iterator::exfiltrator::SignalOnly;

static FAILURE_MESSAGE: OnceLock<&str> = OnceLock::new();

/// From now on, a panic, a crash or the end of `timeout` makes this process write `message` to
/// standard error and exit with code 0.
#[expect(unsafe_code, reason = "a timer costs less than a thread")]
pub fn exit_successfully_on_failure(timeout: Duration, message: &'static str) {
    FAILURE_MESSAGE.get_or_init(|| message);
    std::panic::set_hook(Box::new(|_| exit_with_message(0)));

    let handler = SigHandler::Handler(exit_with_message);
    let action = SigAction::new(handler, SaFlags::SA_ONSTACK, SigSet::empty());
    let crashes = [Signal::SIGABRT, Signal::SIGSEGV, Signal::SIGBUS];
    for signal in [Signal::SIGALRM, Signal::SIGXFSZ].iter().chain(&crashes) {
        // SAFETY: The handler never returns to the code that it interrupted.
        unsafe { sigaction(*signal, &action) }.expect("these signals can be caught");
    }
    // This process inherits its parent's mask, which may block the timer's signal.
    let alarm = SigSet::from(Signal::SIGALRM);
    alarm.thread_unblock().expect("the set is valid");

    let timer = libc::itimerval {
        it_interval: timeval(Duration::ZERO),
        it_value: timeval(timeout),
    };
    // SAFETY: The timer is valid for the call, and the old timer is not asked for.
    unsafe { libc::setitimer(libc::ITIMER_REAL, &raw const timer, std::ptr::null_mut()) };
}

fn timeval(duration: Duration) -> libc::timeval {
    let microseconds = i64::try_from(duration.as_micros()).unwrap_or(i64::MAX);
    *TimeVal::microseconds(microseconds).as_ref()
}

#[expect(unsafe_code, reason = "a signal handler may make only raw calls")]
extern "C" fn exit_with_message(_: libc::c_int) {
    let message = FAILURE_MESSAGE.get().copied().unwrap_or_default();
    // SAFETY: Both calls are safe in a signal handler, and the message is static.
    unsafe {
        libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
        libc::_exit(0);
    }
}

/// Postpones Ctrl-Z until it is dropped. It covers the calling thread and those that it starts.
#[derive(Debug)]
pub struct DeferredStop {
    was_deferred: bool,
}

impl DeferredStop {
    /// Starts postponing.
    pub fn begin() -> Self {
        let before = SigSet::from(Signal::SIGTSTP).thread_swap_mask(SigmaskHow::SIG_BLOCK);
        let was_deferred = before.expect("the set is valid").contains(Signal::SIGTSTP);
        Self { was_deferred }
    }
}

impl Drop for DeferredStop {
    fn drop(&mut self) {
        if !self.was_deferred {
            let stop = SigSet::from(Signal::SIGTSTP);
            stop.thread_unblock().expect("the set is valid");
        }
    }
}

/// Catches the signals that a full-screen program handles itself: a change of the terminal's size, and a
/// request to stop, after which it must restore the terminal.
#[derive(Debug)]
pub struct TerminalSignals(SignalDelivery<UnixStream, SignalOnly>);

impl TerminalSignals {
    /// Starts catching them. They arrive through a pipe, so one that comes just before a sleep ends it.
    pub fn catch() -> io::Result<Self> {
        let (read, write) = UnixStream::pair()?;
        SignalDelivery::with_pipe(read, write, SignalOnly, [SIGWINCH, SIGINT, SIGTERM]).map(Self)
    }

    /// Takes the signals that have arrived, and returns whether one asks the program to stop.
    pub fn must_stop(&mut self) -> bool {
        self.0.pending().any(|signal| signal != SIGWINCH)
    }

    pub(crate) fn descriptor(&self) -> BorrowedFd<'_> {
        self.0.get_read().as_fd()
    }
}
