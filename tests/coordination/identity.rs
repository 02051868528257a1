//! Who is calling, and whose mail is whose.

use acc_tests::Run;
use acc_tests::stage::Stage;

#[test]
fn only_a_whole_pair_proves_an_owner() {
    let mut stage = Stage::new();
    let (alice, bob) = (stage.attach("alice"), stage.attach("bob"));
    stage.acc(["inbox", "--session", &alice.0[1]]).exits(2);
    stage.0.set("ACC_SESSION", &alice.0[1]);
    stage.0.set("ACC_GENERATION", &alice.0[3]);
    assert_eq!(
        stage.acc(["work", "--summary", "s", "--json"]).data()["sessionId"],
        alice.0[1]
    );
    assert_eq!(
        stage.call(&bob, &["work", "--summary", "s"])["sessionId"],
        bob.0[1]
    );
    stage
        .acc(["inbox", "--session", &bob.0[1], "--json"])
        .exits(2)
        .prints("caller_identity_unresolved");
    stage.acc(["inbox", "--generation", &bob.0[3]]).exits(5);
    stage.acc(["detach"]).exits(2);
}

#[test]
fn a_nested_client_is_not_taken_for_the_only_session_here() {
    let mut stage = Stage::new();
    stage.0.set("CLAUDE_CODE_SESSION_ID", "one");
    let client = stage.client("one");
    client.turn();
    assert_eq!(stage.status()["counts"]["live"], 1);
    stage
        .acc(["inbox", "--json"])
        .exits(2)
        .prints("caller_identity_unresolved");
}

#[test]
fn no_error_repeats_a_generation() {
    let stage = Stage::new();
    let alice = stage.attach("alice");
    let secret = alice.0[3].as_str();
    for arguments in [
        &["status", secret][..],
        &["ack", "--message", secret],
        &["claim", "--resource", secret],
        &["sync", "--cursor", secret],
    ] {
        let output = stage.owned(&alice, arguments).arg("--json").run();
        assert!(
            output.code != 0 && !output.stdout.contains(secret),
            "{output}"
        );
    }
}

#[test]
fn an_answer_waits_for_a_participant_whose_session_has_ended() {
    let stage = Stage::new();
    let (alice, bob) = (stage.attach("alice"), stage.attach("bob"));
    let question = stage.ask(&alice, "bob", "why?");
    stage.call(&alice, &["detach"]);
    let sent = stage.call(&bob, &["reply", "--message", &question, "--body", "so"]);
    assert_eq!(sent["delivery"][0]["errorCode"], "recipient_unavailable");

    let inbox = stage.call(&stage.attach("alice"), &["inbox"]);
    assert_eq!(inbox["items"][0]["message"]["inReplyTo"], question);
}
