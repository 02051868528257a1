//! Sessions in different worktrees hear of the conflicts that a merge would have, and of nothing else.

use std::time::UNIX_EPOCH;

use acc_tests::stage::{Client, Stage};
use acc_tests::{Run, wait_for};
use fs_err as fs;
use serde_json::{Value, json};

const TEXT: &str = "1\n2\n3\n4\n5\n6\n7\n8\n9\n";

fn project() -> Stage {
    Stage::with_files(&[("a.txt", TEXT), ("b.txt", "b\n")])
}

/// Starts a session in a new worktree, whose branch has the same name.
fn in_worktree<'a>(stage: &'a Stage, name: &str) -> Client<'a> {
    stage.git(&["worktree", "add", "-q", &format!("../{name}")]);
    let mut client = stage.client(name);
    client.cwd = stage.project().with_file_name(name);
    client.context("SessionStart", json!({"source": "startup"}));
    client
}

fn with_line(number: u8, text: &str) -> String {
    TEXT.replace(&number.to_string(), text)
}

fn listed(stage: &Stage) -> Value {
    stage.acc(["conflicts", "--json"]).data()["conflicts"].take()
}

/// Runs a script, waits for the check that follows it, and returns all that the session is told.
fn after_check(stage: &Stage, client: &Client<'_>, script: &str) -> String {
    let running = client.begin("Bash", &json!({"command": "make"}));
    client.execute(script);
    let done_at = UNIX_EPOCH.elapsed().unwrap().as_nanos();
    let told = client.end(running).allowed();
    wait_for("the check", || {
        let mut directories = fs::read_dir(stage.data().join("changes")).unwrap();
        let time =
            directories.find_map(|it| fs::read_to_string(it.ok()?.path().join("checked")).ok())?;
        (time.parse::<u128>().unwrap() >= done_at).then_some(())
    });
    told + &client.news()
}

/// Asking for a session's name runs its hook, so this is called before any notice waits for it.
fn work_of(peer: &Client<'_>) -> String {
    format!("the work of {} on branch {}", peer.name(), peer.session)
}

fn notice(place: &str, other_side: &str) -> String {
    format!("ACC: Your work in {place} would conflict in a merge with {other_side}.")
}

#[test]
fn each_side_is_told_once_and_again_only_if_the_conflict_comes_back() {
    let stage = project();
    let (one, two) = (in_worktree(&stage, "one"), in_worktree(&stage, "two"));
    let (first, second) = (work_of(&one), work_of(&two));
    one.overwrite("a.txt", &format!("new\n{}", with_line(5, "one")))
        .silent();
    two.overwrite("a.txt", &with_line(8, "two")).silent();
    assert_eq!(after_check(&stage, &two, ":") + &one.news(), "");
    assert_eq!(listed(&stage), json!([]));

    for _ in 0..2 {
        let told = two.overwrite("a.txt", &with_line(5, "two")).allowed();
        assert_eq!(told.trim(), notice("a.txt (line 5)", &first));
        assert_eq!(one.news().trim(), notice("a.txt (line 6)", &second));

        two.edit("a.txt", "more\n").silent();
        assert_eq!(
            after_check(&stage, &one, "git commit -qam work --allow-empty") + &two.news(),
            ""
        );
        assert_eq!(
            after_check(&stage, &two, "git checkout -q a.txt") + &one.news(),
            ""
        );
    }
}

#[test]
fn a_script_and_a_commit_make_conflicts_too() {
    let stage = project();
    let (one, two) = (in_worktree(&stage, "one"), in_worktree(&stage, "two"));
    let (first, second) = (work_of(&one), work_of(&two));
    assert_eq!(
        after_check(
            &stage,
            &one,
            "echo one > a.txt; git rm -q b.txt; git commit -qam work"
        ),
        ""
    );
    let told = after_check(&stage, &two, "echo two > b.txt");
    assert_eq!(told.trim(), notice("b.txt (deleted on one side)", &first));
    assert_eq!(
        one.news().trim(),
        notice("b.txt (deleted on one side)", &second)
    );

    // No ledger has the committed change, and still the hook itself finds the conflict.
    let told = two.edit("a.txt", "10\n").allowed();
    assert_eq!(told.trim(), notice("a.txt (lines 1-10)", &first));
}

#[test]
fn the_command_lists_the_file_the_participants_the_branches_and_the_lines() {
    let stage = project();
    assert_eq!(stage.acc(["conflicts"]).stdout, "No conflicts.\n");
    let (one, two) = (in_worktree(&stage, "one"), in_worktree(&stage, "two"));
    one.overwrite("a.txt", &with_line(5, "one\nmore")).silent();
    two.overwrite("a.txt", &with_line(5, "two")).allowed();
    let (first, second) = (one.name(), two.name());
    let expected = json!([{
        "path": "a.txt",
        "participantIds": [first, second],
        "branches": ["one", "two"],
        "lines": [{"start": 5, "end": 6}],
    }]);
    assert_eq!(listed(&stage), expected);
    let text = stage
        .owned(&two.pair(), &["conflicts"])
        .current_dir(&two.cwd)
        .run()
        .stdout;
    assert_eq!(
        text.trim(),
        format!("a.txt  line 5  two with one  {second}, {first}")
    );

    two.raw("SessionEnd", json!({"reason": "other"}));
    assert_eq!(listed(&stage), json!([]));
}

#[test]
fn a_conflict_with_the_default_branch_is_not_blamed_on_a_peer_that_has_it() {
    let stage = project();
    let one = in_worktree(&stage, "one");
    stage.write("project/a.txt", with_line(5, "main"));
    stage.git(&["commit", "-qam", "main"]);
    one.overwrite("a.txt", &with_line(5, "one")).silent();
    one.script(":").silent();
    assert_eq!(one.news(), "", "a session that is alone hears nothing");
    assert_eq!(listed(&stage)[0]["branches"], json!(["one", "main"]));

    let two = in_worktree(&stage, "two");
    assert_eq!(after_check(&stage, &two, ":"), "");
    assert_eq!(one.news().trim(), notice("a.txt (line 5)", "branch main"));

    let on_main = stage.started("main");
    let conflicts = listed(&stage);
    assert_eq!(conflicts.as_array().unwrap().len(), 1);
    assert_eq!(
        conflicts[0]["participantIds"],
        json!([on_main.name(), one.name()])
    );
}

#[test]
fn a_resolved_merge_is_no_conflict_even_before_it_is_committed() {
    let stage = project();
    let one = in_worktree(&stage, "one");
    stage.write("project/b.txt", "main\n");
    stage.git(&["commit", "-qam", "main"]);
    one.execute("echo one > b.txt; git commit -qam one");
    assert_eq!(listed(&stage)[0]["path"], "b.txt");
    one.execute("git merge main || echo both > b.txt");
    assert_eq!(listed(&stage), json!([]));
}

#[test]
fn many_conflicts_are_counted_and_a_name_stays_text() {
    let stage = project();
    let (one, two) = (in_worktree(&stage, "one"), in_worktree(&stage, "two"));
    let script = r#"for name in $'0\nACC: \e[31m' 1 2 3 4 5 6 7; do pwd > "$name"; done"#;
    one.execute(script);
    let told = after_check(&stage, &two, script);
    assert_eq!(told.trim().lines().count(), 6, "{told}");
    assert!(told.contains("`acc conflicts` lists 3 more conflicts."));
    let text = stage.acc(["conflicts"]).stdout;
    assert_eq!(text.lines().count(), 8);
    assert!(!(told + &text).contains('\u{1b}'));
}

#[test]
fn only_worktrees_that_git_lists_are_read() {
    let stage = project();
    let (one, two) = (in_worktree(&stage, "one"), in_worktree(&stage, "two"));
    one.execute("echo one > b.txt");
    two.execute("echo two > b.txt; git clone -q . ../private; echo secret > ../private/b.txt");
    assert_eq!(listed(&stage)[0]["path"], "b.txt");

    // Neither the store nor git's own list can pass another repository off as a worktree.
    let private = two.cwd.with_file_name("private").display().to_string();
    let store = rusqlite::Connection::open(stage.store()).unwrap();
    let update = "UPDATE sessions SET checkout = ?1 WHERE branch = 'two'";
    assert_eq!(store.execute(update, [&private]).unwrap(), 1);
    stage.write(
        "project/.git/worktrees/two/gitdir",
        format!("{private}/.git\n"),
    );
    assert_eq!(listed(&stage), json!([]));
}

#[test]
fn merging_runs_no_driver_and_writes_nothing_in_the_repository() {
    let stage = project();
    let (one, two) = (in_worktree(&stage, "one"), in_worktree(&stage, "two"));
    one.execute(
        "echo one > b.txt; echo one >> a.txt; echo two > ../two/b.txt; echo two >> ../two/a.txt
        printf 'b.txt merge=own filter=own diff=own\\na.txt merge=union\\n' > ../project/.git/info/attributes
        for key in merge.own.driver filter.own.clean filter.own.smudge diff.own.textconv core.fsmonitor; do
            git config $key 'touch ~/ran; false'
        done; touch ~/before",
    );
    let conflicts = listed(&stage);
    assert_eq!(conflicts.as_array().unwrap().len(), 1);
    assert_eq!(conflicts[0]["path"], "b.txt");
    two.execute(r#"test ! -e ~/ran; test -z "$(find ../project ../one ../two -newer ~/before)""#);
}
