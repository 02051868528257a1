//! Runs `acc-hook <adapter id>`, which reads one payload from a client and prints at most one reply.
//!
//! After any error, panic, crash or timeout it exits 0 without a reply, because another exit code
//! could make the client block the tool or discard the user's prompt.

use std::ffi::OsString;
use std::io::Read;
use std::process::ExitCode;
use std::time::Duration;

use acc_adapters::MAX_PAYLOAD_BYTES;
use acc_core::Error;
use acc_core::hooks::HookCall;

use crate::context::Context;
use crate::printer::Printer;

/// A hook gives up after this long. The launcher may first wait two seconds for an activation, so a
/// client never waits as long as five seconds in all.
const HOOK_TIMEOUT: Duration = Duration::from_millis(2500);
/// The client may show this to a model, so it is a fixed text that cannot quote a prompt or a file.
const UNAVAILABLE: &str = "acc: coordination unavailable; `acc doctor` says why\n";

pub(crate) fn run(arguments: &[OsString], context: Result<Context, Error>) -> ExitCode {
    // Exiting is always safe, as the next process to open the store rolls back an unfinished transaction.
    acc_platform::signals::exit_successfully_on_failure(HOOK_TIMEOUT, UNAVAILABLE);
    if let Err(error) = context.and_then(|context| answer(arguments, &context)) {
        log::debug!("giving up: {}", error.sentence());
        Printer::note(UNAVAILABLE.trim_end());
    }
    ExitCode::SUCCESS
}

fn answer(arguments: &[OsString], context: &Context) -> Result<(), Error> {
    // The input is read first, as an early exit would fail the client's write, which it might report.
    let mut payload = Vec::with_capacity(4096);
    let mut input = std::io::stdin().take(MAX_PAYLOAD_BYTES as u64 + 1);
    input.read_to_end(&mut payload)?;

    let id = arguments.first().and_then(|id| id.to_str());
    let Some(adapter) = id.and_then(acc_adapters::find) else {
        return Err(Error::usage("unknown adapter"));
    };

    let decoded = adapter.decode(&payload);
    let call = decoded.map_err(|error| Error::caused_by(&error))?;
    let kind = adapter.limits();
    let recorded_version = || acc_setup::recorded_version(kind.id, &context.layout);
    context.admitted_host()?.hook(&HookCall {
        hook: &call.hook,
        kind,
        payload: &payload,
        client: &|| adapter.client(&context.environment, &recorded_version),
        reply: &|reply| Printer::verbatim(&adapter.encode(&call, reply)),
        warn: &|warning| Printer::note(&format!("acc: {warning}")),
    })
}
