//! These tests run the channel route's shell block and shim on zsh. The `clients` suite covers
//! bash.

use std::os::unix::fs::PermissionsExt;

use acc_tests::{Output, Run};
use fs_err as fs;

use crate::rig::{Client, Machine};

const FLAG: &str = "--dangerously-load-development-channels=plugin:acc@skills-dir";

/// Sets up a zsh user whose data home has an awkward name.
fn zsh_user(clients: &[Client]) -> Machine {
    let mut machine = Machine::new(clients);
    let (zsh, data_home) = (
        machine.root().join("bin/zsh"),
        machine.home().join("O'Neil $x [*]"),
    );
    machine.set("SHELL", zsh);
    machine.set("ACC_DATA_HOME", data_home);
    machine
}

/// Sets up that zsh user with a `claude` that prints its pid and its arguments.
fn with_a_stand_in() -> Machine {
    let machine = zsh_user(&[]);
    let client = machine.write("claude/versions/2.1.358", "#!/bin/sh\necho $$ \"$@\"\n");
    fs::set_permissions(&client, PermissionsExt::from_mode(0o755)).unwrap();
    machine.link("claude", &client);
    machine
}

fn install(machine: &Machine) {
    machine
        .acc(["install", "--delivery", "all", "--route", "channel"])
        .success();
}

/// Runs `line` in a new interactive zsh, without the machine's own start-up files.
fn zsh(machine: &Machine, line: &str) -> Output {
    machine.command("zsh").args(["-d", "-i", "-c", line]).run()
}

#[test]
fn the_block_goes_in_the_file_that_zsh_reads_and_leaves_it_as_it_was() {
    let machine = with_a_stand_in();
    machine.write(".zshenv", "echo -n noise; ZDOTDIR=\"$HOME/my zsh\"\n");
    let file = machine.write("my zsh/.zshrc", "alias a=b");
    install(&machine);
    assert!(!machine.home().join(".zshrc").exists());
    zsh(&machine, "alias a; claude hello")
        .prints("a=b\n")
        .prints(&format!("{FLAG} hello"));

    machine.acc(["uninstall"]).success();
    assert_eq!(fs::read_to_string(file).unwrap(), "alias a=b");
}

#[test]
fn the_block_only_puts_the_shims_first_and_once() {
    let machine = with_a_stand_in();
    install(&machine);
    fs::remove_dir_all(machine.data().join("runtime")).unwrap();
    let script = "PATH=/x; . ~/.zshrc; PATH=/y:$PATH; . ~/.zshrc; . ~/.zshrc; print -r -- $PATH";
    let trace = machine.root().join("trace");
    let mut traced = machine.command("strace");
    traced
        .args(["-e", "trace=fork,vfork,clone,clone3", "-o"])
        .arg(&trace);
    let output = traced.args(["zsh", "-f", "-e", "-u", "-c", script]).run();
    assert_eq!(
        output.to_string(),
        format!("{}/shims:/y:/x\n", machine.data().display())
    );
    assert_eq!(
        fs::read_to_string(trace).unwrap(),
        "+++ exited with 0 +++\n"
    );
}

#[test]
fn a_block_that_the_user_built_on_is_kept() {
    let machine = with_a_stand_in();
    install(&machine);
    let block = fs::read_to_string(machine.home().join(".zshrc")).unwrap();
    let edited = format!("[ -f x ] &&\n{block}alias next=1\n");
    let file = machine.write(".zshrc", &edited);
    machine
        .acc(["uninstall"])
        .success()
        .prints("kept     ~/.zshrc");
    assert_eq!(fs::read_to_string(file).unwrap(), edited);
}

#[test]
fn the_shim_becomes_the_client_and_never_finds_itself() {
    let machine = with_a_stand_in();
    install(&machine);
    let output = zsh(&machine, "echo $$; exec claude").success();
    let (shell, client) = output.stdout.split_once('\n').unwrap();
    assert_eq!(client, format!("{shell} {FLAG}\n"));

    fs::remove_file(machine.root().join("bin/claude")).unwrap();
    zsh(
        &machine,
        "ln -s $path[1] ~/twin; path=(~/twin $path); claude",
    )
    .exits(127);
}

#[test]
fn the_real_client_starts_through_the_shim_and_takes_the_flag() {
    let machine = zsh_user(&[Client::ClaudeCode]);
    install(&machine);
    zsh(&machine, "claude --version")
        .success()
        .prints("(Claude Code)");
    // With no terminal it goes on to ask for a prompt, which an unknown option would prevent.
    zsh(&machine, "claude").warns("Input must be provided");
}
