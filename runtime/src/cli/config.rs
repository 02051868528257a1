//! `acc config`.

use std::path::Path;

use acc_core::Error;
use acc_core::workspace::config::{self, Config};
use acc_core::{Workspace, text};
use clap::Subcommand;
use serde_json::json;

use super::coordination::Invocation;
use crate::printer::Report;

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

impl Command {
    pub(super) fn run(&self, call: &Invocation<'_>) -> Result<Report, Error> {
        let directory = Workspace::start(call.place.cwd(), call.host.environment)?;
        match *self {
            Self::Init { yes, force } => init(call, &directory, yes, force),
            Self::Validate => validate(call, &directory),
        }
    }
}

fn init(call: &Invocation<'_>, directory: &Path, yes: bool, force: bool) -> Result<Report, Error> {
    let config = call.host.propose_config(directory, force)?;
    if !yes && !call.printer.can_ask() {
        let cause = "`acc config init` asks before it writes, and there is no terminal";
        return Err(Error::usage(cause).hint("add `--yes`"));
    }
    let file = directory.join(config::FILE_NAME);
    let (name, preview) = (file.display().to_string(), config.text());
    let shown = text::one_line(&name);
    let question = format!("{}Write this to {shown}?", text::visible(&preview));
    let is_wanted = yes || call.printer.confirm(&question);
    let text = if is_wanted {
        config.create(&file)?;
        format!("wrote {shown}")
    } else {
        format!("not written: {shown}")
    };
    let data =
        json!({"subcommand": "init", "written": is_wanted, "file": name, "preview": preview});
    Ok(Report::new(data, text))
}

fn validate(call: &Invocation<'_>, directory: &Path) -> Result<Report, Error> {
    let found = match &call.place.workspace {
        Some(named) => Some(call.place.cwd().join(named)),
        None => config::file_in(directory),
    };
    let config = found.as_deref().map(Config::read).transpose()?;
    let file = found.unwrap_or_else(|| directory.join(config::FILE_NAME));
    let name = file.display().to_string();
    let shown = text::one_line(&name);
    let text = match config {
        Some(_) => format!("{shown} is valid"),
        None => format!("there is no {shown}, and none is needed"),
    };
    let data = json!({
        "subcommand": "validate",
        "valid": true,
        "present": config.is_some(),
        "file": name,
        "config": config,
    });
    Ok(Report::new(data, text))
}
