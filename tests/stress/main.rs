//! The product under load, faults and bad input. `tests/stress/run` makes the long runs.
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod faults;
mod growth;
mod limits;
mod load;

mod readers;
mod trust;

use std::process::Command;

use acc_tests::TestContext;

/// Whether this is a long run, which has the machine to itself and so may hold the product to its time limits.
fn is_long() -> bool {
    std::env::var_os("ACC_STRESS_SECONDS").is_some()
}

/// A number from the environment, for a long run, or else the `quick` one.
fn setting(name: &str, quick: usize) -> usize {
    std::env::var(name).map_or(quick, |value| value.parse().unwrap())
}

/// Runs `script` in `sh`, with the program and arguments of `command` as `"$@"`.
fn in_shell(context: &TestContext, script: &str, command: &Command) -> Command {
    context.wrap("sh", &["-c", script, "sh"], command)
}

/// One of many independent streams of the run's seed.
fn random(stream: usize) -> acc_tests::random::Random {
    acc_tests::random::Random::new(setting("ACC_STRESS_SEED", 1), stream)
}
