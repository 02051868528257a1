//! A plugin in the skills directory, which needs no registration, and grants in `settings.json`,
//! which is the only place where the client takes them from.

use acc_core::Finding;
use acc_installer::{Artifact, Entry, Error, Format};
use serde_json::json;

use super::{DIALECT, PROFILE, channel};
use crate::wiring::TIMEOUT_SECONDS;
use crate::{Site, Wiring};

const SETTINGS: &str = "settings.json";

/// The client's id for a plugin named `acc` in its skills directory.
pub(super) const PLUGIN: &str = "acc@skills-dir";

pub(super) fn wiring(site: &Site) -> Wiring {
    let manifest = json!({"name": "acc", "description": "Coordination with other coding sessions"});
    // With `args` no shell is involved, and a missing or crashing binary blocks nothing.
    let handler = json!({"type": "command", "command": site.hook, "args": [PROFILE.id], "timeout": TIMEOUT_SECONDS});
    let mut artifacts = vec![
        site.json_file("skills/acc/.claude-plugin/plugin.json", &manifest),
        site.json_file("skills/acc/hooks/hooks.json", &DIALECT.hooks_file(&handler)),
        site.skill("skills/acc"),
    ];
    artifacts.extend(channel::artifacts(site));

    // In a rule these characters are syntax, and `*` would match other programs.
    let is_literal = |line: &String| !line.contains(['*', '(', ')', '\\']);
    let lines = site.allowed_lines().into_iter().filter(is_literal);
    let allow_rules: Vec<_> = lines.map(|line| format!("Bash({line} *)")).collect();

    // A project can turn the sandbox on, so the grant is made even where the user's settings do
    // not, unless it would be the only reason to touch them.
    let settings = site.root.join(SETTINGS);
    let is_sandboxed = || {
        acc_installer::read(&settings, Format::Jsonc)
            .is_ok_and(|settings| settings["sandbox"]["enabled"] == true)
    };
    let opens_sandbox = site.allow_rules || is_sandboxed();
    if opens_sandbox {
        let rules = allow_rules.iter();
        let rules = rules.map(|rule| Entry::element(&["permissions", "allow"], rule.as_str()));
        let grant = Entry::element(
            &["sandbox", "filesystem", "allowWrite"],
            site.workspaces.as_str(),
        );
        artifacts
            .push(Artifact::entries(settings, Format::Jsonc, rules.chain([grant])).revocable());
    }
    Wiring {
        artifacts,
        allow_rules,
        opens_sandbox,
    }
}

pub(super) fn findings(site: &Site) -> Vec<Finding> {
    let file = site.root.join(SETTINGS);
    let settings = match acc_installer::read(&file, Format::Json) {
        Ok(settings) => settings,
        Err(Error { cause, .. }) => {
            let problem = format!(
                "the client ignores all of `{}`, which {cause}",
                file.display()
            );
            return vec![Finding::new(
                "client_setting",
                problem,
                "make it plain JSON, with no comment or trailing comma",
            )];
        }
    };
    let mut advice = Vec::new();
    if settings["disableAllHooks"] == true {
        advice.push(crate::wiring::switched_off("disableAllHooks", &file));
    }
    if settings["enabledPlugins"][PLUGIN] == false {
        advice.push(crate::wiring::switched_off(
            &format!("enabledPlugins.{PLUGIN}"),
            &file,
        ));
    }
    let inbound = settings["crossSessionInbound"].as_str();
    if site.is_live && site.channel.is_none() && inbound.is_some_and(|value| value != "accept") {
        advice.push(Finding::new(
            "client_setting",
            format!(
                "`crossSessionInbound` in `{}` turns wakes away, so mail waits for the next turn",
                file.display()
            ),
            "remove that setting, or run `acc install --adapter claude_code --delivery off`",
        ));
    }
    advice
}
