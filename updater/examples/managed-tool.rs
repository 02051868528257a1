//! Installs, runs, updates and rolls back someone else's native npm package, with nothing but the
//! public API of the launcher and the updater. The registry comes from the user's npm settings.
//!
//! ```sh
//! managed-tool @esbuild/linux-x64 bin/esbuild install
//! managed-tool @esbuild/linux-x64 bin/esbuild run --version
//! managed-tool @esbuild/linux-x64 bin/esbuild update
//! managed-tool @esbuild/linux-x64 bin/esbuild rollback
//! ```
#![expect(
    clippy::print_stdout,
    clippy::print_stderr,
    reason = "an example prints directly"
)]

use std::error::Error;
use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Instant;

use acc_launcher::{Product, Scrutiny, launch};
use acc_updater::{Check, Milestone, Outcome, Package, Program, Updater, with_causes};

const USAGE: &str = "usage: managed-tool PACKAGE PROGRAM install|update|rollback|run [ARGUMENT]...";

struct Tool<'a> {
    package: &'a str,
    program: &'a str,
    started: Instant,
}

impl Program for Tool<'_> {
    fn product(&self) -> Product<'_> {
        Product {
            name: "managed-tool",
            program: self.program,
            launcher: None,
            entry_points: &[],
        }
    }

    fn package(&self) -> Package<'_> {
        Package::Foreign {
            name: self.package,
            version_arguments: &["--version"],
        }
    }

    fn reached(&self, milestone: Milestone) {
        let elapsed = self.started.elapsed().as_millis();
        eprintln!("{milestone:?} after {elapsed} ms");
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let Err(error) = run(&arguments) else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {}", with_causes(&*error));
    ExitCode::FAILURE
}

fn run(arguments: &[OsString]) -> Result<(), Box<dyn Error>> {
    let [package, program, command, arguments @ ..] = arguments else {
        return Err(USAGE.into());
    };
    let tool = Tool {
        package: package.to_str().ok_or(USAGE)?,
        program: program.to_str().ok_or(USAGE)?,
        started: Instant::now(),
    };
    let root = tool.product().root(None)?;
    let updater = Updater::new(&tool, &root);
    let outcome = match command.to_str() {
        Some("run") => {
            return Err(launch(&tool.product(), "tool", arguments, Scrutiny::Quick).into());
        }
        Some("install" | "update") => updater.update()?,
        Some("rollback") => updater.roll_back()?,
        _ => return Err(USAGE.into()),
    };
    match outcome {
        Outcome::Activated { version, .. } => println!("{version} is active"),
        Outcome::Checked(Check::Found { latest, status }) => println!("{latest}: {status:?}"),
        other => println!("{other:?}"),
    }
    Ok(())
}
