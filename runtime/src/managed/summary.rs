//! Describes what the updater has done or found, both as a text for people (`notice`) and as JSON fields.

use acc_core::text;
use acc_updater::{Check, Holder, OfferStatus, Outcome, SkipReason, UpdatePolicy, Version};
use serde::Serialize;

use super::program::{version, version_of};
use crate::context::Context;

/// Says what an update command did. A field that does not apply is left out of the JSON output.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Summary {
    pub(super) notice: String,
    #[serde(skip)]
    pub(super) activated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<Version>,
    /// Whether the registry was asked for its latest version, and answered.
    #[serde(skip_serializing_if = "Option::is_none")]
    checked: Option<bool>,
    /// The version that the npm registry offers. `newer` says whether an update would take it.
    #[serde(skip_serializing_if = "Option::is_none")]
    latest: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    newer: Option<bool>,
    /// Why nothing was activated.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    holders: Option<Vec<Holder>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    in_progress: bool,
    #[serde(flatten)]
    registry: Option<RegistryDetails>,
}

/// Holds the result of the check for a new version, when the update then activated one or left it pending.
#[derive(Serialize)]
struct RegistryDetails {
    latest: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

impl Summary {
    pub(super) fn of_outcome(outcome: Outcome, context: &Context) -> Self {
        let pointer = context.pointer();
        let active = pointer.active.as_ref().map_or("", |id| id.version());
        let mut summary = Self::default();
        match outcome {
            Outcome::Activated { version, previous } => {
                summary.notice = match previous {
                    Some(old) if old < version => format!("Updated acc from {old} to {version}"),
                    Some(old) if old > version => format!("Went back from acc {old} to {version}"),
                    _ => format!("Installed acc {version}"),
                };
                summary.activated = true;
                summary.version = Some(version);
            }
            Outcome::Held { version, holders } => {
                summary.set_reason("processes_active", held_notice(&version, &holders, context));
                summary.version = Some(version);
                summary.holders = Some(holders);
            }
            Outcome::Checked(check) => summary.describe_check(check, context),
            Outcome::Busy => {
                summary.set_reason("in_progress", "Another updater is at work");
                summary.in_progress = true;
            }
            Outcome::Dropped(version) => summary.set_reason(
                "pending_dropped",
                format!("Dropped the pending update to {version}; acc {active} stays active"),
            ),
            Outcome::Unchanged => {
                summary.set_reason("already_active", format!("acc {active} is already active"));
            }
            Outcome::Superseded => summary.set_reason(
                "state_changed",
                format!("The update settings changed meanwhile, so acc {active} stays active"),
            ),
        }
        summary
    }

    /// Describes an update from the registry, adding what its check for a new version found.
    pub(super) fn of_registry_update(outcome: Outcome, context: &Context) -> Self {
        let mut summary = Self::of_outcome(outcome, context);
        if summary.version.is_some()
            && let Some(check) = context.updater().last_check()
        {
            let (latest, warning) = (check.latest, check.error);
            if let Some(cause) = &warning {
                summary.add_note(&format!("another part of the update failed: {cause}"));
            }
            summary.registry = Some(RegistryDetails { latest, warning });
        }
        summary
    }

    pub(super) fn of_policy(policy: &UpdatePolicy, context: &Context) -> Self {
        let mut summary = Self {
            notice: policy_line(policy),
            ..Self::default()
        };
        if let Some(pin) = &policy.pin
            && let Some(active) = version_of(context.pointer().active.as_ref())
            && pin.to_string() != active
        {
            let note = format!("{active} is still active; `acc update` moves to {pin}");
            summary.add_note(&note);
        }
        summary
    }

    pub(super) fn add_note(&mut self, note: &str) {
        self.notice.extend(["\nNote: ", &text::one_line(note)]);
    }

    fn set_reason(&mut self, reason: &'static str, notice: impl Into<String>) {
        self.reason = Some(reason);
        self.notice = notice.into();
    }

    fn describe_check(&mut self, check: Check, context: &Context) {
        let pointer = context.pointer();
        self.checked = Some(matches!(check, Check::Found { .. }));
        let active = version_of(pointer.active.as_ref());
        match check {
            Check::Found { latest, status } => self.describe_offer(latest, status, context),
            Check::NetworkDisabled => self.set_reason(
                "network_disabled",
                "Did not look for an update, because `ACC_NO_UPDATE_CHECK` is set",
            ),
            Check::NoSource => self.set_reason("no_channel", no_source_notice(active)),
        }
        let pending = version_of(pointer.pending.as_ref());
        let pending = pending.map(|version| format!("{version} is downloaded and pending"));
        if let Some(state) = context.unfinished_activation().or(pending) {
            self.add_note(&format!("{state}; `acc update` finishes that"));
        }
    }

    fn describe_offer(&mut self, latest: Version, status: OfferStatus, context: &Context) {
        let active = version_of(context.pointer().active.as_ref());
        let active = active.unwrap_or_else(|| version(context));
        let policy = context.updater().policy();
        self.notice = match status {
            OfferStatus::Active if policy.is_ok_and(|policy| policy.pin.is_some()) => {
                format!("acc {active} is pinned; `acc update --pin none` follows the latest again")
            }
            OfferStatus::Active => format!("acc {active} is up to date"),
            OfferStatus::Newer => {
                format!("acc {latest} is available, and {active} is active; run `acc update`")
            }
            OfferStatus::Skipped(skipped) => {
                let (reason, why) = match skipped {
                    SkipReason::Older => ("older", "is older"),
                    SkipReason::Prerelease => ("prerelease", "is not a stable version"),
                    SkipReason::Deprecated => ("deprecated", "is deprecated"),
                    SkipReason::RolledBack => {
                        ("rolled_back", "you went back from; pin it to take it again")
                    }
                    SkipReason::Failed => ("failed", "failed here; `acc doctor` says how"),
                    SkipReason::TooRecent => (
                        "too_recent",
                        "is too recent for your `min-release-age` or `before`",
                    ),
                };
                self.reason = Some(reason);
                format!("acc {active} stays active: the registry offers {latest}, which {why}")
            }
        };
        self.newer = Some(status == OfferStatus::Newer);
        self.latest = Some(latest);
    }
}

fn no_source_notice(active: Option<String>) -> String {
    match active {
        Some(active) => format!(
            "acc {active} was built from source, so it has no release channel to update from\n\
             Install a release with `acc update --from FILE.tgz`, or build again"
        ),
        None => "acc is not installed, so it has no release channel to update from\n\
             Run `acc install`, or install a release with `acc update --from FILE.tgz`"
            .to_owned(),
    }
}

fn held_notice(version: &Version, holders: &[Holder], context: &Context) -> String {
    let mut notice = format!("acc {version} is pending, and waits for:\n");
    for holder in holders {
        notice.extend(["  ", &holder_line(holder), "\n"]);
    }
    if context.updater().is_automatic() {
        notice + "It activates by itself when they have ended"
    } else {
        notice + "Run `acc update` again when they have ended"
    }
}

pub(crate) fn policy_line(policy: &UpdatePolicy) -> String {
    let auto = match (policy.auto, policy.is_paused) {
        (false, _) => "off",
        (true, true) => "paused until the next `acc install`",
        (true, false) => "on",
    };
    let pin = policy
        .pin
        .as_ref()
        .map_or("none".into(), Version::to_string);
    let wait = if policy.wait_for_idle { "on" } else { "off" };
    format!("Automatic updates: {auto}; pin: {pin}; wait for idle: {wait}")
}

/// Describes a holder, as in `acc-mcp 1.0.0 (pid 7), until it exits`.
pub(crate) fn holder_line(holder: &Holder) -> String {
    let line = match holder.pid {
        Some(pid) => format!("{} (pid {pid}), until {}", holder.description, holder.until),
        None => format!("{}, until {}", holder.description, holder.until),
    };
    text::one_line(&line).into_owned()
}
