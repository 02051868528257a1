//! Sessions join a new workspace at once and then work as fast as they can, while releases are
//! activated and rolled back beneath them and processes are killed at random. One more session only
//! sleeps, is woken by their questions, and has uncommitted work that they try to delete.

mod ledger;
mod session;
mod sleeper;

use std::process::Stdio;
use std::sync::Barrier;
use std::thread;
use std::time::{Duration, Instant};

use acc_tests::Run;
use acc_tests::random::Random;
use acc_tests::registry::Registry;
use acc_tests::release::{Publisher, Runtime};
use acc_tests::stage::Stage;

use self::ledger::Ledger;
use self::session::Session;
use self::sleeper::Sleeper;
use crate::{is_long, setting};

/// However slow the machine, each session takes this many steps.
const FEWEST_STEPS: usize = 25;

#[test]
fn a_crowd_loses_nothing_under_updates_and_kills() {
    let crowd = setting("ACC_STRESS_SESSIONS", 12);
    let length = Duration::from_secs(setting("ACC_STRESS_SECONDS", 0) as u64);
    let (stage, ledger) = (Stage::new(), Ledger::default());
    let mut releases = Releases::install(&stage, &ledger);

    let sleeper = Sleeper::start(&stage, &ledger);
    let gate = Barrier::new(crowd);
    let deadline = Instant::now() + length;
    let live = |number| {
        let mut session = Session::new(&stage, &ledger, number, crowd);
        gate.wait();
        session.join();
        gate.wait();
        for step in 0.. {
            if step >= FEWEST_STEPS && Instant::now() >= deadline {
                break;
            }
            session.step();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| sleeper.answer_wakes());
        let _last_question = sleeper.dismiss_on_drop();
        let sessions: Vec<_> = (0..crowd)
            .map(|number| scope.spawn(move || live(number)))
            .collect();
        while releases.number < 2 || sessions.iter().any(|session| !session.is_finished()) {
            releases.advance();
        }
    });

    ledger.report();
    ledger.audit(&stage);
    sleeper.audit();
    let store = &stage.acc(["doctor", "--json"]).data()["store"];
    assert_eq!(store["healthy"], true, "{store}");
    let count = |directory| stage.data().join(directory).read_dir().unwrap().count();
    // Each session has a binding, and perhaps a quiet note, its activity and what it was told.
    assert!(count("bindings") <= 4 * (crowd + 1) + 2);
    releases.advance();
    assert!(count("runtime/generations") <= 2);
}

struct Releases<'a> {
    stage: &'a Stage,
    ledger: &'a Ledger,
    registry: Registry,
    publisher: Publisher,
    random: Random,
    number: usize,
    /// How long the last update took.
    pace: Duration,
}

impl<'a> Releases<'a> {
    fn install(stage: &'a Stage, ledger: &'a Ledger) -> Self {
        let registry = Registry::start();
        let publisher = Publisher::new(stage, &registry.url());
        let first = publisher.pack("1.0.0", runtime(), &[]).unpack();
        let install = ["install", "--adapter", "claude_code"];
        stage.command(first).args(install).run().success();
        stage.acc(["update", "--auto", "off"]).success();
        Self {
            stage,
            ledger,
            registry,
            publisher,
            random: crate::random(usize::MAX),
            number: 0,
            pace: Duration::ZERO,
        }
    }

    /// Activates the next release. Every other one is first killed on its way, and later rolled back.
    fn advance(&mut self) {
        self.number += 1;
        let (version, is_unlucky) = (
            format!("1.0.{}", self.number),
            self.number.is_multiple_of(2),
        );
        let release = self.publisher.pack(&version, runtime(), &[]);
        self.registry.publish(&release.platform);
        self.registry.publish(&release.wrapper);
        if is_unlucky {
            let mut command = self.stage.entry_point("acc");
            let quiet = command.stdout(Stdio::null()).stderr(Stdio::null());
            let mut doomed = quiet.arg("update").spawn().unwrap();
            thread::sleep(self.random.within(self.pace));
            doomed.kill().unwrap();
            if !doomed.wait().unwrap().success() {
                self.ledger.count("updates killed");
            }
        }
        let start = Instant::now();
        let updated = self.stage.acc(["update"]).success();
        self.pace = start.elapsed();
        let running = self.stage.acc(["version"]).success().stdout;
        let pointer = fs_err::read_to_string(self.stage.data().join("runtime/pointer")).unwrap();
        assert!(
            pointer.contains(&format!("active {version}-")),
            "{updated}\n{pointer}"
        );
        // Two kills in a row at one task put a release on probation in doubt.
        if running.trim() != version {
            self.ledger
                .count("times that the previous release stood in");
        }
        self.ledger.count("releases activated");
        if is_unlucky {
            self.stage.acc(["update", "--rollback"]).success();
            self.ledger.count("releases rolled back");
        }
    }
}

fn runtime() -> Runtime<'static> {
    if is_long() {
        Runtime::Whole
    } else {
        Runtime::Thin
    }
}
