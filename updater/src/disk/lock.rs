//! The locks between updaters. They are `flock` locks, which end when the last process that has
//! the file open does, so none is ever stale.

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use acc_platform::files;
use acc_platform::lock::{self, Lock};

use crate::Error;
use crate::layout::Layout;

/// The right to change the pointer, the generations, the channel and the scratch directory.
pub(crate) struct UpdateLock(File);

impl UpdateLock {
    /// `None` if another updater outlasts `patience`.
    pub(crate) fn acquire(layout: &Layout, patience: Duration) -> io::Result<Option<Self>> {
        Ok(acquire(&layout.update_lock(), patience)?.map(Self))
    }

    /// The lock as a child's standard input. The child then holds it even if this process is killed.
    pub(crate) fn share(&self) -> io::Result<Stdio> {
        Ok(self.0.try_clone()?.into())
    }

    /// The other half of [`Self::share`]. It goes no further, to this process's own children.
    pub(crate) fn inherit() -> io::Result<Self> {
        acc_platform::child::take_stdin().map(Self)
    }
}

/// The right to rewrite the policy and the last check, which need not wait for a download.
pub(crate) struct RecordsLock {
    _file: File,
}

impl RecordsLock {
    pub(crate) fn acquire(layout: &Layout) -> Result<Self, Error> {
        let file = acquire(&layout.records_lock(), Duration::from_secs(10))?;
        file.map(|file| Self { _file: file }).ok_or(Error::AtWork)
    }
}

fn acquire(path: &Path, patience: Duration) -> io::Result<Option<File>> {
    let file = files::create_options(files::PRIVATE)
        .open(path)?
        .into_file();
    match lock::acquire(file, Lock::Exclusive, patience) {
        Err(error) if error.kind() == io::ErrorKind::TimedOut => Ok(None),
        locked => locked.map(Some),
    }
}
