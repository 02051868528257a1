//! The rig itself, without `acc`.

use acc_tests::Run;

use crate::rig::{Client, Machine, Session, Verdaccio, tarball};

fn follows_the_script(client: Client) {
    let machine = Machine::new(&[client]);
    let mut session = Session::interactive(&machine, client, &[]);
    session.prompt();
    session.write("a.txt");
    session.shell("cp a.txt b.txt");
    assert!(machine.project().join("b.txt").exists());
    session.end_turn();
    session.prompt();
    session.end_turn();
    session.quit();

    let mut session = Session::headless(&machine, client);
    session.prompt();
    session.end_turn();
    session.prompt();
    let has_resumed = session.request().text().contains("finished");
    assert!(has_resumed, "{} {}", client.id(), client.version());
    assert_eq!(session.request().owner_arguments(), None);
    session.shell("cp a.txt c.txt");
    session.end_turn();
    assert!(machine.project().join("c.txt").exists());
}

#[test]
fn claude_code_follows_the_script() {
    follows_the_script(Client::ClaudeCode);
}

#[test]
fn codex_follows_the_script() {
    follows_the_script(Client::Codex);
}

#[test]
fn gemini_cli_follows_the_script() {
    follows_the_script(Client::GeminiCli);
}

#[test]
fn kimi_follows_the_script() {
    follows_the_script(Client::Kimi);
}

#[test]
fn verdaccio_serves_what_npm_published() {
    let machine = Machine::new(&[]);
    let registry = Verdaccio::start(&machine);
    registry.publish(&tarball("esbuild-linux-x64-0.28.2.tgz"));
    let mut npm = registry.npm();
    npm.args(["view", "@esbuild/linux-x64", "version"]);
    npm.run().success().says("0.28.2");
    assert!(registry.stored("@esbuild/linux-x64", "0.28.2").exists());
}
