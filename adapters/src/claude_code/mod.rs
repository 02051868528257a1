//! This is the adapter for Claude Code.

mod channel;
mod inbox;
mod profile;
mod wiring;

use std::path::{Path, PathBuf};

use acc_core::Environment;
use acc_installer::Format;
use acc_platform::process::Process;
use semver::Version;

use crate::{Adapter, Profile, RunningClient};
use profile::{DIALECT, PROFILE};

pub(crate) static ADAPTER: Adapter = Adapter {
    find_running,
    findings: wiring::findings,
    mcp_config: |root, home| Some((state_file(root, home), Format::Json)),
    transport: Some(&inbox::InboxSocket),
    channel_route: Some(&channel::ROUTE),
    ..Adapter::with_command_hooks(&PROFILE, &DIALECT, wiring::wiring)
};

/// Returns `.claude.json`, which is beside the default config directory but inside any other.
fn state_file(root: &Path, home: &Path) -> PathBuf {
    let is_default = root == home.join(PROFILE.config_directory.in_home);
    let directory = if is_default { home } else { root };
    directory.join(".claude.json")
}

/// Takes the process and the version from the variables that the client gives its hooks. If one is
/// missing or malformed, it falls back on the hook's parent processes and their files.
fn find_running(profile: &Profile, environment: &Environment) -> RunningClient {
    let process = match environment.text("CLAUDE_PID").map(str::parse) {
        Some(Ok(pid)) => Process::find(pid),
        _ => None,
    };
    let process = process.or_else(|| profile.find_among_ancestors(environment).process);
    let mut version = announced_version(environment);
    if version.is_none()
        && let Some(program) = process.as_ref().and_then(Process::executable)
    {
        version = profile.version_of(&program);
    }
    RunningClient {
        process,
        is_shared: false,
        version,
    }
}

/// Reads the version from a value like `claude-code_2-1-358_harness`. Any other value gives none.
fn announced_version(environment: &Environment) -> Option<Version> {
    let agent = environment.text("AI_AGENT")?.strip_prefix("claude-code_")?;
    agent.split('_').next()?.replacen('-', ".", 2).parse().ok()
}
