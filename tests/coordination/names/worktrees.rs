//! A claim covers its files in every worktree, but not the worktrees themselves.

use acc_tests::stage::Stage;

use super::{Agent, absolute, repository};

const WORKTREE: &str = "project/.claude/worktrees/w";

fn stage_with_worktree() -> Stage {
    let stage = Stage::new();
    stage.git(&["add", "."]);
    stage.git(&["commit", "-qm", "start"]);
    stage.git(&["worktree", "add", "-q", ".claude/worktrees/w"]);
    stage
}

#[test]
fn a_worktree_is_not_part_of_the_directory_that_holds_it() {
    let stage = stage_with_worktree();
    let alice = stage.attach("alice");
    stage.guard(&alice, "file:.claude/**");
    let worker = Agent::new(&stage, "b", WORKTREE);
    assert_eq!(worker.client.write("src/a.rs"), "");
    assert_ne!(worker.client.write(".claude/settings.json"), "");
    worker.guard("file:src/a.rs").success();
}

#[test]
fn a_claim_on_a_worktrees_directory_is_refused_with_the_name_of_the_whole_repository() {
    let stage = stage_with_worktree();
    repository(&stage, "other");
    let main = absolute(&stage, "project/**");
    let linked = absolute(&stage, &format!("{WORKTREE}/**"));
    for (directory, given, meant) in [
        ("project", "file:.claude/worktrees/w/**", "file:**"),
        (WORKTREE, "file:.claude/worktrees/w/**", "file:**"),
        (
            WORKTREE,
            "file:.claude/worktrees/w/src/a.rs",
            "file:src/a.rs",
        ),
        (WORKTREE, &linked, "file:**"),
        (WORKTREE, &main, "file:**"),
        ("other", &linked, &main),
    ] {
        let agent = Agent::new(&stage, "a", directory);
        let error = agent.guard(given).exits(2).stderr;
        assert_eq!(stage.status()["counts"]["claims"], 0);
        assert_eq!(agent.claim_as_advised(&error), meant, "{given}");
        agent.run(&["detach"]).success();
    }
}

#[test]
fn a_refusal_says_when_the_holder_is_in_another_worktree() {
    for (held_in, wanted_in) in [("project", WORKTREE), (WORKTREE, "project")] {
        let stage = stage_with_worktree();
        let holder = Agent::new(&stage, "a", held_in);
        holder.guard("file:src/a.rs").success();
        let top = stage.home().join(held_in);
        let words = format!("in another worktree ({})", top.display());

        let far = Agent::new(&stage, "b", wanted_in);
        far.guard("file:src/a.rs").exits(5).warns(&words);
        let refusal = far.client.write("src/a.rs");
        assert!(refusal.contains(&words), "{refusal}");

        let near = Agent::new(&stage, "c", held_in);
        let refusals = near.guard("file:src/a.rs").exits(5).stderr + &near.client.write("src/a.rs");
        assert!(!refusals.contains("another worktree"), "{refusals}");
    }
}

#[test]
fn removing_a_worktree_is_refused_only_by_a_holder_who_works_in_it() {
    for (held_in, is_refused) in [("project", false), (WORKTREE, true)] {
        let stage = stage_with_worktree();
        let holder = Agent::new(&stage, "a", held_in);
        holder.guard("file:src/a.rs").success();
        for directory in ["project", WORKTREE] {
            let remover = Agent::new(&stage, directory, directory).client;
            for removed in [WORKTREE, "project/.claude/worktrees"] {
                let refusal = remover.shell(&format!("rm -rf ~/{removed}"));
                assert_eq!(
                    !refusal.is_empty(),
                    is_refused,
                    "{removed} from {directory}"
                );
            }
            assert_ne!(remover.shell(&format!("rm -rf ~/{WORKTREE}/src")), "");
            assert_ne!(remover.shell("rm -rf ~/project"), "");
        }
    }
}
