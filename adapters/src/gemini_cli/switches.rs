//! This module finds the settings and variables with which our hooks do not work in Gemini CLI.

use std::path::Path;

use acc_core::Finding;
use acc_installer::Format;
use serde_json::{Value, json};

use crate::layers::{Layer, check_switch, check_syntax, deciding};
use crate::{Site, Start, settings};

const FORMAT: Format = Format::CommentedJson;
const SYSTEM_FILE: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/GeminiCli/settings.json"
} else {
    "/etc/gemini-cli/settings.json"
};

pub(super) fn findings(site: &Site, start: Start) -> Vec<Finding> {
    let layers = layers(site, start);
    let mut findings = check_syntax(&layers, "the client does not start");
    for layer in &layers {
        findings.extend(settings::byte_order_mark(&layer.file));
        findings.extend(check_blank(&layer.file));
    }
    findings.extend(check_switch(&layers, &["hooksConfig", "enabled"], false));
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

/// Reports a file with nothing in it, which we read as having no settings but the client rejects.
fn check_blank(file: &Path) -> Option<Finding> {
    // Only a regular file is opened, since a pipe would block. One that cannot be read has its finding.
    if !file.is_file() || !fs_err::read(file).ok()?.trim_ascii().is_empty() {
        return None;
    }
    let problem = format!(
        "`{}` is empty, so the client does not start",
        file.display()
    );
    Some(Finding::new(
        "settings_unreadable",
        problem,
        "write `{}` in it",
    ))
}

fn layers(site: &Site, start: Start) -> Vec<Layer> {
    let environment = start.environment;
    let system = environment.absolute_path("GEMINI_CLI_SYSTEM_SETTINGS_PATH");
    let system = system.unwrap_or_else(|| start.system_path(SYSTEM_FILE));
    let defaults = environment.absolute_path("GEMINI_CLI_SYSTEM_DEFAULTS_PATH");
    let defaults = defaults.unwrap_or_else(|| system.with_file_name("system-defaults.json"));

    let mut layers = vec![Layer::managed(&system, FORMAT)];
    if let Some(here) = start.directories.first()
        && here.join(".gemini") != site.root
    {
        let file = here.join(".gemini/settings.json");
        layers.push(Layer::read(&file, FORMAT));
    }
    layers.push(Layer::read(&site.root.join("settings.json"), FORMAT));
    layers.push(Layer::managed(&defaults, FORMAT));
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
