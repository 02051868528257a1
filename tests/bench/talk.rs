//! The hooks and commands that run all day.

use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use acc_core::id::Credentials;
use acc_core::operations::MessageArgs;
use acc_core::{RealWorld, Timestamp, World};
use acc_tests::asleep::wait_until_watching;
use acc_tests::{Output, Run};

use crate::client::{CLAUDE_CODE, Reply, Session, ToolUse};
use crate::hcom::Hcom;
use crate::measure::{Contender, Series, race};
use crate::report::{Report, Target};
use crate::scene::{BODY, CLAIMED, FREE, Scene};

const ROUNDS: usize = 500;
const READING: Target = Target::Ratio(0.4);
const SENDING: Target = Target::Ratio(0.33);
const SENDERS: usize = 64;
const SENDS_EACH: usize = 10;

pub(crate) fn beside_hcom(report: &mut Report) {
    let (scene, hcom) = (Scene::with_peer(), Hcom::new());
    let session = Session::new(&scene, &CLAUDE_CODE, "caller");
    let caller = session.pair();
    hooks(report, &scene, &session, &hcom);
    commands(report, &scene, &caller, &hcom);
    turn_with_heartbeat(report, &hcom);
}

fn compare(
    report: &mut Report,
    work: &str,
    peer: &str,
    target: Target,
    contenders: [Contender<'_>; 2],
) {
    let [ours, theirs] = race(ROUNDS, contenders);
    report.compare((work, &ours), (&format!("`hcom {peer}`"), &theirs), target);
}

fn hooks(report: &mut Report, scene: &Scene, session: &Session<'_>, hcom: &Hcom) {
    let command = format!("cargo test 2>&1 | tail -n 20 > {FREE}");
    let hooks = [
        (
            "guard hook: a write is allowed",
            "pre",
            session.write(FREE),
            Reply::Silence,
        ),
        (
            "guard hook: a write is refused",
            "pre",
            session.write(CLAIMED),
            Reply::Denial,
        ),
        (
            "guard hook: a shell command",
            "pre",
            session.shell(&command),
            Reply::Silence,
        ),
        (
            "turn hook: a peer and no mail",
            "userpromptsubmit",
            session.turn(),
            Reply::Silence,
        ),
    ];
    for (work, peer, payload, reply) in hooks {
        let ours = &mut |series: &mut Series| {
            session.hook(series, &payload, reply);
            // Calls that never end would pile up in the ledger, as they do in no real session.
            let end = session.event("PostToolBatch");
            session.hook(&mut Series::default(), &end, Reply::Silence);
            scene.wait_for_background_work();
        };
        compare(
            report,
            work,
            peer,
            READING,
            [ours, &mut |series| hcom.hook(series, peer, &payload)],
        );
    }

    let call = ToolUse::running("ls");
    let unrefused = Session::new(scene, &CLAUDE_CODE, "unrefused");
    unrefused.pair();
    for (work, session) in [
        ("after-tool hook: nothing has changed", &unrefused),
        ("after-tool hook: a claim has refused the session", session),
    ] {
        let (ours, theirs) = (session.after(&call), session.after_alone(&call));
        compare(
            report,
            work,
            "post",
            READING,
            [
                &mut |series| session.hook(series, &ours, Reply::Silence),
                &mut |series| hcom.hook(series, "post", &theirs),
            ],
        );
    }
    unrefused.call(&mut Series::default(), &unrefused.event("SessionEnd"));
}

fn commands(report: &mut Report, scene: &Scene, caller: &Credentials, hcom: &Hcom) {
    let reader = scene.attach("reader");
    for _ in 0..3 {
        scene.note(caller, "reader").run().success();
    }
    let reads = [
        ("status", caller, CLAIMED),
        ("status --json", caller, CLAIMED),
        ("inbox", &reader, "acc inbox 3"),
        ("inbox --json", &reader, "Spans"),
    ];
    for (line, pair, text) in reads {
        let ours = &mut |series: &mut Series| {
            series.run(&mut scene.owned(pair, line), "").prints(text);
        };
        let theirs = &mut |series: &mut Series| drop(hcom.list(series));
        compare(
            report,
            &format!("`acc {line}`"),
            "list --json",
            READING,
            [ours, theirs],
        );
    }

    let ours = &mut |series: &mut Series| {
        series
            .run(&mut scene.note(caller, "reader"), "")
            .prints("sent");
    };
    compare(
        report,
        "`acc message`, synced to disk",
        "send",
        SENDING,
        [ours, &mut |series| hcom.send(series)],
    );
}

/// Gives the time of a minute ago.
struct MinuteAgo;

impl World for MinuteAgo {
    fn now(&self) -> Timestamp {
        let now = RealWorld.now().since(Timestamp::EPOCH);
        Timestamp::EPOCH + now.saturating_sub(Duration::from_mins(1))
    }

    fn random(&self) -> [u8; 16] {
        RealWorld.random()
    }
}

/// A turn after a pause has a heartbeat to record.
fn turn_with_heartbeat(report: &mut Report, hcom: &Hcom) {
    let scene = Scene::with_peer();
    let session = Session::new(&scene, &CLAUDE_CODE, "caller");
    let (pair, turn) = (session.pair(), session.turn());
    let ours = &mut |series: &mut Series| {
        scene.core_in(&MinuteAgo, |coordinator| coordinator.heartbeat(&pair));
        session.hook(series, &turn, Reply::Silence);
        scene.wait_for_background_work();
    };
    let theirs = &mut |series: &mut Series| hcom.hook(series, "userpromptsubmit", &turn);
    let work = "turn hook: a heartbeat is due";
    compare(report, work, "userpromptsubmit", READING, [ours, theirs]);
}

pub(crate) fn crowd(report: &mut Report) {
    let burst = |series: &mut Series, send: &(dyn Fn(&mut Series) + Sync)| {
        series.time(|| {
            thread::scope(|scope| {
                for _ in 0..SENDERS {
                    scope.spawn(move || (0..SENDS_EACH).for_each(|_| send(&mut Series::default())));
                }
            });
        });
    };
    let total = SENDERS * SENDS_EACH;
    let ours = &mut |series: &mut Series| {
        let scene = Scene::empty();
        // hcom's senders are one agent, and so are these.
        let sender = scene.attach("sender");
        scene.attach("reader");
        nix::unistd::sync();
        burst(series, &|series| {
            series
                .run(&mut scene.note(&sender, "reader"), "")
                .prints("sent");
        });
        let status = scene.acc(["status", "--json"]).data();
        assert_eq!(status["counts"]["messages"], total);
    };
    let theirs = &mut |series: &mut Series| {
        let hcom = Hcom::new();
        nix::unistd::sync();
        burst(series, &|series| hcom.send(series));
        assert_eq!(hcom.unread(), total as u64);
    };
    let [ours, theirs] = race(3, [ours, theirs]);
    let work = format!("{total} messages from {SENDERS} processes at once, none lost");
    report.compare((&work, &ours), ("`hcom send`", &theirs), SENDING);
}

pub(crate) fn wait(report: &mut Report) {
    let scene = Scene::empty();
    let (sender, reader) = (scene.attach("sender"), scene.attach("reader"));
    let round = &mut |series: &mut Series| {
        let mut command = scene.owned(&reader, "inbox --wait 60");
        let waiter = command.stdout(Stdio::piped()).spawn().unwrap();
        wait_until_watching(waiter.id());
        let (id, output) = scene.core(|coordinator| {
            let (sent, committing) = coordinator.batch(|coordinator| {
                let sent =
                    coordinator.send(&sender, &MessageArgs::note(&["reader"], "Spans", BODY))?;
                Ok((sent, Instant::now()))
            })?;
            let output = waiter.wait_with_output()?;
            series.record(committing.elapsed());
            Ok((sent.message.message_id, Output::from(output)))
        });
        output.success().prints("Spans");
        scene.core(|coordinator| coordinator.read(&reader, id.as_str()));
    };
    let [series] = race(200, [round]);
    let work = "`acc inbox --wait`, from the start of the sender's commit to the exit";
    report.note(work, &series, Target::Median(10));
}
