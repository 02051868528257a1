//! The examples in the README and the pages on coordination are what the product does.

use std::path::Path;

use acc_tests::Run;

use crate::transcript::{play, settle};
use acc_tests::stage::Stage;

/// The lines of a page's fenced blocks in one language.
fn blocks(page: &str, language: &str) -> Vec<String> {
    let page = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(page))
        .unwrap();
    let blocks = page
        .split(&format!("```{language}\n"))
        .skip(1)
        .map(|block| block.split("\n```").next().unwrap().to_owned())
        .collect::<Vec<_>>();
    assert!(!blocks.is_empty());
    blocks
}

#[test]
fn the_exchanges_print_what_they_show() {
    for (page, cast) in [
        (
            "README.md",
            "attach --participant claude --harness claude_code\nattach --participant codex --harness codex",
        ),
        (
            "docs/concepts.md",
            "attach --participant alice\nattach --participant bob",
        ),
    ] {
        let shown = blocks(page, "console").join("\n").replace("$ acc ", ": ");
        let is_command = |line: &&str| {
            cast.contains(&format!(
                "--participant {}",
                line.split(": ").next().unwrap()
            )) && line.contains(": ")
        };
        let script = [cast]
            .into_iter()
            .chain(shown.lines().filter(is_command))
            .collect::<Vec<_>>()
            .join("\n");
        let played = play(&script, &[]).replace("[stderr] ", "");
        let played = played
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with("[exit"))
            .skip(4);
        let played: Vec<_> = played.map(|line| line.trim_start_matches("$ ")).collect();
        assert_eq!(played.join("\n"), settle(&shown), "{page}");
    }
}

#[test]
fn the_configuration_examples_work() {
    let stage = Stage::new();
    std::os::unix::fs::symlink(
        acc_tests::binaries().join("acc"),
        stage.root().join("bin/acc"),
    )
    .unwrap();
    for script in blocks("docs/configuration.md", "sh") {
        stage.command("sh").args(["-ec", &script]).run().success();
    }
    stage.write(
        "project/acc.workspace.json",
        &blocks("docs/configuration.md", "json")[0],
    );
    assert_eq!(stage.status()["workspaceId"], "shop");
}
