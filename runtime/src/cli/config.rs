//! `acc config`.

use acc_core::workspace::config::{self, Config};
use acc_core::{Workspace, text};
use clap::Subcommand;
use serde_json::json;

use super::coordination::Call;
use crate::failure::Failure;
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
    pub(super) fn run(&self, call: &Call<'_>) -> Result<Report, Failure> {
        let directory = Workspace::start(call.place.cwd(), call.host.environment)?;
        let file = directory.join(config::FILE_NAME);
        match *self {
            Self::Init { yes, force } => {
                let config = call.host.propose_config(&directory, force)?;
                let (name, preview) = (file.display().to_string(), config.text());
                if !yes && !call.printer.can_ask() {
                    return Err(Failure::usage(
                        "`acc config init` asks before it writes, and there is no terminal",
                    )
                    .hint("add `--yes`"));
                }
                let shown = text::one_line(&name);
                let is_wanted = yes
                    || call.printer.confirm(&format!(
                        "{}Write this to {shown}?",
                        text::visible(&preview)
                    ));
                if is_wanted {
                    config.create(&file)?;
                }
                let text = if is_wanted {
                    format!("wrote {shown}")
                } else {
                    format!("not written: {shown}")
                };
                Ok(Report::new(
                    json!({"subcommand": "init", "written": is_wanted, "file": name, "preview": preview}),
                    text,
                ))
            }
            Self::Validate => {
                let named = call
                    .place
                    .workspace
                    .as_ref()
                    .map(|named| call.place.cwd().join(named));
                let present = named.or_else(|| config::file_in(&directory));
                let config = present.as_deref().map(Config::read).transpose()?;
                let name = present.unwrap_or(file).display().to_string();
                let shown = text::one_line(&name);
                let text = match config {
                    Some(_) => format!("{shown} is valid"),
                    None => format!("there is no {shown}, and none is needed"),
                };
                let data = json!({"subcommand": "validate", "valid": true, "present": config.is_some(), "file": name, "config": config});
                Ok(Report::new(data, text))
            }
        }
    }
}
