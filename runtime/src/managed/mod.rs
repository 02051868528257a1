//! `acc` as a program that the launcher and the updater manage.

mod advice;
mod diagnose;
mod install;
mod owner;
mod program;
#[cfg(feature = "release-tool")]
pub(crate) mod publish;
mod report;
mod update;

use std::process::ExitCode;

use acc_core::Environment;
use acc_core::Error as Failure;
use acc_launcher::Admission;
use acc_updater::{Step, Updater};

use crate::context::Context;
use crate::layout::Layout;
use crate::printer::Printer;
pub(crate) use diagnose::diagnose;
pub(crate) use install::{Enrol, enrol, pause};
pub(crate) use owner::check_owner;
pub(crate) use update::{UpdateArgs, update};

/// The version of the running generation, or else of the binaries that were started.
pub(crate) fn version(context: &Context) -> String {
    let of_release = || Some(Updater::release_version(context.origin.as_deref()?)?.to_string());
    let of_generation = context
        .generation
        .as_ref()
        .map(|id| id.version().to_owned());
    (of_generation.or_else(of_release)).unwrap_or_else(|| env!("CARGO_PKG_VERSION").to_owned())
}

/// Fails unless the launcher admitted this process to the workspaces, and starts the update
/// worker if a check is due. Every coordination command, hook and server calls this first.
pub(crate) fn admit(context: &Context) -> Result<(), Failure> {
    let is_open = context.admission == Admission::Open;
    // Anyone but root is kept out of another user's files by their modes.
    if !is_open || acc_platform::user::UserId::current().is_root() {
        owner::check_data_home(context)?;
    }
    // Before the worker starts, since it may be quick enough to remove the evidence.
    let refusal = (!is_open).then(|| advice::closed(context));
    if context.generation.is_some() {
        context.updater().schedule(context.admission);
    }
    refusal.map_or(Ok(()), Err)
}

/// Does what an updater has started this program for.
pub(crate) fn serve(step: &Step) -> ExitCode {
    let context = Context {
        environment: Environment::current(),
        layout: Layout::new(step.root().to_owned()),
        admission: Admission::Open,
        generation: step.generation().map(|(id, _)| id),
        origin: None,
    };
    #[cfg(feature = "test-seams")]
    pretend(step.generation().map(|(_, build)| build));
    let served = context.updater().serve(step);
    match served.and_then(|answer| Ok(Printer::verbatim(&answer)?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            Printer::note(&Failure::caused_by(&*error).message);
            ExitCode::FAILURE
        }
    }
}

/// Lets the tests pack one debug build as a release with a new store format.
#[cfg(feature = "test-seams")]
pub(crate) fn adopt_packed_store_format(context: &Context) {
    let generation = context.generation.as_ref();
    pretend(generation.and_then(|id| context.updater().build_of(id)));
}

#[cfg(feature = "test-seams")]
fn pretend(build: Option<acc_updater::Build>) {
    if let Some(build) = build {
        acc_core::pretend_store_format(build.store_format);
    }
}
