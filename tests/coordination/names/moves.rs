//! A workspace keeps its identity when its directory is renamed or replaced.

use std::fs;

use acc_tests::Run;
use acc_tests::stage::Stage;
use serde_json::{Value, json};

use super::{Agent, config, repository};

fn rename(stage: &Stage, from: &str, to: &str) {
    let to = stage.home().join(to);
    fs::create_dir_all(to.parent().unwrap()).unwrap();
    fs::rename(stage.home().join(from), to).unwrap();
}

fn id_of(stage: &Stage, directory: &str) -> Value {
    let mut command = stage.entry_point("acc");
    command
        .args(["status", "--json"])
        .current_dir(stage.home().join(directory));
    command.run().data()["workspaceId"].take()
}

#[test]
fn a_renamed_repository_stays_one_workspace_and_leaves_its_path_to_a_new_one() {
    for new_path in ["renamed", "far/away", "outer/nested"] {
        let stage = Stage::new();
        repository(&stage, "outer");
        let mut holder = Agent::new(&stage, "a", "project");
        let mut writer = Agent::new(&stage, "b", "project");
        holder.guard("file:a.rs").success();
        let id = id_of(&stage, "project");

        rename(&stage, "project", new_path);
        repository(&stage, "project");
        let stranger = Agent::new(&stage, "d", "project");
        assert_ne!(stranger.status()["workspaceId"], id);
        assert_eq!(stranger.client.write("a.rs"), "");

        holder.go_to(new_path);
        writer.go_to(new_path);
        assert_ne!(writer.client.write("a.rs"), "");
        assert_eq!(writer.client.write(stage.project().join("a.rs")), "");
        assert_eq!(holder.client.write("a.rs"), "");
        let status = Agent::new(&stage, "c", new_path).status();
        assert_eq!(
            (&status["workspaceId"], &status["counts"]["live"]),
            (&id, &json!(3))
        );

        holder.go_to("");
        holder.guard("file:b.rs").prints("Claimed b.rs");
        assert_ne!(writer.client.write("b.rs"), "");
    }
}

#[test]
fn a_fresh_clone_carries_on_the_history_unless_the_old_one_was_put_aside() {
    let stage = Stage::new();
    let alice = stage.attach("alice");
    stage.guard(&alice, "file:a.rs");
    stage.call(&alice, &["detach"]);
    let id = id_of(&stage, "project");

    repository(&stage, "clone");
    fs::remove_dir_all(stage.project()).unwrap();
    rename(&stage, "clone", "project");
    assert_eq!(id_of(&stage, "project"), id);

    rename(&stage, "project", "project.old");
    repository(&stage, "project");
    assert_ne!(id_of(&stage, "project"), id);
    assert_eq!(id_of(&stage, "project.old"), id);
}

#[test]
fn a_directory_that_is_replaced_under_an_open_session_stays_its_workspace() {
    for has_config in [false, true] {
        let stage = Stage::new();
        // The replacement is made first, so that it cannot get the old directory's inode.
        repository(&stage, "clone");
        if has_config {
            config(&stage, "project", "team");
            config(&stage, "clone", "team");
        }
        let holder = Agent::new(&stage, "a", "project");
        holder.guard("file:a.rs").success();
        let id = id_of(&stage, "project");

        fs::remove_dir_all(stage.project()).unwrap();
        rename(&stage, "clone", "project");
        let newcomer = Agent::new(&stage, "b", "project");
        assert_eq!(newcomer.status()["workspaceId"], id);
        newcomer.guard("file:a.rs").exits(5);
        newcomer.follow_advice(&newcomer.client.write("a.rs"), &holder);
        assert_eq!(holder.client.write("a.rs"), "");
    }
}

#[test]
fn a_prompt_records_a_root_that_has_no_record_so_that_it_can_be_renamed() {
    let stage = Stage::new();
    let holder = Agent::new(&stage, "a", "project");
    holder.guard("file:a.rs").success();
    let id = id_of(&stage, "project");
    let mut writer = Agent::new(&stage, "b", "project");
    let store = stage.store();
    let workspaces = store.ancestors().find(|path| path.ends_with("workspaces"));
    fs::remove_dir_all(workspaces.unwrap().with_file_name("roots")).unwrap();

    holder.client.turn();
    rename(&stage, "project", "renamed");
    // The stage starts every hook in this directory.
    fs::create_dir(stage.project()).unwrap();
    assert_eq!(id_of(&stage, "renamed"), id);
    writer.go_to("renamed");
    assert_ne!(writer.client.write("a.rs"), "");
}

#[test]
fn a_directory_that_gets_a_deleted_ones_inode_is_another_workspace() {
    let stage = Stage::new();
    stage.write("first/file", "");
    let holder = Agent::new(&stage, "a", "first");
    holder.guard("file:**").success();
    let id = id_of(&stage, "first");
    fs::remove_dir_all(stage.home().join("first")).unwrap();
    // A file system such as ext4 gives the free inode to one of the next directories.
    for number in 0..5 {
        stage.write(format!("next-{number}/file"), "");
        assert_ne!(id_of(&stage, &format!("next-{number}")), id);
    }
}

#[test]
fn a_directory_that_becomes_a_repository_stays_its_workspace() {
    let stage = Stage::new();
    stage.write("plain/src/file", "");
    let holder = Agent::new(&stage, "a", "plain");
    holder.guard("file:a.rs").success();
    let id = id_of(&stage, "plain");
    repository(&stage, "plain");
    let newcomer = Agent::new(&stage, "b", "plain/src");
    assert_eq!(newcomer.status()["workspaceId"], id);
    assert_ne!(newcomer.client.write("../a.rs"), "");
}
