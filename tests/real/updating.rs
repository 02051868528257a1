//! These tests keep real sessions running while a real release is installed, updated and removed.

use std::path::Path;

use acc_tests::Run;
use acc_tests::release::{Archive, PACKAGE, Publisher, Release, Runtime};
use fs_err as fs;

use crate::rig::{Client, Machine, Session, Verdaccio, framed};

const SETTINGS: &str =
    "{\r\n\t\"theme\":   \"dark\",\r\n\t\"permissions\": {\"allow\": [\"Bash(ls *)\"]}\r\n}";

#[test]
fn two_sessions_coordinate_from_install_through_update_to_uninstall() {
    let machine = Machine::new(&[Client::ClaudeCode]);
    let settings = machine.write(".claude/settings.json", SETTINGS);
    let registry = Verdaccio::start(&machine);
    let publisher = Publisher::new(&machine, &registry.url());
    let version = || {
        machine
            .command(machine.acc_command())
            .arg("version")
            .run()
            .success()
            .stdout
    };

    // 1. Publish, and install from the package.
    publish(&registry, &publisher.pack("1.0.0", Runtime::Whole, &[]));
    let prefix = machine.root().join("global");
    let mut npm = registry.npm();
    npm.args([
        "install",
        "--global",
        "--ignore-scripts",
        PACKAGE,
        "--prefix",
    ]);
    npm.arg(&prefix).run().success();
    machine
        .command(prefix.join("bin/acc"))
        .arg("install")
        .run()
        .success();
    machine.acc(["update", "--auto", "off"]).success();
    assert_eq!(version(), "1.0.0\n");

    // 2. One session claims and asks. The other is refused, and answers.
    let mut holder = Session::interactive(&machine, Client::ClaudeCode, &[]);
    let mut other = Session::interactive(&machine, Client::ClaudeCode, &[]);
    other.prompt();
    holder.prompt();
    holder.acc("claim --resource file:parser.rs --enforcement guarded --reason 'Rewriting it'");
    exchange(&machine, &mut holder, &mut other, "Is the lexer done?");

    // 3. Update while both sessions run.
    let plugin = machine.home().join(".claude/skills/acc");
    let hook_files =
        || [plugin.join("hooks/hooks.json"), settings.clone()].map(|file| fs::read(file).unwrap());
    let history = || machine.acc(["sync", "--scope", "history", "--json"]).data()["items"].take();
    let (files_before, history_before) = (hook_files(), history());
    assert_eq!(history_before.as_array().unwrap().len(), 2);
    publish(&registry, &publisher.pack("1.0.1", Runtime::Whole, &[]));
    machine.acc(["update"]).success();
    assert_eq!(version(), "1.0.1\n");
    assert_eq!(history(), history_before);
    assert_eq!(hook_files(), files_before);
    exchange(&machine, &mut holder, &mut other, "And after the update?");

    // 4. Tampering is refused, whether it happens in the registry or before publishing.
    let release = publisher.pack("1.0.2", Runtime::Thin, &[]);
    publish(&registry, &release);
    let name = Archive::read(&release.platform).package_json()["name"].take();
    tamper(&registry.stored(name.as_str().unwrap(), "1.0.2"));
    machine.acc(["update"]).exits(4).warns("integrity");
    let release = publisher.pack("1.0.3", Runtime::Thin, &[]);
    tamper(&release.platform);
    publish(&registry, &release);
    machine.acc(["update"]).exits(4).warns("bin/acc-runtime");
    assert_eq!(version(), "1.0.1\n");
    exchange(
        &machine,
        &mut holder,
        &mut other,
        "And after the bad releases?",
    );

    // 5. Uninstall.
    for mut session in [holder, other] {
        session.end_turn();
        session.quit();
    }
    assert_ne!(fs::read_to_string(&settings).unwrap(), SETTINGS);
    machine.acc(["uninstall"]).success();
    assert_eq!(fs::read_to_string(&settings).unwrap(), SETTINGS);
    assert!(!machine.home().join(".claude/skills").exists());
}

/// Both sessions are in a turn before and after.
fn exchange(machine: &Machine, holder: &mut Session, other: &mut Session, question: &str) {
    let refusal = other.write("parser.rs");
    assert!(
        refusal.contains(&holder.participant()) && refusal.contains("Rewriting it"),
        "{refusal}"
    );
    assert!(!machine.project().join("parser.rs").exists());
    other.end_turn();

    holder.acc(&format!(
        "message --to claude_code --type question --subject Lexer --body '{question}'"
    ));
    holder.end_turn();
    let id = framed(&other.prompt(), question).unwrap();
    other.acc(&format!("reply --message {id} --body 'Yes to: {question}'"));
    assert!(framed(&holder.prompt(), &format!("Yes to: {question}")).is_some());
}

#[test]
fn codex_still_trusts_the_hooks_after_an_update() {
    let machine = Machine::new(&[Client::Codex]);
    let publisher = Publisher::new(&machine, "http://127.0.0.1:9/");
    let acc = publisher.pack("1.0.0", Runtime::Whole, &[]).unpack();
    machine.command(acc).arg("install").run().success();
    machine.acc(["update", "--auto", "off"]).success();
    let has_hooks = || {
        let mut session = Session::headless(&machine, Client::Codex);
        session.prompt();
        let owner = session.request().owner_arguments();
        session.end_turn();
        owner.is_some()
    };
    let is_advised_to_trust = || machine.acc(["doctor"]).stdout.contains("/hooks`");
    assert!(!has_hooks() && is_advised_to_trust());

    Session::without_daemon(&machine, Client::Codex).quit();
    assert!(has_hooks() && !is_advised_to_trust());

    let release = publisher.pack("1.0.1", Runtime::Whole, &[]);
    machine
        .acc(["update", "--from", release.platform.to_str().unwrap()])
        .success();
    machine.acc(["version"]).prints("1.0.1");
    assert!(has_hooks() && !is_advised_to_trust());
}

fn publish(registry: &Verdaccio, release: &Release) {
    registry.publish(&release.platform);
    registry.publish(&release.wrapper);
}

fn tamper(tarball: &Path) {
    let mut archive = Archive::read(tarball);
    let mut entries = archive.0.iter_mut();
    let runtime = entries.find(|(header, _)| header.path_bytes().ends_with(b"bin/acc-runtime"));
    let (_, program) = runtime.unwrap();
    *program.last_mut().unwrap() ^= 1;
    fs::write(tarball, archive.to_bytes()).unwrap();
}
