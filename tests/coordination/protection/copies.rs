//! What gets past the guard, and how `acc restore` brings it back.

use std::os::unix::fs::PermissionsExt;

use acc_tests::stage::Stage;
use acc_tests::work::advice_in;
use serde_json::json;

use super::{NONE, project};

fn copied_paths(stage: &Stage) -> Vec<String> {
    let listed = stage.acc(["restore", "--json"]).data();
    let rows = listed["copies"].as_array().unwrap().iter();
    let mut paths = rows
        .map(|row| row["path"].as_str().unwrap().to_owned())
        .collect::<Vec<_>>();
    paths.sort();
    paths
}

#[test]
fn both_are_told_of_what_a_script_destroyed_and_how_to_get_it_back() {
    for script in [
        "git reset -q --hard; git clean -qfd",
        "git stash -qu",
        "echo formatted | tee src/a.rs > new/file.sh",
        "rm -r src new",
    ] {
        let stage = project();
        let alice = stage.started("alice");
        alice.edit("src/a.rs", "alice\n").silent();
        alice
            .script("mkdir new; echo new > new/file.sh; chmod 755 new/file.sh")
            .silent();
        let bob = stage.started("bob");
        let names = (alice.name(), bob.name());
        let to_bob = bob.script(script).allowed();
        let to_alice = alice.news();
        for (text, name) in [(&to_bob, &names.0), (&to_alice, &names.1)] {
            assert!(
                text.contains(name) && text.contains("new/file.sh, src/a.rs"),
                "{script}: {text}"
            );
        }
        assert_eq!([alice.news(), bob.news()], ["", ""]);

        stage.acc(advice_in(&to_alice).split(' ').skip(1)).success();
        assert_eq!(
            [stage.read("src/a.rs"), stage.read("new/file.sh")],
            ["a\nalice\n", "new\n"]
        );
        let restored = stage.project().join("new/file.sh").metadata().unwrap();
        assert_eq!(restored.permissions().mode() & 0o777, 0o755);
        assert_eq!(alice.changed_files(), ["new/file.sh", "src/a.rs"]);
    }
}

#[test]
fn a_loss_is_told_in_short_when_the_budget_is_small() {
    let stage = project();
    stage.write(
        "project/acc.workspace.json",
        r#"{"schemaVersion":1,"workspaceId":"w","policy":{"contextBudgetBytes":400}}"#,
    );
    let name = "long-name-".repeat(20);
    let alice = stage.started("alice");
    alice.overwrite(&name, "alice\n").silent();
    let bob = stage.started("bob");
    bob.script("rm long-*").allowed();
    let told = alice.news();
    assert!(told.contains(&bob.name()) && told.len() <= 400, "{told}");
    assert_eq!(alice.news(), "");
}

#[test]
fn unread_notices_do_not_pile_up() {
    let stage = project();
    let (alice, bob) = (stage.started("alice"), stage.started("bob"));
    let files: Vec<_> = (0..101).map(|number| format!("new{number}")).collect();
    alice.run(&format!("touch {}", files.join(" "))).silent();
    for file in &files {
        bob.edit(file, "bob\n").allowed();
    }
    let news = std::iter::repeat_with(|| alice.news());
    let told: String = news.take_while(|text| !text.is_empty()).collect();
    assert_eq!(told.matches("is editing").count(), 100);
}

#[test]
fn a_command_that_leaves_the_content_as_it_was_says_nothing() {
    let stage = project();
    let (alice, bob) = (stage.started("alice"), stage.started("bob"));
    alice.edit("src/a.rs", "alice\n").silent();
    bob.script("cp src/a.rs x; mv x src/a.rs; git stash -q; git stash pop -q")
        .silent();
    assert_eq!(alice.news(), "");
    assert_eq!(bob.changed_files(), NONE);
}

#[test]
fn a_restore_keeps_what_it_replaces_and_an_older_copy_has_an_id() {
    let stage = project();
    let (alice, bob) = (stage.started("alice"), stage.started("bob"));
    alice.overwrite("src/a.rs", "draft\n").silent();
    alice.overwrite("src/a.rs", "alice\n").silent();
    assert_eq!(
        copied_paths(&stage),
        ["src/a.rs"],
        "an author's own draft is not kept"
    );
    let first = stage.acc(["restore", "--json"]).data()["copies"][0].clone();
    bob.execute("echo person > src/a.rs");
    for expected in ["alice\n", "person\n"] {
        stage.acc(["restore", "--cwd", "src", "a.rs"]).success();
        assert_eq!(stage.read("src/a.rs"), expected);
    }
    stage
        .acc(["restore", "--copy", first["copyId"].as_str().unwrap()])
        .success();
    assert_eq!(stage.read("src/a.rs"), "alice\n");
}

#[test]
fn a_restore_that_cannot_be_done_whole_changes_nothing() {
    let stage = project();
    let (alice, _bob) = (stage.started("alice"), stage.started("bob"));
    alice.overwrite("src/a.rs", "alice\n").silent();
    alice.overwrite("src/b.rs", "alice\n").silent();
    stage.write("project/src/a.rs", "lost\n");
    stage.write("project/src/b.rs", vec![b'x'; 9 << 20]);
    for (other, cause) in [
        ("docs/c.md", "no copy"),
        ("src", "no copy"),
        ("src/b.rs", "8 MiB"),
    ] {
        let output = stage.acc(["restore", "src/a.rs", other]);
        assert!(output.stderr.contains(cause), "{}", output.stderr);
        assert_eq!(stage.read("src/a.rs"), "lost\n");
    }
}

#[test]
fn copies_are_private_and_made_only_while_the_checkout_is_shared() {
    let stage = project();
    let alice = stage.started("alice");
    alice.overwrite("src/a.rs", "private words\n").silent();
    assert_eq!(copied_paths(&stage), NONE);

    let _bob = stage.started("bob");
    alice
        .overwrite("secret.env", "private words, ignored\n")
        .silent();
    alice
        .overwrite("large", &"private words".repeat(700_000))
        .silent();
    assert_eq!(copied_paths(&stage), ["src/a.rs"]);
    let mut holders = stage.files();
    holders.retain(|file| std::fs::read(file).is_ok_and(|it| it.ends_with(b"private words\n")));
    assert_ne!(holders.len(), 0);
    for file in holders {
        assert!(file.starts_with(stage.data().join("changes")));
        assert_eq!(
            file.metadata()
                .map_or(0, |it| it.permissions().mode() & 0o077),
            0
        );
    }

    alice.run("git commit -qm done src/a.rs").silent();
    assert_eq!(copied_paths(&stage), NONE);
}

#[test]
fn one_variable_turns_copies_off_and_leaves_the_guard_on() {
    let mut stage = project();
    stage.0.set("ACC_NO_COPIES", "1");
    let (alice, bob) = (stage.started("alice"), stage.started("bob"));
    alice.overwrite("src/a.rs", "alice\n").silent();
    bob.overwrite("src/a.rs", "").refused();
    assert!(
        bob.script("git checkout -q .")
            .allowed()
            .contains("no copy")
    );
    assert!(!stage.files().iter().any(|file| file.ends_with("copies")));
}

#[test]
fn a_lone_session_that_leaves_no_change_leaves_no_ledger() {
    let stage = project();
    let alice = stage.started("alice");
    alice.edit("src/a.rs", "more\n").silent();
    alice.run("git commit -qam done").silent();
    alice.context("SessionEnd", json!({"reason": "exit"}));
    assert!(!stage.data().join("changes").exists());
}

#[test]
fn restored_work_comes_back_again_after_a_second_loss() {
    let stage = project();
    let (alice, bob) = (stage.started("alice"), stage.started("bob"));
    alice.overwrite("src/a.rs", "alice\n").silent();
    for script in ["echo generated > src/a.rs", "git checkout -q ."] {
        stage
            .acc(advice_in(&bob.script(script).allowed()).split(' ').skip(1))
            .success();
        assert_eq!(stage.read("src/a.rs"), "alice\n");
    }
}

#[test]
fn a_file_that_both_changed_comes_back_as_it_was_before_one_replaced_it() {
    let stage = project();
    let (alice, bob) = (stage.started("alice"), stage.started("bob"));
    alice.edit("src/a.rs", "alice\n").silent();
    bob.edit("src/a.rs", "bob\n").allowed();
    bob.overwrite("src/a.rs", "").refused();
    bob.overwrite("src/a.rs", "").silent();
    stage.acc(["restore", "src/a.rs"]).success();
    assert_eq!(stage.read("src/a.rs"), "a\nalice\nbob\n");
}

#[test]
fn work_comes_back_after_a_peers_scripts_have_replaced_it_several_times() {
    let stage = project();
    let (alice, bob) = (stage.started("alice"), stage.started("bob"));
    alice.overwrite("src/a.rs", "alice\n").silent();
    for version in 1..=3 {
        bob.script(&format!("echo {version} > src/a.rs")).allowed();
    }
    stage
        .acc(advice_in(&alice.news()).split(' ').skip(1))
        .success();
    assert_eq!(stage.read("src/a.rs"), "alice\n");
}

#[test]
fn the_persons_edit_of_a_peers_file_comes_back_with_it() {
    let stage = project();
    let (alice, bob) = (stage.started("alice"), stage.started("bob"));
    alice.edit("src/a.rs", "alice\n").silent();
    alice.execute("echo person >> src/a.rs");
    bob.script("git checkout -q .").allowed();
    stage.acc(["restore", "src/a.rs"]).success();
    assert_eq!(stage.read("src/a.rs"), "a\nalice\nperson\n");
}
