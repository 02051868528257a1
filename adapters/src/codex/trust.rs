//! Reads Codex's record of which hooks the user trusts. Writing it is the user's act, never ours.
//!
//! A record is keyed by a hook's file, event and position, and holds the hash of its definition.

use std::path::PathBuf;

use acc_core::Finding;
use acc_installer::{Format, Placeholder};
use fs_err as fs;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::DIALECT;
use super::wiring::{CONFIG, HOOKS, group};
use crate::Site;
use crate::wiring::Subscription;

/// Names our hooks that are installed and that the client skips, which it does without a word.
pub(super) fn findings(site: &Site, config: &Value) -> Option<Finding> {
    let hooks = acc_installer::read(&site.root.join(HOOKS), Format::Json).ok()?;
    let is_skipped = |each: &Subscription| {
        position(site, &hooks, each).is_some_and(|index| {
            let hash = hash(each.event, &group(site, each));
            let mut records = records(site, config, each.event, index);
            !records.any(|record| record["trusted_hash"] == hash && record["enabled"] != false)
        })
    };
    let skipped: Vec<_> = DIALECT
        .subscriptions()
        .filter(is_skipped)
        .map(|each| each.event)
        .collect();
    let which = match skipped.len() {
        0 => return None,
        all if all == DIALECT.events.len() => String::new(),
        _ => format!(" for {}", skipped.join(", ")),
    };
    Some(Finding::new(
        "client_setting",
        format!("acc's hooks{which} are not trusted or not enabled, so they do not run"),
        "start `codex` and trust them when it asks, or in `/hooks`",
    ))
}

/// Removing a group moves up those after it, and a hook that has moved is no longer trusted. Where
/// that would switch off a hook of the user's, an empty group keeps the place.
pub(super) fn placeholders(site: &Site) -> Vec<Placeholder> {
    let path = site.root.join(HOOKS);
    let hooks = acc_installer::read(&path, Format::Json).unwrap_or_default();
    let config = acc_installer::read(&site.root.join(CONFIG), Format::Toml).unwrap_or_default();
    let shields_a_trusted_hook = |each: &Subscription| {
        let groups = hooks["hooks"][each.event].as_array().map_or(0, Vec::len);
        let mut later = position(site, &hooks, each).map_or(0..0, |ours| ours + 1..groups);
        later.any(|index| records(site, &config, each.event, index).next().is_some())
    };
    let placeholder = |each: Subscription| Placeholder {
        path: path.clone(),
        at: vec!["hooks".to_owned(), each.event.to_owned()],
        value: json!({"hooks": []}),
    };
    DIALECT
        .subscriptions()
        .filter(shields_a_trusted_hook)
        .map(placeholder)
        .collect()
}

fn position(site: &Site, hooks: &Value, subscription: &Subscription) -> Option<usize> {
    let ours = group(site, subscription);
    let groups = hooks["hooks"][subscription.event].as_array()?;
    groups.iter().position(|group| *group == ours)
}

/// The records of one group's hooks. The client resolves links in `CODEX_HOME`, but not in its default.
fn records<'a>(
    site: &Site,
    config: &'a Value,
    event: &str,
    group: usize,
) -> impl Iterator<Item = &'a Value> {
    let roots = [Some(site.root.clone()), fs::canonicalize(&site.root).ok()];
    let prefix = |root: PathBuf| {
        format!(
            "{}:{}:{group}:",
            root.join(HOOKS).display(),
            snake_case(event)
        )
    };
    let prefixes: Vec<_> = roots.into_iter().flatten().map(prefix).collect();
    let records = config["hooks"]["state"].as_object().into_iter().flatten();
    records
        .filter(move |(key, _)| prefixes.iter().any(|prefix| key.starts_with(prefix)))
        .map(|(_, record)| record)
}

/// The hash of a group with one hook: of its compact JSON, with sorted keys and defaults filled in.
fn hash(event: &str, group: &Value) -> String {
    let mut definition = group.clone();
    definition["event_name"] = snake_case(event).into();
    definition["hooks"][0]["async"] = false.into();
    definition.sort_all_objects();
    format!(
        "sha256:{}",
        hex::encode(Sha256::digest(definition.to_string()))
    )
}

fn snake_case(event: &str) -> String {
    let mut name = String::new();
    for letter in event.chars() {
        if letter.is_uppercase() && !name.is_empty() {
            name.push('_');
        }
        name.push(letter.to_ascii_lowercase());
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_the_one_that_the_client_computes() {
        let handler = json!({"type": "command", "command": "acc hook codex", "timeout": 5});
        assert_eq!(
            hash(
                "PreToolUse",
                &json!({"matcher": "Bash", "hooks": [handler]})
            ),
            "sha256:6f28af3b0efc887311b1648b99e05716ee07cff3dcd2caba05acda1db9af9202"
        );
    }
}
