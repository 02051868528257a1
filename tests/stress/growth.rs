//! Weeks of use: `acc prune`, and the bookkeeping that must stay small without it.

use std::thread;
use std::time::{Duration, Instant};

use acc_core::operations::{AttachArgs, MessageArgs};
use acc_core::vocabulary::MessageKind;
use acc_core::{Environment, Host, RealWorld, Workspace};
use acc_tests::stage::Stage;
use serde_json::json;

use crate::{is_long, setting};

/// Of every hundred messages, one is unread, one is owed and the rest are settled.
fn fill(stage: &Stage, messages: usize) {
    let environment = Environment::default();
    let host = Host::isolated(&stage.data(), &environment, &RealWorld);
    let mut core = host.open(Workspace::discover(&stage.project(), None, &environment).unwrap());
    let filled = core.batch(|core| {
        let [alice, bob] =
            ["alice", "bob"].map(|name| core.attach(&AttachArgs::new(name)).unwrap());
        for number in 0..messages {
            let draft = MessageArgs {
                kind: (number % 100 == 1).then_some(MessageKind::Question),
                ..MessageArgs::note(&["bob"], "subject", &"word ".repeat(100))
            };
            let id = core.send(&alice, &draft)?.message.message_id;
            if number % 100 > 0 {
                core.read(&bob, id.as_str())?;
            }
        }
        core.detach(&alice)
    });
    filled.unwrap();
}

#[test]
fn a_prune_keeps_what_is_owed_and_lets_sessions_work_meanwhile() {
    let (stage, messages) = (Stage::new(), setting("ACC_STRESS_MESSAGES", 1500));
    fill(&stage, messages);
    let size = || stage.store().metadata().unwrap().len();
    let (before, settled) = (size(), messages / 100 * 98);
    let client = stage.client("one");
    let pair = client.pair();
    stage.guard(&stage.attach("carol"), "file:src/a.rs");

    assert_eq!(stage.acc(["prune", "--json"]).data()["messages"], 0);
    let report = stage.acc(["prune", "--older-than", "0s"]).success();
    report.prints(&format!(
        "Would remove 1 ended session, {settled} old messages"
    ));
    assert_eq!(stage.status()["counts"]["messages"], messages);

    let mut asked = 0;
    for line in ["doctor", "prune --older-than 0s --apply"] {
        let (start, mut longest, asked_before) = (Instant::now(), Duration::ZERO, asked);
        thread::scope(|scope| {
            let chore = scope.spawn(|| stage.acc(line.split(' ')).success());
            while asked == asked_before || !chore.is_finished() {
                let round = Instant::now();
                assert!(client.write("src/a.rs").contains("claimed by carol"));
                stage.ask(&pair, "bob", "meanwhile");
                (asked, longest) = (asked + 1, longest.max(round.elapsed()));
            }
        });
        if is_long() {
            println!(
                "`acc {line}` on {messages} messages: {:.1?}; the longest of {} hooks and sends: {longest:.0?}",
                start.elapsed(),
                asked - asked_before,
            );
        }
    }
    println!("{} MB before, {} MB after", before >> 20, size() >> 20);
    assert_eq!(
        stage.status()["counts"]["messages"],
        messages - settled + asked
    );
    assert!(size() < before / 2, "{before} bytes became {}", size());
    let bob = stage.attach("bob");
    assert_eq!(
        stage.call(&bob, &["status"])["attention"][0]["kind"],
        "reply_required"
    );
    assert_eq!(
        stage.acc(["doctor", "--json"]).data()["store"]["healthy"],
        true
    );
}

#[test]
fn clients_that_crash_or_clear_leave_no_pile_behind() {
    let stage = Stage::new();
    for number in 0..30 {
        let mut client = stage.client(&number.to_string());
        client.cwd = stage.home().join(format!("folder-{number}"));
        fs_err::create_dir(&client.cwd).unwrap();
        client.turn();
        if number % 2 == 0 {
            client.raw("SessionEnd", json!({"reason": "clear"}));
        }
    }
    let last = stage.client("last");
    last.turn();
    last.raw("SessionEnd", json!({}));
    // Ledgers are removed by a process that the hooks do not wait for.
    acc_tests::wait_for("the ledgers to go", || {
        (!stage.data().join("changes").exists()).then_some(())
    });
    let mut left = stage.files();
    left.sort();
    assert_eq!(
        left,
        ["bindings", "hook-failures", "workspaces"].map(|name| stage.data().join(name))
    );
}
