//! A file has one identity, whichever workspace looks at it, and so has a workspace that moves.

use std::fs;
use std::path::Path;

use acc_tests::stage::{Client, Pair, Stage, write_call};
use acc_tests::{Output, Run};
use serde_json::{Value, json};

/// Makes a repository with one committed file, `a.rs`.
pub(crate) fn repository(stage: &Stage, path: &str) {
    let file = stage.write(format!("{path}/a.rs"), "");
    let top = file.parent().unwrap().to_str().unwrap();
    stage.git(&["-C", top, "init", "-q"]);
    stage.git(&["-C", top, "add", "a.rs"]);
    stage.git(&["-C", top, "commit", "-qm", "start"]);
}

/// Adds a submodule at `path` to the repository `parent`.
pub(crate) fn submodule(stage: &Stage, parent: &str, path: &str) {
    repository(stage, "origin");
    let (origin, parent) = (stage.home().join("origin"), stage.home().join(parent));
    let (origin, parent) = (origin.to_str().unwrap(), parent.to_str().unwrap());
    let allow = "protocol.file.allow=always";
    stage.git(&[
        "-C",
        parent,
        "-c",
        allow,
        "submodule",
        "-q",
        "add",
        origin,
        path,
    ]);
    stage.git(&["-C", parent, "commit", "-qm", "submodule"]);
}

pub(crate) fn config(stage: &Stage, directory: &str, id: &str) {
    let config = json!({"schemaVersion": 1, "workspaceId": id});
    stage.write(
        format!("{directory}/acc.workspace.json"),
        config.to_string(),
    );
}

/// A hooked session that runs its commands in its client's directory.
pub(crate) struct Agent<'a> {
    stage: &'a Stage,
    pub(crate) client: Client<'a>,
    pair: Pair,
}

impl<'a> Agent<'a> {
    pub(crate) fn new(stage: &'a Stage, name: &str, directory: &str) -> Self {
        let mut client = stage.client(name);
        client.cwd = stage.home().join(directory);
        let pair = client.pair();
        Self {
            stage,
            client,
            pair,
        }
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Output {
        let mut command = self.stage.owned(&self.pair, arguments);
        command.current_dir(&self.client.cwd).run()
    }

    pub(crate) fn status(&self) -> Value {
        self.run(&["status", "--json"]).data()
    }

    pub(crate) fn guard(&self, resource: &str) -> Output {
        self.run(&["claim", "--resource", resource, "--enforcement", "guarded"])
    }

    /// Runs the command that `refusal` advises, and expects `holder` to get it and be able to answer.
    pub(crate) fn follow_advice(&self, refusal: &str, holder: &Self) {
        let (_, advice) = refusal.split_once("`acc message ").unwrap();
        let mut words = vec!["message", "--subject", "s", "--body", "May I?", "--json"];
        words.extend(advice.split('`').next().unwrap().split(' '));
        let sent = self.run(&words).data();
        let id = sent["message"]["messageId"].as_str().unwrap();
        let told = holder.client.turn();
        assert!(told.contains(id) && told.contains("May I?"), "{told}");
        let answer = format!("Yes to {id}");
        holder
            .run(&["reply", "--message", id, "--body", &answer])
            .success();
        let told = self.client.turn();
        assert!(
            told.contains(&answer) && !told.contains("has not answered"),
            "{told}"
        );
    }

    fn go_to(&mut self, directory: &str) {
        self.client.cwd = self.stage.home().join(directory);
    }
}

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

fn absolute(stage: &Stage, path: &str) -> String {
    format!("file:{}", stage.home().join(path).display())
}

#[test]
fn a_file_in_a_submodule_has_one_holder_whom_the_other_can_see_and_reach() {
    let stage = Stage::new();
    submodule(&stage, "project", "vendor/lib");
    let outer = Agent::new(&stage, "outer", "project");
    let inner = Agent::new(&stage, "inner", "project/vendor/lib");
    let sides = [(&outer, "vendor/lib/a.rs"), (&inner, "a.rs")];
    for [(holder, held), (other, wanted)] in [sides, [sides[1], sides[0]]] {
        holder.guard(&format!("file:{held}")).success();
        let resource = format!("file:{wanted}");
        let refusal = other.guard(&resource).exits(5);
        assert_eq!(holder.client.write(held), "");
        assert_eq!(other.status()["claims"][0]["resource"], resource);
        other.follow_advice(&refusal.stderr, holder);
        other.follow_advice(&other.client.write(wanted), holder);

        let status = other.status();
        let name = status["claims"][0]["ownerParticipantId"].as_str().unwrap();
        other.follow_advice(&format!("`acc message --to {name}`"), holder);
        holder.run(&["release", "--all"]).success();
    }
    inner.guard("file:a.rs").success();
    outer.guard("file:vendor/**").exits(5);
    assert_ne!(outer.client.shell("rm -rf vendor"), "");

    let release = ["release", "--resource", "file:vendor/lib/a.rs"];
    outer.run(&release).exits(4);
    let authority = ["--authority", "human", "--reason", "it is urgent"];
    outer.run(&[&release[..], &authority].concat()).success();
    assert!(inner.client.turn().contains("it is urgent"));
    outer.guard("file:vendor/**").success();
}

#[test]
fn of_two_workspaces_that_claim_one_file_at_once_only_one_gets_it() {
    let stage = Stage::new();
    repository(&stage, "project/lib");
    let outer = Agent::new(&stage, "outer", "project");
    let inner = Agent::new(&stage, "inner", "project/lib");
    for round in 0..15 {
        let mut codes = std::thread::scope(|scope| {
            let first = scope.spawn(|| outer.guard(&format!("file:lib/{round}")).code);
            [
                inner.guard(&format!("file:{round}")).code,
                first.join().unwrap(),
            ]
        });
        codes.sort_unstable();
        assert_eq!(codes, [0, 5]);
    }
}

#[test]
fn a_writer_is_told_once_of_a_neighbours_advisory_claim() {
    let stage = Stage::new();
    repository(&stage, "project/lib");
    let alice = stage.attach("alice");
    stage.call(&alice, &["claim", "--resource", "file:lib/a.rs"]);
    let Agent { client, .. } = Agent::new(&stage, "inner", "project/lib");
    let told = [(); 2].map(|()| {
        let reply = client.raw("PreToolUse", write_call(&client.cwd.join("a.rs")));
        (reply.stdout + &client.turn())
            .matches("file:a.rs is claimed by alice.at.")
            .count()
    });
    assert_eq!(told, [1, 0]);
}

#[test]
fn under_a_config_a_claim_on_a_nested_repository_covers_only_that() {
    let stage = Stage::new();
    config(&stage, "project", "team");
    repository(&stage, "project/vendor/lib");
    let (holder, writer) = (Agent::new(&stage, "a", "project"), stage.client("b"));
    holder
        .guard("file:vendor/lib/**")
        .prints("claimed file:vendor/lib/**");
    assert_eq!(writer.write("src/a.rs"), "");
    assert_ne!(writer.write("vendor/lib/a.rs"), "");
    let inner = Agent::new(&stage, "c", "project/vendor/lib");
    assert_eq!(inner.status()["claims"][0]["resource"], "file:**");
    inner.guard("file:a.rs").exits(5);
}

#[test]
fn repositories_that_share_a_workspace_do_not_share_their_files() {
    let stage = Stage::new();
    repository(&stage, "other");
    config(&stage, "project", "team");
    config(&stage, "other", "team");
    let (one, other) = (
        Agent::new(&stage, "a", "project"),
        Agent::new(&stage, "b", "other"),
    );
    one.guard("file:README.md").success();
    assert_eq!(other.client.write("README.md"), "");
    assert_ne!(other.client.write("../project/README.md"), "");
    let shown = &other.status()["claims"][0]["resource"];
    assert_eq!(*shown, absolute(&stage, "project/README.md"));
    other
        .run(&["work", "--summary", "s", "--hint", "file:README.md"])
        .success();
    assert_eq!(other.status()["attention"], json!([]));
    assert_eq!(one.status()["attention"], json!([]));
    other.guard("file:README.md").success();
    one.run(&["release", "--resource", "file:README.md"])
        .success();
    assert_ne!(one.client.write("../other/README.md"), "");
}

#[test]
fn an_absolute_claim_guards_a_file_in_another_repository_or_in_none() {
    let stage = Stage::new();
    repository(&stage, "other");
    stage.write("notes/list", "");
    let (holder, other) = (
        Agent::new(&stage, "a", "project"),
        Agent::new(&stage, "b", "other"),
    );
    for path in ["other/a.rs", "notes/list"] {
        holder.guard(&absolute(&stage, path)).success();
        let path = stage.home().join(path);
        assert_eq!(holder.client.write(&path), "");
        other.follow_advice(&other.client.write(&path), &holder);
    }
    other.guard("file:a.rs").exits(5);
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
        holder.guard("file:b.rs").prints("claimed file:b.rs");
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

#[test]
fn a_worktree_is_not_part_of_the_directory_that_holds_it() {
    let stage = Stage::new();
    stage.git(&["commit", "-q", "--allow-empty", "-m", "start"]);
    stage.git(&["worktree", "add", "-q", ".claude/worktrees/w"]);
    let alice = stage.attach("alice");
    stage.guard(&alice, "file:.claude/**");
    let worker = Agent::new(&stage, "b", "project/.claude/worktrees/w");
    assert_eq!(worker.client.write("src/a.rs"), "");
    assert_ne!(worker.client.write(".claude/settings.json"), "");
    worker.guard("file:src/a.rs").success();
}

#[test]
fn a_misspelt_path_is_understood_or_refused_with_advice_that_works() {
    let stage = Stage::new();
    for file in [
        "src/main.rs",
        "src/b.rs",
        "README.md",
        "src/README.md",
        "app/[id].tsx",
    ] {
        stage.write(Path::new("project").join(file), "");
    }
    let agent = Agent::new(&stage, "a", "project/src");
    for (given, meant) in [
        ("file:main.rs", "file:src/main.rs"),
        ("file:../README.md", "file:README.md"),
        ("file://src/main.rs", "file:src/main.rs"),
        ("file://src/new.rs", "file:src/new.rs"),
        ("file:/src/main.rs", "file:src/main.rs"),
        ("file:src/{a,b}.rs", "file:src/a.rs file:src/b.rs"),
        ("file:src/[ab].rs", "file:src/a.rs file:src/b.rs"),
        ("file:src/a.rs,src/b.rs", "file:src/a.rs file:src/b.rs"),
        ("file:a.rs:10-20", "file:src/a.rs"),
        ("file:src/a.rs#L10", "file:src/a.rs"),
        ("file:src/a.rs::parse", "file:src/a.rs"),
        ("file:src\\a.rs", "file:src/a.rs"),
        ("file:@src/a.rs", "file:src/a.rs"),
    ] {
        let error = agent.guard(given).exits(2).stderr;
        let advice = error
            .split_once("write `")
            .unwrap()
            .1
            .split('`')
            .next()
            .unwrap();
        let mut words = vec!["claim"];
        words.extend(advice.split(' ').map(|word| word.trim_matches('\'')));
        let claimed = agent.run(&words).success().stdout.replace("claimed ", "");
        assert_eq!(claimed.trim().replace('\n', " "), meant, "{given}");
    }
    for given in ["file:src/?.rs", "file:$PWD/a.rs", "file:~bob/a.rs"] {
        agent.guard(given).exits(2);
    }
    for (given, meant) in [
        ("file:~/project/src/a.rs", "file:src/a.rs"),
        ("file:README.md", "file:README.md"),
        ("file:new/file.rs", "file:new/file.rs"),
        ("file:app/[id].tsx", "file:app/[id].tsx"),
        ("file:app/[slug].tsx", "file:app/[slug].tsx"),
        ("file:$id.tsx", "file:$id.tsx"),
        ("file:docs/draft#12", "file:docs/draft#12"),
        ("file:logs/10:30", "file:logs/10:30"),
    ] {
        assert_eq!(agent.guard(given).stdout, format!("claimed {meant}\n"));
    }
}

#[test]
fn a_claim_that_is_made_again_keeps_its_length() {
    let stage = Stage::new();
    let agent = Agent::new(&stage, "a", "project");
    let claim = ["claim", "--resource", "file:src/a.rs", "--json"];
    let first = agent
        .run(&[&claim[..], &["--lease", "28800"]].concat())
        .data();
    let again = agent.run(&claim).data();
    assert!(again["expiresAt"].as_str() >= first["expiresAt"].as_str());
}

#[test]
fn a_pair_and_another_workspaces_directory_are_an_error() {
    let stage = Stage::new();
    repository(&stage, "other");
    let agent = Agent::new(&stage, "a", "project");
    for command in [
        &["status"][..],
        &["sync"],
        &["claim", "--resource", "file:a.rs"],
    ] {
        let run = |directory| agent.run(&[command, &["--cwd", directory]].concat());
        run("../other")
            .exits(2)
            .warns("`--cwd` names another workspace");
        run("missing").exits(2);
        run(".").success();
    }
}
