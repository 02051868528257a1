//! The examples in the README and the pages on coordination and publishing are what the product does.

use std::path::{Path, PathBuf};

use acc_tests::Run;
use acc_tests::files::set_mode;
use acc_tests::stage::Stage;

use crate::transcript::{play, settle};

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
        let script: Vec<_> = shown.lines().filter(is_command).collect();
        let played = play(cast, &script.join("\n"), &[]).replace("[stderr] ", "");
        let played = played
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with("[exit"));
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

/// The build and npm are stand-ins here; `tests/real` publishes with the real one.
#[test]
#[cfg_attr(
    not(all(target_os = "linux", target_arch = "x86_64")),
    ignore = "the page names the linux-x64 tarball"
)]
fn the_publishing_examples_make_the_tarballs_and_keys_that_they_name() {
    let stage = Stage::new();
    let script = |path: PathBuf, body: &str| {
        set_mode(&stage.write(path, format!("#!/bin/sh\n{body}\n")), 0o755);
    };
    let built = stage.project().join("built");
    script(built.join("acc"), "");
    script(built.join("acc-runtime"), "");
    let tool = acc_tests::binaries().join("acc-release");
    std::os::unix::fs::symlink(tool, built.join("acc-release")).unwrap();
    script(stage.project().join(".ci/musl"), "echo built");
    script(
        stage.root().join("bin/npm"),
        r#"if [ "$1" = publish ]; then test -s "$4"; else echo https://registry.test/; fi"#,
    );

    let examples = blocks("docs/publishing.md", "sh").join("\n");
    stage.command("sh").args(["-ec", &examples]).run().success();
    assert!(stage.home().join("acc-keys-2/release.key").exists());
}
