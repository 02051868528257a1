//! The limits on what a caller writes, and how a peer is shown it.

use acc_tests::Run;
use acc_tests::stage::Stage;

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
        .prints("longer than 64 KiB");
    send(b"\xff").exits(4).prints("not UTF-8");
    send(b"\x1b[2J").exits(4).prints("U+001B");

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
                .prints("\\u009b")
                .stdout;
            assert!(
                !shown.contains(['\u{9b}', '\u{202e}', '\u{2028}']),
                "{shown}"
            );
        }
    }
}
