//! A prediction says how each file changes, and whether other files may change too.

use std::path::Path;

use acc_shell::{Change, Prediction};

fn predict(command: &str) -> Prediction {
    acc_shell::predict(command, Path::new("/nowhere"), None)
}

#[test]
fn only_a_change_that_keeps_the_content_is_an_edit() {
    let file = Path::new("/nowhere/a");
    for command in [
        "echo >> a",
        "echo &>> a",
        "sed -i s/x/y/ a",
        "perl -pi -e s/x/y/ a",
        "tee -a a",
        "touch a",
        "mkdir a",
        "dd of=a conv=notrunc",
        "apply_patch <<'E'\n*** Begin Patch\n*** Update File: a\n@@\n+x\n*** End Patch\nE",
    ] {
        let expected = [Change::Edit(file.into())];
        assert_eq!(predict(command).changes, expected, "{command}");
    }
    for command in [
        "echo > a",
        "cp b a",
        "tee a",
        "truncate -s 0 a",
        "dd of=a",
        "apply_patch '*** Begin Patch\n*** Add File: a\n+x\n*** End Patch'",
    ] {
        let expected = [Change::Write(file.into())];
        assert_eq!(predict(command).changes, expected, "{command}");
    }
}

#[test]
fn a_line_of_known_programs_changes_nothing_more() {
    for command in [
        "ls -l $X | wc -l",
        "cd src && cat a 2>/dev/null; rg x",
        "git status --short && git -C src diff HEAD",
        "git stash list",
        "sleep 1; rm a; mv b c",
        "sed -n 1,20p a",
        "find . -mtime 1 | xargs grep x",
        "find . -exec wc {} +",
        "sed -i s/new/few/g a",
        "timeout 5 /usr/bin/grep x a > b",
        "/home/me/.local/bin/acc message --body \"$X\"",
        "bash -c 'echo $(date)'",
    ] {
        assert!(!predict(command).may_change_more, "{command}");
    }
}

#[test]
fn anything_that_is_not_followed_may_change_more() {
    for command in [
        "make",
        "scripts/test",
        "echo $(make)",
        "echo > $X",
        "rm $X",
        "cd $X; rm a",
        "git add a",
        "git stash",
        "git diff --output=a",
        "acc restore a",
        "uv run ls",
        "ls | xargs rm",
        "find . -delete",
        "sed 's/a/b/w c' d",
        "sh job.sh",
        "source job.sh",
        "eval \"$X\"",
        "ls; if then",
        "apply_patch < a.patch",
        "again() { again; }; again",
    ] {
        assert!(predict(command).may_change_more, "{command}");
    }
}
