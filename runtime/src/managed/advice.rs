//! Words the updater's findings for a person: what it is, and the command that mends it.

use acc_core::Error as Failure;
use acc_launcher::{Admission, Layout, Pointer};
use acc_updater::{Error, Holder, RegistryError};
use serde_json::json;

use crate::context::Context;

pub(super) const MEND_DAMAGE: &str = "run `acc update` to fetch it again, `acc update --rollback` \
    for the previous version, or `acc install --downgrade` from any other copy";

const CHOOSE_TARBALL: &str =
    "name your publisher's package for this platform, `NAME-<os>-<cpu>-X.Y.Z.tgz`";

/// Why this process was not admitted to the workspaces.
pub(super) fn closed(context: &Context) -> Failure {
    let (cause, hint) = match context.admission {
        Admission::Open | Admission::Busy => (
            "an update is being activated".to_owned(),
            "try again in a moment",
        ),
        Admission::Interrupted => (
            interruption(context).unwrap_or_else(|| "an activation was interrupted".to_owned()),
            "run `acc update` to finish it, or `acc update --rollback` to undo it",
        ),
        Admission::Damaged => match context.updater().audit().as_deref() {
            Ok([damage @ acc_updater::Damage::Generation { .. }, ..]) => {
                (damage.to_string(), MEND_DAMAGE)
            }
            Ok([damage, ..]) => (damage.to_string(), "run `acc doctor --repair`"),
            Ok([]) => ("its program does not start".to_owned(), "run `acc doctor`"),
            Err(error) => (Failure::caused_by(error).message, "run `acc doctor`"),
        },
    };
    Failure::data(format!("the runtime is unavailable: {cause}"))
        .hint(hint)
        .detail("reason", context.admission.as_str())
}

/// Says which activation is unfinished, if one is.
pub(super) fn interruption(context: &Context) -> Option<String> {
    let target = pointer(context).activating?;
    Some(format!(
        "the activation of {} has not finished",
        target.version()
    ))
}

/// The pointer, or an empty one in place of one that cannot be read.
pub(super) fn pointer(context: &Context) -> Pointer {
    let pointer = Pointer::read(&Layout::new(&context.layout.root()));
    pointer.ok().flatten().unwrap_or_default()
}

/// An updater's error, with its next step and the state that it has left.
pub(super) fn failure(error: &Error, context: &Context) -> Failure {
    advise(error, next_step(error), context)
}

/// The same for `--from`, where a refusal most likely means that the user chose the wrong file.
pub(super) fn file_failure(error: &Error, context: &Context) -> Failure {
    let (reason, mut step) = next_step(error);
    if let Error::Rejected { .. } = error {
        step = CHOOSE_TARBALL;
    }
    advise(error, (reason, step), context)
}

fn advise(error: &Error, (reason, step): (&str, &str), context: &Context) -> Failure {
    let pointer = pointer(context);
    let hint = match (&pointer.activating, &pointer.active) {
        (Some(_), None) => {
            format!("{step}; coordination is off until `acc update` finishes the activation")
        }
        (Some(_), Some(_)) => format!(
            "{step}; coordination is off until `acc update` finishes the activation or \
             `acc update --rollback` undoes it"
        ),
        (None, Some(active)) if !matches!(error, Error::Damaged(_)) => {
            format!("{step}; {} stays active", active.version())
        }
        _ => step.to_owned(),
    };
    let failure = Failure::caused_by(error)
        .hint(hint)
        .detail("reason", reason);
    let (Error::Unplanned { failures, .. } | Error::Unfinished { failures, .. }) = error else {
        return failure;
    };
    let failed = failures
        .iter()
        .map(|one| json!({"adapterId": one.integration, "error": one.error, "paths": one.paths}));
    failure.detail(
        "installation",
        json!({"failed": failed.collect::<Vec<_>>()}),
    )
}

fn next_step(error: &Error) -> (&'static str, &'static str) {
    match error {
        _ if error.is_disk_full() => ("disk_full", "free some space and try again"),
        Error::Io(_) | Error::Activation { .. } => {
            ("activation_failed", "remove the cause and try again")
        }
        Error::Registry(error) => ("registry_failed", registry_step(error)),
        Error::NoTarball(_) => ("no_tarball", CHOOSE_TARBALL),
        Error::Rejected { .. } => (
            "release_rejected",
            "nothing of it was installed; if this goes on, tell its publisher",
        ),
        Error::Unhealthy { .. } => ("health_check_failed", "wait for the next release"),
        Error::Unreadable { path, .. } if path.ends_with("pointer") => {
            ("damaged", "run `acc doctor --repair`")
        }
        Error::Unreadable { .. } => (
            "unreadable",
            "mend that file, or delete it and run `acc install`",
        ),
        Error::NewerFormat { .. } => ("newer_format", "run `acc install` from the newest release"),
        Error::Unplanned { .. } => ("plan_failed", "mend that, then run `acc update`"),
        Error::Unfinished { .. } => ("refresh_failed", "mend that"),
        Error::Damaged(_) => ("damaged", MEND_DAMAGE),
        Error::AtWork => ("in_progress", "try again when it has finished"),
        Error::NotInstalled => ("not_installed", "run `acc install` first"),
        Error::ChannelLost(_) => (
            "channel_lost",
            "run `acc install` from the npm package, or `acc update --from` with its tarball",
        ),
        Error::NoPrevious => (
            "no_previous",
            "run `acc install --downgrade` from an older release",
        ),
        Error::OlderStoreFormat { .. } => ("store_format", "stores are never converted back"),
        Error::Older { .. } => (
            "older",
            "to go back, use `acc update --rollback` or `acc install --downgrade`",
        ),
        Error::Overtaken { .. } => ("older", "pin it afterwards"),
        Error::Pinned { .. } => ("pinned", "change the pin with `acc update --pin`"),
    }
}

fn registry_step(error: &RegistryError) -> &'static str {
    match error {
        RegistryError::Certificate { .. } => "for a private CA, set `cafile` in `~/.npmrc`",
        RegistryError::Status {
            status: 401 | 403, ..
        } => "check this registry's token in `~/.npmrc`",
        RegistryError::Status { status: 404, .. } | RegistryError::WeakDigest(_) => {
            "check `registry` in `~/.npmrc`, or use `acc update --from` with a tarball"
        }
        RegistryError::Setting { .. } | RegistryError::NoRegistry(_) => {
            "correct it in `~/.npmrc` or its `npm_config_` variable"
        }
        RegistryError::NoSuchVersion { .. } => "choose another version with `acc update --pin`",
        RegistryError::Unreachable { .. } | RegistryError::WebPage { .. } => {
            "check the network, and the registry and proxy in `~/.npmrc`"
        }
        _ => "try again later",
    }
}

/// `acc-mcp 1.0.0 (pid 7), until it exits`, made safe for a terminal.
pub(super) fn holder_line(holder: &Holder) -> String {
    let pid = holder
        .pid
        .map(|pid| format!(" (pid {pid})"))
        .unwrap_or_default();
    let line = format!("{}{pid}, until {}", holder.description, holder.until);
    acc_core::text::one_line(&line).into_owned()
}
