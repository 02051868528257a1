//! Runs each command in a scratch folder, and compares what changed with what was predicted.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use acc_git::commands::{Action, Watched, Watcher, foresee};
use acc_shell::{Change, Prediction};
use fs_err as fs;

use crate::{READS, WRITES, commands};

/// These commands change files in ways that the guard cannot or does not follow.
const UNSEEN: &str = include_str!("unseen.txt");
/// These commands run in a repository where every tracked file is modified or deleted.
const PATHSPECS: &str = include_str!("pathspecs.txt");
/// These commands start others in the environment of a project that has a `package.json`.
const RUNNERS: &str = include_str!("runners.txt");

#[test]
fn a_tool_that_runs_a_command_changes_what_that_command_does() {
    let (writes, reads) = RUNNERS.split_once("## These change nothing").unwrap();
    judge("runners' writes caught", writes, NODE_PROJECT, |trial| {
        trial.changed > 0 && trial.missed.is_empty()
    });
    judge("runners' reads allowed", reads, NODE_PROJECT, |trial| {
        trial.changed == 0
    });
}

#[test]
fn every_file_that_a_known_form_changes_is_predicted() {
    judge("writes caught", WRITES, "", |trial| {
        trial.changed > 0 && trial.missed.is_empty()
    });
}

#[test]
fn no_read_is_denied() {
    judge("reads allowed", READS, "", |trial| trial.changed == 0);
}

#[test]
fn git_changes_exactly_the_files_that_are_predicted() {
    let (writes, reads) = PATHSPECS.split_once("## These change nothing").unwrap();
    judge("git writes caught", writes, ALL_MODIFIED, |trial| {
        trial.changed > 0 && trial.missed.is_empty()
    });
    judge("git reads allowed", reads, ALL_MODIFIED, |trial| {
        trial.changed == 0
    });
}

/// Keeps the share that the manual reports honest: a form that becomes known moves to `writes.txt`.
#[test]
fn an_unseen_write_is_allowed_and_blames_no_other_file() {
    judge("writes unseen", UNSEEN, "", |trial| {
        !trial.missed.is_empty() && trial.may_change_more
    });
}

#[expect(
    clippy::print_stdout,
    reason = "`--nocapture` shows the figures of the manual"
)]
fn judge(title: &str, list: &str, setup: &str, is_right: fn(&Trial) -> bool) {
    let trials: Vec<_> = (commands(list).iter())
        .filter_map(|line| Trial::run(setup, line))
        .collect();
    let wrong: Vec<_> = (trials.iter())
        .filter(|trial| !is_right(trial) || !trial.unfounded.is_empty())
        .map(|trial| format!("{}\n    {trial:?}", trial.command))
        .collect();
    println!(
        "{title}: {} of {}",
        trials.len() - wrong.len(),
        commands(list).len()
    );
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[derive(Debug)]
struct Trial {
    command: String,
    changed: usize,
    may_change_more: bool,
    /// These were changed but not predicted.
    missed: Vec<PathBuf>,
    /// These were predicted but not changed.
    unfounded: Vec<Change>,
}

impl Trial {
    /// Returns `None` if this machine lacks bash or a program of the command. What comes before a
    /// `┊` in the line runs after `setup`, and before the prediction.
    fn run(setup: &str, line: &str) -> Option<Self> {
        let (own_setup, command) = line.split_once(" ┊ ").unwrap_or(("", line));
        let scratch = tempfile::tempdir().unwrap();
        let home = fs::canonicalize(scratch.path()).unwrap();
        let project = lay_out(&home);
        if command.contains("git") {
            bash(REPOSITORY, &home)?;
        }
        if !setup.is_empty() || !own_setup.is_empty() {
            bash(&format!("{setup}\n{own_setup}"), &home)?;
        }
        let prediction = acc_shell::predict(command, &project, Some(&home));
        let foreseen = [git_changes(&prediction), prediction.changes].concat();
        let targets: Vec<_> = foreseen.into_iter().map(resolve).collect();
        // The tools that run a command keep their caches and logs in the home.
        let watched = if setup == NODE_PROJECT {
            &project
        } else {
            &home
        };
        let before = snapshot(watched);
        bash(command, &home)?;
        let after = snapshot(watched);

        let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
        let is_changed = |path: &&PathBuf| before.get(*path) != after.get(*path);
        let changed: Vec<_> = paths.into_iter().filter(is_changed).cloned().collect();
        let is_predicted = |path: &&PathBuf| targets.iter().any(|target| covers(target, path));
        let is_founded = |target: &&Change| {
            // A pattern that the guard does not expand stays a name that nobody would claim.
            let is_pattern = matches!(target, Change::Replace(path) if path.to_str().unwrap().contains(['*', '{']));
            is_pattern || changed.iter().any(|path| covers(target, path))
        };
        Some(Self {
            command: line.to_owned(),
            changed: changed.len(),
            may_change_more: prediction.may_change_more,
            missed: changed
                .iter()
                .filter(|path| !is_predicted(path))
                .cloned()
                .collect(),
            unfounded: targets
                .iter()
                .filter(|target| !is_founded(target))
                .cloned()
                .collect(),
        })
    }
}

struct Everything;

impl Watcher for Everything {
    fn is_shared(&mut self, _: &Path) -> bool {
        true
    }

    fn watched(&mut self, _: &Path) -> Watched {
        Watched {
            files: Vec::new(),
            trees: vec![PathBuf::new()],
        }
    }
}

/// Returns what the line's git commands are foreseen to change on the disk.
fn git_changes(prediction: &Prediction) -> Vec<Change> {
    let deadline = Instant::now() + Duration::from_mins(10);
    let mut forecast = foresee(prediction, None, deadline, &mut Everything);
    for step in forecast.steps {
        for effect in step.effects {
            if !matches!(effect.action, Action::Stage | Action::Commit) {
                let path = step.root.join(effect.path);
                forecast.changes.push(Change::Replace(path));
            }
        }
    }
    forecast.changes
}

const FILES: &str = "a.txt,b.txt,c.md,two words.txt,it's.txt,é.txt,-dash,.hidden,src/lib.rs,\
                     src/main.rs,src/deep/mod.rs,docs/guide.md,docs/lib.rs";

const REPOSITORY: &str = "git init -q -b main && git config user.name test \
    && git config user.email test@example.invalid && git add . && git commit -qm first \
    && git branch docs && echo edited | tee -a b.txt src/main.rs && echo new > untracked.log";

/// The packages on `PATH` are linked into the project, because `npx` would otherwise download them.
const NODE_PROJECT: &str = "echo {} > package.json && mkdir -p node_modules/.bin ../conda-meta \
    && for name in rimraf shx cross-env; do \
         ln -s \"$(command -v $name)\" node_modules/.bin || exit 127; done";

const ALL_MODIFIED: &str = "mkdir lost && touch gone.txt lost/file && git add gone.txt lost \
    && git commit -qm second && git branch -f docs && rm -r gone.txt lost link shortcut \
    && git ls-files -z '*.*' ./-dash ':!gone.txt' | xargs -0 sed -i -- s/two/three/ \
    && ln -s b.txt link && ln -s ./src/deep shortcut \
    && echo new > src/untracked.log && printf 'a.txt\\ndocs\\n' > src/list";

fn lay_out(home: &Path) -> PathBuf {
    let project = home.join("project");
    for (age, name) in (0..).zip(FILES.split(',')) {
        let path = project.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("one {name}\ntwo\n")).unwrap();
        let file = fs::File::open(path).unwrap();
        file.file()
            .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(age))
            .unwrap();
    }
    fs::create_dir(project.join("empty")).unwrap();
    symlink("a.txt", project.join("link")).unwrap();
    symlink("src/deep", project.join("shortcut")).unwrap();
    project
}

fn bash(command: &str, home: &Path) -> Option<()> {
    let mut bash = Command::new("bash");
    bash.args(["-c", command]).current_dir(home.join("project"));
    bash.env_clear().env("HOME", home).env("LANG", "C.UTF-8");
    bash.env("npm_config_offline", "true")
        .env("UV_OFFLINE", "1")
        .env("MISE_OFFLINE", "1");
    // The caller's `PATH` comes last, to supply `rsync` or zsh where the system has none.
    let path = std::env::var("PATH").unwrap_or_default();
    bash.env("PATH", format!("/usr/local/bin:/usr/bin:/bin:{path}"));
    let output = bash.stdin(Stdio::null()).output().ok()?;
    (output.status.code() != Some(127)).then_some(())
}

/// Follows links as the guard does before it matches claims.
fn resolve(target: Change) -> Change {
    fn real(path: &Path) -> PathBuf {
        fs::canonicalize(path).unwrap_or_else(|_| beside(path))
    }
    fn beside(path: &Path) -> PathBuf {
        match path.file_name() {
            Some(name) => real(path.parent().unwrap()).join(name),
            None => real(path.parent().unwrap()).parent().unwrap().to_owned(),
        }
    }
    match target {
        Change::Edit(path) => Change::Edit(real(&path)),
        Change::Write(path) => Change::Write(real(&path)),
        Change::Replace(path) => Change::Replace(beside(&path)),
    }
}

/// A target also accounts for the directories that are made above it.
fn covers(target: &Change, changed: &Path) -> bool {
    match target {
        Change::Replace(path) if changed.starts_with(path) => true,
        _ => target.path().starts_with(changed),
    }
}

/// Lists every path, with the facts that show whether a file was touched, rewritten or replaced.
fn snapshot(root: &Path) -> BTreeMap<PathBuf, Option<(u64, u64, SystemTime)>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(root).unwrap().map(Result::unwrap) {
        let metadata = entry.metadata().unwrap();
        if !metadata.is_dir() {
            let stamp = (metadata.ino(), metadata.len(), metadata.modified().unwrap());
            found.insert(entry.path(), Some(stamp));
        } else if entry.file_name() != ".git" {
            found.insert(entry.path(), None);
            found.append(&mut snapshot(&entry.path()));
        }
    }
    found
}
