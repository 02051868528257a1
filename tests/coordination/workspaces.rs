//! Which workspace a command lands in, and what a lone session leaves behind.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use acc_tests::Run;
use acc_tests::stage::Stage;
use serde_json::Value;

fn id(stage: &Stage, directory: impl AsRef<Path>) -> Value {
    stage
        .entry_point("acc")
        .args(["status", "--json"])
        .current_dir(stage.home().join(directory))
        .run()
        .data()["workspaceId"]
        .take()
}

#[test]
fn every_worktree_subdirectory_and_link_is_one_workspace_without_git() {
    let mut stage = Stage::new();
    stage.git(&["commit", "-q", "--allow-empty", "-m", "start"]);
    stage.git(&["worktree", "add", "-q", "../other", "-b", "feature"]);
    symlink(stage.project(), stage.home().join("link")).unwrap();
    stage.0.set("PATH", "/nonexistent");
    stage.0.set("GIT_DIR", "/nonexistent");
    for place in ["project/src", "other", "link/src"] {
        assert_eq!(id(&stage, place), id(&stage, "project"), "{place}");
    }
    stage
        .acc(["attach", "--participant", "alice", "--cwd", "../other"])
        .success();
    assert_eq!(stage.status()["participants"][0]["branch"], "feature");

    stage.acc(["config", "init", "--yes", "--force"]).success();
    assert_eq!(
        id(&stage, "other"),
        id(&stage, "project"),
        "a config that is not committed splits nothing"
    );
}

#[test]
fn a_plain_folder_is_its_own_workspace_and_so_is_the_home() {
    let stage = Stage::new();
    stage.write("plain/inner/file", "");
    assert_ne!(id(&stage, "plain"), id(&stage, "plain/inner"));
    for name in ["alice", "bob"] {
        stage
            .acc(["attach", "--participant", name, "--cwd", ".."])
            .success();
    }
    assert_eq!(
        stage.acc(["status", "--json", "--cwd", ".."]).data()["counts"]["live"],
        2
    );
}

#[test]
fn the_root_variable_beats_the_directory() {
    let mut stage = Stage::new();
    let project = id(&stage, "project");
    stage.0.set("ACC_WORKSPACE_ROOT", stage.project());
    assert_eq!(id(&stage, ""), project);
    stage.0.set("ACC_WORKSPACE_ROOT", "project");
    stage.acc(["status"]).exits(2).warns("not an absolute path");
}

#[test]
fn the_pair_finds_its_workspace_from_anywhere() {
    let stage = Stage::new();
    let alice = stage.attach("alice");
    symlink("src", stage.project().join("link")).unwrap();
    let claim = stage
        .owned(&alice, &["claim", "--resource", "file:link/a.rs", "--json"])
        .current_dir("/")
        .run()
        .data();
    assert_eq!(
        (&claim["resource"], &claim["workspaceId"]),
        (&"file:src/a.rs".into(), &id(&stage, "project"))
    );
    stage
        .owned(&alice, &["inbox", "--cwd", "deleted"])
        .run()
        .success();
}

#[test]
fn a_config_is_read_as_people_save_it() {
    let stage = Stage::new();
    stage.write(
        "project/acc.workspace.json",
        "\u{feff}{\r\n\t\"schemaVersion\": 1,\r\n\t\"workspaceId\": \"team\"\r\n}\r\n",
    );
    assert_eq!(id(&stage, "project/src"), "team");
    assert_eq!(
        stage
            .acc([
                "status",
                "--json",
                "--cwd",
                "..",
                "--workspace",
                "project/acc.workspace.json"
            ])
            .data()["workspaceId"],
        "team"
    );
}

#[test]
fn a_config_may_have_comments_trailing_commas_and_a_schema() {
    let stage = Stage::new();
    let text = r#"// Shared by the team.
        {
          "$schema": "https://example.invalid/acc.json",
          "schemaVersion": 1, /* "workspaceId": "old", */
          "workspaceId": "team", // Do not change this.
          "roots": [".",],
        }"#;
    stage.write("project/acc.workspace.json", text);
    assert_eq!(id(&stage, "project/src"), "team");
    stage.acc(["config", "validate"]).success();
}

#[test]
fn a_bad_config_names_its_cause() {
    let stage = Stage::new();
    for (rest, cause) in [
        (r#", "colour": 1"#, "unknown field `colour`"),
        (r#", "sessions": []"#, "runtime state"),
        (r#", "roots": ["a/../../b"]"#, "stays inside"),
        (r#", "roots": ["missing"]"#, "cannot be used"),
        (r#", "roots": []"#, "`roots` is empty"),
        (
            r#", "policy": {"contextBudgetBytes": 0}"#,
            "from 1 to 64000",
        ),
        (r#", "requiredAdapters": ["a b"]"#, "not a valid name or id"),
        (r#", "schemaVersion": 2"#, "only `schemaVersion` 1"),
        (",\n /* note", "comment block on line 2"),
    ] {
        stage.write(
            "project/acc.workspace.json",
            format!(r#"{{"schemaVersion": 1, "workspaceId": "team"{rest}}}"#),
        );
        stage.acc(["status"]).exits(4).warns(cause);
        stage.acc(["config", "validate"]).exits(4).warns(cause);
    }
    symlink(
        "../acc.workspace.json",
        stage.project().join("src/acc.workspace.json"),
    )
    .unwrap();
    stage
        .acc(["status", "--cwd", "src"])
        .exits(4)
        .warns("symbolic link");
}

#[test]
fn a_file_that_is_no_config_is_never_quoted() {
    let stage = Stage::new();
    for contents in [
        r#""private""#,
        r#"{"private": 1}"#,
        r#"{"schemaVersion": "private"}"#,
        "private",
    ] {
        stage.write("project/secrets", contents);
        let output = stage.acc(["status", "--workspace", "secrets"]).exits(4);
        assert!(
            !output.stderr.replace("/private/", "").contains("private"),
            "{output}"
        );
    }
}

#[test]
fn a_lone_session_leaves_nothing_and_its_pair_dies() {
    let stage = Stage::new();
    assert_eq!(stage.status()["materialised"], false);
    assert!(!stage.data().exists(), "a read makes nothing");

    let alice = stage.attach("alice");
    stage.call(&alice, &["work", "--summary", "reading"]);
    stage.call(&alice, &["detach"]);
    assert_eq!(stage.files(), [stage.data().join("workspaces")]);
    stage.owned(&alice, &["inbox"]).run().exits(5);
}

#[test]
fn nobody_else_can_read_the_files() {
    let stage = Stage::new();
    let client = stage.client("one");
    stage.guard(&client.pair(), "file:a");
    for path in stage.files().iter().chain([&stage.data()]) {
        assert_eq!(
            path.metadata().unwrap().permissions().mode() & 0o077,
            0,
            "{}",
            path.display()
        );
    }
}

#[test]
fn sessions_that_open_a_new_workspace_together_all_join() {
    let stage = Stage::new();
    let clients: Vec<_> = (0..8)
        .map(|number| stage.client(&number.to_string()))
        .collect();
    let pairs: Vec<_> = std::thread::scope(|scope| {
        let twice = clients.iter().flat_map(|client| [client, client]);
        let threads: Vec<_> = twice.map(|client| scope.spawn(|| client.pair())).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    });
    assert!(
        pairs.chunks(2).all(|both| both[0] == both[1]),
        "two hooks of one client session are one ACC session"
    );
    assert_eq!(stage.status()["counts"]["live"], 8);
}

#[test]
fn lone_sessions_that_come_and_go_together_never_fail() {
    let stage = Stage::new();
    for round in 0..10 {
        let place = stage.write(format!("plain-{round}/file"), "");
        let place = place.parent().unwrap().to_str().unwrap();
        let visit = || {
            let pair = stage
                .acc(["attach", "--participant", "a", "--cwd", place])
                .success()
                .stdout;
            let words: Vec<_> = pair.split_whitespace().collect();
            let (session, generation) = (words[1], words[3]);
            stage
                .acc(["detach", "--session", session, "--generation", generation])
                .success();
        };
        std::thread::scope(|scope| {
            scope.spawn(|| (visit(), visit()));
            scope.spawn(|| (stage.acc(["status", "--cwd", place]).success(), visit()));
        });
    }
}
