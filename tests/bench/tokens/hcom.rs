//! Plays two sessions of hcom. A message is delivered by `hcom listen`, whose command line is not counted.

use std::env;
use std::path::Path;

use acc_tests::{Run, TestContext};

use crate::{ANSWER, QUESTION, Tool};

/// These have the form of the names that hcom gives.
const NAMES: [&str; 2] = ["luna", "nova"];

pub(crate) struct Hcom(TestContext);

impl Hcom {
    pub(crate) fn new() -> Self {
        let machine = TestContext::new();
        machine.git(&["init", "--quiet"]);
        Self(machine)
    }

    fn run(&self, arguments: &[&str], expected: &str) -> String {
        let peers = env::var_os("ACC_BENCH_PEERS").expect("start this with `tests/bench/run`");
        let program = Path::new(&peers).join("hcom");
        let output = self.0.command(program).args(arguments).run();
        output.success().prints(expected).stdout
    }

    fn send(&self, from: &str, to: &str, body: &str) -> [String; 3] {
        [
            format!("hcom send @{to} --name {from} -- '{body}'"),
            self.run(
                &["send", &format!("@{to}"), "--name", from, "--", body],
                "Sent to",
            ),
            self.run(&["listen", "1", "--name", to], body),
        ]
    }
}

impl Tool for Hcom {
    fn machine(&self) -> &TestContext {
        &self.0
    }

    fn start(&mut self, session: usize) -> Vec<String> {
        let name = NAMES[session];
        let context = self.run(&["start", "--as", name], "[HCOM SESSION]");
        // An agent that has done nothing is dropped after a few seconds.
        self.run(&["list", "--name", name], name);
        vec![context]
    }

    /// hcom is taken to say nothing, which is the least that it could.
    fn turn(&mut self, _: usize) -> Vec<String> {
        Vec::new()
    }

    fn exchange(&mut self) -> Vec<String> {
        let [first, second] = NAMES;
        [
            self.send(first, second, QUESTION),
            self.send(second, first, ANSWER),
        ]
        .concat()
    }
}
