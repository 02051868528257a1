//! Groups at the end of the user's `hooks.json`, a rules file of our own, and one writable root.
//!
//! A plugin would need no edit, but is trusted by the hash of its whole directory. A group is
//! trusted by its definition and its position, and an update changes neither.

use acc_core::Finding;
use acc_installer::{Artifact, Entry, Format};
use serde_json::{Value, json};

use super::{Codex, DIALECT, trust};
use crate::hook::EventKind;
use crate::wiring::{Subscription, TIMEOUT_SECONDS};
use crate::{ALLOWED_COMMANDS, Site, Wiring, is_plain_word, shell_word};

pub(super) const HOOKS: &str = "hooks.json";
pub(super) const CONFIG: &str = "config.toml";

/// The client warns at each start about a longer one.
const SESSION_END_TIMEOUT_SECONDS: u32 = 3;

pub(super) fn wiring(site: &Site) -> Wiring {
    let entry = |each: Subscription| {
        Entry::element(&["hooks", each.event], group(site, &each))
            .marked(&[&shell_word(&site.hook)])
    };
    let mut wiring = Wiring::default();
    wiring.artifacts.extend([
        Artifact::entries(
            site.root.join(HOOKS),
            Format::Json,
            DIALECT.subscriptions().map(entry),
        ),
        site.skill("skills/acc"),
    ]);

    // No rule matches a program that has to be quoted.
    if site.allow_rules && is_plain_word(&site.command) {
        let pattern = json!([site.command, ALLOWED_COMMANDS])
            .to_string()
            .replace("\",", "\", ");
        let rule = format!("prefix_rule(pattern = {pattern}, decision = \"allow\")");
        let file =
            Artifact::file(site.root.join("rules/acc.rules"), format!("{rule}\n")).revocable();
        wiring.artifacts.push(file);
        wiring.allow_rules.push(rule);
    }

    // A file that cannot be read is reported by the plan, with the lines to add by hand.
    let config = acc_installer::read(&site.root.join(CONFIG), Format::Toml).unwrap_or_default();
    if let Some(grant) = sandbox_grant(site, &config) {
        wiring
            .artifacts
            .push(Artifact::entries(site.root.join(CONFIG), Format::Toml, [grant]).revocable());
        wiring.opens_sandbox = true;
    }
    wiring
}

pub(super) fn group(site: &Site, subscription: &Subscription) -> Value {
    let timeout = match subscription.kind {
        EventKind::SessionEnd => SESSION_END_TIMEOUT_SECONDS,
        _ => TIMEOUT_SECONDS,
    };
    subscription
        .group(&json!({"type": "command", "command": site.hook_line(&Codex), "timeout": timeout}))
}

/// Writable roots are ignored once a permission profile is selected, and a built-in profile cannot
/// be extended without selecting another, which is the user's choice.
fn sandbox_grant(site: &Site, config: &Value) -> Option<Entry> {
    let path = site.workspaces.as_str();
    match config["default_permissions"].as_str() {
        None => Some(Entry::element(
            &["sandbox_workspace_write", "writable_roots"],
            path,
        )),
        Some(profile) if config["permissions"][profile].is_object() => Some(Entry::member(
            &["permissions", profile, "filesystem", path],
            "write",
        )),
        Some(_) => None,
    }
}

pub(super) fn findings(site: &Site) -> Vec<Finding> {
    let file = site.root.join(CONFIG);
    let Ok(config) = acc_installer::read(&file, Format::Toml) else {
        return Vec::new();
    };
    let mut advice = Vec::from_iter(trust::findings(site, &config));
    advice.extend(crate::wiring::byte_order_mark(&site.root.join(HOOKS)));
    for feature in ["hooks", "codex_hooks"] {
        if config["features"][feature] == false {
            advice.push(crate::wiring::switched_off(
                &format!("features.{feature}"),
                &file,
            ));
        }
    }
    let hooks = acc_installer::read(&site.root.join(HOOKS), Format::Json).unwrap_or_default();
    let mut keys = hooks
        .as_object()
        .into_iter()
        .flat_map(serde_json::Map::keys);
    if keys.any(|key| key != "hooks" && key != "description") {
        advice.push(Finding::new(
            "client_setting",
            format!(
                "the client rejects all of `{}` for an unknown key",
                site.root.join(HOOKS).display()
            ),
            "keep only `hooks` and `description` at its top level",
        ));
    }
    if sandbox_grant(site, &config).is_none() {
        advice.push(Finding::new("client_setting", 
            "`default_permissions` selects a built-in profile, so an `acc` command that no rule allows cannot write",
            format!(
                "select a profile of your own that extends it, and run `acc install` again to let it write `{}`",
                site.workspaces
            ),
        ));
    }
    advice
}
