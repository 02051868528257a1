//! The `acc` command: parse, call, print.

mod config;
mod coordination;
mod grammar;
mod help;
mod table;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use acc_core::Error;
use acc_core::Workspace;
use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use serde_json::json;

use self::grammar::Line;
use crate::context::Context;
use crate::printer::{Printer, Report};
use crate::{doctor, managed, setup};

/// Lets the AI coding sessions that you have open see each other, claim files and exchange messages
#[derive(Parser)]
#[command(name = "acc", disable_help_flag = true, disable_help_subcommand = true)]
struct Cli {
    /// Print one line of JSON, on success and on failure
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    place: Place,
    #[command(subcommand)]
    command: Command,
}

/// Where the workspace is looked for.
#[derive(Debug, Args)]
pub(crate) struct Place {
    /// Look for the workspace from this directory
    #[arg(long, global = true, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Use this `acc.workspace.json` instead of looking for one
    #[arg(long, global = true, value_name = "FILE")]
    workspace: Option<PathBuf>,
}

impl Place {
    pub(crate) fn discover(&self, context: &Context) -> acc_core::Result<Workspace> {
        Workspace::discover(self.cwd(), self.workspace.as_deref(), &context.environment)
    }

    fn cwd(&self) -> &std::path::Path {
        self.cwd.as_deref().unwrap_or(".".as_ref())
    }
}

/// Each group defers the options of its commands until one is chosen, so a doc comment on a struct
/// of options would replace its command's summary.
#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Coordinate(coordination::Command),
    #[command(flatten)]
    Manage(Manage),
}

#[derive(Subcommand)]
#[command(defer = true)]
enum Manage {
    /// Wire acc into the clients on this machine
    Install(setup::InstallArgs),
    /// Take acc out of the clients again
    Uninstall(setup::UninstallArgs),
    /// Update now, roll back, or set how updates happen
    Update(managed::UpdateArgs),
    /// Say what is wrong and how to mend it
    Doctor(doctor::Args),
    /// Write or check this project's `acc.workspace.json`
    #[command(subcommand)]
    Config(config::Command),
    /// Remove old history from this workspace
    Prune(coordination::Prune),
    /// Print a completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Describe a command
    Help {
        /// The command, and its subcommand
        #[arg(value_name = "COMMAND")]
        command: Vec<String>,
    },
    /// Print the version that is running
    Version,
}

pub(crate) fn run(arguments: &[OsString], context: Result<Context, Error>) -> ExitCode {
    let definition = Cli::command();
    let line = Line::read(&definition, arguments);
    let printer = if line.wants_json {
        Printer::Json
    } else {
        Printer::Text
    };
    let outcome = execute(definition, &line, context, printer);
    printer.finish(outcome)
}

fn execute(
    definition: clap::Command,
    line: &Line,
    context: Result<Context, Error>,
    printer: Printer,
) -> Result<Report, Error> {
    if line.wants_help() {
        return help::describe(&line.path);
    }
    if line.path.is_empty() && line.arguments.iter().all(|argument| argument == "--json") {
        return Err(help::first_step(context.ok().as_ref()));
    }
    let matches = line.parse(definition)?;
    let cli = Cli::from_arg_matches(&matches).map_err(|error| line.explain(&error))?;
    let name = line.path.first().map_or("", String::as_str);
    match cli.command {
        // Help needs no context, so it works where none can be made.
        Command::Manage(Manage::Help { command }) => help::describe(&command),
        Command::Manage(command) => command.run(&cli.place, &context?, printer),
        Command::Coordinate(command) => {
            coordination::run(name, &cli.place, &context?, printer, |call| {
                command.run(call)
            })
        }
    }
}

impl Manage {
    fn run(&self, place: &Place, context: &Context, printer: Printer) -> Result<Report, Error> {
        match self {
            Self::Install(args) => setup::install(args, context, printer),
            Self::Uninstall(args) => setup::uninstall(args, context, printer),
            Self::Update(args) => managed::update(args, context),
            Self::Doctor(args) => doctor::run(args, place, context, printer),
            Self::Config(command) => {
                coordination::run("config", place, context, printer, |call| command.run(call))
            }
            Self::Prune(prune) => {
                coordination::run("prune", place, context, printer, |call| prune.run(call))
            }
            Self::Help { command } => help::describe(command),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut Cli::command(), "acc", &mut script);
                let script = String::from_utf8_lossy(&script);
                Ok(Report::new(
                    json!({"shell": shell.to_string(), "script": script}),
                    script,
                ))
            }
            Self::Version => {
                let version = managed::version(context);
                Ok(Report::new(json!({"version": version}), version))
            }
        }
    }
}
