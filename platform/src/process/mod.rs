//! Which process is which, and whether it still runs.
//!
//! A pid alone names nothing: it is reused, and means something else in another pid namespace,
//! after a restart and on another machine. An [`Identity`] records all of these, and whatever
//! cannot be judged from here is [`Liveness::Unknown`], never dead.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(target_os = "macos", path = "macos.rs")]
mod system;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

/// A running process.
#[derive(Debug, Clone)]
pub struct Process {
    pid: u32,
    parent: u32,
    name: String,
    started: u64,
    is_zombie: bool,
}

impl Process {
    /// The process with this pid, if it is visible and has not exited.
    pub fn find(pid: u32) -> Option<Self> {
        system::inspect(pid).ok().filter(|found| !found.is_zombie)
    }

    /// This process's parent, then that one's, and so on.
    pub fn ancestors() -> impl Iterator<Item = Self> {
        let parent = Self::find(std::os::unix::process::parent_id());
        std::iter::successors(parent, |process| Self::find(process.parent))
    }

    /// Its pid.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// The short name that the kernel keeps for it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its command line, starting with the program. Empty if it may not be read.
    pub fn arguments(&self) -> Vec<OsString> {
        system::arguments(self.pid).unwrap_or_default()
    }

    /// The file that it runs.
    pub fn executable(&self) -> Option<PathBuf> {
        system::executable(self.pid).ok()
    }

    /// What tells it from every other process, now and later.
    pub fn identity(&self) -> Option<Identity> {
        Some(Identity {
            pid: self.pid,
            started: self.started,
            scope: Scope::current()?.clone(),
            machine: system::machine().unwrap_or_default(),
        })
    }
}

/// One process, unmistakably.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Identity {
    /// Its pid, in its own namespace.
    pub pid: u32,
    /// The kernel's start time, which no change of the clock moves.
    pub started: u64,
    scope: Scope,
    /// Empty on a machine that has no id, such as most containers.
    machine: String,
}

/// What can be said about a process from here.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Liveness {
    /// It runs, or is stopped.
    Alive,
    /// It has exited, whether or not it has been reaped.
    Dead,
    /// It is on another machine, in another pid namespace, or hidden.
    Unknown,
}

impl Identity {
    /// Whether the process still runs.
    pub fn liveness(&self) -> Liveness {
        let Some(here) = Scope::current() else {
            return Liveness::Unknown;
        };
        if self.scope.boot != here.boot {
            let has_restarted = system::machine()
                .is_ok_and(|machine| !machine.is_empty() && machine == self.machine);
            return if has_restarted {
                Liveness::Dead
            } else {
                Liveness::Unknown
            };
        }
        if self.scope.namespace != here.namespace {
            return Liveness::Unknown;
        }
        match system::inspect(self.pid) {
            Ok(found) if found.started == self.started && !found.is_zombie => Liveness::Alive,
            Ok(_) => Liveness::Dead,
            Err(error) if error.kind() == ErrorKind::NotFound => Liveness::Dead,
            Err(error) if error.raw_os_error() == Some(nix::libc::ESRCH) => Liveness::Dead,
            Err(_) => Liveness::Unknown,
        }
    }
}

/// Where a pid has its meaning.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Scope {
    boot: String,
    namespace: String,
}

impl Scope {
    fn current() -> Option<&'static Self> {
        static CURRENT: OnceLock<Option<Scope>> = OnceLock::new();
        CURRENT.get_or_init(|| system::scope().ok()).as_ref()
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    fn own() -> Identity {
        Process::find(std::process::id())
            .unwrap()
            .identity()
            .unwrap()
    }

    #[test]
    fn a_process_is_dead_from_its_exit_even_before_it_is_reaped() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let identity = Process::find(child.id()).unwrap().identity().unwrap();
        assert_eq!(identity.liveness(), Liveness::Alive);

        drop(child.stdin.take());
        while Process::find(child.id()).is_some() {
            std::thread::yield_now();
        }
        assert_eq!(identity.liveness(), Liveness::Dead);
        child.wait().unwrap();
        assert_eq!(identity.liveness(), Liveness::Dead);
    }

    #[test]
    fn a_reused_pid_is_not_the_same_process() {
        let mut earlier = own();
        earlier.started -= 1;
        assert_eq!(earlier.liveness(), Liveness::Dead);
    }

    #[test]
    fn another_namespace_or_machine_is_unknown() {
        let mut sandboxed = own();
        sandboxed.scope.namespace.push('x');
        assert_eq!(sandboxed.liveness(), Liveness::Unknown);

        let mut remote = own();
        remote.scope.boot.push('x');
        remote.machine.push('x');
        assert_eq!(remote.liveness(), Liveness::Unknown);
    }

    #[test]
    fn a_restart_of_this_machine_ends_every_process() {
        let mut before = own();
        before.scope.boot.push('x');
        let expected = match before.machine.as_str() {
            "" => Liveness::Unknown,
            _ => Liveness::Dead,
        };
        assert_eq!(before.liveness(), expected);
    }
}
