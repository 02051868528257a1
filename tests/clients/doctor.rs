//! Tests that doctor names each way to break an install, and that `--repair` fixes it or says why not.

use std::os::unix::net::UnixListener;
use std::path::Path;

use acc_tests::files::set_mode;
use acc_tests::{Run, TestContext};
use fs_err as fs;
use serde_json::json;

use crate::codex::trust_all;
use crate::machine::{Machine, shown, stamps};

const HOOKS: &str = ".claude/skills/acc/hooks/hooks.json";
const SKILL: &str = ".gemini/extensions/acc/skills/acc/SKILL.md";

fn healthy() -> TestContext {
    let context = TestContext::new().with_all_clients();
    context.run("install").success();
    trust_all(&context);
    context
}

#[test]
fn a_healthy_install_has_no_finding_and_is_not_written_to() {
    let context = healthy();
    let before = stamps(context.home());
    let report = context.run("doctor").success().prints("Nothing is wrong");
    assert!(
        !report
            .prints("looks for no updates")
            .stdout
            .contains("Automatic updates")
    );
    let data = context.run("doctor --repair --json").data();
    assert_eq!(stamps(context.home()), before);
    assert_eq!(
        (&data["remediation"], &data["repaired"]),
        (&json!([]), &json!([]))
    );
    let row = format!("{:#}", data["adapters"][1]);
    insta::assert_snapshot!(row.replace(env!("CARGO_PKG_VERSION"), "[VERSION]"));
}

#[test]
fn a_data_home_that_others_can_open_is_closed_again() {
    let context = healthy();
    set_mode(&context.data(), 0o755);
    context
        .run("doctor")
        .success()
        .prints("other users can open");
    context.run("doctor --repair").success().prints("closed `");
    context.run("doctor").success().prints("Nothing is wrong");
}

#[test]
fn the_runtimes_repairs_are_listed_before_the_clients() {
    let context = healthy();
    set_mode(&context.data(), 0o755);
    fs::remove_file(context.path(HOOKS)).unwrap();
    let repaired = context.run("doctor --repair --json").data()["repaired"].take();
    assert!(repaired[0].as_str().unwrap().starts_with("closed"));
    assert!(repaired[1].as_str().unwrap().starts_with("restored"));
}

#[test]
fn repair_restores_what_is_ours_and_missing_or_damaged() {
    let context = healthy();
    let wired = context.users_files();
    let remove = |file: &str| fs::remove_file(context.path(file)).unwrap();
    let cases: [(&dyn Fn(), &str); 9] = [
        (&|| remove(HOOKS), "hooks/hooks.json` is missing"),
        (
            &|| fs::remove_dir_all(context.path(".gemini/extensions")).unwrap(),
            "gemini-extension.json` is missing",
        ),
        (
            &|| context.edit(HOOKS, |text| text[..40].to_owned()),
            "hooks.json` is damaged",
        ),
        (
            &|| context.edit(SKILL, |_| String::new()),
            "SKILL.md` is damaged",
        ),
        (
            &|| context.edit(".gemini/policies/acc.toml", |text| text + "[["),
            "acc.toml` is damaged",
        ),
        (
            &|| remove(".codex/hooks.json"),
            "`~/.codex/hooks.json` is missing",
        ),
        (
            &|| {
                context.edit(".kimi-code/config.toml", |text| {
                    text.rsplit_once("\n[[hooks]]").unwrap().0.to_owned()
                });
            },
            "lacks entries",
        ),
        (
            &|| remove(".local/bin/acc"),
            "`~/.local/bin/acc` is missing",
        ),
        (
            &|| fs::remove_dir(context.data().join("workspaces")).unwrap(),
            "workspaces` is missing",
        ),
    ];
    for (damage, finding) in cases {
        damage();
        context
            .run("doctor")
            .success()
            .prints(finding)
            .prints("next: run `acc doctor --repair`");
        context
            .run("doctor --repair")
            .success()
            .prints("repaired: restored")
            .prints("Nothing is wrong");
        assert_eq!(context.users_files(), wired, "{finding}");
    }
}

#[test]
fn a_shim_must_be_executable_and_any_file_may_be_write_protected() {
    let mut context = healthy();
    context.set("SHELL", "/bin/bash");
    context
        .run("install --delivery all --route channel")
        .success();
    set_mode(&context.path(HOOKS), 0o400);
    set_mode(&context.data().join("shims/claude"), 0o600);
    context
        .run("doctor")
        .success()
        .prints("claude` has lost its permissions");
    let repaired = context.run("doctor --repair --json").data()["repaired"].take();
    assert_eq!(
        context.scrub(&repaired.to_string()),
        r#"["restored `[DATA]/shims/claude`"]"#
    );
}

#[test]
fn an_edited_file_is_restored_only_with_consent_and_a_copy() {
    let context = healthy();
    let skill = context.read(SKILL);
    context.edit(SKILL, |text| text + "My note\n");
    context
        .run("doctor --repair")
        .success()
        .prints("was edited")
        .prints("--repair --yes");
    assert_ne!(context.read(SKILL), skill);

    context
        .run("doctor --repair --yes")
        .success()
        .prints("saved a copy")
        .prints("Nothing is wrong");
    assert_eq!(context.read(SKILL), skill);
    let copy = fs::read_dir(context.data().join("backups"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(
        fs::read_to_string(copy.path()).unwrap(),
        skill + "My note\n"
    );
}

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
fn an_allow_rule_stops_naming_a_path_that_another_program_took() {
    let mut context = healthy();
    let (link, bin) = (context.path(".local/bin/acc"), context.root().join("bin"));
    context.program(&link, "echo another program");
    context.set(
        "PATH",
        std::env::join_paths([link.parent().unwrap(), &bin]).unwrap(),
    );
    context
        .run("doctor")
        .success()
        .prints("which is not acc")
        .prints("is the first `acc` on PATH");

    let data = context.run("doctor --repair --json").data();
    assert_eq!(data["otherCopies"], json!([link]));
    assert_eq!(data["remediation"].as_array().unwrap().len(), 1, "{data}");
    assert!(
        context
            .users_files()
            .values()
            .all(|file| !file.contains(".local/bin/acc"))
    );
}

#[test]
fn a_version_older_than_all_evidence_has_no_capability() {
    let mut context = TestContext::new().with_clients(&["kimi"]);
    context.set("ACC_TEST_CERTIFYING", "");
    let manifest = json!({"name": "@moonshot-ai/kimi-code", "version": "0.0.1"});
    fs::write(
        context.root().join("packages/kimi/package.json"),
        manifest.to_string(),
    )
    .unwrap();
    let output = context
        .run("doctor")
        .success()
        .prints("guard: none (sessions are advisory)");
    output.prints("next: run `acc install --adapter kimi`");
    assert!(!context.data().exists());
}

#[test]
fn the_report_says_how_mail_reaches_each_session() {
    let mut context = TestContext::new().with_clients(&["claude_code"]);
    context.set("CLAUDE_PID", std::process::id().to_string());
    context.run("install").success();
    context.run("attach --participant script").success();
    let payload =
        json!({"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": context.project()});
    let mut hook = context.entry_point("acc-hook");
    hook.arg("claude_code")
        .env("ACC_PARTICIPANT", "claude")
        .run_with(payload.to_string())
        .prints("--session");

    let text = shown(&context, &context.run("doctor"));
    let mut sessions: Vec<_> = text.lines().take_while(|line| !line.is_empty()).collect();
    sessions[1..].sort_unstable();
    let clients = &text[text.find("Claude Code").unwrap()..];
    insta::assert_snapshot!(format!("{}\n\n{clients}", sessions.join("\n")));

    let sessions = context.run("doctor --json").data()["sessions"].take();
    let mut routes: Vec<_> = sessions
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["mail"]["route"].as_str().unwrap())
        .collect();
    routes.sort_unstable();
    assert_eq!(routes, ["inbox", "next_turn"]);
}

#[test]
fn a_damaged_store_exits_4_with_the_whole_report_and_is_never_discarded() {
    let context = healthy();
    let id = context.run("doctor --json").data()["workspaceId"].take();
    for name in ["one", "two"] {
        context
            .run(&format!("attach --participant {name}"))
            .success();
    }
    let store = context.data().join("workspaces").join(id.as_str().unwrap());
    fs::write(store.join("store.sqlite"), "overwritten ".repeat(1000)).unwrap();
    let before = stamps(&store);
    context
        .run("doctor --repair --yes")
        .exits(4)
        .prints("store unusable")
        .prints("Codex 9.1.0")
        .warns("hint:");
    let details = context.run("doctor --json").exits(4).json()["error"]["details"].take();
    assert_eq!(
        (&details["store"]["healthy"], &details["workspaceId"]),
        (&json!(false), &id)
    );
    assert_eq!(stamps(&store), before);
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
fn another_workspaces_damaged_store_is_a_finding() {
    let context = healthy();
    context.write(
        context.data().join("workspaces/other/store.sqlite"),
        "overwritten ".repeat(1000),
    );
    context
        .run("doctor")
        .success()
        .prints("store healthy")
        .prints("in another workspace")
        .prints("other/store.sqlite");
}

#[test]
fn a_data_home_that_no_hook_can_use_is_named() {
    let context = healthy();
    context.write(context.data().join("bindings"), "");
    context
        .run("doctor")
        .prints("bindings` is not a writable directory");
    fs::remove_dir_all(context.data().join("runtime")).unwrap();
    let mut doctor = context.command(acc_tests::binaries().join("acc"));
    doctor
        .arg("doctor")
        .run()
        .prints("runtime` is missing, so no hook runs");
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

#[test]
fn live_delivery_is_active_only_while_a_session_can_be_woken() {
    let mut context = TestContext::new().with_clients(&["claude_code"]);
    let socket = context.root().join("inbox");
    let _listener = UnixListener::bind(&socket).unwrap();
    context.set("CLAUDE_PID", std::process::id().to_string());
    context.set("CLAUDE_CODE_MESSAGING_SOCKET", socket);
    let runtime =
        || context.run("doctor --json").data()["adapters"][0]["nativeDelivery"]["runtime"].take();
    let hook = |event: &str| {
        let payload =
            json!({"hook_event_name": event, "session_id": "s", "cwd": context.project()});
        context
            .entry_point("acc-hook")
            .arg("claude_code")
            .run_with(payload.to_string())
            .success();
    };
    context.run("install").success();
    assert_eq!(runtime(), "inactive");
    context.run("install --delivery all").success();
    assert_eq!(runtime(), "waiting");
    context.run("attach --participant script").success();
    hook("UserPromptSubmit");
    assert_eq!(runtime(), "active");
    hook("SessionEnd");
    assert_eq!(runtime(), "waiting");
}
