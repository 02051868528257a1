//! A hook file, the script that it names, and the skill. No file of the user's is edited.
//!
//! With no client to try anything on, the hooks keep the one form that is reported to work.

use acc_installer::Artifact;
use serde_json::{Map, json};

use super::{DIALECT, Grok};
use crate::hook::EventKind;
use crate::wiring::Subscription;
use crate::{Site, Wiring, shell_word};

pub(super) fn wiring(site: &Site) -> Wiring {
    let script = site.root.join("hooks/acc-hook.sh");
    let word = quoted(&script.to_string_lossy());
    let entry = |mut each: Subscription| {
        let (label, timeout) = match each.kind {
            EventKind::SessionStart => ("sessionStart", 15),
            EventKind::BeforeTurn => ("beforeTurn", 30),
            EventKind::Stop => ("finish", 60),
            EventKind::SessionEnd => ("sessionEnd", 10),
            EventKind::BeforeTool | EventKind::AfterTool | EventKind::Heartbeat => ("guard", 10),
        };
        // A session outlives an uninstall, and without its script `sh` may exit 2, which denies.
        let command = format!("sh {word} {label} || true");
        each.matcher = each.matcher.map(|_| DIALECT.tool_names());
        let handler = json!({"type": "command", "command": command, "timeout": timeout});
        (each.event.to_owned(), json!([each.group(&handler)]))
    };
    let hooks = json!({
        "description": "Coordination with other coding sessions",
        "hooks": DIALECT.subscriptions().map(entry).collect::<Map<_, _>>(),
    });
    Wiring {
        artifacts: vec![
            site.json_file("hooks/acc.json", &hooks),
            Artifact::program(script, format!("#!/bin/sh\n{}\n", site.hook_line(&Grok))),
            site.skill("skills/acc"),
        ],
        ..Wiring::default()
    }
}

/// `path` in double quotes, unless it has a character that is special inside them.
fn quoted(path: &str) -> String {
    if path.contains(['"', '$', '`', '\\']) {
        shell_word(path)
    } else {
        format!("\"{path}\"")
    }
}
