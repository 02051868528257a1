//! `acc-bootstrap <client> [arguments]`: becomes the client, with the flag that loads the channel
//! if its user chose that route. Whatever goes wrong, the client starts as it would without `acc`.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use acc_core::Error;
use acc_core::text;

use crate::context::Context;
use crate::printer::Printer;
use crate::{managed, setup};

/// What a shell gives for a command that it cannot find.
const NOT_FOUND: u8 = 127;

pub(crate) fn run(arguments: &[OsString], context: Result<Context, Error>) -> ExitCode {
    let [client, arguments @ ..] = arguments else {
        let failure = Error::usage("`acc-bootstrap` needs a client to start");
        return Printer::Text.finish(Err(
            failure.hint("it is run by the shim that `acc install --route channel` writes")
        ));
    };
    let decide = || flag(client.as_ref(), arguments, &context.ok()?);
    let flag = std::panic::catch_unwind(std::panic::AssertUnwindSafe(decide));
    let cause = acc_platform::child::exec(
        Command::new(client)
            .args(flag.ok().flatten())
            .args(arguments),
    );
    Printer::note(&text::one_line(&format!(
        "error: cannot run `{}`: {cause}",
        client.display()
    )));
    ExitCode::from(NOT_FOUND)
}

fn flag(client: &Path, arguments: &[OsString], context: &Context) -> Option<String> {
    let mut adapters = acc_adapters::ALL.iter();
    let adapter = adapters.find(|adapter| client.ends_with(adapter.profile().command))?;
    let (profile, route) = (adapter.profile(), adapter.channel_route()?);
    let is_chosen = !setup::consent(profile.id, context).shell_files.is_empty();
    if !is_chosen || context.environment.text("ACC_BYPASS") == Some("1") {
        return None;
    }
    managed::admit(context).ok()?;
    // A version that does not know the flag would refuse to start.
    let recorded = || setup::installed_version(profile.id, context)?.parse().ok();
    let version = profile.version_of(client).or_else(recorded)?;
    route.supports(&version).then(|| (route.flag)(arguments))?
}
