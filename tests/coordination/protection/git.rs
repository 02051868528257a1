//! What the guard does about git beyond the forms that `against_git.rs` compares: claims, notices and wording.

use std::process::Command;

use acc_tests::Run;
use acc_tests::stage::Client;
use acc_tests::work::advice_in;
use serde_json::{Value, json};

use super::project;

fn bash(line: &str) -> Value {
    json!({"tool_name": "Bash", "tool_input": {"command": line}})
}

#[test]
fn a_refusal_gives_the_callers_own_part_and_then_the_peer() {
    let stage = project();
    let (caller, peer) = (stage.started("caller"), stage.started("peer"));
    peer.edit("src/a.rs", "peer\n").silent();
    let name = peer.name();
    let rest = format!("{name}'s uncommitted work in src/a.rs. Nothing in this command was run.");
    assert_eq!(
        caller.run("git reset --hard").refused(),
        format!(
            "Leave this step out: none of the changes that it would touch is yours alone. This would discard {rest}"
        )
    );
    caller.edit("src/b.rs", "mine\n").silent();
    assert_eq!(
        caller.run("git add -A").refused(),
        format!("Run `git add src/b.rs` instead. This would stage {rest}")
    );
    assert_eq!(
        caller.run("git stash").refused(),
        format!("Run `git stash push -- src/b.rs` instead. This would stash {rest}")
    );
    caller
        .run("git add src/b.rs && git commit -qm mine")
        .silent();
    assert_eq!(peer.news(), "", "a commit of one's own files is no news");
}

#[test]
fn a_peers_work_is_guarded_even_if_no_copy_can_be_made() {
    let stage = project();
    let (caller, peer) = (stage.started("caller"), stage.started("peer"));
    peer.edit("src/a.rs", "peer\n").silent();
    let mut paths = acc_tests::files::paths(&stage.data()).into_iter();
    let copies = paths.find(|path| path.ends_with("copies")).unwrap();
    fs_err::remove_dir_all(&copies).unwrap();
    stage.write(copies, "a file is in the directory's place");
    stage.write("project/src/a.rs", "saved again\n");
    let before = |line| caller.raw("PreToolUse", bash(line));
    before("git reset --hard").prints("work in src/a.rs");
    before("rm src/a.rs").prints("Nothing was done");
    assert!(!before("rm src/a.rs").stdout.contains("\"deny\""));
    stage.acc(["doctor"]).prints("PreToolUse for Bash failed");
    let told = peer.raw("UserPromptSubmit", json!({"prompt": "go on"}));
    told.prints("is replacing or removing your uncommitted work");

    peer.raw("PreToolUse", bash("git stash"));
    peer.execute("git stash -q");
    peer.raw("PostToolBatch", json!({"tool_calls": [bash("git stash")]}));
    before("git stash drop").prints("\"deny\"");
}

/// Runs a hook as a user to whom permission bits apply, and returns whether it refused its call.
fn is_refused(hook: &mut Command, client: &Client<'_>, event: &str, more: Value) -> bool {
    let reply = hook.run_with(client.payload(event, more)).success();
    reply.stdout.contains("\"deny\"")
}

#[test]
fn a_file_that_cannot_be_read_leaves_the_others_guarded() {
    for forbid in [
        "mkdir new; touch new/file new/.gitignore; chmod 0 new/.gitignore",
        "touch src/.gitignore; chmod 0 src/.gitignore",
        "touch .gitignore; chmod 0 .gitignore",
        "touch src/.gitattributes; chmod 0 src/.gitattributes",
        "touch src/b.rs; chmod 0 src/b.rs",
        "chmod 0 docs",
        "mkdir -p .git/info; cd .git/info; touch exclude attributes; chmod 0 exclude attributes",
        "mkdir -p ~/.config/git; cd ~/.config/git; touch ignore attributes config; chmod 0 *",
        "touch ~/.gitconfig; chmod 0 ~/.gitconfig",
    ] {
        let stage = project();
        let (caller, peer) = (stage.started("caller"), stage.started("peer"));
        peer.run("echo new > src/new.rs").silent();
        let hook = &mut stage.as_user("acc-hook");
        hook.arg("claude_code");
        peer.execute(forbid);
        assert!(!is_refused(hook, &peer, "PreToolUse", bash("make")));
        // The file keeps its size, so only its content shows the change.
        peer.execute("echo A > src/a.rs");
        for line in ["git checkout .", "git clean -fd", "rm -r src"] {
            assert!(
                is_refused(hook, &caller, "PreToolUse", bash(line)),
                "{forbid}, {line}"
            );
        }
        peer.execute("chmod 700 docs");
    }
}

#[test]
fn beside_an_unreadable_gitignore_the_files_that_git_lists_are_guarded() {
    let stage = project();
    let (caller, peer) = (stage.started("caller"), stage.started("peer"));
    peer.execute("mkdir dist logs new; echo '*.log' > .gitignore; git add .gitignore");
    peer.execute("printf '*\\n!kept\\n' > dist/.gitignore");
    let hook = &mut stage.as_user("acc-hook");
    hook.arg("claude_code");
    peer.execute("chmod 0 .gitignore");
    assert!(!is_refused(hook, &peer, "PreToolUse", bash("make")));
    peer.execute("for file in dist/x dist/kept logs/x.log new/x; do echo peer > $file; done");
    for (line, is_harmful) in [
        ("git clean -f new", true),
        ("git clean -f logs", true),
        ("git clean -f dist/kept", true),
        ("git clean -f dist/x", false),
        ("rm dist/x", false),
    ] {
        let is_refused = is_refused(hook, &caller, "PreToolUse", bash(line));
        assert_eq!(is_refused, is_harmful, "{line}");
    }
}

#[test]
fn a_change_outlasts_the_time_in_which_its_directory_cannot_be_read() {
    let stage = project();
    let (caller, peer) = (stage.started("caller"), stage.started("peer"));
    peer.edit("src/a.rs", "peer\n").silent();
    let hook = &mut stage.as_user("acc-hook");
    hook.arg("claude_code");
    peer.execute("chmod 0 src");
    for line in ["make", "git reset --hard"] {
        is_refused(hook, &caller, "PreToolUse", bash(line));
    }
    peer.execute("chmod 700 src");
    assert!(is_refused(
        hook,
        &caller,
        "PreToolUse",
        bash("git reset --hard")
    ));
}

#[test]
fn the_persons_changes_and_those_of_an_ended_peer_cause_no_refusal() {
    let stage = project();
    let (caller, mut peer) = (stage.started("caller"), stage.started("peer"));
    stage.write("project/docs/c.md", "the person's\n");
    caller.run("git stash -q && git stash pop -q").silent();
    peer.run("echo peer >> src/a.rs && git stash push -q -- src/a.rs")
        .silent();
    peer.edit("src/b.rs", "peer\n").silent();
    caller.run("git stash drop").refused();
    peer.crash();
    caller
        .run("git stash drop -q && git reset -q --hard")
        .silent();
}

#[test]
fn the_advice_works_for_any_file_name_and_any_number_of_files() {
    let stage = project();
    let (caller, peer) = (stage.started("caller"), stage.started("peer"));
    peer.overwrite("x.rs", "peer\n").silent();
    let mut names =
        Vec::from(["-n", "*.rs", ":!y", "it's $(touch pwned)", "é [1]"].map(str::to_owned));
    for name in &names {
        caller.overwrite(name, "mine\n").silent();
    }
    caller
        .run(advice_in(&caller.run("git add -A").refused()))
        .silent();
    for number in 0..12 {
        names.push(format!("src/a-file-with-a-long-name-{number}.rs"));
        caller.overwrite(names.last().unwrap(), "mine\n").silent();
    }
    let refusal = caller.run("git add -A").refused();
    assert!(
        refusal[..256].contains("uncommitted work in x.rs"),
        "{refusal}"
    );
    caller.run(refusal.rsplit('`').nth(1).unwrap()).silent();
    let staged = stage
        .command("git")
        .args(["diff", "--cached", "--name-only", "-z"])
        .run();
    names.sort();
    assert_eq!(
        staged.stdout.split_terminator('\0').collect::<Vec<_>>(),
        names
    );
}

#[test]
fn what_the_line_itself_writes_is_the_callers() {
    let stage = project();
    let (caller, peer) = (stage.started("caller"), stage.started("peer"));
    peer.edit("src/a.rs", "peer\n").silent();
    let refusal = caller
        .run("echo new > new.txt && cd src && git add -A")
        .refused();
    assert_eq!(advice_in(&refusal), "git add :/new.txt");
    caller
        .run("echo mine >> src/a.rs && git commit -qam both")
        .allowed();
}

#[test]
fn a_stash_has_its_owner_while_the_command_that_made_it_still_runs() {
    let stage = project();
    let (caller, peer) = (stage.started("caller"), stage.started("peer"));
    peer.edit("src/a.rs", "peer\n").silent();
    let running = peer.begin(
        "Bash",
        &json!({"command": "git stash && make test && git stash pop"}),
    );
    peer.execute("git stash -q");
    assert!(caller.run("git stash pop").refused().contains(&peer.name()));
    peer.execute("git stash pop -q");
    peer.end(running).silent();
}

#[test]
fn the_persons_stash_is_nobodys_and_a_change_of_the_persons_can_be_stashed_above_a_peers() {
    let stage = project();
    let (caller, peer) = (stage.started("caller"), stage.started("peer"));
    peer.run("echo peer >> src/a.rs && git stash -q").silent();
    stage.write("project/docs/c.md", "the person's\n");
    caller.run("git stash -q && git stash pop -q").silent();
    stage.git(&["stash", "-q"]);
    peer.run("git stash -q").silent();
    caller.run("git stash drop -q").silent();
    caller.run("git stash drop -q").refused();
}

#[test]
fn a_peer_with_changes_is_told_when_head_has_moved() {
    let stage = project();
    let (caller, peer, idle) = (
        stage.started("caller"),
        stage.started("peer"),
        stage.started("idle"),
    );
    peer.edit("src/a.rs", "peer\n").silent();
    caller.run("git switch -q main").silent();
    assert_eq!(peer.news(), "", "HEAD is where it was");
    caller.run("git switch -qc feature").silent();
    let news = peer.news();
    for part in [
        &caller.name(),
        "has moved HEAD",
        "from main (",
        "to feature (",
    ] {
        assert!(news.contains(part), "{part} in {news}");
    }
    assert_eq!([peer.news(), idle.news()], ["", ""]);
}

#[test]
fn a_guarded_claim_stops_git_only_where_it_would_change_or_take_a_claimed_file() {
    let stage = project();
    let caller = stage.started("caller");
    caller.execute(
        "git switch -qc code; echo new >> src/a.rs; git commit -qam code
         git switch -qc manual main; echo new >> docs/c.md; git commit -qam manual; git switch -q main",
    );
    let holder = stage.attach("holder");
    stage.guard(&holder, "file:src/**");
    stage.guard(&holder, "file:secret.env");
    stage.write("project/secret.env", "ignored\n");
    caller.edit("docs/c.md", "mine\n").silent();
    for command in [
        "git reset --hard",
        "git stash",
        "git add -A",
        "git restore src",
        "git clean -fd",
    ] {
        assert_eq!(caller.shell(command), "", "{command}");
    }
    for command in [
        "git switch code",
        "git merge code",
        "git cherry-pick code",
        "git reset --hard code",
        "git checkout code -- src",
        "git rm -r src",
        "git mv docs/c.md src",
        "git clean -fx",
    ] {
        assert!(
            caller.shell(command).contains("is claimed by holder"),
            "{command}"
        );
    }
    stage.write("project/src/a.rs", "the holder's\n");
    for command in [
        "git reset --hard",
        "git stash",
        "git add -A",
        "git commit -am all",
    ] {
        let refusal = caller.run(command).refused();
        assert!(advice_in(&refusal).ends_with(" docs/c.md"), "{refusal}");
        assert!(
            refusal[..256].contains("src/ is claimed by holder"),
            "{refusal}"
        );
    }
    assert_ne!(caller.shell("git restore src/a.rs"), "");
    assert_eq!(caller.shell("git clean -fd"), "");
    stage.write("project/src/deep/new.rs", "the holder's\n");
    assert_ne!(caller.shell("git clean -fd"), "");
}

#[test]
fn in_another_worktree_than_the_holders_a_claimed_file_may_be_put_back() {
    let stage = project();
    stage.git(&["worktree", "add", "-q", "../second"]);
    stage.git(&["switch", "-qc", "code"]);
    stage.write("project/src/a.rs", "committed\n");
    stage.git(&["commit", "-qam", "code"]);
    let mut caller = stage.client("caller");
    caller.cwd = stage.home().join("second");
    caller.turn();
    caller.edit("src/a.rs", "mine\n").silent();
    stage.guard(&stage.attach("holder"), "file:src/a.rs");
    for command in [
        "git reset --hard",
        "git stash",
        "git restore src/a.rs",
        "git worktree remove --force ../second",
        "git reset -q --hard && git merge code",
    ] {
        assert_eq!(caller.shell(command), "", "{command}");
    }
    assert_ne!(caller.shell("git commit -am mine"), "");
    assert_ne!(caller.shell("git reset --hard && git cherry-pick code"), "");
}

#[test]
fn the_worktree_of_a_claims_holder_is_not_removed() {
    let stage = project();
    stage.git(&["worktree", "add", "-q", "../second"]);
    let (caller, mut holder) = (stage.started("caller"), stage.client("holder"));
    holder.cwd = stage.home().join("second");
    let claim = [
        "claim",
        "--resource",
        "file:src/a.rs",
        "--enforcement",
        "guarded",
    ];
    let mut claim = stage.owned(&holder.pair(), &claim);
    claim.current_dir(&holder.cwd).run().success();
    assert_ne!(caller.shell("git worktree remove ../second"), "");
}

#[test]
fn a_writer_hears_once_of_an_advisory_claim_on_a_file_that_git_changes() {
    let stage = project();
    let caller = stage.started("caller");
    stage.call(
        &stage.attach("holder"),
        &["claim", "--resource", "file:src/**"],
    );
    assert!(
        caller
            .run("git rm -q src/a.rs")
            .allowed()
            .contains("advisory")
    );
    assert!(
        !caller
            .run("git rm -q src/b.rs")
            .allowed()
            .contains("goes through")
    );
}

#[test]
fn a_long_commit_message_is_cut_to_its_subject() {
    let stage = project();
    let (caller, peer) = (stage.started("caller"), stage.started("peer"));
    peer.edit("src/a.rs", "peer\n").silent();
    caller.edit("src/b.rs", "mine\n").silent();
    let refusal = caller
        .run("git commit -am \"$(cat <<'EOF'\nMend b\n\nIt was broken.\nEOF\n)\"")
        .refused();
    assert!(
        refusal
            .starts_with("Run `git commit -m 'Mend b' src/b.rs` instead, with your full message."),
        "{refusal}"
    );
}

#[test]
fn a_repository_is_opened_only_for_a_write_with_somebody_around() {
    let stage = project();
    let caller = stage.started("caller");
    // The guard logs its failure to open this repository, which shows that it has tried.
    stage.git(&["config", "core.worktree", "/"]);
    let tries = |command: &str| {
        let call = json!({"tool_name": "Bash", "tool_input": {"command": command}});
        let mut hook = caller.hook_command();
        let output = hook
            .env("ACC_LOG", "debug")
            .run_with(caller.payload("PreToolUse", call));
        output.stderr.contains("a git command cannot be judged")
    };
    assert!(!tries("git reset --hard"));
    let _peer = stage.started("peer");
    assert!(!tries("git status && git log -1 && git push"));
    assert!(tries("git reset --hard"));

    stage.guard(&stage.attach("holder"), "file:src/a.rs");
    assert_ne!(
        caller.shell("git restore src/a.rs"),
        "",
        "a named file is still guarded"
    );
}

#[test]
fn an_unreported_command_in_a_broken_repository_fails_no_later_hook() {
    let stage = project();
    let caller = stage.started("caller");
    assert_eq!(caller.shell("git stash"), "");
    stage.write("project/.git/logs/refs/stash", "damaged\n");
    assert_eq!(caller.shell("git stash"), "");
    assert!(stage.status().get("hookFailures").is_none());
}
