//! `acc config` writes and checks a project's `acc.workspace.json`.

use std::path::Path;

use acc_core::workspace::config::{self, Config};
use acc_core::{Error, Host, Result, Workspace, text};
use clap::Subcommand;
use serde::Serialize;

use super::coordination::WorkspaceOptions;
use crate::printer::{Printer, Report};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Write an `acc.workspace.json` with a new workspace id in this directory
    Init {
        /// Write it without asking
        #[arg(long)]
        yes: bool,
        /// Write it even though sessions here would be left in the old workspace
        #[arg(long)]
        force: bool,
    },
    /// Check the `acc.workspace.json` in this directory
    Validate,
}

#[derive(Serialize)]
#[serde(tag = "subcommand", rename_all = "lowercase")]
enum ConfigReport {
    Init {
        written: bool,
        file: String,
        preview: String,
    },
    /// `valid` is always true, because an invalid file makes the command fail instead of giving
    /// this report.
    Validate {
        valid: bool,
        present: bool,
        file: String,
        config: Option<Config>,
    },
}

impl Command {
    pub(super) fn run(
        &self,
        place: &WorkspaceOptions,
        host: &Host<'_>,
        printer: Printer,
    ) -> Result<Report> {
        let directory = Workspace::start(place.cwd(), host.environment)?;
        match *self {
            Self::Init { yes, force } => {
                let config = host.propose_config(&directory, force)?;
                init(&config, &directory, yes, printer)
            }
            Self::Validate => validate(place, &directory),
        }
    }
}

fn init(config: &Config, directory: &Path, yes: bool, printer: Printer) -> Result<Report> {
    if !yes && !printer.can_ask() {
        let cause = "`acc config init` asks before it writes, and there is no terminal";
        return Err(Error::usage(cause).hint("add `--yes`"));
    }
    let path = directory.join(config::FILE_NAME);
    let (file, preview) = (path.display().to_string(), config.text());
    let name = text::one_line(&file);
    let question = format!("{}Write this to {name}?", text::visible(&preview));
    let written = yes || printer.confirm(&question);
    let text = if written {
        config.create(&path)?;
        format!("wrote {name}")
    } else {
        format!("not written: {name}")
    };
    let report = ConfigReport::Init {
        written,
        file,
        preview,
    };
    Ok(Report::new(report, text))
}

fn validate(place: &WorkspaceOptions, directory: &Path) -> Result<Report> {
    let found = match &place.workspace {
        Some(named) => Some(place.cwd().join(named)),
        None => config::file_in(directory),
    };
    let (config, path) = match found {
        Some(path) => (Some(Config::read(&path)?), path),
        None => (None, directory.join(config::FILE_NAME)),
    };
    let file = path.display().to_string();
    let text = match config {
        Some(_) => format!("{} is valid", text::one_line(&file)),
        None => format!("there is no {}, and none is needed", text::one_line(&file)),
    };
    let report = ConfigReport::Validate {
        valid: true,
        present: config.is_some(),
        file,
        config,
    };
    Ok(Report::new(report, text))
}
