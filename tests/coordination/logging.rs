//! `ACC_LOG=debug` explains a command or a hook, and gives nothing away.

use acc_tests::Run;
use acc_tests::stage::Stage;
use serde_json::json;

const PRIVATE: &str = "swordfish";

#[test]
fn a_command_explains_itself_without_its_text_or_its_token() {
    let stage = Stage::new();
    let (alice, _bob) = (stage.attach("alice"), stage.attach("bob"));
    let send = [
        "message",
        "--to",
        "bob",
        "--subject",
        PRIVATE,
        "--body",
        PRIVATE,
        "--json",
    ];
    let quiet = stage.owned(&alice, &send).run().success();
    assert_eq!(quiet.stderr, "");

    let logged = stage.owned(&alice, &send).env("ACC_LOG", "debug").run();
    let logged = logged
        .success()
        .warns("running the command `message`")
        .warns("bob");
    assert_eq!(logged.json()["ok"], true);
    assert!(!logged.stderr.contains(PRIVATE), "{logged}");
    assert!(!logged.stderr.contains("generation_"), "{logged}");
}

#[test]
fn a_hook_explains_itself_without_a_prompt_a_command_or_contents() {
    let stage = Stage::new();
    let (alice, client) = (stage.attach("alice"), stage.client("writer"));
    client.turn();
    stage.guard(&alice, "file:a.rs");
    stage.ask(&alice, "claude_code", PRIVATE);
    let shell =
        json!({"tool_name": "Bash", "tool_input": {"command": format!("echo {PRIVATE} > a.rs")}});
    let write =
        json!({"tool_name": "Write", "tool_input": {"file_path": "a.rs", "content": PRIVATE}});
    for (event, fields, explanation) in [
        (
            "UserPromptSubmit",
            json!({"prompt": PRIVATE}),
            "UserPromptSubmit",
        ),
        ("PreToolUse", shell, "file:a.rs"),
        ("PreToolUse", write, "file:a.rs"),
        (
            "PreToolUse",
            json!({"tool_name": "Write", "tool_input": {"path": PRIVATE}}),
            "file_path",
        ),
    ] {
        let mut hook = client.hook_command();
        let logged = hook
            .env("ACC_LOG", "debug")
            .run_with(client.payload(event, fields));
        let logged = logged.success().warns(explanation);
        assert!(!logged.stderr.contains(PRIVATE), "{logged}");
        assert!(!logged.stderr.contains("generation_"), "{logged}");
    }
}
