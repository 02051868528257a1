//! Tests the channel route's shell block and shim, on real bash. The real-client suite adds zsh.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::PathBuf;
use std::process::Stdio;

use acc_tests::files::set_mode;
use acc_tests::{Output, Run, TestContext};
use fs_err as fs;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::machine::Machine;

const INSTALL: &str = "install --delivery actionable --route channel";
const FLAG: &str = "--dangerously-load-development-channels=plugin:acc@skills-dir";

fn machine() -> TestContext {
    let mut context =
        TestContext::with_home_named("Ann O'Neil $x [*]").with_clients(&["claude_code"]);
    context.set("SHELL", context.root().join("bin/bash"));
    context
}

fn installed() -> (TestContext, PathBuf) {
    let context = machine();
    context.run(INSTALL).success();
    let shim = context.data().join("shims/claude");
    (context, shim)
}

/// Runs `line` in a bash that has read the user's `.bashrc`.
fn bash(context: &TestContext, line: &str) -> Output {
    context
        .command("bash")
        .args(["-c", &format!(". ~/.bashrc; {line}")])
        .run()
}

#[test]
fn a_file_with_no_final_newline_in_any_encoding_keeps_its_last_line_and_its_mode() {
    let context = machine();
    let file = context.write(".bashrc", b"# caf\xe9\nalias a=b");
    set_mode(&file, 0o644);
    let before = context.users_files();
    context.run(INSTALL).success().prints("open a new terminal");
    assert_eq!(bash(&context, "alias a").stdout, "alias a='b'\n");
    assert!(fs::read(&file).unwrap().ends_with(b"# <<< acc <<<\n"));
    assert_eq!(fs::metadata(&file).unwrap().mode() & 0o777, 0o644);
    context.run("uninstall").success();
    assert_eq!(context.users_files(), before);
}

#[test]
fn only_a_whole_block_that_nothing_depends_on_is_removed() {
    let context = machine();
    let changes: [fn(String) -> String; 5] = [
        |block| block.replace("\nexport PATH", "\n[ -f x ] && export PATH"),
        |block| format!("[ -f x ] && {block}echo next\n"),
        |block| format!("[ -f x ] &&\n{block}echo next\n"),
        |block| format!("if true; then\n{block}fi\n"),
        |block| block.replace("# <<< acc <<<\n", "alias mine=1\n"),
    ];
    for change in changes {
        context.write(".bashrc", "");
        context.run(INSTALL).success();
        context.edit(".bashrc", change);
        let edited = context.read(".bashrc");
        context.run(INSTALL).success();
        context
            .run("uninstall")
            .success()
            .prints("kept     ~/.bashrc");
        assert_eq!(context.read(".bashrc"), edited);
    }
}

#[test]
fn the_block_only_puts_the_shims_first_and_once() {
    let (context, shim) = installed();
    fs::remove_dir_all(context.data().join("runtime")).unwrap();
    // With job control on, the trap runs for every child, a subshell too.
    let script = "set -eu; trap 'echo child' CHLD; set -m; PATH=/x; . ~/.bashrc; PATH=/y:$PATH; . ~/.bashrc; . ~/.bashrc; echo \"$PATH\"";
    let output = context.command("bash").args(["-c", script]).run().success();
    assert_eq!(
        output.to_string(),
        format!("{}:/y:/x\n", shim.parent().unwrap().display())
    );
}

#[test]
fn a_login_shell_gets_the_block_in_the_file_that_it_reads() {
    let context = machine();
    context.write(
        ".bash_login",
        format!("PATH={}\n", context.root().join("bin").display()),
    );
    context.write(".profile", "# never read\n");
    context.run(INSTALL).success();
    context
        .command("bash")
        .args(["-l", "-c", "claude"])
        .run()
        .prints(FLAG);
    assert_eq!(context.read(".profile"), "# never read\n");
    assert!(!context.path(".bash_profile").exists());
}

#[test]
fn the_flag_is_added_to_a_session_and_to_nothing_else() {
    let (context, _) = installed();
    for (line, arguments) in [
        ("claude 'fix it' ''", format!(" {FLAG} fix it ")),
        ("claude mcp list", " mcp list".to_owned()),
        (
            "claude --model x -p hello",
            " --model x -p hello".to_owned(),
        ),
        ("ACC_BYPASS=1 claude hello", " hello".to_owned()),
    ] {
        assert_eq!(
            bash(&context, line).to_string(),
            format!("claude v9.0.0{arguments}\n")
        );
    }
    let manifest = context.root().join("packages/claude_code/package.json");
    fs::write(
        manifest,
        r#"{"name": "@anthropic-ai/claude-code", "version": "2.1.257"}"#,
    )
    .unwrap();
    assert!(!bash(&context, "claude").success().stdout.contains(FLAG));
}

#[test]
fn whatever_is_broken_the_client_starts_unchanged() {
    let (context, _) = installed();
    let (runtime, record) = (
        context.data().join("runtime"),
        context.data().join("installs.json"),
    );
    let bootstrap = runtime.join("bin/acc-bootstrap");
    let faults: [&dyn Fn(); 5] = [
        &|| fs::write(&record, "{").unwrap(),
        &|| fs::remove_dir_all(runtime.join("generations")).unwrap(),
        &|| context.program(&bootstrap, "kill -KILL $$"),
        &|| context.program(&bootstrap, ""),
        &|| fs::remove_dir_all(&runtime).unwrap(),
    ];
    for fault in faults {
        fault();
        assert_eq!(
            bash(&context, "claude hello").to_string(),
            "claude v9.0.0 hello\n"
        );
    }
}

#[test]
fn the_shim_never_finds_itself() {
    let (context, shim) = installed();
    let (shims, link, bin) = (
        shim.parent().unwrap(),
        context.root().join("link"),
        context.root().join("bin"),
    );
    symlink(shims, &link).unwrap();
    fs::remove_file(bin.join("claude")).unwrap();
    let path = std::env::join_paths([shims, &link, shims, &bin]).unwrap();
    context
        .command(&shim)
        .env("PATH", &path)
        .run()
        .exits(127)
        .warns("command not found");

    // It must not loop through another wrapper either, if that starts `claude` by name.
    context.program(&bin.join("claude"), "exec claude");
    context.command(&shim).env("PATH", &path).run().exits(127);
}

#[test]
fn the_client_takes_over_the_shims_process_and_holds_no_lease() {
    let (context, shim) = installed();
    let script = "trap 'exit 7' TERM; echo $$ \"$@\"; while :; do sleep 0.05; done";
    context.program(&context.root().join("packages/claude_code/cli"), script);
    let mut client = context
        .command(shim)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(client.stdout.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    let holders = context.run("doctor --json").json()["data"]["update"]["holders"].take();
    kill(Pid::from_raw(client.id().cast_signed()), Signal::SIGTERM).unwrap();

    assert_eq!(client.wait().unwrap().code(), Some(7));
    assert_eq!(line, format!("{} {FLAG}", client.id()));
    assert_eq!(holders, serde_json::json!([]));
}
