//! The admission mutex and the leases. Both are POSIX record locks, which end with their process
//! and are not inherited over `fork`, so there is never a stale one. Read locks need only read
//! access, so a launcher works in a read-only data home.
//!
//! | File | Byte | Launcher | Activation |
//! |---|---|---|---|
//! | `admission` | 0, the gate | waits while it is locked | write lock, first |
//! | `admission` | 1, the mutex | read lock | write lock, second |
//! | `leases/<id>` | the holder's pid | read lock, kept over `exec` | lists them |
//!
//! Launchers look at the gate and never hold it. So an activation shuts it at once, and then waits
//! only for those already inside: no stream of launches can starve it.
//!
//! A process loses its locks on a file when it closes *any* descriptor of that file.

use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};
use std::{io, process, thread};

use nix::errno::Errno;
use nix::fcntl::{self, FcntlArg, OFlag};
use nix::libc::{self, c_short, off_t};
use nix::sys::stat::Mode;

use crate::{GenerationId, Layout};

const GATE: off_t = 0;
const MUTEX: off_t = 1;

/// The admission mutex, held until this is dropped.
#[derive(Debug)]
pub struct Mutex {
    _file: File,
}

impl Mutex {
    /// Takes it beside other launchers. `None` if an activation outlasts `patience`.
    pub fn share(layout: &Layout, patience: Duration) -> io::Result<Option<Self>> {
        let file = File::open(layout.admission())?;
        let is_held = retry(patience, || {
            let is_gate_open = conflict(&file, Kind::Read, GATE, 1)?.is_none();
            Ok(is_gate_open && try_lock(&file, Kind::Read, MUTEX)?)
        })?;
        Ok(is_held.then_some(Self { _file: file }))
    }

    /// Takes it alone. `None` if a launcher, stopped inside it, outlasts `patience`.
    pub fn exclude(layout: &Layout, patience: Duration) -> io::Result<Option<Self>> {
        let file = File::options().write(true).open(layout.admission())?;
        let is_held = retry(patience, || {
            Ok(try_lock(&file, Kind::Write, GATE)? && try_lock(&file, Kind::Write, MUTEX)?)
        })?;
        Ok(is_held.then_some(Self { _file: file }))
    }
}

/// Leases a generation to this process, through a descriptor that stays open over `exec`.
pub(crate) fn lease(layout: &Layout, id: &GenerationId) -> io::Result<OwnedFd> {
    let open = || fcntl::open(&layout.lease(id), OFlag::O_RDONLY, Mode::empty());
    // A caller may have closed a standard stream, and the lease must not take its place.
    let (mut file, mut streams) = (open()?, Vec::new());
    while file.as_raw_fd() <= libc::STDERR_FILENO {
        streams.push(std::mem::replace(&mut file, open()?));
    }
    drop(streams);
    let byte = range(Kind::Read, process::id().into(), 1);
    fcntl::fcntl(&file, FcntlArg::F_SETLK(&byte))?;
    Ok(file)
}

/// The other processes that lease a generation, by pid. One in a container or on a machine that the
/// caller cannot see into has none.
///
/// This ends the caller's own lease on that generation, if it has one.
pub fn lessees(layout: &Layout, id: &GenerationId) -> io::Result<Vec<Option<u32>>> {
    let file = match File::open(layout.lease(id)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        opened => opened?,
    };
    let mut pids = Vec::new();
    // The kernel names any one lock in a range, so the search goes on at both sides of it.
    let mut spans = vec![(0, off_t::from(u32::MAX))];
    while let Some((start, end)) = spans.pop() {
        if start < end
            && let Some(lock) = conflict(&file, Kind::Write, start, end - start)?
        {
            // The byte is the pid in the holder's namespace, and `l_pid` is the one in ours.
            pids.push(u32::try_from(lock.l_pid).ok().filter(|pid| *pid != 0));
            let byte = lock.l_start.max(start);
            spans.extend([(start, byte), (byte + 1, end)]);
        }
    }
    pids.sort_unstable();
    Ok(pids)
}

/// Polls, because a blocking record lock has no time limit short of a signal.
fn retry(patience: Duration, mut attempt: impl FnMut() -> io::Result<bool>) -> io::Result<bool> {
    let mut first_miss = None;
    while !attempt()? {
        if first_miss.get_or_insert_with(Instant::now).elapsed() >= patience {
            return Ok(false);
        }
        thread::sleep(Duration::from_micros(500));
    }
    Ok(true)
}

#[derive(Clone, Copy)]
enum Kind {
    Read,
    Write,
}

fn try_lock(file: &File, kind: Kind, byte: off_t) -> io::Result<bool> {
    match fcntl::fcntl(file, FcntlArg::F_SETLK(&range(kind, byte, 1))) {
        Ok(_) => Ok(true),
        Err(Errno::EAGAIN | Errno::EACCES) => Ok(false),
        Err(errno) => Err(errno.into()),
    }
}

/// Another process's lock that would stand in the way.
fn conflict(
    file: &File,
    kind: Kind,
    start: off_t,
    length: off_t,
) -> io::Result<Option<libc::flock>> {
    let mut wanted = range(kind, start, length);
    fcntl::fcntl(file, FcntlArg::F_GETLK(&mut wanted))?;
    Ok((wanted.l_type != short(libc::F_UNLCK)).then_some(wanted))
}

fn range(kind: Kind, start: off_t, length: off_t) -> libc::flock {
    libc::flock {
        l_type: match kind {
            Kind::Read => short(libc::F_RDLCK),
            Kind::Write => short(libc::F_WRLCK),
        },
        l_whence: short(libc::SEEK_SET),
        l_start: start,
        l_len: length,
        l_pid: 0,
    }
}

/// These constants are `int` on Linux and `short` on macOS.
fn short(constant: impl Into<i32>) -> c_short {
    c_short::try_from(constant.into()).expect("the constants of `flock` are small")
}
