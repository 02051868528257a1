//! What `acc` tells the launcher about itself. The launcher and the runtime both compile this file.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use acc_launcher::{Product, Scrutiny};

pub(crate) const COMMAND: &str = "acc";
pub(crate) const HOOK: &str = "acc-hook";
pub(crate) const MCP: &str = "acc-mcp";
pub(crate) const BOOTSTRAP: &str = "acc-bootstrap";
pub(crate) const CHANNEL: &str = "acc-claude-channel";

pub(crate) const PRODUCT: Product = Product {
    name: "acc",
    program: "bin/acc-runtime",
    launcher: Some("bin/acc"),
    entry_points: &[COMMAND, HOOK, MCP, BOOTSTRAP, CHANNEL],
};

/// The commands that lead out of a damaged runtime, and so must never run in one. The launcher parses
/// no options: such a word anywhere else merely costs a closer look.
const REPAIRS: [&str; 4] = ["doctor", "install", "uninstall", "update"];

/// Becomes the runtime. If no copy of it starts, fails in the way that this entry point must, and
/// gives the exit code.
pub(crate) fn launch(mut arguments: Vec<OsString>) -> u8 {
    let entry_point = take_entry_point(&mut arguments);
    let is_repair = |word: &OsString| REPAIRS.iter().any(|command| word == command);
    let scrutiny = if entry_point == COMMAND && arguments.iter().any(is_repair) {
        Scrutiny::Thorough
    } else {
        Scrutiny::Quick
    };
    let refusal = acc_launcher::launch(&PRODUCT, entry_point, &arguments, scrutiny);
    match (entry_point, arguments.as_slice()) {
        (HOOK, _) => 0,
        (BOOTSTRAP, [client, arguments @ ..]) => {
            let cause = acc_launcher::exec(Command::new(client).args(arguments));
            fail(127, &format!("cannot run the client: {cause}"))
        }
        _ => fail(
            4,
            &format!(
                "no acc runtime can be started: {refusal}\n\
                 hint: run `acc install` from a fresh copy; your workspaces are kept"
            ),
        ),
    }
}

/// Takes the launcher's own name off the command line. npm's `bin` scripts cannot choose the name
/// that a program is called by, so they pass `--entry-point=<name>` first.
fn take_entry_point(arguments: &mut Vec<OsString>) -> &'static str {
    let known = |name: &str| {
        PRODUCT
            .entry_points
            .iter()
            .copied()
            .find(|one| *one == name)
    };
    let given = || known(arguments.get(1)?.to_str()?.strip_prefix("--entry-point=")?);
    let called = || known(Path::new(arguments.first()?).file_name()?.to_str()?);
    let (name, taken) = given().map_or_else(|| (called().unwrap_or(COMMAND), 1), |name| (name, 2));
    arguments.drain(..taken.min(arguments.len()));
    name
}

fn fail(code: u8, message: &str) -> u8 {
    // There is nowhere left to report a broken stderr.
    drop(writeln!(io::stderr(), "error: {message}"));
    code
}
