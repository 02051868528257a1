//! The `acc` command.

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use serde_json::json;

use crate::context::Context;
use crate::failure::Failure;
use crate::printer::{Printer, Report};
use crate::{doctor, managed, setup};

#[derive(Parser)]
struct Cli {
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Install(setup::InstallArgs),
    Uninstall(setup::UninstallArgs),
    Doctor(doctor::Args),
    Update(managed::UpdateArgs),
    Version,
}

pub(crate) fn run(arguments: &[OsString], context: Result<Context, Failure>) -> ExitCode {
    let cli = Cli::parse_from([OsString::from("acc")].iter().chain(arguments));
    let printer = if cli.json {
        Printer::Json
    } else {
        Printer::Text
    };
    printer.finish(context.and_then(|context| dispatch(&cli.command, &context, printer)))
}

fn dispatch(command: &Command, context: &Context, printer: Printer) -> Result<Report, Failure> {
    match command {
        Command::Install(args) => setup::install(args, context, printer),
        Command::Uninstall(args) => setup::uninstall(args, context, printer),
        Command::Doctor(args) => doctor::run(args, context, printer),
        Command::Update(args) => managed::update(args, context, printer),
        Command::Version => {
            let version = managed::version(context);
            Ok(Report::new(json!({"version": version}), version))
        }
    }
}
