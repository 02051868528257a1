//! Combines commands in many ways, because a parser's mistakes show where one command meets the next.

use std::collections::HashSet;
use std::path::Path;

use acc_shell::Change;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::{READS, WRITES, commands};

fn predict(command: &str) -> HashSet<Change> {
    let home = Path::new("/nowhere");
    HashSet::from_iter(acc_shell::predict(command, &home.join("project"), Some(home)).changes)
}

/// Returns the commands that do not affect the directory, functions or text of a later command.
fn independent() -> Vec<String> {
    let mut all = [commands(WRITES), commands(READS)].concat();
    let marks = [
        "cd",
        "pushd",
        "mkdir",
        "()",
        "function",
        "open",
        "if then",
        "install -d",
        "┊",
        "rmdir",
        "git add",
        "eval",
        "source",
    ];
    all.retain(|command| !marks.iter().any(|mark| command.contains(mark)));
    all.retain(|command| command != "cat <<EOF\nrm a.txt");
    all
}

const FRAMES: &[&str] = &[
    "@",
    "(\n@\n)",
    "{\n@\n} 2>&1",
    "if true; then\n@\nfi",
    "while false; do\n@\ndone",
    "case x in\nx)\n@\n;;\nesac",
    "run() {\n@\n}\nrun",
    "echo \"$(\n@\n)\"",
];

proptest! {
    #![proptest_config(Config {
        cases: 3000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_script_predicts_what_its_commands_do(
        parts in prop::collection::vec(select(independent()), 1..5),
        frame in select(FRAMES),
    ) {
        let script = frame.replace('@', &parts.join("\n"));
        let expected: HashSet<_> = parts.iter().flat_map(|part| predict(part)).collect();
        prop_assert_eq!(predict(&script), expected, "\n{}", script);
    }

    #[test]
    fn no_text_makes_the_guard_panic(text in r#"(rm |cat <<E|E|[ \n;|&<>(){}\[\]$`'"\\*,~=#aé]|\.\.){0,30}"#) {
        predict(&text);
    }
}
