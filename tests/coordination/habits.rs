//! What people expect of any command: help, completion, colour and pipes.

use std::process::Stdio;

use acc_tests::Run;
use acc_tests::stage::Stage;

#[test]
fn help_and_version_open_nothing() {
    let stage = Stage::new();
    stage.write("project/acc.workspace.json", "broken");
    for arguments in [
        &["help"][..],
        &["version"],
        &["attach", "--participant", "a", "--help"],
        &["completions", "zsh"],
    ] {
        stage.acc(arguments).success();
    }
    for alias in ["version", "--version", "-v", "-V"] {
        assert_eq!(stage.acc([alias]).stdout.trim(), env!("CARGO_PKG_VERSION"));
        assert_eq!(
            stage.acc([alias, "--json"]).data()["version"],
            env!("CARGO_PKG_VERSION")
        );
    }
    stage.acc([""; 0]).exits(2).warns("`acc install`");
    assert!(!stage.data().exists());
}

#[test]
fn bash_completes_commands_and_their_choices() {
    let stage = Stage::new();
    let script = stage.write(
        "completions",
        stage.acc(["completions", "bash"]).success().stdout,
    );
    let complete = r#"source "$0"; COMP_WORDS=(acc "$@"); COMP_CWORD=$#; _acc acc "${COMP_WORDS[$#]}" "${COMP_WORDS[$#-1]}"; echo "${COMPREPLY[*]}""#;
    let offered = |words: &[&str]| {
        stage
            .command("bash")
            .args(["-c", complete])
            .arg(&script)
            .args(words)
            .run()
            .success()
            .stdout
    };
    assert_eq!(offered(&["rel"]), "release\n");
    assert_eq!(offered(&["claim", "--mode", ""]), "shared exclusive\n");
}

#[test]
fn colour_follows_the_usual_variables() {
    let stage = Stage::new();
    stage.attach("alice");
    let is_coloured = |variables: &[&str]| {
        stage
            .entry_point("acc")
            .arg("status")
            .envs(variables.iter().map(|name| (name, "1")))
            .run()
            .stdout
            .contains('\u{1b}')
    };
    assert_eq!(
        [
            is_coloured(&[]),
            is_coloured(&["CLICOLOR_FORCE"]),
            is_coloured(&["CLICOLOR_FORCE", "NO_COLOR"])
        ],
        [false, true, false]
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = Stage::new()
        .entry_point("acc")
        .arg("help")
        .stdout(writer)
        .stderr(Stdio::piped())
        .run();
    assert_eq!((output.code, output.stderr.as_str()), (0, ""));
}
