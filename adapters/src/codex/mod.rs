//! This is the adapter for Codex.
//!
//! Our hooks are appended to the user's own. Codex runs a hook only once the user has
//! approved it, and remembers that by the hook's definition, file and position. Installing a plugin
//! would spare us that edit, but the user would have to approve it again whenever the skill changed.

mod daemon;
mod hooks;
mod profile;
mod switches;

use acc_core::{Environment, Finding};
use acc_installer::{Artifact, Entry, Format};
use serde_json::{Value, json};

use crate::wiring::{ALLOWED_COMMANDS, is_plain_word, shell_word};
use crate::{Adapter, InputRewrite, Profile, RunningClient, Site, Wiring, settings};
use hooks::HookFile;
use profile::{CONFIG_FILE, DIALECT, HOOKS_FILE, PROFILE};

const UNLOAD_DELAY: &str = "thread_unload_delay_secs";
const WAKE_COST: &str = "Codex will also end a thread as soon as you leave it, not a minute later.";

pub(crate) static ADAPTER: Adapter = Adapter {
    shell_variables: &["CODEX_SESSION_ID", "CODEX_THREAD_ID"],
    find_running,
    one_shot_arguments: &["exec", "e", "review"],
    naming_arguments: &[
        "-p",
        "--profile",
        "-C",
        "--cd",
        "--add-dir",
        "resume",
        "fork",
    ],
    reports_compaction: true,
    input_rewrite: Some(InputRewrite {
        needs_allow: true,
        ..InputRewrite::UPDATED_INPUT
    }),
    findings,
    switches: switches::findings,
    placeholders: hooks::placeholders,
    mcp_config: |root, _| Some((root.join(CONFIG_FILE), Format::Toml)),
    wake_cost: Some(WAKE_COST),
    transport: Some(&daemon::DaemonQueue),
    ..Adapter::with_command_hooks(&PROFILE, &DIALECT, wiring)
};

/// Finds the client among the hook's parent processes, and notes whether it is `codex app-server`,
/// the background process that many sessions share.
fn find_running(profile: &Profile, environment: &Environment) -> RunningClient {
    let mut running = profile.find_among_ancestors(environment);
    if let Some(process) = &running.process {
        running.is_shared = process.arguments().iter().any(|word| word == "app-server");
    }
    running
}

fn wiring(site: &Site) -> Wiring {
    let mut entries = Vec::new();
    for &(event, kind, _) in DIALECT.events {
        for group in hooks::groups(site, kind) {
            let entry = Entry::element(&["hooks", event], group);
            // The hook's path marks the entry as ours, so that it is recognised even after the user edits it.
            entries.push(entry.marked(&[&shell_word(&site.hook)]));
        }
    }
    let mut wiring = Wiring::new([site.skill("skills/acc")]);
    let hooks = HookFile::choose(site);
    if hooks.format == Format::Json {
        let artifact = Artifact::entries(hooks.path, Format::Json, entries.drain(..));
        wiring.artifacts.push(artifact);
    }

    // Codex never applies an allow rule to a program whose path needs shell quotes, so none is written.
    if site.allow_rules && is_plain_word(&site.command) {
        let pattern = json!([site.command, ALLOWED_COMMANDS]).to_string();
        let pattern = pattern.replace("\",", "\", ");
        let rule = format!("prefix_rule(pattern = {pattern}, decision = \"allow\")");
        let file = Artifact::file(site.root.join("rules/acc.rules"), format!("{rule}\n"));
        // `revocable` means that an update does not put the file back if the user has deleted it.
        wiring.artifacts.push(file.revocable());
        wiring.allow_rules.push(rule);
    }

    // If the file cannot be read, the installer reports that, with the lines to add by hand.
    let (file, hook_count) = (site.root.join(CONFIG_FILE), entries.len());
    let config = settings::read(&file, Format::Toml);
    if let Some(grant) = sandbox_grant(site, &config) {
        entries.push(grant);
        wiring.opens_sandbox = true;
    }
    // The daemon keeps a thread for a minute after its terminal has left it, and would run a wake
    // there with nobody watching. A delay that the user has chosen is left alone.
    if site.allows_wakes && config.get(UNLOAD_DELAY).is_none_or(|delay| delay == 0) {
        let entry = Entry::member(&[UNLOAD_DELAY], 0);
        let effect = format!(
            "`{UNLOAD_DELAY} = 0` goes with wakes. {WAKE_COST} \
             `acc install --adapter codex --delivery off` turns both off."
        );
        wiring.side_effects.push((entry.clone(), effect));
        entries.push(entry);
    }
    if !entries.is_empty() {
        let artifact = Artifact::entries(file, Format::Toml, entries);
        wiring.artifacts.push(artifact.revocable_after(hook_count));
    }
    wiring
}

/// Returns the entry that lets the sandbox write the stores. Codex ignores `writable_roots` once the user
/// selects a *permission profile*, a named set of sandbox rules, so the entry then goes in that profile. A
/// built-in profile cannot be edited, so this returns `None` for one, and the user must select another.
fn sandbox_grant(site: &Site, config: &Value) -> Option<Entry> {
    let path = site.workspaces.as_str();
    let Some(profile) = config["default_permissions"].as_str() else {
        let roots = ["sandbox_workspace_write", "writable_roots"];
        return Some(Entry::element(&roots, path));
    };
    let is_users_own = config["permissions"][profile].is_object();
    is_users_own.then(|| Entry::member(&["permissions", profile, "filesystem", path], "write"))
}

fn findings(site: &Site) -> Vec<Finding> {
    let (config_file, hooks_file) = (site.root.join(CONFIG_FILE), site.root.join(HOOKS_FILE));
    let Ok(config) = acc_installer::read(&config_file, Format::Toml) else {
        // A file that cannot be read is reported with the switches.
        return Vec::new();
    };
    let hooks = settings::read(&hooks_file, Format::Json);
    let mut findings = Vec::from_iter(hooks::untrusted(site, &config));
    findings.extend(hooks::second_file(site));
    let effect = "none of its hooks run";
    findings.extend(settings::unreadable(&hooks_file, Format::Json, effect));
    findings.extend(settings::byte_order_mark(&hooks_file));
    if let Some(top) = hooks.as_object()
        && top.keys().any(|key| key != "hooks" && key != "description")
    {
        let file = hooks_file.display();
        let problem = format!("the client rejects all of `{file}` for an unknown key");
        let next_step = "keep only `hooks` and `description` at its top level";
        findings.push(Finding::new("hooks_unknown_key", problem, next_step));
    }
    if sandbox_grant(site, &config).is_none() {
        let workspaces = &site.workspaces;
        let problem = "`default_permissions` selects a built-in profile, so an `acc` command that \
                       no rule allows cannot write";
        let next_step = format!(
            "select a profile of your own that extends it, and run `acc install` again to let it \
             write `{workspaces}`"
        );
        findings.push(Finding::new("sandbox_blocks_writes", problem, next_step));
    }
    findings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_subcommand_makes_a_one_shot_run() {
        for (line, is_one_shot) in [
            ("codex review", true),
            ("codex --oss e hello", true),
            ("codex --profile=fast exec resume --last", true),
            ("codex --profile review", false),
            ("codex -C exec", false),
            ("codex resume review", false),
        ] {
            let arguments: Vec<_> = line.split(' ').map(Into::into).collect();
            assert_eq!(
                ADAPTER.has_one_shot_argument(&arguments),
                is_one_shot,
                "{line}"
            );
        }
    }
}
