//! `acc inbox --wait`.

use std::process::Stdio;

use acc_tests::stage::Stage;
use acc_tests::{Output, wait_for};

#[test]
fn a_waiter_returns_for_its_own_mail_only_and_blocks_nobody() {
    let stage = Stage::new();
    let (alice, bob) = (stage.attach("alice"), stage.attach("bob"));
    let mut waiter = stage
        .owned(&bob, &["inbox", "--wait", "600", "--json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    for _ in 0..10 {
        stage.ask(&alice, "alice", "for someone else");
    }
    assert!(waiter.try_wait().unwrap().is_none());

    let id = stage.ask(&alice, "bob", "for the waiter");
    wait_for("the waiter", || waiter.try_wait().unwrap());
    let page = Output::from(waiter.wait_with_output().unwrap()).data();
    assert_eq!(
        (
            &page["items"][0]["message"]["messageId"],
            &page["items"][0]["receipt"]["state"]
        ),
        (&id.into(), &"queued".into())
    );
}

#[test]
fn a_waiter_whose_lone_session_ends_stops_waiting() {
    let stage = Stage::new();
    let alice = stage.attach("alice");
    let mut waiter = stage
        .owned(&alice, &["inbox", "--wait", "600"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    stage.status();
    stage.call(&alice, &["detach"]);
    assert_eq!(
        wait_for("the waiter", || waiter.try_wait().unwrap()).code(),
        Some(5)
    );
}
