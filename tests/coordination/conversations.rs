//! Which participant a conversation is, through clears, resumes, lost bindings and MCP servers.

use acc_tests::mcp::Server;
use acc_tests::stage::{Client, Pair, Stage};
use serde_json::json;

/// Reports a start, and returns the participant that the client then is.
pub(crate) fn start(stage: &Stage, client: &Client, source: &str) -> String {
    let pair = Pair::in_text(&client.context("SessionStart", json!({"source": source})));
    let status = stage.status();
    let mut rows = status["participants"].as_array().unwrap().iter();
    let row = rows.find(|row| row["sessionId"] == pair.0[1]).unwrap();
    row["participantId"].as_str().unwrap().to_owned()
}

fn switch(stage: &Stage, client: &mut Client, to: &str, end: &str, source: &str) -> String {
    client.raw("SessionEnd", json!({"reason": end}));
    to.clone_into(&mut client.session);
    start(stage, client, source)
}

fn decide(stage: &Stage, sender: &Pair, body: &str) {
    let decision = [
        "message",
        "--type",
        "decision",
        "--subject",
        "s",
        "--body",
        body,
    ];
    stage.call(sender, &decision);
}

#[test]
fn mail_waits_for_the_successor_while_the_earlier_conversation_is_resumed() {
    let stage = Stage::new();
    let (alice, mut client) = (stage.attach("alice"), stage.client("one"));
    let name = start(&stage, &client, "startup");
    switch(&stage, &mut client, "two", "clear", "clear");
    client.turn();
    client.crash();
    stage.ask(&alice, &name, "for the successor");

    let earlier = stage.client("one");
    assert_ne!(start(&stage, &earlier, "resume"), name);
    assert!(!earlier.turn().contains("for the successor"));
    let successor = stage.client("two");
    assert_eq!(start(&stage, &successor, "resume"), name);
    assert!(successor.turn().contains("for the successor"));
}

#[test]
fn a_resumed_conversation_is_its_original_participant_however_a_copy_ended() {
    for is_killed in [true, false] {
        let stage = Stage::new();
        let (alice, original) = (stage.attach("alice"), stage.client("one"));
        let name = start(&stage, &original, "startup");
        let mut copy = stage.client("one");
        assert_ne!(start(&stage, &copy, "resume"), name);
        copy.turn();
        if is_killed {
            copy.crash();
        }
        original.turn();
        original.raw("SessionEnd", json!({"reason": "other"}));
        if !is_killed {
            copy.raw("SessionEnd", json!({"reason": "other"}));
        }
        stage.ask(&alice, &name, "the body");

        let resumed = stage.client("one");
        assert_eq!(start(&stage, &resumed, "resume"), name);
        assert!(resumed.turn().contains("the body"));
    }
}

#[test]
fn a_variable_renames_a_resumed_conversation_only_to_an_unused_name() {
    let mut stage = Stage::new();
    let alice = stage.attach("alice");
    stage.0.set("ACC_PARTICIPANT", "bob");
    let other = {
        let (first, second) = (stage.client("one"), stage.client("two"));
        assert_eq!(start(&stage, &first, "startup"), "bob");
        let other = start(&stage, &second, "startup");
        for client in [first, second] {
            client.raw("SessionEnd", json!({"reason": "other"}));
        }
        other
    };
    stage.ask(&alice, "bob", "for the first");
    stage.ask(&alice, &other, "for the second");
    for (id, name, body) in [("two", &*other, "the second"), ("one", "bob", "the first")] {
        let client = stage.client(id);
        assert_eq!(start(&stage, &client, "resume"), name);
        assert!(client.turn().contains(body));
        client.raw("SessionEnd", json!({"reason": "other"}));
    }

    stage.0.set("ACC_PARTICIPANT", "carol");
    for _ in 0..2 {
        let client = stage.client("two");
        assert_eq!(start(&stage, &client, "resume"), "carol");
        client.raw("SessionEnd", json!({"reason": "other"}));
    }
}

#[test]
fn a_successor_follows_a_moved_project_whose_old_path_is_another_project() {
    let stage = Stage::new();
    let (alice, mut client) = (stage.attach("alice"), stage.client("one"));
    let name = start(&stage, &client, "startup");
    stage.ask(&alice, &name, "the body");
    client.cwd = stage.project().with_file_name("moved");
    fs_err::rename(stage.project(), &client.cwd).unwrap();
    fs_err::create_dir(stage.project()).unwrap();
    stage.git(&["init", "-q"]);

    client.raw("SessionEnd", json!({"reason": "clear"}));
    "two".clone_into(&mut client.session);
    client.raw("SessionStart", json!({"source": "clear"}));
    assert!(client.turn().contains("the body"));
}

#[test]
fn a_client_that_switches_conversations_is_whoever_each_of_them_was() {
    let stage = Stage::new();
    let _alice = stage.attach("alice");
    let other = start(&stage, &stage.client("other"), "startup");
    let mut client = stage.client("one");
    let name = start(&stage, &client, "startup");
    switch(&stage, &mut client, "two", "clear", "clear");
    stage.guard(&client.pair(), "file:a");

    assert_eq!(switch(&stage, &mut client, "one", "resume", "resume"), name);
    assert_eq!(stage.status()["claims"][0]["ownerParticipantId"], name);
    assert_eq!(
        switch(&stage, &mut client, "other", "resume", "resume"),
        other
    );
    assert_eq!(stage.status()["counts"]["claims"], 0);
}

#[test]
fn a_successor_stays_in_the_workspace_that_has_its_mail() {
    let stage = Stage::new();
    let (alice, mut client) = (stage.attach("alice"), stage.client("one"));
    let name = start(&stage, &client, "startup");
    stage.home().clone_into(&mut client.cwd);
    assert_eq!(switch(&stage, &mut client, "two", "clear", "clear"), name);
    stage.ask(&alice, &name, "the body");
    assert!(client.turn().contains("the body"));
}

#[test]
fn the_room_reaches_a_client_between_two_sessions_but_not_one_that_has_left() {
    let stage = Stage::new();
    let (alice, mut client) = (stage.attach("alice"), stage.client("one"));
    stage.call(&client.pair(), &["finish", "--goal", "done"]);
    decide(&stage, &alice, "after the finish");
    assert!(client.turn().contains("after the finish"));

    client.raw("SessionEnd", json!({"reason": "clear"}));
    decide(&stage, &alice, "during the clear");
    "two".clone_into(&mut client.session);
    start(&stage, &client, "clear");
    assert!(client.turn().contains("during the clear"));

    stage.call(&client.pair(), &["finish", "--goal", "done"]);
    client.raw("SessionEnd", json!({"reason": "other"}));
    decide(&stage, &alice, "after the end");
    assert!(!client.turn().contains("after the end"));
}

#[test]
fn a_holder_whose_binding_is_deleted_is_not_refused_by_its_own_claim() {
    let stage = Stage::new();
    let client = stage.client("one");
    let pair = client.pair();
    stage.guard(&pair, "file:a");
    fs_err::remove_dir_all(stage.data().join("bindings")).unwrap();
    assert_eq!(client.write("a"), "");
    assert_eq!(client.pair(), pair);
    assert_eq!(stage.status()["counts"]["live"], 1);
}

#[test]
fn two_mcp_servers_are_two_sessions_and_each_stays_itself() {
    let stage = Stage::new();
    let (mut first, mut second) = (Server::start(&stage), Server::start(&stage));
    let claim = json!({"resource": "file:a"});
    first.call("acc_claim", &claim);
    let call = json!({"name": "acc_claim", "arguments": claim});
    let refusal = second.request("tools/call", &call).to_string();
    assert!(refusal.contains("mcp holds a "), "{refusal}");

    second.call("acc_finish", &json!({"goal": "done"}));
    decide(&stage, &stage.attach("alice"), "after the finish");
    drop(first);
    let inbox = second.call("acc_inbox", &json!({}));
    let receipt = &inbox["items"][0]["receipt"];
    assert_eq!(receipt["recipientParticipantId"], "mcp-2");
    assert_eq!(stage.status()["claims"][0]["ownerParticipantId"], "mcp");
}
