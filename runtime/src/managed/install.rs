//! The runtime's part in `acc install` and `acc uninstall`.

use std::process::Command;

use acc_core::Error as Failure;
use acc_launcher::Admission;
use acc_updater::{Error, Install, Installation, Outcome};
use serde_json::json;

use super::{advice, owner, report};
use crate::context::Context;
use crate::printer::Report;
use crate::product::COMMAND;

/// Carries the report over the `exec` into the new generation, after the pid that it is for.
const HANDOVER: &str = "ACC_ENROLLED";

/// How `acc install` treats the binaries that it was started from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Enrol {
    pub(crate) downgrade: bool,
    pub(crate) dry_run: bool,
}

/// The runtime that `acc install` goes on with.
pub(crate) struct Enrolment {
    pub(crate) report: Report,
    /// Why the binaries that were started are only pending. One client's file is in their way, and
    /// that keeps no other client from being wired to the active generation.
    pub(crate) setback: Option<Failure>,
}

/// The first half of `acc install`. When it returns, the entry points exist (unless this is a dry
/// run) and the running code is the active generation's, so it may wire the clients.
pub(crate) fn enrol(enrol: Enrol, context: &Context) -> Result<Enrolment, Failure> {
    let own = format!("{} ", std::process::id());
    let handed_over = context.environment.text(HANDOVER);
    if let Some(text) = handed_over.and_then(|text| text.strip_prefix(&own)) {
        return Ok(enrolment(true, text, context));
    }
    refuse_node_package(context)?;
    owner::check_owner(context.home().as_deref(), context)?;
    Context::release_lease();
    let install = Install {
        origin: context.origin.as_deref(),
        downgrade: enrol.downgrade,
    };
    let failure = |error| advice::failure(&error, context);
    if enrol.dry_run {
        let installation = context.updater().plan_install(install).map_err(failure)?;
        return Ok(enrolment(false, &describe(&installation, context), context));
    }

    let (installation, outcome) = match context.updater().install(install) {
        Err(ref error @ Error::Unplanned { ref version, .. })
            if context.admission == Admission::Open && context.generation.is_some() =>
        {
            let text = format!("Kept acc {}; {version} is pending", super::version(context));
            return Ok(Enrolment {
                setback: Some(advice::failure(error, context)),
                ..enrolment(false, &text, context)
            });
        }
        installed => installed.map_err(failure)?,
    };
    let text = match outcome {
        Outcome::Unchanged => describe(&installation, context),
        _ => report::tell(&outcome, context).text,
    };
    let is_activated = matches!(outcome, Outcome::Activated { .. });
    let is_own_code = match &context.generation {
        Some(running) => advice::pointer(context).active.as_ref() == Some(running),
        None => matches!(installation, Installation::Stages(_)),
    };
    if is_own_code || !is_activated {
        return Ok(enrolment(is_activated, &text, context));
    }
    let cause = acc_platform::child::exec(
        Command::new(context.layout.entry_point(COMMAND))
            .args(std::env::args_os().skip(1))
            .env(HANDOVER, own + &text),
    );
    Err(
        Failure::data(format!("cannot start the new runtime: {cause}"))
            .hint("run `acc install` again"),
    )
}

/// The last client has been uninstalled: pauses automatic updates and retires every binding.
pub(crate) fn pause(context: &Context) -> Result<(), Failure> {
    owner::check_owner(context.home().as_deref(), context)?;
    context.client_bindings().retire_all()?;
    let paused = context.updater().pause();
    paused.map_err(|error| advice::failure(&error, context))
}

fn enrolment(is_activated: bool, text: &str, context: &Context) -> Enrolment {
    let pointer = advice::pointer(context);
    let [version, pending] =
        [&pointer.active, &pointer.pending].map(|id| Some(id.as_ref()?.version()));
    let data =
        json!({"version": version, "activated": is_activated, "pending": pending, "notice": text});
    Enrolment {
        report: Report::new(data, text),
        setback: None,
    }
}

fn describe(installation: &Installation, context: &Context) -> String {
    let pointer = advice::pointer(context);
    let active = pointer.active.as_ref().map_or("", |id| id.version());
    match installation {
        Installation::Present => format!("acc {active} is installed"),
        Installation::Stages(version) => format!("Would install acc {version}"),
        Installation::Older(version) => {
            format!(
                "Kept acc {active}; to use these binaries, which are {version}, add `--downgrade`"
            )
        }
        Installation::Unpinned(version) => format!(
            "Kept acc {active}; to use these binaries, which are {version}, run `acc update --pin none` first"
        ),
    }
}

/// The Node package that this program replaces keeps other formats under the same names.
fn refuse_node_package(context: &Context) -> Result<(), Failure> {
    let (layout, workspaces) = (
        &context.layout,
        fs_err::read_dir(context.layout.workspaces()),
    );
    let of_runtime =
        ["control.json", "launchers", "bin/acc.mjs"].map(|name| layout.runtime().join(name));
    let of_stores = workspaces
        .into_iter()
        .flatten()
        .flatten()
        .map(|store| store.path().join("protocol.json"));
    let record = fs_err::read(layout.installs()).unwrap_or_default();
    let record = serde_json::from_slice::<serde_json::Value>(&record).unwrap_or_default();
    let of_installer = record["installs"][0]
        .get("accVersion")
        .and(record.get("schemaVersion"))
        .map(|_| layout.installs());
    let mut signs = of_runtime.into_iter().chain(of_installer).chain(of_stores);
    let Some(found) = signs.find(|path| path.exists()) else {
        return Ok(());
    };
    let message = format!(
        "`{}` belongs to the Node package agents-can-communicate, so nothing was changed",
        found.display()
    );
    let hint = format!(
        "run that package's `acc uninstall` and `npm uninstall -g agents-can-communicate`, \
         move `{}` away, and install again",
        layout.root().display()
    );
    Err(Failure::data(message)
        .hint(hint)
        .detail("reason", "node_package"))
}
