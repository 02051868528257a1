//! These tests run real clients on files that were copied, respelt or already had hooks.

use acc_tests::Run;
use fs_err as fs;

use crate::rig::{Client, Machine, Session};

#[test]
fn claude_code_runs_a_hook_with_home_typed_into_its_path() {
    let machine = Machine::new(&[Client::ClaudeCode]);
    machine.install(&[]);
    let file = machine.home().join(".claude/skills/acc/hooks/hooks.json");
    let text = fs::read_to_string(&file).unwrap();
    fs::write(
        &file,
        text.replace(machine.home().to_str().unwrap(), "$HOME"),
    )
    .unwrap();
    machine.install(&[]);
    assert!(fs::read_to_string(&file).unwrap().contains("$HOME"));
    let mut session = Session::headless(&machine, Client::ClaudeCode);
    session.prompt();
    assert!(session.request().owner_arguments().is_some());
}

#[test]
fn codex_runs_our_hooks_from_config_toml_and_warns_of_no_second_file() {
    let machine = Machine::new(&[Client::Codex]);
    let config = machine.home().join(".codex/config.toml");
    // The empty group is what an uninstall leaves before a trusted hook.
    let theirs = "[[hooks.Stop]]\nhooks = []\n\
        [[hooks.Stop]]\n[[hooks.Stop.hooks]]\ntype = 'command'\ncommand = 'true'\n";
    fs::write(&config, fs::read_to_string(&config).unwrap() + theirs).unwrap();
    machine.install(&[]);
    // The rig answers the trust dialog only if this file exists, and without hooks it is no second file.
    let hooks = machine.write(".codex/hooks.json", "{}");
    let mut session = Session::without_daemon(&machine, Client::Codex);
    session.prompt();
    assert!(session.request().owner_arguments().is_some());
    session.end_turn();
    session.quit();
    fs::remove_file(hooks).unwrap();
    let report = machine.acc(["doctor"]).success();
    assert!(!report.stdout.contains("not trusted"), "{report}");

    let warns = || {
        let mut session = Session::headless(&machine, Client::Codex);
        session.prompt();
        session.end_turn();
        session.shown().contains("loading hooks from both")
    };
    assert!(!warns());
    let second = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#;
    machine.write(".codex/hooks.json", second);
    assert!(warns());

    machine.acc(["uninstall"]).success();
    machine
        .command("codex")
        .args(["features", "list"])
        .run()
        .success();
    assert!(!fs::read_to_string(&config).unwrap().contains("acc-hook"));
}
