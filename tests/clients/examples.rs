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
fn the_skills_commands_work_as_installed_and_are_all_allowed() {
    let context = TestContext::with_home_named("Ann O'Neil").with_clients(&["gemini_cli"]);
    let rules = context.run("install --json").data()["operations"][0]["allowRules"].take();
    let skill = context.read(".gemini/extensions/acc/skills/acc/SKILL.md");
    assert!(skill.len() <= 4_000);

    let attach = |participant: &str| {
        let pair = context
            .run(&format!("attach --participant {participant} --json"))
            .data();
        let [session, generation] =
            ["sessionId", "generation"].map(|key| pair[key].as_str().unwrap());
        format!("--session {session} --generation {generation}")
    };
    let (mine, peers) = (attach("me"), attach("peer"));
    let ask = || {
        let sent = context.run(&format!(
            "message {peers} --to me --type question --subject s --body b --json"
        ));
        sent.data()["message"]["messageId"]
            .as_str()
            .unwrap()
            .to_owned()
    };

    let commands = commands(&skill);
    assert!(
        commands
            .iter()
            .any(|command| command.contains("inbox PAIR --wait"))
    );
    for command in commands {
        let rule = format!(
            "run_shell_command({})",
            command.split_once(" PAIR").unwrap().0
        );
        assert!(
            rules.as_array().unwrap().contains(&rule.into()),
            "{command}"
        );
        let (program, options) = command.split_once(" PAIR").unwrap();
        let options = options.replace("PEER", "peer").replace("ID", &ask());
        context
            .command("sh")
            .args(["-c", &format!("{program} {mine}{options}")])
            .run()
            .success();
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
