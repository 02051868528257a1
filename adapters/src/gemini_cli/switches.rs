//! This module finds the settings and variables with which our hooks do not work in Gemini CLI.

use acc_core::Finding;
use acc_installer::Format;
use serde_json::{Value, json};

use crate::layers::{Layer, check_switch, deciding};
use crate::{Site, Start};

const SYSTEM_FILE: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

pub(super) fn findings(site: &Site, start: Start) -> Vec<Finding> {
    let layers = layers(site, start);
    let mut findings = Vec::from_iter(check_switch(&layers, &["hooksConfig", "enabled"], false));
    // The lists of all the files are joined.
    for layer in &layers {
        let disabled = layer.get(&["hooksConfig", "disabled"]).as_array();
        if disabled.is_some_and(|names| names.contains(&json!("acc"))) {
            findings.push(layer.hooks_disabled("hooksConfig.disabled"));
        }
    }
    // This sandbox holds the whole client, hooks included. A container lacks our programs, and the
    // profile for macOS does not let them write the data home.
    if let Some(setting) = sandbox_setting(&layers, start) {
        let problem = format!("{setting} puts acc's hooks in a sandbox, away from its data");
        let next_step = "turn that off, and start the client without `--sandbox`";
        findings.push(Finding::new("hooks_disabled", problem, next_step));
    }
    findings
}

fn layers(site: &Site, start: Start) -> Vec<Layer> {
    let environment = start.environment;
    let system = environment.absolute_path("GEMINI_CLI_SYSTEM_SETTINGS_PATH");
    let system = system.unwrap_or_else(|| start.system_path(SYSTEM_FILE));
    let defaults = environment.absolute_path("GEMINI_CLI_SYSTEM_DEFAULTS_PATH");
    let defaults = defaults.unwrap_or_else(|| system.with_file_name("system-defaults.json"));

    let mut layers = vec![Layer::managed(&system, Format::Jsonc)];
    if let Some(here) = start.directories.first()
        && here.join(".gemini") != site.root
    {
        let file = here.join(".gemini/settings.json");
        layers.push(Layer::read(&file, Format::Jsonc));
    }
    layers.push(Layer::read(&site.root.join("settings.json"), Format::Jsonc));
    layers.push(Layer::managed(&defaults, Format::Jsonc));
    layers
}

/// Names the variable or the setting that turns the sandbox on, if one does.
fn sandbox_setting(layers: &[Layer], start: Start) -> Option<String> {
    if let Some(value) = start.environment.text("GEMINI_SANDBOX") {
        return is_on(value).then(|| "the variable `GEMINI_SANDBOX`".to_owned());
    }
    let layer = deciding(layers, &["tools", "sandbox"])?;
    let is_sandboxed = match layer.get(&["tools", "sandbox"]) {
        Value::String(command) => is_on(command),
        other => *other == true || other["enabled"] == true,
    };
    is_sandboxed.then(|| format!("`tools.sandbox` in `{}`", layer.file.display()))
}

fn is_on(value: &str) -> bool {
    !matches!(value.trim().to_lowercase().as_str(), "" | "0" | "false")
}
