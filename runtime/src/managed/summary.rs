//! Describes what the updater has done or found, as a notice for people and as fields for programs.

use acc_core::text;
use acc_updater::{Check, Holder, OfferStatus, Outcome, SkipReason, UpdatePolicy, Version};
use serde::Serialize;

use super::program::{version, version_of};
use crate::context::Context;

#[derive(Serialize)]
pub(super) struct Summary {
    pub(super) notice: String,
    #[serde(flatten)]
    details: Details,
    #[serde(flatten)]
    registry: Option<RegistryDetails>,
}

/// The JSON fields that depend on what happened. A `reason` says why nothing was activated.
#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Details {
    Settings {},
    Activated {
        version: Version,
    },
    Waiting {
        version: Version,
        reason: &'static str,
        holders: Vec<Holder>,
    },
    Unchanged {
        reason: &'static str,
    },
    Busy {
        reason: &'static str,
        in_progress: bool,
    },
    NotChecked {
        checked: bool,
        reason: &'static str,
    },
    Checked {
        checked: bool,
        latest: Version,
        newer: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        reason: Option<&'static str>,
    },
}

/// What the registry said during an update that went on to fetch a release.
#[derive(Serialize)]
struct RegistryDetails {
    latest: Option<Version>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
}

impl Summary {
    fn new(details: Details, notice: String) -> Self {
        Self {
            notice,
            details,
            registry: None,
        }
    }

    pub(super) fn of_outcome(outcome: Outcome, context: &Context) -> Self {
        let pointer = context.pointer();
        let active = pointer.active.as_ref().map_or("", |id| id.version());
        let (reason, notice) = match outcome {
            Outcome::Activated { version, previous } => return Self::activated(version, previous),
            Outcome::Held { version, holders } => return Self::waiting(version, holders, context),
            Outcome::Checked(check) => return Self::of_check(check, context),
            Outcome::AtWork => {
                let (reason, in_progress) = ("in_progress", true);
                let notice = "Another updater is at work".to_owned();
                return Self::new(
                    Details::Busy {
                        reason,
                        in_progress,
                    },
                    notice,
                );
            }
            Outcome::Dropped(version) => (
                "pending_dropped",
                format!("Dropped the pending update to {version}; acc {active} stays active"),
            ),
            Outcome::Unchanged => ("already_active", format!("acc {active} is already active")),
            Outcome::Superseded => (
                "state_changed",
                format!("The update settings changed meanwhile, so acc {active} stays active"),
            ),
        };
        Self::new(Details::Unchanged { reason }, notice)
    }

    /// Describes an update from the registry, adding what its check for a new version found.
    pub(super) fn of_registry_update(outcome: Outcome, context: &Context) -> Self {
        let has_release = matches!(outcome, Outcome::Activated { .. } | Outcome::Held { .. });
        let mut summary = Self::of_outcome(outcome, context);
        if has_release && let Some(check) = context.updater().last_check() {
            let (latest, warning) = (check.latest, check.error);
            if let Some(cause) = &warning {
                summary.add_note(&format!("another part of the update failed: {cause}"));
            }
            summary.registry = Some(RegistryDetails { latest, warning });
        }
        summary
    }

    pub(super) fn of_policy(policy: &UpdatePolicy, context: &Context) -> Self {
        let mut summary = Self::new(Details::Settings {}, policy_line(policy));
        if let Some(pin) = &policy.pin
            && let Some(active) = version_of(context.pointer().active.as_ref())
            && pin.to_string() != active
        {
            summary.add_note(&format!(
                "{active} is still active; `acc update` moves to {pin}"
            ));
        }
        summary
    }

    pub(super) fn is_activation(&self) -> bool {
        matches!(self.details, Details::Activated { .. })
    }

    pub(super) fn add_note(&mut self, note: &str) {
        self.notice.extend(["\nNote: ", &text::one_line(note)]);
    }

    fn activated(version: Version, previous: Option<Version>) -> Self {
        let notice = match previous {
            Some(old) if old < version => format!("Updated acc from {old} to {version}"),
            Some(old) if old > version => format!("Went back from acc {old} to {version}"),
            _ => format!("Installed acc {version}"),
        };
        Self::new(Details::Activated { version }, notice)
    }

    fn waiting(version: Version, holders: Vec<Holder>, context: &Context) -> Self {
        let mut lines = vec![format!("acc {version} is pending, and waits for:")];
        for holder in &holders {
            lines.push(format!("  {}", holder_line(holder)));
        }
        lines.push(if context.updater().is_automatic() {
            "It activates by itself when they have ended".to_owned()
        } else {
            "Run `acc update` again when they have ended".to_owned()
        });
        let reason = "processes_active";
        Self::new(
            Details::Waiting {
                version,
                reason,
                holders,
            },
            lines.join("\n"),
        )
    }

    fn of_check(check: Check, context: &Context) -> Self {
        let pointer = context.pointer();
        let mut summary = match (check, version_of(pointer.active.as_ref())) {
            (Check::Found { latest, standing }, active) => {
                let active = active.unwrap_or_else(|| version(context));
                Self::checked(latest, standing, &active, context)
            }
            (Check::NetworkDisabled, _) => Self::not_checked(
                "network_disabled",
                "Did not look for an update, because `ACC_NO_UPDATE_CHECK` is set",
            ),
            (Check::NoChannel, Some(active)) => Self::not_checked(
                "no_channel",
                &format!(
                    "acc {active} was built from source, so it has no release channel to update from\n\
                     Install a release with `acc update --from FILE.tgz`, or build again"
                ),
            ),
            (Check::NoChannel, None) => Self::not_checked(
                "no_channel",
                "acc is not installed, so it has no release channel to update from\n\
                 Run `acc install`, or install a release with `acc update --from FILE.tgz`",
            ),
        };
        if let Some(unfinished) = context.unfinished_activation() {
            summary.add_note(&format!("{unfinished}; `acc update` finishes that"));
        } else if let Some(pending) = version_of(pointer.pending.as_ref()) {
            summary.add_note(&format!(
                "{pending} is downloaded and pending; `acc update` finishes that"
            ));
        }
        summary
    }

    fn not_checked(reason: &'static str, notice: &str) -> Self {
        let checked = false;
        Self::new(Details::NotChecked { checked, reason }, notice.to_owned())
    }

    fn checked(latest: Version, offer: OfferStatus, active: &str, context: &Context) -> Self {
        let policy = context.updater().policy();
        let mut reason = None;
        let notice = match offer {
            OfferStatus::Active if policy.is_ok_and(|policy| policy.pin.is_some()) => {
                format!("acc {active} is pinned; `acc update --pin none` follows the latest again")
            }
            OfferStatus::Active => format!("acc {active} is up to date"),
            OfferStatus::Newer => {
                format!("acc {latest} is available, and {active} is active; run `acc update`")
            }
            OfferStatus::Skipped(skipped) => {
                let (code, why) = describe_skip(skipped);
                reason = Some(code);
                format!("acc {active} stays active: the registry offers {latest}, which {why}")
            }
        };
        let newer = offer == OfferStatus::Newer;
        Self::new(
            Details::Checked {
                checked: true,
                latest,
                newer,
                reason,
            },
            notice,
        )
    }
}

/// Returns the `reason` for the JSON output, and the words for the notice.
fn describe_skip(reason: SkipReason) -> (&'static str, &'static str) {
    match reason {
        SkipReason::Older => ("older", "is older"),
        SkipReason::Prerelease => ("prerelease", "is not a stable version"),
        SkipReason::Deprecated => ("deprecated", "is deprecated"),
        SkipReason::RolledBack => ("rolled_back", "you went back from; pin it to take it again"),
        SkipReason::TooRecent => ("too_recent", "is younger than your `min-release-age`"),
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
        .map_or("none".to_owned(), Version::to_string);
    let wait = if policy.wait_for_idle { "on" } else { "off" };
    format!("Automatic updates: {auto}; pin: {pin}; wait for idle: {wait}")
}

/// Describes something that an update waits for, such as `acc-mcp 1.0.0 (pid 7), until it exits`.
pub(crate) fn holder_line(holder: &Holder) -> String {
    let line = match holder.pid {
        Some(pid) => format!("{} (pid {pid}), until {}", holder.description, holder.until),
        None => format!("{}, until {}", holder.description, holder.until),
    };
    text::one_line(&line).into_owned()
}
