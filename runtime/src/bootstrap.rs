//! Runs `acc-bootstrap <client> [arguments]`. On the channel route, a script with the client's name
//! comes first on `PATH` and calls this. It replaces itself with the real client, adding the flag that
//! loads the route's MCP server. If anything goes wrong, the client starts as it would without `acc`.

use std::ffi::OsString;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::process::{Command, ExitCode};

use acc_core::{Error, text};

use crate::context::Context;
use crate::managed;
use crate::printer::Printer;

/// A shell exits with this code when it cannot find a command.
const NOT_FOUND: u8 = 127;

pub(crate) fn run(arguments: &[OsString], context: Result<Context, Error>) -> ExitCode {
    let [client, arguments @ ..] = arguments else {
        let error = Error::usage("`acc-bootstrap` needs a client to start")
            .hint("it is run by the shim that `acc install --route channel` writes");
        return Printer::Text.finish(Err(error));
    };
    let client = Path::new(client);
    // A panic has printed its message already, and must not keep the client from starting.
    let decide = AssertUnwindSafe(|| flag(client, arguments, &context.ok()?));
    let flag = catch_unwind(decide).unwrap_or(None);
    log::debug!("starting `{}` with the flag {flag:?}", client.display());
    let cause = acc_platform::child::exec(Command::new(client).args(flag).args(arguments));
    let message = format!("error: cannot run `{}`: {cause}", client.display());
    Printer::note(&text::one_line(&message));
    ExitCode::from(NOT_FOUND)
}

fn flag(client: &Path, arguments: &[OsString], context: &Context) -> Option<String> {
    acc_setup::channel_flag(client, arguments, context.machine(), || {
        let admitted = managed::admit(context);
        log::debug!("admission to the workspaces: {admitted:?}");
        admitted.is_ok()
    })
}
