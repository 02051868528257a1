//! An extension and a policy file. No file of the user's is edited.

use acc_core::Finding;
use acc_installer::{Artifact, Format};
use serde_json::json;

use super::{DIALECT, GeminiCli};
use crate::wiring::TIMEOUT_SECONDS;
use crate::{Site, Wiring};

pub(super) const SETTINGS: &str = "settings.json";

pub(super) fn wiring(site: &Site) -> Wiring {
    // The client requires a version, and has no use for a true one.
    let manifest = json!({"name": "acc", "version": "1.0.0"});
    let handler = json!({
        "name": "acc",
        "type": "command",
        "command": site.hook_line(&GeminiCli),
        "timeout": TIMEOUT_SECONDS * 1000,
    });
    let mut wiring = Wiring::default();
    wiring.artifacts.extend([
        site.json_file("extensions/acc/gemini-extension.json", &manifest),
        site.json_file(
            "extensions/acc/hooks/hooks.json",
            &DIALECT.hooks_file(&handler),
        ),
        site.skill("extensions/acc/skills/acc"),
    ]);

    // The client ignores an allow rule inside an extension.
    if site.allow_rules {
        let prefixes = site.allowed_lines();
        let policy = format!(
            "[[rule]]\n\
             toolName = \"run_shell_command\"\n\
             commandPrefix = {:#}\n\
             decision = \"allow\"\n\
             priority = 100\n\n\
             [[rule]]\n\
             toolName = \"activate_skill\"\n\
             argsPattern = '\"name\":\"acc\"'\n\
             decision = \"allow\"\n\
             priority = 100\n",
            json!(prefixes)
        );
        wiring
            .artifacts
            .push(Artifact::file(site.root.join("policies/acc.toml"), policy).revocable());
        let rules = prefixes
            .iter()
            .map(|prefix| format!("run_shell_command({prefix})"));
        wiring.allow_rules = rules.chain(["activate_skill(acc)".to_owned()]).collect();
    }
    wiring
}

pub(super) fn findings(site: &Site) -> Vec<Finding> {
    let file = site.root.join(SETTINGS);
    let settings = acc_installer::read(&file, Format::Jsonc).unwrap_or_default();
    let mut advice = Vec::new();
    let hooks = &settings["hooksConfig"];
    if hooks["enabled"] == false {
        advice.push(crate::wiring::switched_off("hooksConfig.enabled", &file));
    }
    if hooks["disabled"]
        .as_array()
        .is_some_and(|names| names.contains(&json!("acc")))
    {
        advice.push(crate::wiring::switched_off("hooksConfig.disabled", &file));
    }
    let file = site.root.join("extensions/extension-enablement.json");
    let enablement = acc_installer::read(&file, Format::Json).unwrap_or_default();
    let places = enablement["acc"]["overrides"]
        .as_array()
        .into_iter()
        .flatten();
    advice.extend(
        places
            .filter_map(|place| place.as_str()?.strip_prefix('!'))
            .map(|place| {
                Finding::new(
                    "client_setting",
                    format!("the `acc` extension is disabled in `{place}`"),
                    "run `gemini extensions enable acc`",
                )
            }),
    );
    if settings["security"]["toolSandboxing"] == true {
        advice.push(Finding::new(
            "client_setting",
            "`security.toolSandboxing` keeps `acc` from writing, and takes no grant in advance",
            format!(
                "when the client asks, let the command write `{}`",
                site.workspaces
            ),
        ));
    }
    advice
}
