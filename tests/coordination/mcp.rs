//! `acc-mcp`, spoken to line by line.

use acc_tests::Run;
use acc_tests::mcp::Server;
use acc_tests::stage::{Pair, Stage};
use serde_json::{Value, json};

#[test]
fn the_tools_and_their_schemas() {
    let stage = Stage::new();
    stage.write("project/acc.workspace.json", "broken");
    let mut server = Server::start(&stage);
    insta::assert_snapshot!(format!(
        "{:#}",
        server.request("tools/list", &json!({}))["result"]
    ));
    assert!(!stage.data().exists());
    assert!(
        server
            .call("acc_status", &json!({}))
            .as_str()
            .unwrap()
            .contains("not a valid workspace config")
    );
}

#[test]
fn a_server_works_beside_a_command_line_session() {
    let stage = Stage::new();
    let (alice, mut server) = (stage.attach("alice"), Server::start(&stage));
    assert_eq!(
        server.call(
            "acc_work",
            &json!({"summary": "reviewing", "mode": "review"})
        )["mode"],
        "review"
    );
    let claim = server.call(
        "acc_claim",
        &json!({"action": "acquire", "resource": "file:./src/a.rs"}),
    );
    assert_eq!(
        (&claim["resource"], &claim["enforcement"]),
        (&"file:src/a.rs".into(), &"advisory".into())
    );
    stage
        .owned(&alice, &["claim", "--resource", "file:src/**"])
        .run()
        .exits(5)
        .warns("mcp holds");
    let id = &claim["claimId"];
    assert_eq!(
        server.call(
            "acc_claim",
            &json!({"action": "renew", "claimId": id, "leaseSeconds": 5})
        )["claimId"],
        *id
    );
    assert_eq!(
        server.call("acc_release", &json!({"claimId": id})),
        json!({"released": id})
    );
    assert_eq!(
        server.call("acc_work", &json!({"clear": true})),
        json!({"cleared": true})
    );

    let question = stage.ask(&alice, "mcp", "a\u{9b}b");
    assert_eq!(
        server.call("acc_status", &json!({}))["attention"][0]["sourceId"],
        question
    );
    let shown = server.read("acc://snapshot")["messages"][0].take();
    assert_eq!(
        (&shown["body"], &shown["trust"]),
        (&"a\\u009bb".into(), &"untrusted peer content".into())
    );
    assert_eq!(
        server.read("acc://inbox")["items"][0]["receipt"]["state"],
        "queued"
    );
    assert_eq!(server.read("acc://roster")[1]["harness"], "mcp");
    assert_eq!(
        server.call("acc_inbox", &json!({"messageId": question}))[0]["message"]["body"],
        "a\u{9b}b"
    );
    assert_eq!(
        server.call("acc_ack", &json!({"messageId": 1}))["state"],
        "acknowledged"
    );
    server.call("acc_reply", &json!({"messageId": question, "body": "yes"}));
    server.call(
        "acc_request",
        &json!({"toParticipantId": "alice", "title": "title"}),
    );
    server.call(
        "acc_message",
        &json!({"to": [], "subject": "room", "body": "body"}),
    );
    assert_eq!(
        server.call("acc_sync", &json!({"scope": "history", "kind": "answer"}))["items"][0]["inReplyTo"],
        question
    );
    assert_eq!(
        stage.call(&alice, &["inbox"])["items"]
            .as_array()
            .unwrap()
            .len(),
        3
    );
}

#[test]
fn a_restart_resumes_the_session_and_a_finish_ends_it() {
    let mut stage = Stage::new();
    stage.0.set("ACC_MCP_PARTICIPANT", "reviewer");
    let me = |server: &mut Server| server.call("acc_status", &json!({}))["participants"][0].take();
    let first = me(&mut Server::start(&stage));
    let mut server = Server::start(&stage);
    assert_eq!(me(&mut server)["sessionId"], first["sessionId"]);
    assert_eq!(first["participantId"], "reviewer");

    let finish = json!({"goal": "done", "clientMessageId": "end"});
    assert_eq!(
        server.call("acc_finish", &finish),
        server.call("acc_finish", &finish)
    );
    assert_ne!(me(&mut server)["sessionId"], first["sessionId"]);
}

#[test]
fn bad_calls_are_answered_and_the_server_goes_on() {
    let stage = Stage::new();
    stage
        .entry_point("acc-mcp")
        .args(["--cwd", "elsewhere"])
        .run()
        .exits(2)
        .warns("ACC_MCP_WORKSPACE");
    stage.entry_point("acc-mcp").run().success();

    let mut server = Server::start(&stage);
    let code = |reply: Value| reply["error"]["code"].clone();
    assert_eq!(code(server.exchange("not json")), -32700);
    assert_eq!(code(server.exchange("[1]")), -32600);
    assert_eq!(code(server.exchange(&"x".repeat(5 << 20))), -32600);
    assert_eq!(code(server.request("nothing", &json!({}))), -32601);
    assert_eq!(
        code(server.request("tools/call", &json!({"name": "nothing"}))),
        -32602
    );
    for (tool, arguments, error) in [
        (
            "acc_status",
            json!({"everyone": true}),
            "acc_status: unknown field `everyone`",
        ),
        (
            "acc_claim",
            json!({"action": "renew"}),
            "acc_claim: `renew` needs `claimId`",
        ),
        (
            "acc_work",
            json!({"summary": "s", "mode": "nope"}),
            "acc_work: unknown variant `nope`, expected one of `observe`",
        ),
        (
            "acc_ack",
            json!({"messageId": "unknown"}),
            "acc_ack: no message `unknown` was sent to you",
        ),
    ] {
        let answer = server.call(tool, &arguments);
        assert!(answer.as_str().unwrap().starts_with(error), "{answer}");
    }
}

#[test]
fn a_server_whose_workspace_cannot_be_opened_still_lists_its_tools_and_says_why() {
    let stage = Stage::new();
    stage.write("project/acc.workspace.json", "broken");
    let mut server = Server::start(&stage);
    let listed = server.request("tools/list", &json!({}));
    assert_eq!(listed["result"]["tools"].as_array().unwrap().len(), 16);
    let refusal = server.call("acc_status", &json!({}));
    assert!(
        refusal.as_str().unwrap().contains("acc.workspace.json"),
        "{refusal}"
    );
}

#[test]
fn the_stateless_revision_needs_no_handshake() {
    let stage = Stage::new();
    let mut server = Server::spawn(&stage);
    let meta = |version| json!({"io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {}});
    let discovered = server.request("server/discover", &json!({"_meta": meta("2026-07-28")}));
    assert!(
        discovered["result"]["supportedVersions"]
            .as_array()
            .unwrap()
            .contains(&"2026-07-28".into())
    );
    let result = server.request(
        "tools/call",
        &json!({"name": "acc_status", "_meta": meta("2026-07-28")}),
    )["result"]
        .take();
    assert_eq!(
        (
            &result["resultType"],
            &result["structuredContent"]["counts"]["live"]
        ),
        (&"complete".into(), &1.into())
    );
    assert_eq!(
        result["_meta"]["io.modelcontextprotocol/serverInfo"]["name"],
        "agents-can-communicate"
    );
    assert_eq!(
        server.request("tools/list", &json!({"_meta": meta("2026-01-01")}))["error"]["code"],
        -32022
    );
}

#[test]
fn a_server_makes_guarded_claims_on_several_resources_and_releases_by_resource() {
    let stage = Stage::new();
    let (writer, mut server) = (stage.client("writer"), Server::start(&stage));
    let arguments = json!({"resources": ["file:a.rs", "file:b.rs"], "enforcement": "guarded"});
    let claims = server.call("acc_claim", &arguments)["claims"].take();
    assert!(writer.write("a.rs").contains("is claimed by mcp"));

    let released = server.call("acc_release", &json!({"resource": "file:a.rs"}));
    assert_eq!(released, json!({"released": claims[0]["claimId"]}));
    assert_eq!(writer.write("a.rs"), "");

    let released = server.call("acc_release", &json!({"all": true}));
    assert_eq!(released, json!({"claimIds": [claims[1]["claimId"]]}));
    let refusal = server.call("acc_release", &json!({}));
    assert!(refusal.as_str().unwrap().contains("give exactly one of"));
}

#[test]
fn a_server_answers_other_calls_while_one_waits_for_mail() {
    let stage = Stage::new();
    let (alice, mut server) = (stage.attach("alice"), Server::start(&stage));
    let wait = json!({"name": "acc_inbox", "arguments": {"waitSeconds": 45}});
    server.say(
        &json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": wait}).to_string(),
    );
    assert_eq!(server.call("acc_status", &json!({}))["counts"]["live"], 2);

    let id = stage.ask(&alice, "mcp", "for the waiter");
    // The server skips an empty line, so this only reads the next answer.
    let answer = server.exchange("");
    assert_eq!(answer["id"], 7);
    let items = &answer["result"]["structuredContent"]["items"];
    assert_eq!(items[0]["message"]["messageId"], id);
}

/// Has the server ask alice and wait as request 7, and returns once she has the question.
fn ask_and_wait(stage: &Stage, server: &mut Server, alice: &Pair) {
    let question = json!({"to": "alice", "body": "Ready?", "waitSeconds": 45});
    let ask = json!({"name": "acc_ask", "arguments": question});
    server.say(
        &json!({"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": ask}).to_string(),
    );
    stage.call(alice, &["inbox", "--wait", "45"]);
}

#[test]
fn an_answer_stays_unread_if_the_wait_for_it_was_cancelled() {
    let stage = Stage::new();
    let (alice, mut server) = (stage.attach("alice"), Server::start(&stage));
    ask_and_wait(&stage, &mut server, &alice);
    server.say(r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}"#);
    // Messages are taken in order, so the cancellation has arrived once this is answered.
    server.request("ping", &json!({}));

    stage.call(&alice, &["reply", "1", "Yes"]);
    // A server gives its calls time to end before it exits, and the next one resumes its session.
    drop(server);
    let inbox = Server::start(&stage).call("acc_inbox", &json!({}));
    assert_eq!(inbox["items"][0]["receipt"]["state"], "queued", "{inbox}");
}

#[test]
fn a_question_is_not_sent_again_if_the_session_ends_during_the_wait() {
    let stage = Stage::new();
    let (alice, mut server) = (stage.attach("alice"), Server::start(&stage));
    ask_and_wait(&stage, &mut server, &alice);
    let finish = json!({"name": "acc_finish", "arguments": {"goal": "Done"}});
    let mut answers = [server.request("tools/call", &finish), server.exchange("")];
    answers.sort_by_key(|answer| answer["id"].as_u64());
    assert_ne!(answers[0]["result"]["isError"], true, "{answers:?}");
    assert_eq!(answers[1]["result"]["isError"], true, "{answers:?}");

    // A wait that begins after the end gets a new session, as any other call does.
    let claim = json!({"resource": "port:80", "waitSeconds": 1});
    assert_eq!(server.call("acc_claim", &claim)["resource"], "port:80");
    let log = server.call("acc_log", &json!({}));
    let messages = log["items"].as_array().unwrap().iter();
    assert_eq!(messages.filter(|it| it["body"] == "Ready?").count(), 1);
}

#[test]
fn a_wait_that_gets_no_mail_is_an_error() {
    let stage = Stage::new();
    let answer = Server::start(&stage).call("acc_inbox", &json!({"waitSeconds": 1}));
    assert!(
        answer
            .as_str()
            .unwrap()
            .contains("no message arrived in 1 second")
    );
}

#[test]
fn the_short_forms_and_the_log_are_tools_too() {
    let stage = Stage::new();
    let (alice, mut server) = (stage.attach("alice"), Server::start(&stage));
    let question = json!({"to": "alice", "body": "Ready?", "clientMessageId": "one"});
    assert_eq!(server.call("acc_ask", &question)["message"]["number"], 1);
    stage.call(&alice, &["reply", "1", "Yes"]);
    let mut again = question;
    again["waitSeconds"] = 600.into();
    assert_eq!(server.call("acc_ask", &again)["answer"]["body"], "Yes");
    assert_eq!(
        server.call("acc_ack", &json!({"messageId": "#2"}))["state"],
        "acknowledged"
    );

    server.call("acc_ask", &json!({"to": "alice", "body": "Sure?"}));
    server.call("acc_withdraw", &json!({"messageId": "3"}));
    server.call("acc_say", &json!({"body": "Rebasing"}));
    let log = server.call("acc_log", &json!({"since": "1h"}));
    assert_eq!(log["items"][2]["withdrawn"], true);
    assert_eq!(log["items"][4]["subject"], "Rebasing");
}
