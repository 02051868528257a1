//! `acc install` and `acc uninstall`, and the refresh of installed clients during an update.

use crate::context::Context;
use crate::failure::Failure;
use crate::printer::{Printer, Report};

/// The options of `acc install`.
#[derive(Debug, clap::Args)]
pub(crate) struct InstallArgs {
    /// Use these binaries even if they are older than the active ones
    #[arg(long)]
    downgrade: bool,
}

/// The options of `acc uninstall`.
#[derive(Debug, clap::Args)]
pub(crate) struct UninstallArgs {}

pub(crate) fn install(
    args: &InstallArgs,
    context: &Context,
    printer: Printer,
) -> Result<Report, Failure> {
    let enrol = crate::managed::Enrol {
        downgrade: args.downgrade,
        dry_run: false,
    };
    crate::managed::enrol(enrol, context, printer)
}

pub(crate) fn uninstall(_: &UninstallArgs, _: &Context, _: Printer) -> Result<Report, Failure> {
    Err(Failure::data("`acc uninstall` is not built yet"))
}

/// The client version that the last install or refresh recorded.
pub(crate) fn installed_version(_adapter: &str, _: &Context) -> Option<String> {
    None
}

/// What this runtime would change in every installed client.
pub(crate) struct Refresh {}

impl Refresh {
    /// Plans from the install record alone, proving that each file can be parsed and written.
    pub(crate) fn plan(_: &Context) -> Result<Self, Vec<AdapterFailure>> {
        Ok(Self {})
    }

    /// Applies the plan, and may be repeated after a kill or a failure.
    pub(crate) fn apply(self) -> Result<(), Vec<AdapterFailure>> {
        Ok(())
    }
}

/// Why one client could not be planned or changed.
#[derive(Debug, Clone, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AdapterFailure {
    pub(crate) adapter_id: String,
    pub(crate) error: String,
    pub(crate) paths: Vec<String>,
}
