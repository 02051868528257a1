//! Gives each test a home of its own, and runs git there.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use acc_git::{ChangedFile, Repository};

const MARKER: &str = "ACC_TEST_SCRATCH_HOME";

/// Each of these would change the answers, if the crate obeyed it.
const MISLEADING_VARIABLES: [(&str, &str); 10] = [
    ("GIT_DIR", "/nowhere"),
    ("GIT_WORK_TREE", "/nowhere"),
    ("GIT_COMMON_DIR", "/nowhere"),
    ("GIT_INDEX_FILE", "/nowhere"),
    ("GIT_OBJECT_DIRECTORY", "/nowhere"),
    ("GIT_NAMESPACE", "elsewhere"),
    ("GIT_CONFIG_GLOBAL", "/nowhere"),
    ("GIT_CONFIG_COUNT", "1"),
    ("GIT_CONFIG_KEY_0", "core.fileMode"),
    ("GIT_CONFIG_VALUE_0", "false"),
];

pub(crate) struct Scratch {
    pub(crate) home: PathBuf,
    pub(crate) project: PathBuf,
}

/// Runs the calling test again in a process of its own, since gix takes the home from the environment.
pub(crate) fn in_scratch_home(test: impl FnOnce(&Scratch)) {
    if let Some(home) = env::var_os(MARKER).map(PathBuf::from) {
        let config = "[user]\nname = test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n\
            [protocol \"file\"]\nallow = always\n[maintenance]\nauto = false\n";
        fs::write(home.join(".gitconfig"), config).expect("the home is writable");
        let project = home.join("project");
        fs::create_dir(&project).expect("the home is writable");
        return test(&Scratch { home, project });
    }
    let directory = tempfile::tempdir().expect("there is a temporary directory");
    let home = directory.path().canonicalize().expect("it exists");
    let output = Command::new(env::current_exe().expect("the test has a path"))
        .args(["--exact", "--nocapture"])
        .args(thread::current().name())
        .env_clear()
        .envs(MISLEADING_VARIABLES)
        .env("PATH", env::var_os("PATH").unwrap_or_default())
        .envs([("HOME", &home), (MARKER, &home)])
        .output()
        .expect("the test starts");
    let printed = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);

    assert!(printed.contains("test result: ok. 1 passed"), "{printed}");
}

impl Scratch {
    /// Runs a shell script in the project, and returns what it printed.
    pub(crate) fn sh(&self, script: &str) -> String {
        let output = Command::new("sh")
            .args(["-ec", script])
            .current_dir(&self.project)
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap_or_default())
            .env("HOME", &self.home)
            .output()
            .expect("sh starts");
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{script}\n{errors}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    pub(crate) fn open(&self) -> Repository {
        Repository::open(&self.project).expect("the project is a repository")
    }
}

pub(crate) fn far_off() -> Instant {
    Instant::now() + Duration::from_hours(1)
}

pub(crate) fn changed_files(root: &Path) -> Vec<ChangedFile> {
    let repository = Repository::open(root).expect("it is a repository");
    repository.changed_files(far_off()).expect("it can be read")
}
