//! Doctor's section on other copies of `acc`: on `PATH`, and in the clients' MCP settings.

use std::io::Read;
use std::path::Path;

use acc_adapters::programs_on_path;
use fs_err as fs;
use serde_json::{Value, json};

use super::{Finding, Section};
use crate::context::Context;
use crate::product;
use crate::setup::Home;

pub(super) fn diagnose(home: &Home, context: &Context) -> Section {
    let ours = context.layout.entry_point(product::COMMAND);
    let mut section = Section::default();
    let (mut seen, mut others) = (Vec::new(), Vec::new());
    for program in programs_on_path(product::COMMAND, &context.environment) {
        let Some(file) = fs::canonicalize(&program)
            .ok()
            .filter(|file| !seen.contains(file))
        else {
            continue;
        };
        if file != ours {
            let is_launcher = is_launcher(&file);
            let verdict = if is_launcher {
                "starts the active runtime"
            } else {
                "is not this installation's"
            };
            section.lines.push(format!(
                "another acc on PATH: {}, which {verdict}",
                home.show(&program)
            ));
            if seen.is_empty() && !is_launcher {
                section.findings.push(Finding::new(
                    format!(
                        "`{}` is the first `acc` on PATH, and {verdict}",
                        program.display()
                    ),
                    format!(
                        "remove it, or put `{}` before it",
                        ours.parent().unwrap_or(&ours).display()
                    ),
                ));
            }
            others.push(program.display().to_string());
        }
        seen.push(file);
    }
    section.findings.extend(servers(home, context));
    section.data = json!(others);
    section
}

/// MCP entries that bypass the launcher, and so would run old code on the stores, or nothing.
fn servers(home: &Home, context: &Context) -> Vec<Finding> {
    let ours = context.layout.entry_point(product::MCP);
    let is_stray = |command: &&Path| {
        let is_in_generation = command.starts_with(context.layout.runtime().join("generations"));
        let is_another = command.is_absolute()
            && command.ends_with(product::MCP)
            && !fs::canonicalize(command).is_ok_and(|file| file == ours || is_launcher(&file));
        is_in_generation || is_another
    };
    let configs = acc_adapters::ALL
        .iter()
        .filter_map(|adapter| adapter.mcp_config(&home.root_of(*adapter), &home.path));
    let mut findings = Vec::new();
    for (file, format) in configs {
        // A client starts no server from a file that does not parse.
        let settings = acc_installer::read(&file, format).unwrap_or_default();
        findings.extend(
            commands(&settings)
                .into_iter()
                .filter(is_stray)
                .map(|command| {
                    Finding::new(
                        format!(
                            "`{}` starts `{}`, which updates do not keep current",
                            file.display(),
                            command.display()
                        ),
                        format!("change that entry's command to `{}`", ours.display()),
                    )
                }),
        );
    }
    findings
}

/// Every `command` in a client's settings, which may list servers for each project too.
fn commands(settings: &Value) -> Vec<&Path> {
    let members = settings
        .as_object()
        .into_iter()
        .flat_map(|table| table.values());
    let own = settings["command"].as_str().map(Path::new);
    own.into_iter().chain(members.flat_map(commands)).collect()
}

/// Whether it is the launcher as cargo installs it, or npm's script for it. It is never run to find out.
fn is_launcher(file: &Path) -> bool {
    let mut head = String::new();
    file.with_file_name("acc-runtime").is_file()
        || fs::File::open(file).is_ok_and(|file| {
            file.take(4096).read_to_string(&mut head).is_ok() && head.contains("--entry-point=")
        })
}
