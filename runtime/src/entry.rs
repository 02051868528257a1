//! Starts the entry point that the launcher was called as.

use std::process::ExitCode;

/// Runs `acc-runtime`.
pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    crate::cli::run(&arguments, crate::context::Context::current())
}
