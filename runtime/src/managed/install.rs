//! Installs the running binaries as the runtime. `acc install` does this before it sets up the clients.

use std::process::{self, Command};

use acc_core::Error;
use acc_launcher::Admission;
use acc_updater::Error::PlanFailed;
use acc_updater::{Install, InstallDecision, Outcome};
use serde::Serialize;

use super::errors::explain;
use super::program::{self, version_of};
use super::summary::Summary;
use crate::context::Context;
use crate::product::COMMAND;

/// When `acc install` restarts itself in a new generation, this variable holds its pid and the text
/// that reports the activation. One version sets it and another reads it, so its name must not change.
const RESTART_VARIABLE: &str = "ACC_ENROLLED";

#[derive(Serialize)]
pub(crate) struct InstalledRuntime {
    version: Option<String>,
    activated: bool,
    pending: Option<String>,
    pub(crate) notice: String,
    /// This is set if the new version stays pending because it could not refresh some client's
    /// file. The other clients can still be installed for the active version.
    #[serde(skip)]
    pub(crate) activation_error: Option<Error>,
}

/// Installs the runtime. If that activates a different program from the one that this process runs, the
/// command restarts in that program, so that the clients' files are always written by the active version.
pub(crate) fn install_runtime(
    downgrade: bool,
    dry_run: bool,
    context: &Context,
) -> Result<InstalledRuntime, Error> {
    let pid_prefix = format!("{} ", process::id());
    if let Some(value) = context.environment.text(RESTART_VARIABLE)
        && let Some(notice) = value.strip_prefix(&pid_prefix)
    {
        return Ok(InstalledRuntime::new(true, notice.to_owned(), context));
    }
    // `acc` replaces a Node package, whose files in the data home have the same names but other formats.
    acc_setup::check_no_node_package(&context.layout)?;
    context.check_owner()?;
    Context::release_lease();
    let origin = context.origin.as_deref();
    let (updater, install) = (context.updater(), Install { origin, downgrade });
    if dry_run {
        let planned = updater.plan_install(install);
        let notice = describe(&planned.map_err(|error| explain(&error, context))?, context);
        return Ok(InstalledRuntime::new(false, notice, context));
    }

    let is_admitted = context.admission == Admission::Open && context.generation.is_some();
    let (installation, outcome) = match updater.install(install) {
        Ok(installed) => installed,
        Err(ref error @ PlanFailed { ref version, .. }) if is_admitted => {
            let active = program::version(context);
            let notice = format!("Kept acc {active}; {version} is pending");
            let mut runtime = InstalledRuntime::new(false, notice, context);
            runtime.activation_error = Some(explain(error, context));
            return Ok(runtime);
        }
        Err(error) => return Err(explain(&error, context)),
    };
    log::debug!("installed the runtime: {installation:?}, {outcome:?}");
    let is_activated = matches!(outcome, Outcome::Activated { .. });
    let notice = match outcome {
        Outcome::Unchanged => describe(&installation, context),
        _ => Summary::of_outcome(outcome, context).notice,
    };
    let is_running_active_code = match &context.generation {
        Some(running) => context.pointer().active.as_ref() == Some(running),
        None => matches!(installation, InstallDecision::Stages(_)),
    };
    if is_running_active_code || !is_activated {
        return Ok(InstalledRuntime::new(is_activated, notice, context));
    }
    let mut restart = Command::new(context.layout.entry_point(COMMAND));
    restart.args(std::env::args_os().skip(1));
    let cause = acc_platform::child::exec(restart.env(RESTART_VARIABLE, pid_prefix + &notice));
    let error = Error::data(format!("cannot start the new runtime: {cause}"));
    Err(error.hint("run `acc install` again"))
}

impl InstalledRuntime {
    fn new(activated: bool, notice: String, context: &Context) -> Self {
        let pointer = context.pointer();
        Self {
            version: version_of(pointer.active.as_ref()),
            activated,
            pending: version_of(pointer.pending.as_ref()),
            notice,
            activation_error: None,
        }
    }
}

fn describe(installation: &InstallDecision, context: &Context) -> String {
    let pointer = context.pointer();
    let active = pointer.active.as_ref().map_or("", |id| id.version());
    let (version, next_step) = match installation {
        InstallDecision::Present => return format!("acc {active} is installed"),
        InstallDecision::Stages(version) => return format!("Would install acc {version}"),
        InstallDecision::Older(version) => (version, "add `--downgrade`"),
        InstallDecision::OtherVersionPinned(version) => {
            (version, "run `acc update --pin none` first")
        }
    };
    format!("Kept acc {active}; to use these binaries, which are {version}, {next_step}")
}
