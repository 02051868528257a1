//! Sets up the world of an update test: a scratch machine, a local registry and a publisher.

use std::fmt::Display;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use acc_tests::registry::Registry;
use acc_tests::release::{PACKAGE, Publisher, Release, Runtime};
use acc_tests::{Output, Run, TestContext, wait_for};
use acc_updater::release::Platform;
use fs_err as fs;
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

pub(crate) struct World {
    context: TestContext,
    pub(crate) registry: Registry,
    pub(crate) publisher: Publisher,
}

impl World {
    /// Returns a world in which nothing is published or installed.
    pub(crate) fn empty() -> Self {
        Self::around(TestContext::new(), Registry::start())
    }

    pub(crate) fn around(mut context: TestContext, registry: Registry) -> Self {
        context.set("UPDATER_TEST_HASTE", "back-off");
        Self {
            publisher: Publisher::new(&context, &registry.url()),
            context,
            registry,
        }
    }

    /// Returns a world in which 1.0.0 is installed into Claude Code, with automatic updates off.
    pub(crate) fn new() -> Self {
        Self::empty().with_first_release()
    }

    /// Returns a world like [`Self::new`], in which 1.0.1 has been published too.
    pub(crate) fn outdated() -> Self {
        let world = Self::new();
        world.publish("1.0.1");
        world
    }

    pub(crate) fn with_first_release(self) -> Self {
        self.install(&self.publish("1.0.0"), &[]).success();
        self.update(&["--auto", "off"]).success();
        self
    }

    pub(crate) fn pack(&self, version: &str) -> Release {
        self.publisher.pack(version, Runtime::Thin, &[])
    }

    pub(crate) fn publish(&self, version: &str) -> Release {
        self.offer(self.pack(version))
    }

    /// Publishes a release whose store format is the one after today's.
    pub(crate) fn publish_new_format(&self, version: &str) -> Release {
        let format = (acc_core::store_format() + 1).to_string();
        self.offer(
            self.publisher
                .pack(version, Runtime::Thin, &["--store-format", &format]),
        )
    }

    pub(crate) fn offer(&self, release: Release) -> Release {
        self.registry.publish(&release.platform);
        self.registry.publish(&release.wrapper);
        release
    }

    /// Runs `acc install` from a release's own binaries.
    pub(crate) fn install(&self, release: &Release, options: &[&str]) -> Output {
        self.installer(&release.unpack()).args(options).run()
    }

    pub(crate) fn installer(&self, program: &Path) -> Command {
        let mut command = self.command(program);
        command.args(["install", "--adapter", "claude_code"]);
        command
    }

    pub(crate) fn updater(&self, options: &[&str]) -> Command {
        let mut command = self.entry_point("acc");
        command.arg("update").args(options);
        command
    }

    pub(crate) fn update(&self, options: &[&str]) -> Output {
        self.updater(options).run()
    }

    /// Publishes a version and updates to it.
    pub(crate) fn move_to(&self, version: &str) -> Release {
        let release = self.publish(version);
        self.update(&[]).success();
        assert_eq!(self.version(), version);
        release
    }

    /// Publishes a release that runs the shell commands `fault` first, but only once it is active. So it
    /// passes its health check and its activation.
    pub(crate) fn publish_with_late_fault(&self, version: &str, fault: &str, options: &[&str]) {
        let script = format!(
            r#"ulimit -c 0; case "$0 $2" in *scratch/release*|*" activate"|*" describe") ;; *) {fault};; esac"#
        );
        self.offer(
            self.publisher
                .pack(version, Runtime::After(&script), options),
        );
    }

    /// Updates to a release that crashes at every start, and starts it until it has failed its probation.
    /// `acc version` starts no worker, so the rollback is still to come.
    pub(crate) fn fail_probation(&self, version: &str) {
        self.publish_with_late_fault(version, "kill -SEGV $$", &[]);
        self.update(&[]).success();
        let codes = [(); 8].map(|()| self.acc(["version"]).code);
        assert_eq!(codes, [139, 139, 0, 139, 0, 139, 0, 0]);
    }

    /// Pretends that the generation on probation has had all its launches.
    pub(crate) fn skip_to_end_of_probation(&self) {
        let active = self.active();
        fs::write(
            self.runtime("probation"),
            format!("generation\t{active}\t2000\tfalse\t0\nend\n"),
        )
        .unwrap();
    }

    /// Returns the name of the active generation, without starting it.
    pub(crate) fn active(&self) -> String {
        let pointer = fs::read_to_string(self.runtime("pointer")).unwrap();
        let id = pointer
            .lines()
            .find_map(|line| line.strip_prefix("active "));
        id.unwrap().to_owned()
    }

    /// Returns the shell command that starts a build of `acc` which misreads `field` in hooks' payloads.
    pub(crate) fn build_that_misreads(&self, field: &str) -> String {
        let (draft, program) = (self.root().join("draft"), self.root().join("misreading"));
        let mut whole = fs::read(acc_tests::binaries().join("acc-runtime")).unwrap();
        // Only the standard library's search for one byte is quick in a debug build.
        let (before, after) = field.split_once('_').unwrap();
        let mut position = 0;
        while let length @ 1.. = (&whole[position..]).skip_until(b'_').unwrap() {
            position += length;
            if whole[position..].starts_with(after.as_bytes())
                && whole[..position - 1].ends_with(before.as_bytes())
            {
                whole[position] = b'X';
            }
        }
        fs::write(&draft, whole).unwrap();
        acc_tests::files::set_mode(&draft, 0o700);
        // A file that this process has written may be busy: another test's fork can have it open.
        acc_tests::release::copy_tree(&draft, &program);
        format!("exec '{}' \"$@\"", program.display())
    }

    pub(crate) fn version(&self) -> String {
        let data = self.acc(["version", "--json"]).data();
        data["version"].as_str().unwrap().to_owned()
    }

    /// Returns the part of doctor's JSON that concerns updates.
    pub(crate) fn diagnosis(&self) -> Value {
        let answer = self.acc(["doctor", "--json"]).json();
        let data = answer.get("data").unwrap_or(&answer["error"]["details"]);
        data["update"].clone()
    }

    /// Returns a path under `runtime/` in the data home.
    pub(crate) fn runtime(&self, path: &str) -> PathBuf {
        self.data().join("runtime").join(path)
    }

    /// Lists the versions of the generations on disk.
    pub(crate) fn generations(&self) -> Vec<String> {
        let version = |name: String| name.rsplit_once('-').unwrap().0.to_owned();
        names(&self.runtime("generations"))
            .into_iter()
            .map(version)
            .collect()
    }

    pub(crate) fn generation(&self, version: &str) -> PathBuf {
        let mut names = names(&self.runtime("generations")).into_iter();
        let name = names.find(|name| name.starts_with(&format!("{version}-")));
        self.runtime("generations").join(name.unwrap())
    }

    pub(crate) fn settings(&self) -> PathBuf {
        self.home().join(".claude/settings.json")
    }

    pub(crate) fn hooks(&self) -> PathBuf {
        self.home().join(".claude/skills/acc/hooks/hooks.json")
    }

    /// Runs one of Claude Code's hooks.
    pub(crate) fn hook(&self, event: &str) -> Output {
        self.hook_command().run_with(self.payload(event))
    }

    pub(crate) fn hook_command(&self) -> Command {
        let mut command = self.entry_point("acc-hook");
        command.arg("claude_code");
        command
    }

    pub(crate) fn payload(&self, event: &str) -> String {
        let cwd = self.project();
        json!({"hook_event_name": event, "session_id": "one", "cwd": cwd, "prompt": "go"})
            .to_string()
    }

    /// Expects that `version` runs and admits commands to the workspaces.
    #[track_caller]
    pub(crate) fn assert_runs(&self, version: &str) {
        assert_eq!(self.version(), version);
        self.acc(["status"]).success();
    }

    /// Expects `acc update` to bring 1.0.1.
    #[track_caller]
    pub(crate) fn assert_updates(&self) {
        self.update(&[]).success();
        self.assert_runs("1.0.1");
    }

    /// Expects `acc update` to fail for `cause`, with no new generation and 1.0.0 still working.
    #[track_caller]
    pub(crate) fn assert_refuses(&self, cause: &str) -> Output {
        let output = self
            .update(&[])
            .exits(4)
            .warns(cause)
            .warns("1.0.0 stays active");
        assert_eq!(self.generations(), ["1.0.0"]);
        assert!(!self.runtime("scratch").exists());
        self.assert_runs("1.0.0");
        output
    }

    /// Starts an MCP server and waits for its first answer, which shows that it has taken its lease.
    pub(crate) fn start_server(&self) -> Process {
        let mut command = self.entry_point("acc-mcp");
        let mut server = Process::start(command.stdin(Stdio::piped()));
        server.ping();
        server
    }

    /// Returns once no updater has the lock.
    pub(crate) fn wait_for_updater(&self) {
        if let Ok(file) = File::open(self.runtime("updating")) {
            file.lock().unwrap();
            file.unlock().unwrap();
        }
    }

    /// Makes a command trace its checkpoints, and suffer `fault` from the one with this number or text on.
    pub(crate) fn with_fault(
        &self,
        mut command: Command,
        fault: &str,
        place: impl Display,
    ) -> Command {
        fs::write(self.trace(), "").unwrap();
        command.env("UPDATER_TEST_TRACE", self.trace());
        command.env("UPDATER_TEST_FAULT", format!("{fault}:{place}"));
        command
    }

    /// Lists the checkpoints that the last traced command has passed.
    pub(crate) fn checkpoints(&self) -> Vec<String> {
        let trace = self.scrub(&fs::read_to_string(self.trace()).unwrap());
        trace.lines().map(str::to_owned).collect()
    }

    /// Runs `acc update`, and stops it at the first checkpoint whose name contains `checkpoint`.
    pub(crate) fn update_until(&self, checkpoint: &str) -> Process {
        let process = Process::start(&mut self.with_fault(self.updater(&[]), "stop", checkpoint));
        self.wait_for_checkpoint(checkpoint);
        process
    }

    /// Waits until the traced command's last checkpoint has `checkpoint` in its name.
    pub(crate) fn wait_for_checkpoint(&self, checkpoint: &str) {
        wait_for(checkpoint, || {
            self.checkpoints()
                .last()?
                .contains(checkpoint)
                .then_some(())
        });
    }

    /// Lets a stopped update go on.
    pub(crate) fn resume(&self) {
        fs::remove_file(self.trace()).unwrap();
    }

    /// Runs `acc update`, and kills it at the first checkpoint whose name contains `checkpoint`.
    pub(crate) fn kill_update_at(&self, checkpoint: &str) {
        let mut command = self.with_fault(self.updater(&[]), "kill", checkpoint);
        command.run().exits(137);
    }

    /// Runs `acc update`, and kills it once it has exactly this much of the tarball.
    pub(crate) fn kill_download_after(&self, length: usize) {
        // The file starts with a hash.
        let size = (32 + length) as u64;
        let (_keep_open, stalled) = std::sync::mpsc::channel::<()>();
        let stalled = std::sync::Mutex::new(stalled);
        self.registry.intercept(move |request, reply| {
            if request.header("range").is_some() {
                stalled.lock().unwrap().recv().unwrap_err();
            } else if request.is_for_tarball() {
                reply.body.truncate(length);
            }
        });
        let update = Process::start(&mut self.updater(&[]));
        wait_for("the request for the rest", || {
            let mut requests = self.registry.take_requests().into_iter();
            requests.find(|request| request.header("range").is_some())
        });
        drop(update);
        assert_eq!(fs::metadata(self.runtime("download")).unwrap().len(), size);
        self.registry.intercept(|_, _| {});
    }

    fn trace(&self) -> PathBuf {
        self.root().join("trace")
    }
}

impl Deref for World {
    type Target = TestContext;

    fn deref(&self) -> &TestContext {
        &self.context
    }
}

impl DerefMut for World {
    fn deref_mut(&mut self) -> &mut TestContext {
        &mut self.context
    }
}

pub(crate) fn platform_package() -> String {
    Platform::HOST.package(PACKAGE)
}

/// Lists the names in a directory, sorted. The directory need not exist.
pub(crate) fn names(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).into_iter().flatten();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

/// Lists every path below a directory, with its metadata.
pub(crate) fn walk(directory: &Path) -> Vec<(PathBuf, std::fs::Metadata)> {
    let mut found = Vec::new();
    for name in names(directory) {
        let path = directory.join(name);
        let metadata = fs::symlink_metadata(&path).unwrap();
        if metadata.is_dir() {
            found.extend(walk(&path));
        }
        found.push((path, metadata));
    }
    found
}

/// Lists every path below a directory, with the time of its last change.
pub(crate) fn changes(directory: &Path) -> Vec<(PathBuf, std::time::SystemTime)> {
    let all = walk(directory).into_iter();
    all.map(|(path, metadata)| (path, metadata.modified().unwrap()))
        .collect()
}

/// Replaces a file by a new one, so that it works on a running program too.
pub(crate) fn overwrite(path: &Path, contents: impl AsRef<[u8]>) {
    let permissions = fs::metadata(path).unwrap().permissions();
    fs::remove_file(path).unwrap();
    fs::write(path, contents).unwrap();
    fs::set_permissions(path, permissions).unwrap();
}

pub(crate) fn set_modified(path: &Path, time: std::time::SystemTime) {
    File::open(path).unwrap().set_modified(time).unwrap();
}

/// Owns a child process, and kills it when the test ends.
pub(crate) struct Process(Option<Child>);

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        Self(Some(
            command
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap(),
        ))
    }

    pub(crate) fn pid(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid().cast_signed()), signal).unwrap();
    }

    /// Expects an MCP server to answer.
    pub(crate) fn ping(&mut self) {
        let child = self.0.as_mut().unwrap();
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
        writeln!(child.stdin.as_mut().unwrap(), "{request}").unwrap();
        let mut answer = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut answer)
            .unwrap();
        assert!(answer.contains("\"id\":1"), "{answer:?}");
    }

    pub(crate) fn finish(mut self) -> Output {
        self.0.take().unwrap().wait_with_output().unwrap().into()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }
}
