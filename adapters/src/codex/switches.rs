//! This module finds the settings with which Codex runs no hook of the user's, and so none of ours.

use std::path::Path;

use acc_core::Finding;
use acc_installer::Format;

use super::profile::CONFIG_FILE;
use crate::layers::{Layer, check_switch, check_syntax};
use crate::{Site, Start};

pub(super) fn findings(site: &Site, start: Start) -> Vec<Finding> {
    let system = start.system_path("/etc/codex");
    let user = Layer::read(&site.root.join(CONFIG_FILE), Format::Toml);
    let requirements = Layer::managed(&system.join("requirements.toml"), Format::Toml);
    let mut layers = vec![requirements];
    let mut findings = Vec::from_iter(check_switch(&layers, &["allow_managed_hooks_only"], true));

    let managed = system.join("managed_config.toml");
    layers.push(Layer::managed(&managed, Format::Toml));
    let mut directories = start.directories.iter();
    if directories.any(|directory| is_trusted(directory, &user)) {
        for directory in start.directories {
            let file = directory.join(".codex").join(CONFIG_FILE);
            layers.push(Layer::read(&file, Format::Toml));
        }
    }
    layers.push(user);
    layers.push(Layer::managed(&system.join(CONFIG_FILE), Format::Toml));
    findings.extend(check_syntax(&layers, "the client does not start"));
    for feature in ["hooks", "codex_hooks"] {
        findings.extend(check_switch(&layers, &["features", feature], false));
    }
    findings
}

/// Returns whether the user trusts a project, without which the client ignores its settings.
fn is_trusted(directory: &Path, user: &Layer) -> bool {
    user.get(&["projects", &directory.to_string_lossy(), "trust_level"]) == "trusted"
}
