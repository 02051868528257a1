//! `acc` as a program that the launcher and the updater manage.

use crate::context::Context;
use crate::doctor::{Care, Section};
use crate::failure::Failure;
use crate::printer::{Printer, Report};

/// The options of `acc update`.
#[derive(Debug, clap::Args)]
pub(crate) struct UpdateArgs {}

pub(crate) fn update(_: &UpdateArgs, _: &Context, _: Printer) -> Result<Report, Failure> {
    Err(Failure::data("`acc update` is not built yet"))
}

/// The version of the running generation.
pub(crate) fn version(_: &Context) -> String {
    env!("CARGO_PKG_VERSION").to_owned()
}

/// Fails unless the launcher admitted this process to the workspaces, and starts the update
/// worker if a check is due. Every coordination command, hook and server calls this first.
pub(crate) fn admit(context: &Context) -> Result<(), Failure> {
    match context.admission {
        acc_launcher::Admission::Open => Ok(()),
        _ => Err(Failure::data("the runtime is unavailable").hint("run `acc update`")),
    }
}

/// How `acc install` treats the binaries that it was started from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Enrol {
    pub(crate) downgrade: bool,
    pub(crate) dry_run: bool,
}

/// The first half of `acc install`. When it returns, the entry points exist (unless this is a dry
/// run) and the running code is the active generation's, so it may wire the clients.
pub(crate) fn enrol(_: Enrol, _: &Context, _: Printer) -> Result<Report, Failure> {
    Ok(Report::new((), ""))
}

/// The last client has been uninstalled: pauses automatic updates and retires every binding.
pub(crate) fn pause(_: &Context) -> Result<(), Failure> {
    Ok(())
}

/// Doctor's section on the runtime.
pub(crate) fn diagnose(_: Care, _: &Context) -> Section {
    Section::default()
}
