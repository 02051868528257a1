//! Watches files on Linux, with `inotify(7)`.

use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::Path;

use nix::errno::Errno;
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};

/// A descriptor that becomes readable when a watched file or directory changes.
#[derive(Debug)]
pub(super) struct Notifier(Inotify);

impl Notifier {
    pub(super) fn new() -> io::Result<Self> {
        let flags = InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK;
        Ok(Self(Inotify::init(flags)?))
    }

    /// Watches the contents of a file, or the list of names in a directory.
    pub(super) fn watch(&mut self, path: &Path) -> io::Result<()> {
        let changes = if path.is_dir() {
            AddWatchFlags::IN_CREATE | AddWatchFlags::IN_DELETE | AddWatchFlags::IN_MOVED_TO
        } else {
            AddWatchFlags::IN_MODIFY | AddWatchFlags::IN_DONT_FOLLOW
        };
        self.0.add_watch(path, changes)?;
        Ok(())
    }

    /// Forgets the changes reported so far.
    pub(super) fn clear(&mut self) -> io::Result<()> {
        loop {
            match self.0.read_events() {
                Ok(_) => {}
                Err(Errno::EAGAIN) => return Ok(()),
                Err(error) => return Err(error.into()),
            }
        }
    }
}

impl AsFd for Notifier {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
