//! How uncommitted work is protected when nobody has claimed anything.

mod against_git;
mod authors;
mod copies;
mod git;
mod overwriting;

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
