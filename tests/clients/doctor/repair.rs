//! Tests that `--repair` restores what is acc's, and asks before it undoes an edit.

use acc_tests::files::set_mode;
use fs_err as fs;
use serde_json::json;

use super::healthy;
use crate::machine::Machine;

const HOOKS: &str = ".claude/skills/acc/hooks/hooks.json";
const SKILL: &str = ".gemini/extensions/acc/skills/acc/SKILL.md";

#[test]
fn a_data_home_that_others_can_open_is_closed_again() {
    let context = healthy();
    set_mode(&context.data(), 0o755);
    context
        .run("doctor")
        .success()
        .prints("other users can open");
    context.run("doctor --repair").success().prints("closed `");
    context.run("doctor").success().prints("Nothing is wrong");
}

#[test]
fn the_runtimes_repairs_are_listed_before_the_clients() {
    let context = healthy();
    set_mode(&context.data(), 0o755);
    fs::remove_file(context.path(HOOKS)).unwrap();
    let repaired = context.run("doctor --repair --json").data()["repaired"].take();
    assert!(repaired[0].as_str().unwrap().starts_with("closed"));
    assert!(repaired[1].as_str().unwrap().starts_with("restored"));
}

#[test]
fn repair_restores_what_is_ours_and_missing_or_damaged() {
    let context = healthy();
    let wired = context.users_files();
    let remove = |file: &str| fs::remove_file(context.path(file)).unwrap();
    let cases: [(&dyn Fn(), &str); 9] = [
        (&|| remove(HOOKS), "hooks/hooks.json` is missing"),
        (
            &|| fs::remove_dir_all(context.path(".gemini/extensions")).unwrap(),
            "gemini-extension.json` is missing",
        ),
        (
            &|| context.edit(HOOKS, |text| text[..40].to_owned()),
            "hooks.json` is damaged",
        ),
        (
            &|| context.edit(SKILL, |_| String::new()),
            "SKILL.md` is damaged",
        ),
        (
            &|| context.edit(".gemini/policies/acc.toml", |text| text + "[["),
            "acc.toml` is damaged",
        ),
        (
            &|| remove(".codex/hooks.json"),
            "`~/.codex/hooks.json` is missing",
        ),
        (
            &|| {
                context.edit(".kimi-code/config.toml", |text| {
                    text.rsplit_once("\n[[hooks]]").unwrap().0.to_owned()
                });
            },
            "lacks entries",
        ),
        (
            &|| remove(".local/bin/acc"),
            "`~/.local/bin/acc` is missing",
        ),
        (
            &|| fs::remove_dir(context.data().join("workspaces")).unwrap(),
            "workspaces` is missing",
        ),
    ];
    for (damage, finding) in cases {
        damage();
        context
            .run("doctor")
            .success()
            .prints(finding)
            .prints("next: run `acc doctor --repair`");
        context
            .run("doctor --repair")
            .success()
            .prints("repaired: restored")
            .prints("Nothing is wrong");
        assert_eq!(context.users_files(), wired, "{finding}");
    }
}

#[test]
fn a_shim_must_be_executable_and_any_file_may_be_write_protected() {
    let mut context = healthy();
    context.set("SHELL", "/bin/bash");
    context
        .run("install --delivery all --route channel")
        .success();
    set_mode(&context.path(HOOKS), 0o400);
    set_mode(&context.data().join("shims/claude"), 0o600);
    context
        .run("doctor")
        .success()
        .prints("claude` has lost its permissions");
    let repaired = context.run("doctor --repair --json").data()["repaired"].take();
    assert_eq!(
        context.scrub(&repaired.to_string()),
        r#"["restored `[DATA]/shims/claude`"]"#
    );
}

#[test]
fn an_edited_file_is_restored_only_with_consent_and_a_copy() {
    let context = healthy();
    let skill = context.read(SKILL);
    context.edit(SKILL, |text| text + "My note\n");
    context
        .run("doctor --repair")
        .success()
        .prints("was edited")
        .prints("--repair --yes");
    assert_ne!(context.read(SKILL), skill);

    context
        .run("doctor --repair --yes")
        .success()
        .prints("saved a copy")
        .prints("Nothing is wrong");
    assert_eq!(context.read(SKILL), skill);
    let copy = fs::read_dir(context.data().join("backups"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap();
    assert_eq!(
        fs::read_to_string(copy.path()).unwrap(),
        skill + "My note\n"
    );
}

#[test]
fn an_allow_rule_stops_naming_a_path_that_another_program_took() {
    let mut context = healthy();
    let (link, bin) = (context.path(".local/bin/acc"), context.root().join("bin"));
    context.program(&link, "echo another program");
    context.set(
        "PATH",
        std::env::join_paths([link.parent().unwrap(), &bin]).unwrap(),
    );
    context
        .run("doctor")
        .success()
        .prints("which is not acc")
        .prints("is the first `acc` on PATH");

    let data = context.run("doctor --repair --json").data();
    assert_eq!(data["otherCopies"], json!([link]));
    assert_eq!(data["remediation"].as_array().unwrap().len(), 1, "{data}");
    assert!(
        context
            .users_files()
            .values()
            .all(|file| !file.contains(".local/bin/acc"))
    );
}
