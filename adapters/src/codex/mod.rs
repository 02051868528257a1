//! This is the adapter for Codex.

mod daemon;
mod hooks;
mod patch;
mod profile;
mod wiring;

use acc_core::Environment;
use acc_installer::Format;

use crate::{Adapter, Profile, RunningClient};
use profile::{CONFIG_FILE, DIALECT, PROFILE};

pub(crate) static ADAPTER: Adapter = Adapter {
    find_running,
    findings: wiring::findings,
    placeholders: hooks::placeholders,
    mcp_config: |root, _| Some((root.join(CONFIG_FILE), Format::Toml)),
    transport: Some(&daemon::DaemonQueue),
    ..Adapter::with_command_hooks(&PROFILE, &DIALECT, wiring::wiring)
};

/// Finds the client as usual, and notes whether it is the daemon that runs many sessions.
fn find_running(profile: &Profile, environment: &Environment) -> RunningClient {
    let mut running = profile.find_among_ancestors(environment);
    if let Some(process) = &running.process {
        running.is_shared = process.arguments().iter().any(|word| word == "app-server");
    }
    running
}
