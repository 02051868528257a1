//! `acc-hook <adapter id>`: one payload in, at most one reply out.
//!
//! It fails open. Whatever goes wrong, a bad argument, a panic, a crash or the end of its time, it
//! exits 0 and prints no reply, because any other exit can block the tool or discard the user's prompt.

use std::ffi::OsString;
use std::io::Read;
use std::process::ExitCode;

use acc_adapters::PAYLOAD_LIMIT;
use acc_core::hook::Call;
use nix::libc;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal, sigaction};

use crate::context::Context;
use crate::failure::Failure;
use crate::host::Door;
use crate::printer::Printer;
use crate::setup;

/// With the launcher's longest wait, this stays under the five seconds that clients give a hook.
const BUDGET: libc::timeval = libc::timeval {
    tv_sec: 2,
    tv_usec: 500_000,
};
/// Fixed, because an error could quote a prompt or a file.
const UNAVAILABLE: &str = "acc: coordination unavailable; `acc doctor` says why\n";

pub(crate) fn run(arguments: &[OsString], context: Result<Context, Failure>) -> ExitCode {
    fail_open();
    if context
        .and_then(|context| answer(arguments, &context))
        .is_err()
    {
        Printer::note(UNAVAILABLE.trim_end());
    }
    ExitCode::SUCCESS
}

fn answer(arguments: &[OsString], context: &Context) -> Result<(), Failure> {
    // Read first: a client that finds the pipe closed may report that as a failure.
    let mut payload = Vec::with_capacity(4096);
    let mut input = std::io::stdin().take(PAYLOAD_LIMIT as u64 + 1);
    input
        .read_to_end(&mut payload)
        .map_err(|error| Failure::caused_by(&error))?;

    let adapter = arguments
        .first()
        .and_then(|id| acc_adapters::find(id.to_str()?));
    let adapter = adapter.ok_or_else(|| Failure::usage("unknown adapter"))?;
    let call = adapter
        .decode(&payload)
        .map_err(|error| Failure::caused_by(&error))?;
    let kind = adapter.kind();
    Ok(Door::admit(context)?.host().hook(&Call {
        hook: &call.hook,
        kind,
        payload: &payload,
        client: &|| {
            adapter.client(&context.environment, &|| {
                setup::installed_version(kind.id, context)
            })
        },
        reply: &|reply| Printer::verbatim(&adapter.encode(&call, reply)),
        warn: &|warning| Printer::note(&format!("acc: {warning}")),
    })?)
}

/// Turns every way of dying that can be caught into exit 0. A transaction that is cut short is
/// rolled back by the next process to open the store.
#[expect(
    unsafe_code,
    reason = "a timer and a signal handler cost less than a thread, and also catch a crash"
)]
fn fail_open() {
    extern "C" fn give_up(_: libc::c_int) {
        // SAFETY: both calls are safe in a signal handler, and the text is static.
        unsafe {
            libc::write(
                libc::STDERR_FILENO,
                UNAVAILABLE.as_ptr().cast(),
                UNAVAILABLE.len(),
            );
            libc::_exit(0);
        }
    }

    std::panic::set_hook(Box::new(|_| give_up(0)));
    let action = SigAction::new(
        SigHandler::Handler(give_up),
        SaFlags::SA_ONSTACK,
        SigSet::empty(),
    );
    for signal in [
        Signal::SIGALRM,
        Signal::SIGABRT,
        Signal::SIGSEGV,
        Signal::SIGBUS,
        Signal::SIGXFSZ,
    ] {
        // SAFETY: the handler never returns to the code that it interrupted.
        unsafe { sigaction(signal, &action) }.expect("these signals can be caught");
    }
    // The client's signal mask is inherited.
    SigSet::from(Signal::SIGALRM)
        .thread_unblock()
        .expect("the set is valid");
    let never = libc::timeval {
        tv_sec: 0,
        tv_usec: 0,
    };
    // SAFETY: the timer is valid for the call, and the old one is not asked for.
    unsafe {
        libc::setitimer(
            libc::ITIMER_REAL,
            &libc::itimerval {
                it_interval: never,
                it_value: BUDGET,
            },
            std::ptr::null_mut(),
        )
    };
}
