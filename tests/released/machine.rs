//! A scratch machine with the released files unpacked into it.

use std::ops::Deref;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use acc_tests::files::paths;
use acc_tests::release::copy_tree;
use acc_tests::{Output, Run, TestContext, binaries};
use flate2::read::GzDecoder;
use fs_err as fs;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

const ARCHIVE: &[u8] = include_bytes!("94c853a.tar.gz");

/// The directory in which the files were recorded.
const RECORDED_ROOT: &str = "/mnt/machine";

/// The programs in its runtime are small scripts that start today's binaries.
pub(crate) struct Machine(TestContext);

impl Machine {
    pub(crate) fn restore() -> Self {
        let mut context = TestContext::new();
        // The files were recorded on Linux, and macOS has another default.
        context.set("ACC_DATA_HOME", context.home().join(".local/share"));
        context.set("ACC_NO_UPDATE_CHECK", "1");
        let machine = Self(context);

        let mut archive = tar::Archive::new(GzDecoder::new(ARCHIVE));
        archive.unpack(machine.recorded("")).unwrap();
        relocate(&machine.recorded("machine"), machine.root());
        // A script that this process has written may be busy: another test's fork can have it open.
        copy_tree(&machine.recorded("machine/."), machine.root());
        symlink(binaries(), machine.root().join("binaries")).unwrap();
        machine.git(&["init", "--quiet"]);
        machine
    }

    /// The path of an entry of the archive.
    pub(crate) fn recorded(&self, name: &str) -> PathBuf {
        self.root().join("recorded").join(name)
    }

    /// The `data` that the release printed into a file of the archive.
    pub(crate) fn printed(&self, name: &str) -> Value {
        let text = fs::read_to_string(self.recorded("printed").join(name)).unwrap();
        let mut envelope: Value = serde_json::from_str(text.lines().last().unwrap()).unwrap();
        envelope["data"].take()
    }

    /// The `data` of today's command, with paths as they were when the files were recorded.
    #[track_caller]
    pub(crate) fn data_of(&self, command: &str) -> Value {
        let mut output = self.acc(command.split_whitespace().chain(["--json"]));
        let root = self.root().to_str().unwrap();
        output.stdout = output.stdout.replace(root, RECORDED_ROOT);
        output.data()
    }

    /// `--session S --generation G`, as the release gave them to this participant.
    pub(crate) fn pair(&self, participant: &str) -> String {
        let text = fs::read_to_string(self.recorded("sessions").join(participant)).unwrap();
        text.trim_end().to_owned()
    }

    /// Runs a command with a participant's old pair.
    pub(crate) fn run_as(&self, participant: &str, command: &str) -> Output {
        let line = format!("{command} {} --json", self.pair(participant));
        self.acc(line.split_whitespace())
    }

    /// The id of the recorded message with this subject.
    pub(crate) fn message_id(&self, subject: &str) -> String {
        let printed = self.printed("store/1-snapshot");
        let messages = printed["snapshot"]["messages"].as_array().unwrap();
        let found = messages.iter().find(|one| one["subject"] == subject);
        found.unwrap()["messageId"].as_str().unwrap().to_owned()
    }

    /// Runs a hook of carol's Claude Code session, and gives what it printed.
    #[track_caller]
    pub(crate) fn hook(&self, event: &str, mut payload: Value) -> String {
        payload["session_id"] = json!("kept");
        payload["hook_event_name"] = json!(event);
        payload["cwd"] = json!(self.project());
        let mut command = self.entry_point("acc-hook");
        command.arg("claude_code");
        // Without these, the hook would take a client that is running the tests for its own.
        command.env("CLAUDE_PID", std::process::id().to_string());
        command.env("AI_AGENT", "claude-code_2-1-358_harness");
        let output = command.run_with(payload.to_string()).success();
        assert_eq!(output.stderr, "");
        output.stdout
    }
}

impl Deref for Machine {
    type Target = TestContext;

    fn deref(&self) -> &TestContext {
        &self.0
    }
}

/// Makes the files in `directory` read as if the release had written them under `root`.
/// The store is not text, so it stays exactly as it was written.
fn relocate(directory: &Path, root: &Path) {
    let root = root.to_str().unwrap();
    let mut changed_hashes = Vec::new();
    for path in paths(directory) {
        if let Ok(target) = fs::read_link(&path) {
            fs::remove_file(&path).unwrap();
            symlink(target.to_str().unwrap().replace(RECORDED_ROOT, root), path).unwrap();
        } else if let Ok(before) = fs::read_to_string(&path)
            && before.contains(RECORDED_ROOT)
        {
            let after = before.replace(RECORDED_ROOT, root);
            fs::write(path, &after).unwrap();
            changed_hashes.push((hash(&before), hash(&after)));
        }
    }

    // The install record knows each of its files by a hash, which the new paths have changed.
    let record = directory.join("home/.local/share/acc/installs.json");
    let mut text = fs::read_to_string(&record).unwrap();
    for (before, after) in changed_hashes {
        text = text.replace(&before, &after);
    }
    fs::write(record, text).unwrap();
}

fn hash(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
