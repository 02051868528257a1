//! A scratch machine with `acc` installed, and a repository to work in.

use std::ops::Deref;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use acc_core::id::Credentials;
use acc_core::operations::AttachArgs;
use acc_core::{Coordinator, Environment, Host, RealWorld, Workspace, World};
use acc_tests::{Run, TestContext, clients};
use fs_err as fs;

use crate::client::{CLAUDE_CODE, Session};
use crate::measure::forget;

/// The file that a peer holds under a guarded claim.
pub(crate) const CLAIMED: &str = "src/claimed.rs";
/// A file beside it that nobody holds.
pub(crate) const FREE: &str = "src/free.rs";
/// A message body of an ordinary length.
pub(crate) const BODY: &str =
    "The parser now returns spans, so the callers in your module need one more argument.";

pub(crate) struct Scene(TestContext);

impl Scene {
    /// All clients are on `PATH`, and `acc` is not installed.
    pub(crate) fn bare() -> Self {
        let context = TestContext::new();
        let programs = context.root().join("bin");
        symlink(crate::peer("node"), programs.join("node")).unwrap();
        for facts in clients::all() {
            let (name, path) = (&facts.program, programs.join(&facts.program));
            if facts.real.is_some() {
                symlink(crate::peer(name), path).unwrap();
            } else {
                // No registry has this client, so a script stands in for it.
                let script = context.write(path, format!("#!/bin/sh\necho {name} 1.0.0\n"));
                fs::set_permissions(script, PermissionsExt::from_mode(0o755)).unwrap();
            }
        }
        context.git(&["init", "--quiet"]);
        for file in [CLAIMED, FREE] {
            context.write(context.project().join(file), "");
        }
        Self(context)
    }

    /// `acc` is installed, and no session has started.
    pub(crate) fn empty() -> Self {
        let scene = Self::bare();
        scene.acc(["install"]).success();
        scene.forget_binaries();
        scene
    }

    /// `acc` is installed on a machine that has no clients.
    pub(crate) fn without_clients() -> Self {
        let scene = Self(TestContext::new());
        scene.git(&["init", "--quiet"]);
        scene.acc(["install"]).success();
        scene.forget_binaries();
        scene
    }

    /// A peer is at work.
    pub(crate) fn with_peer() -> Self {
        let scene = Self::empty();
        scene.claim_as_peer();
        scene
    }

    /// A live Claude Code session claims [`CLAIMED`] and a directory.
    pub(crate) fn claim_as_peer(&self) {
        let claim = format!(
            "claim --resource file:{CLAIMED} --resource file:docs/** --enforcement guarded --lease 7200"
        );
        self.owned(&self.holder(), &claim).run().success();
    }

    /// Has the installed binaries read from the disk again, as after a restart.
    pub(crate) fn forget_binaries(&self) {
        forget(&self.runtime());
        for name in ["acc", "acc-hook", "acc-mcp"] {
            forget(&self.data().join("runtime/bin").join(name));
        }
    }

    /// The program of the one installed generation.
    pub(crate) fn runtime(&self) -> PathBuf {
        let mut generations = fs::read_dir(self.data().join("runtime/generations")).unwrap();
        generations
            .next()
            .unwrap()
            .unwrap()
            .path()
            .join("bin/acc-runtime")
    }

    /// Waits for the processes that hooks have left running, which would slow whatever is timed next.
    /// It does not sleep, because a core that has been idle would slow that too.
    pub(crate) fn wait_for_background_work(&self) {
        let (runtime, start) = (self.runtime(), Instant::now());
        loop {
            let processes = fs::read_dir("/proc").unwrap();
            let mut programs =
                processes.filter_map(|entry| fs::read_link(entry.ok()?.path().join("exe")).ok());
            if programs.all(|program| program != runtime) {
                return;
            }
            assert!(
                start.elapsed() < Duration::from_secs(90),
                "the background work has not ended"
            );
            thread::yield_now();
        }
    }

    /// The pair of the session that holds the claims.
    pub(crate) fn holder(&self) -> Credentials {
        Session::new(self, &CLAUDE_CODE, "holder").pair()
    }

    /// The installed `acc` with the words of `line`.
    pub(crate) fn public(&self, line: &str) -> Command {
        let mut command = self.entry_point("acc");
        command.args(line.split(' '));
        command
    }

    /// The same, as the owner of `pair`.
    pub(crate) fn owned(&self, pair: &Credentials, line: &str) -> Command {
        let mut command = self.public(line);
        command.args(["--session", pair.session_id.as_str()]);
        command.args(["--generation", pair.token.expose()]);
        command
    }

    /// `acc message` with an ordinary note.
    pub(crate) fn note(&self, from: &Credentials, to: &str) -> Command {
        let mut command = self.owned(from, &format!("message --to {to} --subject Spans"));
        command.args(["--body", BODY]);
        command
    }

    /// Opens a session that has no hooks.
    pub(crate) fn attach(&self, participant: &str) -> Credentials {
        let request = AttachArgs::new(participant);
        self.core(|coordinator| coordinator.attach(&request))
    }

    /// Works on the project's store from this process.
    pub(crate) fn core<T>(
        &self,
        work: impl FnOnce(&mut Coordinator<'_>) -> acc_core::Result<T>,
    ) -> T {
        self.core_in(&RealWorld, work)
    }

    /// The same, at the time that `world` gives.
    pub(crate) fn core_in<T>(
        &self,
        world: &dyn World,
        work: impl FnOnce(&mut Coordinator<'_>) -> acc_core::Result<T>,
    ) -> T {
        let environment = Environment::default();
        let host = Host::isolated(&self.data(), &environment, world);
        let workspace = Workspace::discover(&self.project(), None, &environment).unwrap();
        work(&mut host.open(workspace)).unwrap()
    }
}

impl Deref for Scene {
    type Target = TestContext;

    fn deref(&self) -> &TestContext {
        &self.0
    }
}
