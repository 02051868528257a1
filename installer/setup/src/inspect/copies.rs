//! Finds other copies of `acc` on `PATH` and in the clients' MCP settings, which updates would miss.

use std::path::Path;

use acc_adapters::programs_on_path;
use acc_core::Finding;
use acc_platform::files;
use fs_err as fs;
use serde::Serialize;
use serde_json::Value;

use crate::Home;

/// An `acc` on `PATH` that is not this data home's launcher. In JSON it is just its path.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct OtherCopy {
    /// Its place on `PATH`.
    pub path: String,
    /// Whether it is a launcher too, and so starts the active runtime.
    #[serde(skip)]
    pub is_launcher: bool,
}

/// Returns the other copies on `PATH`, and a finding for each copy that would run in place of ours.
pub fn inspect_copies(home: &Home) -> (Vec<OtherCopy>, Vec<Finding>) {
    let layout = home.machine.layout;
    let (mut seen, mut copies, mut findings) = (Vec::new(), Vec::new(), Vec::new());
    for program in programs_on_path("acc", home.machine.environment) {
        let file = match fs::canonicalize(&program) {
            Ok(file) if !seen.contains(&file) => file,
            // The program has just vanished, or is another name for one that was seen already.
            _ => continue,
        };
        if file != layout.entry_point("acc") {
            let (path, is_launcher) = (program.display().to_string(), is_launcher(&file));
            if seen.is_empty() && !is_launcher {
                let launchers = layout.launchers.display();
                findings.push(Finding::new(
                    "shadowed_on_path",
                    format!("`{path}` is the first `acc` on PATH, and is not this installation's"),
                    format!("remove it, or put `{launchers}` before it"),
                ));
            }
            copies.push(OtherCopy { path, is_launcher });
        }
        seen.push(file);
    }
    findings.extend(check_mcp_servers(home));
    (copies, findings)
}

/// Finds the MCP entries that bypass the launcher, and so would run old code or none at all.
fn check_mcp_servers(home: &Home) -> Vec<Finding> {
    let layout = home.machine.layout;
    let ours = layout.entry_point("acc-mcp");
    let mut findings = Vec::new();
    for adapter in acc_adapters::ALL {
        let Some((file, format)) = adapter.mcp_config(&home.root_of(adapter), &home.path) else {
            continue;
        };
        // A client starts no server from a file that does not parse, so that counts as empty.
        let settings = acc_installer::read(&file, format).unwrap_or_default();
        for command in commands_in(&settings) {
            let is_other_server = command.is_absolute()
                && command.ends_with("acc-mcp")
                && !fs::canonicalize(command).is_ok_and(|real| real == ours || is_launcher(&real));
            if is_other_server || command.starts_with(&layout.generations) {
                let (file, command) = (file.display(), command.display());
                findings.push(Finding::new(
                    "mcp_bypasses_launcher",
                    format!("`{file}` starts `{command}`, which updates do not keep current"),
                    format!("change that entry's command to `{}`", ours.display()),
                ));
            }
        }
    }
    findings
}

/// Lists every `command` at any depth, because settings may have servers for each project too.
fn commands_in(settings: &Value) -> Vec<&Path> {
    let mut commands = Vec::from_iter(settings["command"].as_str().map(Path::new));
    if let Some(members) = settings.as_object() {
        commands.extend(members.values().flat_map(commands_in));
    }
    commands
}

/// Returns whether `file` is a launcher from cargo, or npm's script for one, without running it.
fn is_launcher(file: &Path) -> bool {
    // A file that cannot be read counts as another program.
    let start = files::read_start(file, 4096).unwrap_or_default();
    file.with_file_name("acc-runtime").is_file()
        || str::from_utf8(&start).is_ok_and(|script| script.contains("--entry-point="))
}
