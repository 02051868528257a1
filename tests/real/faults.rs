//! These tests cover the faults that need a mount, a namespace or a trace to cause or to observe.

mod dotfiles;
mod ending;
mod settings;

use std::path::{Path, PathBuf};
use std::process::Command;

use acc_tests::Run;
use acc_tests::stage::{Stage, write_call};
use fs_err as fs;
use serde_json::json;

const NOTE: [&str; 7] = ["message", "--to", "bob", "--subject", "s", "--body", "b"];

/// This is a small file system, which only the suite's mount namespace has.
struct Disk(PathBuf);

impl Disk {
    fn mount(path: &Path) -> Self {
        fs::create_dir_all(path).unwrap();
        let options = ["-t", "tmpfs", "-o", "size=1m,mode=700", "small"];
        Command::new("mount")
            .args(options)
            .arg(path)
            .run()
            .success();
        Self(path.to_owned())
    }

    /// Leaves `pages` of 4 KiB free.
    fn fill(&self, pages: u64) {
        let mut filler = fs::File::create(self.0.join("filler")).unwrap();
        std::io::copy(&mut std::io::repeat(1), &mut filler).unwrap_err();
        let length = filler.metadata().unwrap().len();
        filler.set_len(length.saturating_sub(pages * 4096)).unwrap();
    }

    fn free(&self) {
        fs::remove_file(self.0.join("filler")).unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        Command::new("umount").arg("-l").arg(&self.0).run();
    }
}

/// Returns `command` as the last arguments of `wrapper`.
fn under(stage: &Stage, wrapper: &[&str], command: &Command) -> Command {
    let mut outer = stage.wrap(wrapper[0], &wrapper[1..], command);
    outer.env("PATH", std::env::var_os("PATH").unwrap());
    outer
}

#[test]
fn a_full_disk_refuses_a_send_whole_and_still_gives_mail_and_guards() {
    let stage = Stage::new();
    let disk = Disk::mount(&stage.data());
    let client = stage.client("one");
    let (alice, bob) = (stage.attach("alice"), client.pair());
    let name = stage.status()["participants"][1]["participantId"].take();
    let name = name.as_str().unwrap();
    stage.guard(&alice, "file:src/a.rs");
    let question = stage.ask(&alice, name, "is it still there?");
    // A journal that is kept for reuse would have room for small changes.
    fs::remove_file(stage.store().with_extension("sqlite-journal")).unwrap();

    disk.fill(0);
    assert!(client.write("src/a.rs").contains("claimed by alice"));
    let turn = client.raw("UserPromptSubmit", json!({}));
    turn.prints("is it still there?");
    let read = stage.owned(&bob, &["inbox", "--message", &question]).run();
    read.success().prints("is it still there?");
    stage.acc(["doctor"]).exits(4).warns("No space left");

    let body = "x".repeat(60_000);
    let send = ["message", "--to", name, "--subject", "s", "--body", &body];
    let needed = (0..100).find(|pages| {
        disk.fill(*pages);
        let output = stage.owned(&alice, &send).run();
        let is_sent = output.code == 0;
        if !is_sent {
            output.exits(4).warns("full").warns("free some space");
        }
        let expected = 1 + usize::from(is_sent);
        assert_eq!(stage.status()["counts"]["messages"], expected);
        is_sent
    });
    assert!(needed.unwrap() > 5);
    disk.free();
    assert!(client.turn().contains("is it still there?"));
    stage.acc(["doctor"]).success();
}

#[test]
fn a_full_disk_at_any_point_of_a_first_join_leaves_nothing_in_the_way() {
    let stage = Stage::new();
    let disk = Disk::mount(&stage.data());
    let client = stage.client("one");
    let needed = (0..100).find(|pages| {
        disk.fill(*pages);
        let reply = client.raw("UserPromptSubmit", json!({})).stdout;
        reply.contains("--session")
    });
    assert!(needed.unwrap() > 5);
    disk.free();
    assert_eq!(stage.status()["counts"]["live"], 1);
    stage.acc(["doctor"]).success();
}

#[test]
fn a_read_only_mount_is_read_and_named() {
    let stage = Stage::new();
    let _disk = Disk::mount(&stage.data());
    let (alice, bob) = (stage.attach("alice"), stage.attach("bob"));
    let question = stage.ask(&alice, "bob", "is it still there?");
    let mut remount = Command::new("mount");
    let remount = remount.args(["--options-mode", "ignore", "-o", "remount,ro"]);
    remount.arg(stage.data()).run().success();

    let read = stage.owned(&bob, &["inbox", "--message", &question]).run();
    read.success().prints("is it still there?");
    let send = stage.owned(&alice, &NOTE).run();
    send.exits(4).warns("Read-only").warns("sandbox");
}

#[test]
fn from_another_pid_namespace_a_client_is_unknown_and_never_dead() {
    let stage = Stage::new();
    let mut holder = stage.client("holder");
    stage.guard(&holder.pair(), "file:src/a.rs");
    let (alice, writer) = (stage.attach("alice"), stage.client("writer"));
    let claim = ["claim", "--resource", "file:src/a.rs"];
    let own_view = ["unshare", "--pid", "--fork", "--mount-proc"];
    for namespace in [&own_view[..], &own_view[..3]] {
        let inside = |command| under(&stage, namespace, &command);
        inside(stage.owned(&alice, &claim)).run().exits(5);
        let mut prune = inside(stage.entry_point("acc"));
        prune.args(["prune", "--older-than", "0s", "--apply", "--json"]);
        assert_eq!(prune.run().data()["sessions"], 0);
        let call = write_call(&stage.project().join("src/a.rs"));
        let hook = inside(writer.hook_command()).run_with(writer.payload("PreToolUse", call));
        hook.success().prints("is claimed by");
        assert_eq!(stage.status()["counts"]["claims"], 1);
    }
    holder.crash();
    stage.call(&alice, &claim);
}

#[test]
fn paths_in_a_store_are_never_run_written_or_connected_to() {
    let stage = Stage::new();
    let (alice, client) = (stage.attach("alice"), stage.client("one"));
    let bob = stage.attach("bob");
    client.turn();
    let bait = stage.write("bait/program", "#!/bin/sh\n");
    acc_tests::files::set_mode(&bait, 0o700);
    let store = rusqlite::Connection::open(stage.store()).unwrap();
    for change in [
        "UPDATE workspace SET name = ?1, roots = json_array(?1)",
        "UPDATE sessions SET checkout = ?1, branch = ?1, harness = ?1",
    ] {
        store.execute(change, [bait.to_str()]).unwrap();
    }
    for name in [
        "installs.json",
        "acc.workspace.json",
        "pointer",
        "acc-runtime",
    ] {
        fs::copy(&bait, stage.store().with_file_name(name)).unwrap();
    }

    let trace = stage.root().join("calls");
    let strace = [
        "strace",
        "-f",
        "-e",
        "trace=%file,%network",
        "-o",
        trace.to_str().unwrap(),
    ];
    let prompt = client.payload("UserPromptSubmit", json!({}));
    for command in [
        stage.owned(&alice, &NOTE),
        stage.owned(&alice, &["claim", "--resource", "file:a/**"]),
        stage.owned(&bob, &["status"]),
        client.hook_command(),
    ] {
        // The command runs outside the project, so it can learn of the workspace only from the
        // store.
        let mut traced = under(&stage, &strace, &command);
        traced.current_dir(stage.root()).run_with(&prompt).success();
        let calls = fs::read_to_string(&trace).unwrap();
        assert_eq!(calls.matches("execve(").count(), 2, "{calls}");
        assert!(!calls.contains("connect("), "{calls}");
        let opens_bait = |line: &&str| line.contains("/bait") && line.contains(" open");
        assert_eq!(calls.lines().find(opens_bait), None);
    }
}
