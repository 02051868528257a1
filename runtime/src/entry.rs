//! Starts the entry point that the launcher was called as.
//!
//! The launcher starts a runtime even when admission is closed, and each entry point then does what
//! its callers can live with, once `managed::admit` has refused:
//!
//! | Entry point | With admission closed |
//! |---|---|
//! | `acc` | `help`, `version`, `install`, `update`, `doctor` and `uninstall` work; the rest exit 4 |
//! | `acc-hook` | exits 0 with nothing on stdout |
//! | `acc-mcp`, `acc-claude-channel` | the cause on stderr, exit 4 |
//! | `acc-bootstrap` | becomes the plain client |

use std::process::ExitCode;

use acc_launcher::Ticket;
use acc_updater::Step;

use crate::context::Context;
use crate::managed;
use crate::product::{self, PRODUCT};

/// Runs `acc-runtime`.
pub fn main() -> ExitCode {
    crate::logger::start();
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    if let Some(step) = Step::parse(&arguments) {
        return managed::serve(&step);
    }
    let Some(ticket) = Ticket::receive(&PRODUCT) else {
        // Started by its path, it may be stale and has no lease: it goes in by the front door.
        return product::launch(std::env::args_os().collect()).into();
    };
    let run = match ticket.entry_point.as_str() {
        product::MCP => crate::mcp::run,
        product::CHANNEL => crate::mcp::channel::run,
        product::HOOK => crate::hook::run,
        product::BOOTSTRAP => crate::bootstrap::run,
        _ => crate::cli::run,
    };
    let context = Context::launched(ticket);
    #[cfg(feature = "test-seams")]
    if let Ok(context) = &context {
        managed::adopt_packed_store_format(context);
    }
    run(&arguments, context)
}
