//! Tests Grok's hooks on payloads that we wrote.

use acc_tests::{Run, TestContext};
use fs_err as fs;
use serde_json::json;

use crate::machine::Machine;

#[test]
fn the_installed_hooks_give_the_pair_refuse_a_write_and_block_nothing_once_removed() {
    let mut context = TestContext::with_home_named("Ann O'Neil").with_clients(&["grok"]);
    context.set("ACC_TEST_CERTIFYING", "");
    context.run("install").success();
    let hooks = context.json(".grok/hooks/acc.json");
    let line = hooks["hooks"]["PreToolUse"][0]["hooks"][0]["command"]
        .as_str()
        .unwrap();
    let script = context.path(".grok/hooks/acc-hook.sh");
    assert_eq!(line, format!("sh \"{}\" guard || true", script.display()));
    let run = |command: &str| {
        let payload = json!({
            "hookEventName": "pre_tool_use", "sessionId": "s", "cwd": context.project(),
            "toolName": "run_terminal_command", "toolInput": {"command": command},
        });
        let output = context
            .command("sh")
            .args(["-c", line])
            .run_with(payload.to_string());
        output.success().stdout
    };

    let pair = context.run("attach --participant peer").success().stdout;
    let pair = pair.trim();
    let claim = format!("claim {pair} --resource file:a --enforcement guarded");
    context.run(&claim).success();
    assert!(run("ls").contains("ACC CLI (append): --session"));
    assert!(run("touch a").starts_with(r#"{"decision":"deny""#));

    fs::remove_file(context.data().join("runtime/bin/acc-hook")).unwrap();
    assert_eq!(run("touch a"), "");
    context.run("uninstall").success();
    assert!(!script.exists());
    assert_eq!(run("touch a"), "");
}
