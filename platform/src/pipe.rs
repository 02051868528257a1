//! Opens named pipes. The kernel refuses a writer if there is no reader, so a dead one is noticed at once.

use std::fs::File;
use std::io;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};
use std::path::Path;

use nix::libc::{O_NOFOLLOW, O_NONBLOCK};
use nix::sys::stat::Mode;

/// Creates a private pipe and opens it for reading. The input does not end when a writer leaves.
pub fn listen(path: &Path) -> io::Result<File> {
    nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR)?;
    // The input would end when the last writer closes the pipe, so the reader opens it for writing too.
    File::options().read(true).write(true).open(path)
}

/// Opens a pipe for writes that never wait. It returns `None` if the file at `path` is not a pipe.
pub fn connect(path: &Path) -> io::Result<Option<File>> {
    let file = File::options()
        .write(true)
        .custom_flags(O_NONBLOCK | O_NOFOLLOW)
        .open(path)?;
    Ok(file.metadata()?.file_type().is_fifo().then_some(file))
}
