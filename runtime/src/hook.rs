//! `acc-hook <adapter id>`: one payload in, at most one reply out.
//!
//! It fails open. Whatever goes wrong, a bad argument, a panic, a crash or the end of its time, it
//! exits 0 and prints no reply, because any other exit can block the tool or discard the user's prompt.

use std::ffi::OsString;
use std::io::Read;
use std::process::ExitCode;
use std::time::Duration;

use acc_adapters::PAYLOAD_LIMIT;
use acc_core::Error;
use acc_core::hooks::HookCall;

use crate::context::Context;
use crate::printer::Printer;
use crate::setup;

/// With the launcher's longest wait, this stays under the five seconds that clients give a hook.
const TIMEOUT: Duration = Duration::from_millis(2500);
/// Fixed, because an error could quote a prompt or a file.
const UNAVAILABLE: &str = "acc: coordination unavailable; `acc doctor` says why\n";

pub(crate) fn run(arguments: &[OsString], context: Result<Context, Error>) -> ExitCode {
    // A transaction that is cut short is rolled back by the next process that opens the store.
    acc_platform::signals::exit_successfully_on_failure(TIMEOUT, UNAVAILABLE);
    if context
        .and_then(|context| answer(arguments, &context))
        .is_err()
    {
        Printer::note(UNAVAILABLE.trim_end());
    }
    ExitCode::SUCCESS
}

fn answer(arguments: &[OsString], context: &Context) -> Result<(), Error> {
    // Read first: a client that finds the pipe closed may report that as a failure.
    let mut payload = Vec::with_capacity(4096);
    let mut input = std::io::stdin().take(PAYLOAD_LIMIT as u64 + 1);
    input
        .read_to_end(&mut payload)
        .map_err(|error| Error::caused_by(&error))?;

    let adapter = arguments
        .first()
        .and_then(|id| acc_adapters::find(id.to_str()?));
    let adapter = adapter.ok_or_else(|| Error::usage("unknown adapter"))?;
    let call = adapter
        .decode(&payload)
        .map_err(|error| Error::caused_by(&error))?;
    let kind = adapter.kind();
    Ok(context.admitted_host()?.hook(&HookCall {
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
