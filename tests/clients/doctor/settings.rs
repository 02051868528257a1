//! Tests that doctor names what only the user may change, and leaves it alone.

use std::path::Path;

use acc_tests::TestContext;
use fs_err as fs;
use serde_json::json;

use super::healthy;
use crate::machine::Machine;

#[test]
fn what_is_the_users_to_change_is_named_and_left_alone() {
    let context = healthy();
    let (claude, gemini) = (".claude/settings.json", ".gemini/settings.json");
    let (codex, kimi) = (".codex/config.toml", ".kimi-code/config.toml");
    let extensions = ".gemini/extensions/extension-enablement.json";
    context.write(gemini, "{}");
    context.write(extensions, "{}");
    context
        .run("install --adapter claude_code --delivery all")
        .success();
    for (file, old, new, finding) in [
        (
            claude,
            "{",
            "{\"disableAllHooks\": true,",
            "`disableAllHooks`",
        ),
        (
            claude,
            "{",
            "{\"enabledPlugins\": {\"acc@skills-dir\": false},",
            "`enabledPlugins.acc@skills-dir`",
        ),
        (
            claude,
            "{",
            "{\"crossSessionInbound\": \"refuse\",",
            "turns wakes away",
        ),
        (claude, "{", "{ // note", "the client ignores all of"),
        (claude, "{", "{{", "line 1, column 2"),
        (
            gemini,
            "{",
            "{\"hooksConfig\": {\"enabled\": false}",
            "`hooksConfig.enabled`",
        ),
        (
            gemini,
            "{",
            "{\"hooksConfig\": {\"disabled\": [\"acc\"]}",
            "`hooksConfig.disabled`",
        ),
        (
            gemini,
            "{",
            "{\"security\": {\"toolSandboxing\": true}",
            "takes no grant in advance",
        ),
        (
            extensions,
            "{",
            "{\"acc\": {\"overrides\": [\"!/x/*\"]}",
            "is disabled in `/x/*`",
        ),
        (".codex/hooks.json", "", "\u{feff}", "byte-order mark"),
        (kimi, "", "\u{feff}", "byte-order mark"),
        (codex, "", "features.hooks = false\n", "`features.hooks`"),
        (
            codex,
            "trusted_hash",
            "enabled = false\ntrusted_hash",
            "for SessionStart are not trusted or not enabled",
        ),
        (".codex/hooks.json", "{", "{\"extra\": 1,", "rejects all of"),
        (
            ".codex/hooks.json",
            "10",
            "11",
            "entry of acc's that was changed",
        ),
        (kimi, "", "[[hooks]]\nname = 'mine'\n", "has the key `name`"),
    ] {
        let text = context.read(file);
        context.edit(file, |text| text.replacen(old, new, 1));
        let before = context.users_files();
        context
            .run("doctor --repair --yes")
            .success()
            .prints(finding)
            .prints("next: ");
        assert_eq!(context.users_files(), before, "{finding}");
        context.write(file, text);
    }
}

#[test]
fn a_client_that_moved_or_went_is_not_followed_by_guesswork() {
    let mut context = healthy();
    fs::remove_dir_all(context.path(".grok")).unwrap();
    context.set("CODEX_HOME", context.path("elsewhere"));
    let output = context.run("doctor --repair --yes").success();
    output
        .prints("`~/.grok` is gone")
        .prints("acc is not installed in `~/elsewhere`");
    assert!(!context.path(".grok").exists() && !context.path("elsewhere").exists());
}

#[test]
fn a_required_adapter_that_is_missing_is_named() {
    let context = TestContext::new().with_clients(&["kimi"]);
    context.run("install").success();
    context.run("config init --yes").success();
    let mut config = context.json("project/acc.workspace.json");
    config["requiredAdapters"] = json!(["kimi", "codex"]);
    context.write("project/acc.workspace.json", config.to_string());
    let expected = "this workspace requires `codex`, which is not installed; run `acc install --adapter codex`";
    assert_eq!(
        context.run("doctor --json").data()["remediation"],
        json!([expected])
    );

    context.write("project/acc.workspace.json", "{");
    context
        .run("doctor")
        .exits(4)
        .warns("acc.workspace.json")
        .prints("Kimi Code 9.4.0");
}

#[test]
fn an_mcp_entry_that_bypasses_the_launcher_is_named() {
    let context = healthy();
    let ours = context.data().join("runtime/bin/acc-mcp");
    let old = context
        .data()
        .join("runtime/generations/0.0.1-a/acc-runtime");
    let servers = |command: &Path| json!({"mcpServers": {"acc": {"command": command}, "x": {"command": "x"}}});
    context.write(".gemini/settings.json", servers(&ours).to_string());
    context.run("doctor").prints("Nothing is wrong");

    context.write(
        ".claude.json",
        json!({"projects": {"/p": servers(&old)}}).to_string(),
    );
    context.write(
        ".kimi-code/mcp.json",
        servers("/gone/acc-mcp".as_ref()).to_string(),
    );
    context.edit(".codex/config.toml", |text| {
        format!("{text}\n[mcp_servers.acc]\ncommand = {}\n", json!(old))
    });
    context
        .run("doctor")
        .prints("3 findings")
        .prints("`~/.claude.json` starts")
        .prints("`~/.codex/config.toml` starts")
        .prints("starts `/gone/acc-mcp`")
        .prints("runtime/bin/acc-mcp`");
}
