//! These tests clear, branch, resume and nest real clients, and check who gets the mail and claims.

use std::process::Stdio;

use acc_tests::model::Step;
use acc_tests::wait_for;

use crate::rig::{Client, Machine, Peer, Session, Witness};

const CLAIM: &str = "claim --resource file:held.txt --enforcement guarded";

/// Types a command such as `/clear`, and waits until the client has reported `event` for it.
fn command(session: &Session, witness: &Witness, line: &str, event: &str) {
    let before = witness.all(event).len();
    let is_reported = || (witness.all(event).len() > before).then_some(());
    session.terminal().submit(line, is_reported);
}

fn conversation_id(witness: &Witness) -> String {
    let start = witness.last("SessionStart").unwrap();
    start["session_id"].as_str().unwrap().to_owned()
}

/// Runs one turn of a conversation in a new process, and returns its participant and its context.
/// The model knows the conversation by its history, so the request arrives at `session`.
fn resume(machine: &Machine, session: &mut Session, id: &str) -> (String, String) {
    let mut client = machine.command("claude");
    client.args(["--resume", id, "-p", "again"]);
    let mut child = client
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let context = session.listen();
    let participant = session.participant();
    session.answer(Step::Say("done".to_owned()));
    assert!(child.wait().unwrap().success());
    (participant, context)
}

fn holders(machine: &Machine) -> Vec<String> {
    let status = machine.acc(["status", "--json"]).data();
    let claims = status["claims"].as_array().unwrap().iter();
    let holders = claims.map(|claim| claim["ownerParticipantId"].as_str().unwrap().to_owned());
    holders.collect()
}

#[test]
fn a_cleared_conversation_keeps_its_mail_from_the_earlier_one_and_across_a_resume() {
    let machine = Machine::new(&[Client::ClaudeCode]);
    let witness = Witness::install(&machine, Client::ClaudeCode);
    machine.install(&[]);
    let peer = Peer::attach(&machine);
    let mut session = Session::interactive(&machine, Client::ClaudeCode, &[]);
    session.prompt();
    let (name, earlier) = (session.participant(), conversation_id(&witness));
    witness.settle(&mut session);
    command(&session, &witness, "/clear", "SessionStart");
    session.prompt();
    let successor = conversation_id(&witness);
    assert_eq!(session.participant(), name);
    witness.settle(&mut session);
    let question = peer.ask(&name, "for-the-successor");

    let (other, context) = resume(&machine, &mut session, &earlier);
    assert!(
        other != name && !context.contains(&question.body),
        "{context}"
    );

    session.quit();
    let (resumed, context) = resume(&machine, &mut session, &successor);
    assert!(
        resumed == name && question.is_framed_in(&context),
        "{context}"
    );
}

#[test]
fn a_nested_client_is_someone_else_even_in_its_parents_conversation() {
    let mut machine = Machine::new(&[Client::ClaudeCode]);
    machine.set("ACC_PARTICIPANT", "lead");
    let witness = Witness::install(&machine, Client::ClaudeCode);
    machine.install(&[]);
    let peer = Peer::attach(&machine);
    let mut session = Session::interactive(&machine, Client::ClaudeCode, &["--allowedTools=Bash"]);
    session.prompt();
    assert_eq!(session.participant(), "lead");
    let owner = session.request().owner_arguments();
    session.acc(CLAIM);

    // The parent's prompt has the word by which the model knows the conversation.
    let prompt = witness.last("UserPromptSubmit").unwrap()["prompt"].to_string();
    for options in [
        String::new(),
        format!("--resume {}", conversation_id(&witness)),
    ] {
        let question = peer.ask("lead", &format!("for-the-parent-{}", options.len()));
        let context = session.shell(&format!("claude {options} -p {prompt} </dev/null"));
        assert_ne!(session.participant(), "lead");
        assert!(!context.contains(&question.body), "{context}");
        session.answer(Step::Say("done".to_owned()));
        let context = session.listen();
        assert!(question.is_framed_in(&context), "{context}");
        assert_eq!(holders(&machine), ["lead"]);
    }
    session.write("held.txt");
    assert!(machine.project().join("held.txt").exists());
    witness.settle(&mut session);
    session.prompt();
    assert_eq!(session.request().owner_arguments(), owner);
}

#[test]
fn a_branch_goes_on_with_the_name_and_the_claims() {
    let machine = Machine::new(&[Client::ClaudeCode]);
    let witness = Witness::install(&machine, Client::ClaudeCode);
    machine.install(&[]);
    let mut session = Session::interactive(&machine, Client::ClaudeCode, &[]);
    session.prompt();
    let (name, original) = (session.participant(), conversation_id(&witness));
    session.acc(CLAIM);
    witness.settle(&mut session);

    command(&session, &witness, "/branch", "SessionStart");
    session.prompt();
    assert_ne!(conversation_id(&witness), original);
    assert_eq!(session.participant(), name);
    assert_eq!(holders(&machine), [name]);
    session.write("held.txt");
    assert!(machine.project().join("held.txt").exists());
}

#[test]
fn a_cleared_codex_thread_on_the_daemon_hands_over_to_its_successor() {
    let machine = Machine::new(&[Client::Codex]);
    let witness = Witness::install(&machine, Client::Codex);
    machine.install(&["--delivery", "actionable"]);
    let peer = Peer::attach(&machine);
    let mut session = Session::interactive(&machine, Client::Codex, &[]);
    session.prompt();
    let name = session.participant();
    session.acc(CLAIM);
    witness.settle(&mut session);

    let asked = std::time::Instant::now();
    command(&session, &witness, "/clear", "SessionEnd");
    assert!(asked.elapsed().as_secs() < 30);
    wait_for("the old thread's session to close", || {
        machine.sessions_of(Client::Codex).is_empty().then_some(())
    });
    let question = peer.ask(&name, "for-the-successor");
    assert_eq!(question.outcome, "recipient_unavailable");

    let context = session.prompt();
    assert_eq!(session.participant(), name);
    assert!(question.is_framed_in(&context), "{context}");
    assert_eq!(holders(&machine), [name]);
    session.write("held.txt");
    assert!(machine.project().join("held.txt").exists());
}

#[test]
fn an_open_session_carries_on_through_a_reinstall() {
    let machine = Machine::new(&[Client::ClaudeCode]);
    machine.install(&[]);
    let mut session = Session::interactive(&machine, Client::ClaudeCode, &[]);
    session.prompt();
    let name = session.participant();
    session.acc(CLAIM);

    machine.acc(["uninstall"]).success();
    machine.install(&[]);
    session.write("held.txt");
    assert!(machine.project().join("held.txt").exists());
    assert_eq!(machine.sessions_of(Client::ClaudeCode).len(), 1);
    assert_eq!(holders(&machine), [name]);
}

/// Starts a new conversation with `line`, and checks that it has the name, the mail and the claims.
fn hands_over(client: Client, line: &str) {
    let machine = Machine::new(&[client]);
    let witness = Witness::install(&machine, client);
    machine.install(&[]);
    let peer = Peer::attach(&machine);
    let mut session = Session::interactive(&machine, client, &[]);
    session.prompt();
    let (name, original) = (session.participant(), conversation_id(&witness));
    session.acc(CLAIM);
    witness.settle(&mut session);

    command(&session, &witness, line, "SessionEnd");
    // A client may drop what is typed before it has cleared its screen.
    let terminal = session.terminal();
    terminal.wait("the screen to be cleared", || {
        (!terminal.screen().contains("finished-")).then_some(())
    });
    let question = peer.ask(&name, "for-the-successor");
    let context = session.prompt();
    assert_ne!(conversation_id(&witness), original);
    assert_eq!(session.participant(), name);
    assert!(question.is_framed_in(&context), "{context}");
    assert_eq!(holders(&machine), [name]);
    assert_eq!(machine.sessions_of(client).len(), 1);
    session.write("held.txt");
    assert!(machine.project().join("held.txt").exists());
}

#[test]
fn geminis_clear_hands_over_to_the_successor() {
    hands_over(Client::GeminiCli, "/clear");
}

#[test]
fn kimis_new_hands_over_to_the_successor() {
    hands_over(Client::Kimi, "/new");
}
