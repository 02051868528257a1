//! `acc-mcp` with clients that are old, careless or started in the wrong place.

use acc_tests::mcp::Server;
use acc_tests::stage::Stage;
use serde_json::{Value, json};

fn start_with_revision(stage: &Stage, revision: &str) -> Server {
    let mut server = Server::spawn(stage);
    let client = json!({"name": "old", "version": "1"});
    let hello = json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client});
    let answer = server.request("initialize", &hello);
    assert_eq!(answer["result"]["protocolVersion"], revision);
    server.say(r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#);
    server
}

#[test]
fn a_server_that_was_started_in_the_root_directory_names_the_variable() {
    let stage = Stage::new();
    for value in ["", ".", "${workspaceFolder}"] {
        let mut command = stage.entry_point("acc-mcp");
        command.current_dir("/").env("ACC_MCP_WORKSPACE", value);
        let refusal = Server::start_as(&mut command).call("acc_status", &json!({}));
        assert!(refusal.as_str().unwrap().contains("ACC_MCP_WORKSPACE"));
    }
    assert!(!stage.data().join("workspaces").exists());

    let mut command = stage.entry_point("acc-mcp");
    command
        .current_dir("/")
        .env("ACC_MCP_WORKSPACE", stage.project());
    let status = Server::start_as(&mut command).call("acc_status", &json!({}));
    assert_eq!(status["workspaceId"], stage.status()["workspaceId"]);
}

#[test]
fn the_oldest_revisions_are_served() {
    let stage = Stage::new();
    for revision in ["2024-11-05", "2025-03-26"] {
        let mut server = start_with_revision(&stage, revision);
        let intent = server.call("acc_work", &json!({"summary": revision}));
        assert_eq!(intent["summary"], revision);
    }
}

#[test]
fn a_batch_gets_one_list_of_answers() {
    let stage = Stage::new();
    let mut server = start_with_revision(&stage, "2025-03-26");
    let wait = json!({"name": "acc_inbox", "arguments": {"waitSeconds": 40}});
    let batch = json!([
        {"jsonrpc": "2.0", "id": "a", "method": "ping"},
        {"jsonrpc": "2.0", "method": "notifications/roots/list_changed"},
        {"jsonrpc": "2.0", "id": "b", "method": "tools/call", "params": {"name": "acc_status"}},
        {"jsonrpc": "2.0", "id": "c"},
        {"jsonrpc": "2.0", "id": "d", "method": "tools/call", "params": wait},
        {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "d"}},
    ]);
    let answers = server.exchange(&batch.to_string());
    let answers = answers.as_array().unwrap().iter();
    let mut ids: Vec<_> = answers
        .map(|answer| answer["id"].as_str().unwrap())
        .collect();
    ids.sort_unstable();
    assert_eq!(ids, ["a", "b", "c"]);
}

#[test]
fn a_notification_is_never_answered_however_wrong_it_is() {
    let stage = Stage::new();
    // The second server has had no handshake yet.
    for mut server in [Server::start(&stage), Server::spawn(&stage)] {
        for line in [
            r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":7}"#,
            r#"{"jsonrpc":"2.0","method":"notifications/progress","params":[]}"#,
            r#"{"jsonrpc":"2.0","method":"notifications/unknown"}"#,
            r#"{"method":"notifications/initialized"}"#,
            r#"{"jsonrpc":"2.0","id":9,"error":"not a request either"}"#,
            r#"[{"jsonrpc":"2.0","method":"notifications/cancelled","params":7}]"#,
        ] {
            server.say(line);
            assert_eq!(
                server.request("ping", &json!({}))["result"],
                json!({}),
                "{line}"
            );
        }
    }
}

#[test]
fn only_the_tools_that_take_something_away_are_destructive() {
    let stage = Stage::new();
    let listed = Server::start(&stage).request("tools/list", &json!({}));
    let tools = listed["result"]["tools"].as_array().unwrap().iter();
    let destructive = tools.filter(|tool| tool["annotations"]["destructiveHint"] == true);
    let names: Vec<&Value> = destructive.map(|tool| &tool["name"]).collect();
    assert_eq!(names, ["acc_release", "acc_finish"]);
}

#[test]
fn a_claim_that_names_nothing_is_told_what_is_missing() {
    let stage = Stage::new();
    let mut server = Server::start(&stage);
    for (arguments, cause) in [
        (
            json!({"resources": []}),
            "at least one resource in `resources`",
        ),
        (json!({}), "at least one resource in `resources`"),
        (
            json!({"claimId": "claim_a"}),
            "only with the action `renew`",
        ),
    ] {
        let error = server.call("acc_claim", &arguments).to_string();
        assert!(error.contains(cause), "{error}");
    }
}
