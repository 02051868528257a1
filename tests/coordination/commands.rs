//! Every command, in text and in JSON, with its errors and exit codes.

use std::process::Stdio;

use acc_tests::Run;
use acc_tests::stage::Stage;

use crate::transcript::check;

#[test]
fn sessions() {
    check(
        "sessions",
        "
        status
        attach --participant alice
        alice: work --summary 'Reading the code' --mode explore
        alice: status
        alice: sync
        attach --participant bob --harness codex --cadence 60000 --parent session_1
        sync --limit 2
        sync --cursor 0000000000000002
        attach --participant carol --session session_2
        attach --participant 'not an id'
        attach --participant carol --cadence 0
        bob: heartbeat
        heartbeat --session session_1 --generation generation_2
        alice: work --clear
        bob: detach
        bob: detach
        status --all
        attach --participant bob --session session_2
        heartbeat --session session_2 --generation generation_2
        work --summary anything
        alice: work
        alice: work --summary x --mode nope
        alice: work --summary ' '
        alice: work --clear --summary x
        ",
    );
}

#[test]
fn claims() {
    check(
        "claims",
        "
        attach --participant alice
        attach --participant bob
        alice: claim --resource file:./src/a.rs --enforcement guarded --reason refactoring
        alice: claim --resource file:src/a.rs --lease 600
        bob: claim --resource port:8080 --resource file:src/**
        bob: claim --resource port:8080 --resource 'file:my notes.md' --mode shared
        alice: claim --resource port:8080 --mode shared
        bob: work --summary 'Fixing a bug' --hint file:src
        alice: status
        bob: status
        bob: work --summary 'Fixed it' --hint file:src --state done
        alice: status
        bob: claim --resource file:src
        bob: claim --resource file:src/*.rs
        bob: claim --resource src/a.rs
        bob: claim --resource file:b --lease -1
        bob: release
        bob: release --resource file:src/a.rs
        bob: release --resource port:8080 --authority human
        bob: release --claim claim_unknown
        bob: release --resource file:src/a.rs --authority human --reason 'the user said so'
        bob: release --all
        bob: release --all
        alice: release --resource port:8080
        alice: claim --resource file:**
        sync --cursor 0000000000000010
        ",
    );
}

#[test]
fn messages() {
    check(
        "messages",
        "
        attach --participant alice
        attach --participant bob --harness codex
        alice: message --to codex --type question --subject 'Is parse() final?' --body --help --client-message-id one
        alice: message --to bob --type question --subject 'Is parse() final?' --body --help --client-message-id one
        alice: message --to bob --subject Other --body text --client-message-id one
        alice: message --subject 'For everyone' --body text
        alice: request --to bob --title 'Review the parser'
        status --participant alice
        bob: inbox --limit 2
        bob: inbox --cursor message_2
        bob: inbox --message message_1
        bob: inbox --message message_2
        bob: ack --message message_3
        bob: status
        bob: reply --message message_1 --body Yes
        bob: reply --message message_3 --body 'A reply may follow an ack' --subject Done
        bob: inbox
        bob: inbox --wait 1
        alice: inbox --wait 1 --limit 1
        alice: inbox --message message_1
        alice: inbox --cursor message_1
        alice: inbox --limit 501
        alice: inbox --wait 601
        alice: ack --message message_unknown
        alice: message --to nobody --subject s --body b
        alice: message --to bob --to codex --subject s --body b
        alice: message --type question --subject s --body b
        alice: message --to bob --type answer --subject s --body b
        alice: message --to bob --obligation reply --subject s --body b
        alice: message --to bob --subject s --body generation_1
        attach --participant carol --harness codex
        alice: message --to codex --subject s --body b
        ",
    );
}

#[test]
fn decisions_and_history() {
    check(
        "decisions",
        "
        attach --participant alice
        attach --participant bob
        alice: message --type decision --to bob --obligation acknowledge --subject 'Use SQLite' --body text
        bob: detach
        alice: message --type decision --supersedes message_1 --subject 'Use files' --body text
        alice: message --subject 'A note' --body text
        attach --participant bob
        bob: inbox
        bob: inbox --message message_1
        sync --scope history --limit 2
        sync --scope history --cursor message_2
        sync --scope history --type decision --current
        alice: message --type decision --withdraws message_2 --subject 'Never mind' --body text
        sync --scope history --message message_2
        sync --scope history --type request
        alice: message --supersedes message_1 --subject s --body b
        alice: message --type decision --supersedes message_1 --withdraws message_2 --subject s --body b
        alice: message --type decision --supersedes message_3 --subject s --body b
        alice: message --type decision --supersedes message_1 --supersedes message_1 --subject s --body b
        sync --type decision
        sync --cursor 12
        sync --scope history --current
        sync --scope history --type note --cursor message_1
        sync --scope history --message message_unknown
        ",
    );
}

#[test]
fn finishing() {
    check(
        "finishing",
        "
        attach --participant alice
        attach --participant bob --harness codex
        alice: claim --resource file:src/a.rs
        alice: finish --goal Parser --to codex --completed Lexer --remaining Docs --blocker CI --client-message-id end
        alice: finish --goal Parser --to codex --completed Lexer --remaining Docs --blocker CI --client-message-id end
        alice: finish --goal Parser
        bob: inbox --message message_1
        bob: sync --scope full --cursor 0000000000000004
        bob: reply --message message_1 --body Thanks
        prune
        prune --older-than 0s
        prune --older-than 0s --apply
        prune --older-than soon
        ",
    );
}

#[test]
fn config() {
    check(
        "config",
        "
        config
        config validate
        config init
        attach --participant alice
        config init --yes
        config init --yes --force
        config init --yes
        config validate
        status
        status --workspace missing.json
        status --cwd missing
        ",
    );
}

#[test]
fn grammar_and_help() {
    check(
        "grammar",
        "
        stauts
        status --al
        status stray
        status --
        status --participant=
        status --all=yes
        status --all --all
        message --subject --body text
        message --subject two words --body text
        message --subject s --body b --type it's
        message
        claim
        claim --resource file:a file:b
        inbox --limit 1.5
        --cwd .
        stauts --help
        help nothing
        claim --resource file:a -h
        help config
        config init --help
        ",
    );
}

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
    stage.acc([""; 0]).exits(2).says("`acc install`");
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
fn only_a_whole_pair_proves_an_owner() {
    let mut stage = Stage::new();
    let (alice, bob) = (stage.attach("alice"), stage.attach("bob"));
    stage.acc(["inbox", "--session", &alice.0[1]]).exits(2);
    stage.0.set("ACC_SESSION", &alice.0[1]);
    stage.0.set("ACC_GENERATION", &alice.0[3]);
    assert_eq!(
        stage.acc(["work", "--summary", "s", "--json"]).data()["sessionId"],
        alice.0[1]
    );
    assert_eq!(
        stage.call(&bob, &["work", "--summary", "s"])["sessionId"],
        bob.0[1]
    );
    stage
        .acc(["inbox", "--session", &bob.0[1], "--json"])
        .exits(2)
        .says("caller_identity_unresolved");
    stage.acc(["inbox", "--generation", &bob.0[3]]).exits(5);
    stage.acc(["detach"]).exits(2);
}

#[test]
fn no_error_repeats_a_generation() {
    let stage = Stage::new();
    let alice = stage.attach("alice");
    let secret = alice.0[3].as_str();
    for arguments in [
        &["status", secret][..],
        &["ack", "--message", secret],
        &["claim", "--resource", secret],
        &["sync", "--cursor", secret],
    ] {
        let output = stage.owned(&alice, arguments).arg("--json").run();
        assert!(
            output.code != 0 && !output.stdout.contains(secret),
            "{output}"
        );
    }
}

#[test]
fn bodies_hold_64_kib_and_composed_text_always_fits() {
    let stage = Stage::new();
    let alice = stage.attach("alice");
    let subject = "😀".repeat(250);
    let send = |body: &[u8]| {
        stage
            .owned(
                &alice,
                &[
                    "message",
                    "--to",
                    "alice",
                    "--subject",
                    &subject,
                    "--body-stdin",
                    "--json",
                ],
            )
            .run_with(body)
    };
    let body = "\ta\r\n".repeat(16 * 1024);
    let message = send(body.as_bytes()).data()["message"].take();
    assert_eq!(message["body"], body);
    send(format!("{body}x").as_bytes())
        .exits(4)
        .says("longer than 64 KiB");
    send(b"\xff").exits(4).says("not UTF-8");
    send(b"\x1b[2J").exits(4).says("U+001B");

    stage.call(
        &alice,
        &[
            "reply",
            "--message",
            message["messageId"].as_str().unwrap(),
            "--body",
            "b",
        ],
    );
    let item = "x".repeat(500);
    let mut finish = vec!["finish", "--goal", &subject];
    finish.extend(["--completed", &item].repeat(200));
    assert_eq!(
        stage.call(&alice, &finish)["message"]["handoff"]["completed"]
            .as_array()
            .unwrap()
            .len(),
        200
    );
}

#[test]
fn thousands_of_unknown_recipients_are_refused_and_leave_nothing() {
    let stage = Stage::new();
    let alice = stage.attach("alice");
    for number in [900, 3000] {
        let names = (0..number).map(|number| format!("--to=stranger-{number}"));
        let output = stage
            .owned(&alice, &["message", "--subject", "s", "--body", "b"])
            .args(names)
            .run()
            .exits(4);
        assert!(output.stderr.len() < 400, "{output}");
    }
    assert_eq!(stage.status()["materialised"], false);
}

#[test]
fn peer_text_reaches_no_terminal_raw() {
    let stage = Stage::new();
    let alice = stage.attach("alice");
    let hostile = "a\u{9b}2Jb\u{202e}c\u{2028}d";
    stage.call(&alice, &["work", "--summary", hostile]);
    stage.call(
        &alice,
        &[
            "claim",
            "--resource",
            &format!("file:{hostile}"),
            "--reason",
            hostile,
        ],
    );
    let sent = stage.call(
        &alice,
        &[
            "message",
            "--to",
            "alice",
            "--subject",
            hostile,
            "--body",
            hostile,
        ],
    );
    assert_eq!(sent["message"]["body"], hostile);
    let id = sent["message"]["messageId"].as_str().unwrap();
    for arguments in [
        &["status"][..],
        &["inbox"],
        &["inbox", "--message", id],
        &["sync", "--scope", "full"],
        &["sync", "--scope", "history"],
    ] {
        for format in [&[][..], &["--json"]] {
            let shown = stage
                .owned(&alice, arguments)
                .args(format)
                .run()
                .success()
                .says("\\u009b")
                .stdout;
            assert!(
                !shown.contains(['\u{9b}', '\u{202e}', '\u{2028}']),
                "{shown}"
            );
        }
    }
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
