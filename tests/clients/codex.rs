//! Tests that installing keeps Codex's trust in hooks, and opens its sandbox no more than needed.

use std::fmt::Write;

use acc_tests::TestContext;
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::machine::Machine;

const CONFIG: &str = ".codex/config.toml";
const HOOKS: &str = ".codex/hooks.json";

/// Does what the client does when the user trusts every hook, and returns what that added.
pub(crate) fn trust_all(context: &TestContext) -> String {
    let mut records = String::new();
    for (event, groups) in context.json(HOOKS)["hooks"].as_object().unwrap() {
        let words = event.replace(char::is_uppercase, " ");
        let initials = event.matches(char::is_uppercase).map(str::to_lowercase);
        let name: Vec<_> = initials
            .zip(words.split_whitespace())
            .map(|(initial, rest)| initial + rest)
            .collect();
        for (index, group) in groups.as_array().unwrap().iter().enumerate() {
            let mut definition = group.clone();
            definition["event_name"] = name.join("_").into();
            definition["hooks"][0]["async"] = false.into();
            definition.sort_all_objects();
            let key = format!(
                "{}:{}:{index}:0",
                context.path(HOOKS).display(),
                name.join("_")
            );
            let hash = hex::encode(Sha256::digest(definition.to_string()));
            write!(
                records,
                "\n[hooks.state.\"{key}\"]\ntrusted_hash = \"sha256:{hash}\"\n"
            )
            .unwrap();
        }
    }
    context.edit(CONFIG, |text| text + &records);
    records
}

#[test]
fn trust_is_asked_for_until_it_is_given_and_outlives_a_reinstall() {
    let context = TestContext::new().with_clients(&["codex"]);
    context.write(CONFIG, "model = \"x\"\n");
    context.run("install").success().prints("are not trusted");
    context.run("doctor").success().prints("are not trusted");
    assert!(!context.read(CONFIG).contains("trusted_hash"));

    let records = trust_all(&context);
    context.run("doctor").success().prints("Nothing is wrong");
    context.run("uninstall").success();
    assert_eq!(context.read(CONFIG), format!("model = \"x\"\n{records}"));
    assert!(!context.run("install").success().stdout.contains("trust"));

    let mut hooks = context.json(HOOKS);
    hooks["hooks"]["Stop"]
        .as_array_mut()
        .unwrap()
        .insert(0, json!({"hooks": []}));
    context.write(HOOKS, hooks.to_string());
    context
        .run("doctor")
        .success()
        .prints("hooks for Stop are not trusted");
}

/// Deletes one of our two groups at `PreToolUse`.
fn delete_guard_group(context: &TestContext, index: usize) {
    let mut hooks = context.json(HOOKS);
    let groups = hooks["hooks"]["PreToolUse"].as_array_mut().unwrap();
    groups.remove(index);
    context.write(HOOKS, hooks.to_string());
}

#[test]
fn a_hook_that_is_added_later_is_named_until_it_is_trusted_too() {
    let context = TestContext::new().with_clients(&["codex"]);
    context.run("install").success();
    delete_guard_group(&context, 1);
    let records = trust_all(&context);
    for command in ["install", "doctor", "update --check"] {
        context.run(command).success().prints("acc's new hooks");
    }
    context.edit(CONFIG, |text| text.replace(&records, ""));
    trust_all(&context);
    context.run("doctor").success().prints("Nothing is wrong");
}

#[test]
fn a_deleted_hook_is_restored_although_another_of_ours_is_at_its_event() {
    let context = TestContext::new().with_clients(&["codex"]);
    context.run("install").success();
    delete_guard_group(&context, 0);
    context.run("install").success();
    assert!(context.read(HOOKS).contains("apply_patch"));
}

#[test]
fn no_hook_of_the_users_loses_its_trusted_position() {
    let context = TestContext::new().with_clients(&["codex"]);
    let theirs = json!({"hooks": [{"type": "command", "command": "theirs", "timeout": 1}]});
    context.write(HOOKS, json!({"hooks": {"Stop": [theirs]}}).to_string());
    context.run("install").success();
    let mut hooks = context.json(HOOKS);
    assert_eq!(hooks["hooks"]["Stop"][0], theirs);

    hooks["hooks"]["PreToolUse"]
        .as_array_mut()
        .unwrap()
        .push(theirs.clone());
    context.write(HOOKS, hooks.to_string());
    trust_all(&context);
    context
        .run("uninstall")
        .success()
        .prints("an empty group in `hooks.PreToolUse`");
    let empty = json!({"hooks": []});
    let expected = json!({"hooks": {"Stop": [theirs], "PreToolUse": [empty, empty, theirs]}});
    assert_eq!(context.json(HOOKS), expected);
}

#[test]
fn the_grant_follows_the_users_permission_profile_and_selects_none() {
    let context = TestContext::new().with_clients(&["codex"]);
    let workspaces = context.data().join("workspaces");
    let own = "default_permissions = \"mine\"\n\n[permissions.mine]\nextends = \":workspace\"\n";
    context.write(CONFIG, own);
    context.run("install").success();
    let grant = format!(
        "\n[permissions.mine.filesystem]\n\"{}\" = \"write\"\n",
        workspaces.display()
    );
    assert_eq!(context.read(CONFIG), format!("{own}{grant}"));
    assert!(workspaces.is_dir());

    context.edit(CONFIG, |text| {
        text.replacen("\"mine\"", "\":workspace\"", 1)
    });
    context
        .run("install")
        .success()
        .prints("selects a built-in profile");
    assert_eq!(
        context.read(CONFIG),
        own.replacen("\"mine\"", "\":workspace\"", 1)
    );
}
