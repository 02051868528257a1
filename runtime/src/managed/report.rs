//! Words what the updater has done or found.

use acc_updater::{Check, Holder, OfferStatus, Outcome, SkipReason, UpdatePolicy, Version};
use serde_json::json;

use super::advice;
use crate::context::Context;
use crate::printer::Report;

/// What an update from the channel came to, with what its check found.
pub(super) fn tell_update(outcome: &Outcome, context: &Context) -> Report {
    let mut news = tell(outcome, context);
    if let Outcome::Activated { .. } | Outcome::Held { .. } = outcome
        && let Some(check) = context.updater().last_check()
    {
        news.data["latest"] = json!(check.latest);
        if let Some(cause) = check.error {
            add_note(
                &mut news,
                &format!("another part of the update failed: {cause}"),
            );
            news.data["warning"] = cause.into();
        }
    }
    news
}

/// What a run of the updater came to.
pub(super) fn tell(outcome: &Outcome, context: &Context) -> Report {
    let pointer = advice::pointer(context);
    let active = pointer.active.as_ref().map_or("", |id| id.version());
    let because = |reason: &str, text: String| Report::new(json!({"reason": reason}), text);
    match outcome {
        Outcome::Activated { version, previous } => {
            let text = match previous {
                Some(previous) if previous < version => {
                    format!("Updated acc from {previous} to {version}")
                }
                Some(previous) if previous > version => {
                    format!("Went back from acc {previous} to {version}")
                }
                _ => format!("Installed acc {version}"),
            };
            Report::new(json!({"activated": true, "version": version}), text)
        }
        Outcome::Held { version, holders } => Report::new(
            json!({"version": version, "reason": "processes_active", "holders": holders}),
            held(version, holders, context),
        ),
        Outcome::Checked(check) => tell_check(check, context),
        Outcome::Dropped(version) => because(
            "pending_dropped",
            format!("Dropped the pending update to {version}; acc {active} stays active"),
        ),
        Outcome::Unchanged => because("already_active", format!("acc {active} is already active")),
        Outcome::Superseded => because(
            "state_changed",
            format!("The update settings changed meanwhile, so acc {active} stays active"),
        ),
        Outcome::AtWork => Report::new(
            json!({"reason": "in_progress", "inProgress": true}),
            "Another updater is at work",
        ),
    }
}

fn held(version: &Version, holders: &[Holder], context: &Context) -> String {
    let mut lines = vec![format!("acc {version} is pending, and waits for:")];
    lines.extend(
        holders
            .iter()
            .map(|holder| format!("  {}", advice::holder_line(holder))),
    );
    let then = if context.updater().is_automatic() {
        "It activates by itself when they have ended"
    } else {
        "Run `acc update` again when they have ended"
    };
    lines.push(then.to_owned());
    lines.join("\n")
}

pub(super) fn tell_check(check: &Check, context: &Context) -> Report {
    let pointer = advice::pointer(context);
    let active = pointer.active.as_ref().map(|id| id.version().to_owned());
    let unchecked = |reason| json!({"checked": false, "reason": reason});
    let (data, text) = match (check, active) {
        (Check::Found { latest, standing }, active) => {
            let is_newer = *standing == OfferStatus::Newer;
            let mut data = json!({"checked": true, "latest": latest, "newer": is_newer});
            let active = active.unwrap_or_else(|| super::version(context));
            let text = match standing {
                OfferStatus::Active
                    if context
                        .updater()
                        .policy()
                        .is_ok_and(|policy| policy.pin.is_some()) =>
                {
                    format!(
                        "acc {active} is pinned; `acc update --pin none` follows the latest again"
                    )
                }
                OfferStatus::Active => format!("acc {active} is up to date"),
                OfferStatus::Newer => {
                    format!("acc {latest} is available, and {active} is active; run `acc update`")
                }
                OfferStatus::Skipped(passed) => {
                    let (reason, why) = passed_over(*passed);
                    data["reason"] = reason.into();
                    format!("acc {active} stays active: the registry offers {latest}, which {why}")
                }
            };
            (data, text)
        }
        (Check::NetworkDisabled, _) => (
            unchecked("network_disabled"),
            "Did not look for an update, because `ACC_NO_UPDATE_CHECK` is set".to_owned(),
        ),
        (Check::NoChannel, Some(active)) => (
            unchecked("no_channel"),
            format!(
                "acc {active} was built from source, so it has no release channel to update from\n\
                 Install a release with `acc update --from FILE.tgz`, or build again"
            ),
        ),
        (Check::NoChannel, None) => (
            unchecked("no_channel"),
            "acc is not installed, so it has no release channel to update from\n\
             Run `acc install`, or install a release with `acc update --from FILE.tgz`"
                .to_owned(),
        ),
    };
    let pending = pointer
        .pending
        .map(|id| format!("{} is downloaded and pending", id.version()));
    let mut news = Report::new(data, text);
    if let Some(state) = advice::interruption(context).or(pending) {
        add_note(&mut news, &format!("{state}; `acc update` finishes that"));
    }
    news
}

pub(super) fn add_note(news: &mut Report, note: &str) {
    news.text
        .extend(["\nNote: ", &acc_core::text::one_line(note)]);
}

fn passed_over(passed: SkipReason) -> (&'static str, &'static str) {
    match passed {
        SkipReason::Older => ("older", "is older"),
        SkipReason::Prerelease => ("prerelease", "is not a stable version"),
        SkipReason::Deprecated => ("deprecated", "is deprecated"),
        SkipReason::RolledBack => ("rolled_back", "you went back from; pin it to take it again"),
        SkipReason::TooRecent => ("too_recent", "is younger than your `min-release-age`"),
    }
}

pub(super) fn tell_policy(policy: &UpdatePolicy, context: &Context) -> Report {
    let mut news = Report::new(json!({}), policy_line(policy));
    if let (Some(pin), Some(active)) = (&policy.pin, advice::pointer(context).active)
        && pin.to_string() != active.version()
    {
        let active = active.version();
        add_note(
            &mut news,
            &format!("{active} is still active; `acc update` moves to {pin}"),
        );
    }
    news
}

pub(super) fn policy_line(policy: &UpdatePolicy) -> String {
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
