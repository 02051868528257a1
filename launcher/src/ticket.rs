//! What the launcher tells the program that it becomes.
//!
//! It travels in the environment, which leaves the program's arguments to the program. Children
//! inherit the environment, so a ticket carries the pid that it was made for and is void elsewhere.

use std::ffi::OsString;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, process};

use nix::libc;

use crate::{GenerationId, Product};

/// The launcher's verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Admission {
    /// This is the active generation, or there is no managed runtime yet.
    Open,
    /// An activation has been running for longer than a launch waits.
    Busy,
    /// An activation began and did not finish.
    Interrupted,
    /// The pointer, a lock file or the active generation is missing or unusable.
    Damaged,
}

impl Admission {
    const ALL: [Self; 4] = [Self::Open, Self::Busy, Self::Interrupted, Self::Damaged];

    /// Its name, in a ticket and in reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Busy => "busy",
            Self::Interrupted => "interrupted",
            Self::Damaged => "damaged",
        }
    }
}

/// How this process was launched.
#[derive(Debug)]
pub struct Ticket {
    /// The name that the launcher was called by.
    pub entry_point: String,
    /// Whether the program may touch its data.
    pub admission: Admission,
    /// `<data home>/<product>`, if there is a data home.
    pub root: Option<PathBuf>,
    /// The generation that is running, or `None` for the program that came with the launcher.
    pub generation: Option<GenerationId>,
    /// The directory of the binaries that were started, unless they are this root's own launchers.
    pub origin: Option<PathBuf>,
    /// The lease on that generation. Closing it ends the lease, as does any further `exec`.
    pub lease: Option<Lease>,
}

/// The lock that keeps a generation from being deleted while this process runs it.
#[derive(Debug)]
pub struct Lease(pub(crate) OwnedFd);

const NONE: &str = "-";
const VARIABLES: [&str; 3] = ["LAUNCH", "LAUNCH_ROOT", "LAUNCH_ORIGIN"];

impl Ticket {
    /// The ticket of this process, if a launcher became it. Only the first call gets it.
    pub fn receive(product: &Product) -> Option<Self> {
        static IS_TAKEN: AtomicBool = AtomicBool::new(false);
        if IS_TAKEN.swap(true, Ordering::Relaxed) {
            return None;
        }
        let [words, root, origin] = VARIABLES
            .map(|suffix| env::var_os(product.variable(suffix)).filter(|value| !value.is_empty()));
        let mut words = words.as_ref()?.to_str()?.split(' ');
        if words.next()?.parse() != Ok(process::id()) {
            return None;
        }
        let entry_point = words.next()?.to_owned();
        let verdict = words.next()?;
        let admission = Admission::ALL
            .into_iter()
            .find(|one| one.as_str() == verdict);
        Some(Self {
            entry_point,
            admission: admission.unwrap_or(Admission::Damaged),
            root: root.map(PathBuf::from),
            generation: GenerationId::parse(words.next()?),
            origin: origin.map(PathBuf::from),
            lease: words.next()?.parse().ok().and_then(adopt).map(Lease),
        })
    }

    /// The environment variables that [`Self::receive`] reads.
    pub(crate) fn variables(&self, product: &Product) -> Vec<(OsString, OsString)> {
        let lease = self
            .lease
            .as_ref()
            .map(|lease| lease.0.as_raw_fd().to_string());
        let words = format!(
            "{} {} {} {} {}",
            process::id(),
            self.entry_point,
            self.admission.as_str(),
            self.generation.as_ref().map_or(NONE, GenerationId::as_str),
            lease.as_deref().unwrap_or(NONE),
        );
        let path = |path: &Option<PathBuf>| path.clone().unwrap_or_default().into();
        let names = VARIABLES.map(|suffix| product.variable(suffix).into());
        let values = [words.into(), path(&self.root), path(&self.origin)];
        names.into_iter().zip(values).collect()
    }
}

/// Takes over the launcher's descriptor and keeps it from whatever this process starts or becomes.
#[expect(unsafe_code, reason = "only a number survives `exec`")]
fn adopt(descriptor: RawFd) -> Option<OwnedFd> {
    // SAFETY: the launcher opened it for this very process, and nothing else here knows of it.
    // `fcntl` fails on one that is not open, and then no `OwnedFd` is made.
    unsafe {
        let is_open = libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC) == 0;
        is_open.then(|| OwnedFd::from_raw_fd(descriptor))
    }
}
