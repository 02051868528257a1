//! Runs every command that the skill and the main pages of the manual show.

use std::path::Path;

use acc_tests::{Run, TestContext};
use fs_err as fs;

use crate::machine::Machine;

/// Lists the commands in the `sh` blocks of a page.
fn commands(page: &str) -> Vec<&str> {
    let blocks = page.split("```sh\n").skip(1);
    let lines = blocks.flat_map(|block| block.split("```").next().unwrap().lines());
    lines.filter(|line| !line.starts_with('#')).collect()
}

#[test]
fn the_skills_commands_work_as_installed_and_all_but_restore_are_allowed() {
    let context = TestContext::with_home_named("Ann O'Neil").with_clients(&["gemini_cli"]);
    let rules = context.run("install --json").data()["operations"][0]["allowRules"].take();
    let skill = context.read(".gemini/extensions/acc/skills/acc/SKILL.md");
    assert!(skill.len() <= 1_400);

    context.git(&["init", "-q"]);
    let attach = |participant: &str| {
        let pair = context
            .run(&format!("attach --participant {participant} --json"))
            .data();
        let [session, generation] =
            ["sessionId", "generation"].map(|key| pair[key].as_str().unwrap());
        format!("--session {session} --generation {generation}")
    };
    let (mine, peers) = (attach("me"), attach("peer"));
    context.write("project/src/lexer/mod.rs", "");
    context.run(&format!("ask me Ready? {peers}")).success();

    let rules = rules.as_array().unwrap();
    let (_, program) = skill.split_once("run `").unwrap();
    let (program, _) = program.split_once('`').unwrap();
    for command in commands(&skill) {
        let command = command.split(" #").next().unwrap();
        let command = command.strip_prefix("acc ").unwrap();
        let verb = command.split(' ').next().unwrap();
        let rule = format!("run_shell_command({program} {verb})");
        assert_eq!(rules.contains(&rule.into()), verb != "restore", "{command}");
        // A hook tells a model's command who is calling, and this test has none.
        let needs_caller = !["help", "conflicts", "restore"].contains(&verb);
        let pair = if needs_caller { mine.as_str() } else { "" };
        let command = command.replace("PEER", "peer").replace("41", "1");
        let line = format!("{program} {command} {pair}");
        context.command("sh").args(["-c", &line]).run().success();
    }
    context.run("help claim").success().prints("--enforcement");
    context.run("help release").success().prints("--authority");
}

#[test]
fn the_manuals_commands_work() {
    for name in ["installation.md", "troubleshooting.md"] {
        let mut context = TestContext::new().with_all_clients();
        context.set("SHELL", "/bin/bash");
        let page = Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("../docs")
            .join(name);
        let page = fs::read_to_string(page).unwrap();
        assert!(!commands(&page).is_empty());
        for command in commands(&page) {
            context.run(command.strip_prefix("acc ").unwrap()).success();
        }
    }
}
