//! This module sets up Claude Code's channel route. The client loads a *channel*, an MCP server that
//! may start a turn, only when given a flag. So a *shim*, a script named `claude`, is put first on
//! `PATH`. It runs our program `acc-bootstrap`, which starts the real client with that flag.

use std::ffi::OsString;
use std::path::Path;

use acc_core::text::shell_word;
use acc_installer::{Artifact, Entry, Format};
use semver::Version;
use serde_json::{Value, json};

use super::profile::{PLUGIN_ID, PROFILE};
use crate::{ChannelRoute, Site};

const FLAG: &str = "--dangerously-load-development-channels";

/// The client starts no interactive session if one of these is its first argument.
const SUBCOMMANDS: &str = "accept-program agents attach auth auto-mode doctor gateway import install \
    kill logs mcp plugin plugins purge remote-control respawn rm setup-token stop ultrareview \
    update upgrade";

/// The client starts no interactive session if one of these is among its arguments.
const OPTIONS: [&str; 7] = ["-p", "--print", "-h", "--help", "-v", "--version", "--bare"];

pub(super) static ROUTE: ChannelRoute = ChannelRoute {
    minimum: Version::new(2, 1, 258),
    flag,
    name: "claude-channel",
    capability: "claude/channel",
    notification,
};

fn notification(wake: &str, message_id: &str) -> Value {
    let params = json!({"content": wake, "meta": {"message_id": message_id}});
    json!({"jsonrpc": "2.0", "method": "notifications/claude/channel", "params": params})
}

/// Returns the flag to add, or `None` if the arguments have it already or start no interactive session.
fn flag(arguments: &[OsString]) -> Option<String> {
    for (index, argument) in arguments.iter().enumerate() {
        // An argument that is not UTF-8 cannot be a subcommand or an option.
        let word = argument.to_str().unwrap_or_default();
        let is_subcommand = index == 0 && SUBCOMMANDS.split(' ').any(|known| known == word);
        if is_subcommand || OPTIONS.contains(&word) || word.starts_with(FLAG) {
            return None;
        }
    }
    // The flag takes any number of values, so without `=` it would swallow a prompt that follows.
    Some(format!("{FLAG}=plugin:{PLUGIN_ID}"))
}

/// Returns the MCP server's entry, the shim, and a block of lines for each of the shell's start-up
/// files. It returns nothing unless the user chose this route.
pub(super) fn artifacts(site: &Site) -> Vec<Artifact> {
    let Some(channel) = &site.channel else {
        return Vec::new();
    };
    let servers = json!({"mcpServers": {"acc": {"command": channel.server, "args": []}}});
    let shim =
        include_str!("shim.sh").replace("/path/to/acc-bootstrap", &shell_word(&channel.bootstrap));
    let mut artifacts = vec![
        site.json_file("skills/acc/.mcp.json", &servers),
        Artifact::program(Path::new(&channel.shims).join(PROFILE.command), shim),
    ];

    // The block moves the shim's directory to the front of `PATH`, so that running it twice does
    // not list the directory twice. It starts no process, so it does not slow a new shell.
    let shims = shell_word(&channel.shims);
    let block = format!(
        "# `acc install --delivery off` or `acc uninstall` removes this block.\n\
         PATH=\":$PATH:\"\n\
         case $PATH in *:{shims}:*) PATH=${{PATH%%:{shims}:*}}:${{PATH#*:{shims}:}} ;; esac\n\
         PATH={shims}${{PATH%:}}\n\
         export PATH"
    );
    for file in &channel.shell_files {
        let entries = [Entry::block("acc", &block)];
        artifacts.push(Artifact::entries(file, Format::Shell, entries).revocable());
    }
    artifacts
}
