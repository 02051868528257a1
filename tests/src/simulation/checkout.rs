//! This module reads what a checkout holds, from its files and through real git.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use fs_err as fs;

use crate::Run;
use crate::stage::Stage;

pub(super) struct Checkout {
    /// Each file has its text here.
    pub(super) files: BTreeMap<String, String>,
    /// Each file that differs from `HEAD` has its two letters from `git status` here.
    pub(super) states: BTreeMap<String, String>,
    /// `HEAD` has these pieces of work.
    pub(super) committed: BTreeSet<String>,
    pub(super) stashes: Vec<String>,
    stashed: BTreeSet<String>,
}

impl Checkout {
    pub(super) fn read(stage: &Stage, root: &Path) -> Self {
        let mut files = BTreeMap::new();
        for path in git(stage, root, &["ls-files", "--cached", "--others"]) {
            if let Ok(text) = fs::read_to_string(root.join(&path)) {
                files.insert(path, text);
            }
        }
        let status = [
            "--no-optional-locks",
            "status",
            "--porcelain",
            "-uall",
            "--no-renames",
        ];
        let status = git(stage, root, &status);
        let letters = status
            .iter()
            .map(|line| (line[3..].to_owned(), line[..2].to_owned()));
        let entries = git(stage, root, &["stash", "list", "--format=%H"]);
        // A stash keeps the index and the untracked files in its second and third parent.
        let parents = git(stage, root, &["stash", "list", "--format=%P"]);
        let mut trees: Vec<_> = entries.iter().map(String::as_str).collect();
        trees.extend(parents.iter().flat_map(|line| line.split(' ').skip(1)));
        Self {
            files,
            states: letters.collect(),
            committed: work_in(stage, root, &["HEAD"]),
            stashed: work_in(stage, root, &trees),
            stashes: entries,
        }
    }

    /// Returns what the project would hold after `command`, which runs in a copy of it.
    pub(super) fn after_trial(stage: &Stage, command: &str) -> Self {
        let copy = stage.root().join("trial");
        let script = format!("rm -rf \"$0\"; cp -Rp . \"$0\"; cd \"$0\" || exit; {command}");
        stage.command("bash").args(["-c", &script]).arg(&copy).run();
        Self::read(stage, &copy)
    }

    pub(super) fn file_with(&self, line: &str) -> Option<&str> {
        let mut files = self.files.iter();
        let (file, _) = files.find(|(_, text)| text.lines().any(|each| each == line))?;
        Some(file)
    }

    /// Returns whether a piece of work is in a file or a stash.
    pub(super) fn has(&self, line: &str) -> bool {
        self.file_with(line).is_some() || self.stashed.contains(line)
    }
}

fn work_in(stage: &Stage, root: &Path, commits: &[&str]) -> BTreeSet<String> {
    if commits.is_empty() {
        return BTreeSet::new();
    }
    let mut grep = stage.command("git");
    // It exits 1 if it finds nothing.
    let output = grep
        .args(["grep", "-h", "^work "])
        .args(commits)
        .current_dir(root)
        .run();
    assert_eq!(output.stderr, "");
    output.stdout.lines().map(str::to_owned).collect()
}

fn git(stage: &Stage, root: &Path, arguments: &[&str]) -> Vec<String> {
    let output = stage.command("git").args(arguments).current_dir(root).run();
    output.success().stdout.lines().map(str::to_owned).collect()
}
