//! These tests end a real client's session while acc cannot record that at once.

use acc_tests::wait_for;

use crate::rig::{Client, Machine, Session};

#[test]
fn a_codex_thread_that_ends_behind_a_lock_is_closed_after_its_hook_has_returned() {
    let machine = Machine::new(&[Client::Codex]);
    machine.install(&["--delivery", "actionable"]);
    let mut session = Session::interactive(&machine, Client::Codex, &[]);
    session.prompt();
    session.acc("claim --resource file:held.txt");
    session.end_turn();

    let bindings = std::fs::File::open(machine.data().join("bindings")).unwrap();
    bindings.lock().unwrap();
    session.quit();
    // By the third retry, the three seconds that Codex allows are over.
    wait_for("the third retry", || {
        machine.processes_with(r#""number":3"#).pop()
    });
    assert_eq!(machine.sessions_of(Client::Codex).len(), 1);
    drop(bindings);
    wait_for("the session to close", || {
        machine.sessions_of(Client::Codex).is_empty().then_some(())
    });
    assert!(machine.codex_socket().exists());
}
