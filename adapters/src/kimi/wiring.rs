//! Tables at the end of the user's `config.toml`. There is no allow rule: the client matches one
//! against a whole command line, so it would also approve whatever follows `acc … &&`.

use acc_core::Finding;
use acc_installer::{Artifact, Entry, Format};
use serde_json::{Map, json};

use super::{DIALECT, Kimi};
use crate::wiring::{Subscription, TIMEOUT_SECONDS};
use crate::{Site, Wiring, shell_word};

const CONFIG: &str = "config.toml";

/// With any other key in any hook, the client ignores them all.
const KEYS: [&str; 4] = ["event", "matcher", "command", "timeout"];

pub(super) fn wiring(site: &Site) -> Wiring {
    let entry = |each: Subscription| {
        let values = [
            json!(each.event),
            json!(each.matcher),
            json!(site.hook_line(&Kimi)),
            json!(TIMEOUT_SECONDS),
        ];
        let pairs = KEYS.map(str::to_owned).into_iter().zip(values);
        let hook: Map<_, _> = pairs.filter(|(_, value)| !value.is_null()).collect();
        Entry::element(&["hooks"], hook).marked(&[&shell_word(&site.hook), each.event])
    };
    Wiring {
        artifacts: vec![
            Artifact::entries(
                site.root.join(CONFIG),
                Format::Toml,
                DIALECT.subscriptions().map(entry),
            ),
            site.skill("skills/acc"),
        ],
        ..Wiring::default()
    }
}

pub(super) fn findings(site: &Site) -> Vec<Finding> {
    let file = site.root.join(CONFIG);
    let config = acc_installer::read(&file, Format::Toml).unwrap_or_default();
    let hooks = config["hooks"].as_array().into_iter().flatten();
    let mut keys = hooks
        .filter_map(|hook| hook.as_object())
        .flat_map(Map::keys);
    let advice = keys.find(|key| !KEYS.contains(&key.as_str())).map(|key| {
        Finding::new(
            "client_setting",
            format!(
                "the client ignores every hook in `{}`, because one has the key `{key}`",
                file.display()
            ),
            "remove that key, or move it above the `[[hooks]]` tables",
        )
    });
    advice
        .into_iter()
        .chain(crate::wiring::byte_order_mark(&file))
        .collect()
}
