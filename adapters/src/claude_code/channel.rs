//! The channel route. The client loads a channel only when it is started with a flag, so a shim
//! that comes first on `PATH` starts it through `acc-bootstrap`.

use std::ffi::OsString;
use std::path::Path;

use acc_installer::{Artifact, Entry, Format};
use semver::Version;
use serde_json::{Value, json};

use super::PROFILE;
use super::wiring::PLUGIN;
use crate::{ChannelRoute, Site, shell_word};

const FLAG: &str = "--dangerously-load-development-channels";

/// With one of these first, or one of those options anywhere, no interactive session starts.
const SUBCOMMANDS: &str = "accept-program agents attach auth auto-mode doctor gateway import install \
    kill logs mcp plugin plugins purge remote-control respawn rm setup-token stop ultrareview \
    update upgrade";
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

fn flag(arguments: &[OsString]) -> Option<String> {
    let words = || {
        arguments
            .iter()
            .map(|word| word.to_str().unwrap_or_default())
    };
    let is_session = !words()
        .take(1)
        .any(|word| SUBCOMMANDS.split(' ').any(|known| known == word))
        && !words().any(|word| OPTIONS.contains(&word) || word.starts_with(FLAG));
    // The flag takes any number of values, and only with `=` leaves a prompt after it alone.
    is_session.then(|| format!("{FLAG}=plugin:{PLUGIN}"))
}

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

    // Plain POSIX, which starts no process. The directory moves to the front, and is there once.
    let shims = shell_word(&channel.shims);
    let block = format!(
        "# `acc install --delivery off` or `acc uninstall` removes this block.\n\
         PATH=\":$PATH:\"\n\
         case $PATH in *:{shims}:*) PATH=${{PATH%%:{shims}:*}}:${{PATH#*:{shims}:}} ;; esac\n\
         PATH={shims}${{PATH%:}}\n\
         export PATH"
    );
    let edit =
        |file| Artifact::entries(file, Format::Shell, [Entry::block("acc", &block)]).revocable();
    artifacts.extend(channel.shell_files.iter().map(edit));
    artifacts
}
