//! Watches files on Linux, with `inotify(7)`.

use std::io;
use std::path::Path;

use nix::errno::Errno;
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};

/// Holds a queue whose descriptor becomes readable when a watched file or directory changes.
#[derive(Debug)]
pub(super) struct Notifier {
    pub(super) queue: Inotify,
}

impl Notifier {
    pub(super) fn new() -> io::Result<Self> {
        let flags = InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK;
        let queue = Inotify::init(flags)?;
        Ok(Self { queue })
    }

    /// Watches the contents of a file, or the list of names in a directory.
    pub(super) fn watch(&mut self, path: &Path) -> io::Result<()> {
        let changes = if path.is_dir() {
            AddWatchFlags::IN_CREATE | AddWatchFlags::IN_DELETE | AddWatchFlags::IN_MOVED_TO
        } else {
            AddWatchFlags::IN_MODIFY | AddWatchFlags::IN_DONT_FOLLOW
        };
        self.queue.add_watch(path, changes)?;
        Ok(())
    }

    /// Forgets the changes reported so far.
    pub(super) fn clear(&mut self) -> io::Result<()> {
        loop {
            match self.queue.read_events() {
                Ok(_) => {}
                Err(Errno::EAGAIN) => return Ok(()),
                Err(error) => return Err(error.into()),
            }
        }
    }
}
