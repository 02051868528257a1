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

#[test]
fn the_readme_shows_what_a_session_is_really_told() {
    let readme = include_str!("../../../README.md");
    let shown = readme
        .split("```text\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let stage = Stage::with_files(&[("src/parser.rs", ""), ("src/lexer.rs", "")]);
    let (claude, codex) = (stage.started("claude"), stage.started("codex"));
    claude.edit("src/parser.rs", "more\n").silent();
    codex.edit("src/lexer.rs", "more\n").silent();
    let mut played = Vec::new();
    for command in shown
        .lines()
        .filter_map(|line| line.strip_prefix("codex$ "))
    {
        played.push(format!("codex$ {command}"));
        played.push(codex.run(command).refusal.replace(&claude.name(), "claude"));
    }
    played.retain(|line| !line.is_empty());
    assert_eq!(played.join("\n"), shown.trim_end());
    assert_eq!(codex.changed_files(), NONE);
    assert_eq!(claude.changed_files(), ["src/parser.rs"]);
}
