//! Each client shows its user that a hook has failed, and carries on. Most also show a refusal.

use fs_err as fs;

use crate::rig::{Client, Machine, Peer, Session};

const CONFIG: &str = "is not a valid workspace config";
const DAMAGE: &str = "is damaged";

/// Returns how often the screen shows `text`, wherever its lines are wrapped.
fn times_shown(session: &Session<'_>, text: &str) -> usize {
    let screen: String = session.shown().split_whitespace().collect();
    screen.matches(&text.replace(' ', "")).count()
}

fn expect_once(session: &Session<'_>, text: &str) {
    let is_shown = || (times_shown(session, text) > 0).then_some(());
    session.terminal().wait(text, is_shown);
    assert_eq!(times_shown(session, text), 1, "{}", session.shown());
}

fn the_person_is_told_once(client: Client, is_private: bool) {
    let machine = Machine::new(&[client]);
    machine.install(&[]);
    let config = machine.project().join("acc.workspace.json");
    fs::write(&config, "broken").unwrap();
    let mut session = Session::without_daemon(&machine, client);
    let mut told = session.prompt();
    session.end_turn();
    told += &session.prompt();
    session.end_turn();
    expect_once(&session, CONFIG);
    assert_eq!(told.contains(CONFIG), !is_private, "{told}");

    // The session joins once the config is gone, and then its store is overwritten.
    fs::remove_file(config).unwrap();
    session.prompt();
    assert!(session.request().owner_arguments().is_some());
    let files = acc_tests::files::paths(&machine.data().join("workspaces"));
    let store = files.iter().find(|file| file.ends_with("store.sqlite"));
    fs::write(store.unwrap(), [0; 4096]).unwrap();
    session.write("a.txt");
    session.end_turn();
    assert!(machine.project().join("a.txt").exists());
    if !is_private {
        // This client shows a notice only at a prompt.
        session.prompt();
        session.end_turn();
    }
    expect_once(&session, DAMAGE);
}

#[test]
fn claude_code_tells_the_person_of_a_failed_hook() {
    the_person_is_told_once(Client::ClaudeCode, true);
}

#[test]
fn codex_tells_the_person_of_a_failed_hook() {
    the_person_is_told_once(Client::Codex, true);
}

#[test]
fn gemini_cli_tells_the_person_of_a_failed_hook() {
    the_person_is_told_once(Client::GeminiCli, true);
}

#[test]
fn kimi_tells_the_person_of_a_failed_hook() {
    the_person_is_told_once(Client::Kimi, false);
}

fn the_person_sees_a_refusal(client: Client) {
    const REFUSED: &str = "acc refused a tool call";
    let machine = Machine::new(&[client]);
    machine.install(&[]);
    let peer = Peer::attach(&machine);
    peer.run("claim --resource file:a.txt --enforcement guarded --reason Rewriting");
    let mut session = Session::without_daemon(&machine, client);
    session.prompt();
    let told = session.write("a.txt");
    session.end_turn();
    assert!(
        told.contains("Rewriting") && !told.contains(REFUSED),
        "{told}"
    );
    expect_once(&session, REFUSED);
}

#[test]
fn claude_code_shows_the_person_a_refusal() {
    the_person_sees_a_refusal(Client::ClaudeCode);
}

#[test]
fn codex_shows_the_person_a_refusal() {
    the_person_sees_a_refusal(Client::Codex);
}

#[test]
fn gemini_cli_shows_the_person_a_refusal() {
    the_person_sees_a_refusal(Client::GeminiCli);
}
