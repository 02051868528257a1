//! How uncommitted work is protected when nobody has claimed anything.

mod against_git;
mod authors;
mod conflicts;
mod copies;
mod git;
mod merges;
mod overwriting;

use acc_tests::simulation::{Tally, simulate};
use acc_tests::stage::Stage;

const NONE: [&str; 0] = [];

fn project() -> Stage {
    Stage::with_files(&[
        (".gitignore", "target/\n*.env\n"),
        ("src/a.rs", "a\n"),
        ("src/b.rs", "b\n"),
        ("docs/c.md", "c\n"),
    ])
}

/// The benchmark runs the same simulation for longer. `ACC_TEST_SEED` tries another seed.
#[test]
fn careless_agents_harm_each_other_without_acc_and_not_with_it() {
    let seed = std::env::var("ACC_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let without = simulate(seed, 120, false, Tally::default());
    assert!(
        without.lost > 0 && without.wrongly_committed > 0,
        "{without:?}"
    );
    let with = simulate(seed, 120, true, Tally::default());
    assert!(with.refused > 0, "{with:?}");
    assert_eq!(
        (with.lost, with.wrongly_committed, with.wrongly_refused),
        (0, 0, 0),
        "{with:?}"
    );
}
