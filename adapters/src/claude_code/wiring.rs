//! This module lists what is installed for Claude Code, and checks the client's settings.
//!
//! The hooks and the skill are a plugin in the skills directory, which needs no registration.
//! Permissions go in `settings.json`, because the client takes them from nowhere else.

use acc_core::Finding;
use acc_installer::{Artifact, Entry, Error, Format};
use serde_json::json;

use super::channel;
use super::profile::{DIALECT, PLUGIN_ID, PROFILE};
use crate::wiring::HOOK_TIMEOUT_SECONDS;
use crate::{Site, Wiring, settings};

const SETTINGS_FILE: &str = "settings.json";

pub(super) fn wiring(site: &Site) -> Wiring {
    let manifest = json!({"name": "acc", "description": "Coordination with other coding sessions"});
    // With `args` the client uses no shell, and a missing or crashing program blocks nothing.
    let hooks = DIALECT.hooks_file(&json!({
        "type": "command",
        "command": site.hook,
        "args": [PROFILE.id],
        "timeout": HOOK_TIMEOUT_SECONDS,
    }));
    let mut wiring = Wiring::new([
        site.json_file("skills/acc/.claude-plugin/plugin.json", &manifest),
        site.json_file("skills/acc/hooks/hooks.json", &hooks),
        site.skill("skills/acc"),
    ]);
    wiring.artifacts.extend(channel::artifacts(site));

    let mut entries = Vec::new();
    for prefix in site.allowed_prefixes() {
        // These characters are syntax in a rule, where `*` would match other programs too.
        if !prefix.contains(['*', '(', ')', '\\']) {
            let rule = format!("Bash({prefix} *)");
            entries.push(Entry::element(&["permissions", "allow"], rule.as_str()));
            wiring.allow_rules.push(rule);
        }
    }

    // A project can turn the sandbox on, so the stores are made writable whenever we edit the
    // settings anyway. Otherwise that is done only if the user's own settings turn it on.
    let file = site.root.join(SETTINGS_FILE);
    if site.allow_rules || settings::read(&file, Format::Jsonc)["sandbox"]["enabled"] == true {
        let writable = ["sandbox", "filesystem", "allowWrite"];
        entries.push(Entry::element(&writable, site.workspaces.as_str()));
        let grants = Artifact::entries(file, Format::Jsonc, entries);
        wiring.artifacts.push(grants.revocable());
        wiring.opens_sandbox = true;
    }
    wiring
}

pub(super) fn findings(site: &Site) -> Vec<Finding> {
    let file = site.root.join(SETTINGS_FILE);
    let shown = file.display();
    let config = match acc_installer::read(&file, Format::Json) {
        Ok(config) => config,
        Err(Error { cause, .. }) => {
            return vec![Finding::new(
                "settings_unreadable",
                format!("the client ignores all of `{shown}`, which {cause}"),
                "make it plain JSON, with no comment or trailing comma",
            )];
        }
    };
    let mut findings = Vec::new();
    if config["disableAllHooks"] == true {
        findings.push(settings::hooks_disabled("disableAllHooks", &file));
    }
    if config["enabledPlugins"][PLUGIN_ID] == false {
        let setting = format!("enabledPlugins.{PLUGIN_ID}");
        findings.push(settings::hooks_disabled(&setting, &file));
    }
    let inbound = config["crossSessionInbound"].as_str();
    if site.is_live && site.channel.is_none() && inbound.is_some_and(|value| value != "accept") {
        findings.push(Finding::new(
            "wakes_refused",
            format!(
                "`crossSessionInbound` in `{shown}` turns wakes away, so mail waits for the next turn"
            ),
            "remove that setting, or run `acc install --adapter claude_code --delivery off`",
        ));
    }
    findings
}
