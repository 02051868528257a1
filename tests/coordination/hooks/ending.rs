//! The end of a session is recorded even if its hook cannot wait, and the client is shown no error.

use acc_launcher::Layout;
use acc_launcher::lock::Mutex;
use acc_tests::stage::Stage;
use acc_tests::wait_for;
use serde_json::json;

/// Ends a session that holds a claim, while whatever `obstruct` returns is in the way.
fn check_end_behind<T>(obstruct: impl Fn(&Stage) -> T) {
    let stage = Stage::new();
    stage.acc(["install"]).success();
    let client = stage.client("one");
    stage.guard(&client.pair(), "file:src/a.rs");
    assert_eq!(stage.status()["claims"].as_array().unwrap().len(), 1);

    let obstacle = obstruct(&stage);
    let output = client.raw("SessionEnd", json!({"reason": "other"}));
    assert_eq!((&*output.stdout, &*output.stderr), ("", ""));
    drop(obstacle);

    // The client's process is still running, as a daemon would be, so only the hook can free the claim.
    wait_for("the claim to be released", || {
        (stage.status()["claims"] == json!([])).then_some(())
    });
    assert!(stage.status().get("hookFailures").is_none());
}

#[test]
fn a_session_ends_although_an_update_is_being_activated() {
    check_end_behind(|stage| {
        let layout = Layout::new(&stage.data());
        wait_for("the admission mutex", || {
            Mutex::exclude(&layout, std::time::Duration::ZERO).unwrap()
        })
    });
}

#[test]
fn a_session_ends_although_its_store_is_locked() {
    check_end_behind(|stage| {
        let writer = rusqlite::Connection::open(stage.store()).unwrap();
        writer.execute_batch("BEGIN EXCLUSIVE").unwrap();
        writer
    });
}

#[test]
fn a_session_ends_although_the_bindings_are_locked() {
    check_end_behind(|stage| {
        let directory = std::fs::File::open(stage.data().join("bindings")).unwrap();
        directory.lock().unwrap();
        directory
    });
}
