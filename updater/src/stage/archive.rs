//! Unpacks an npm tarball that has not been verified yet, and so may be hostile.

use std::cell::Cell;
use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, Scope};

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use super::tree::{Tree, bad_input};
use crate::{Rejection, Result};

const MAX_ENTRIES: usize = 10_000;
const MAX_BYTES: u64 = 1 << 30;
const MAX_PATH_BYTES: usize = 512;
/// Limits the data before each entry and after the last, because the `tar` crate keeps it in memory.
const MAX_HEADER_BYTES: u64 = 64 << 10;

/// Unpacks `compressed` into `tree`. It reads to the very end, so that gzip's checksum is checked too.
pub(super) fn unpack(compressed: &mut (impl Read + Send), tree: &mut Tree) -> Result<()> {
    thread::scope(|scope| {
        let compressed = ReadAhead::spawn(scope, compressed);
        let bytes_left = Cell::new(MAX_HEADER_BYTES);
        let mut archive = tar::Archive::new(LimitedReader {
            reader: ReadAhead::spawn(scope, MultiGzDecoder::new(compressed)),
            bytes_left: &bytes_left,
        });
        let mut unpacked = 0_u64;
        let entries = archive.entries().map_err(bad_input)?;
        for (index, entry) in entries.enumerate() {
            let mut entry = entry.map_err(bad_input)?;
            let size = entry.size();
            unpacked = unpacked.saturating_add(size);
            if index == MAX_ENTRIES {
                return Err(Rejection::TooLarge("it has over 10,000 entries").into());
            } else if unpacked > MAX_BYTES {
                return Err(Rejection::TooLarge("it unpacks to over 1 GiB").into());
            }
            if let Some(name) = file_name(&entry.path_bytes(), entry.header().entry_type())? {
                let is_executable = entry.header().mode().is_ok_and(|mode| mode & 0o111 != 0);
                bytes_left.set(size + 1);
                if tree.add(&name, is_executable, &mut entry)? < size {
                    return Err(Rejection::CutShort.into());
                }
            }
            bytes_left.set(MAX_HEADER_BYTES);
        }
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(bad_input)?;
        Ok(())
    })
}

/// Unpacks `tarball` into `directory`. A bad archive is not an error here, but any other failure is.
#[cfg(feature = "fuzzing")]
pub fn unpack_for_fuzzing(mut tarball: &[u8], directory: &std::path::Path) -> Result<()> {
    let mut tree = Tree::new(directory.to_owned(), Vec::new())?;
    match unpack(&mut tarball, &mut tree) {
        Err(crate::Error::Rejected { .. }) => Ok(()),
        result => result,
    }
}

/// Returns an entry's path without its first directory, which npm ignores. Returns `None` for an entry
/// that only describes a directory or the archive.
fn file_name(path: &[u8], kind: EntryType) -> Result<Option<String>, Rejection> {
    if path.len() > MAX_PATH_BYTES {
        return Err(Rejection::TooLarge("it has a path of over 512 bytes"));
    }
    let path = match str::from_utf8(path) {
        Ok(text) if !text.contains(char::is_control) => text,
        _ => {
            let message = format!("the path `{}` is not plain text", path.escape_ascii());
            return Err(Rejection::Corrupt(message));
        }
    };
    if path.starts_with('/') || path.split('/').any(|part| part == "..") {
        return Err(Rejection::Escapes(path.to_owned()));
    }
    let kind = match kind {
        EntryType::Directory | EntryType::XGlobalHeader => return Ok(None),
        EntryType::Regular | EntryType::Continuous => {
            let parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
            let name = parts.skip(1).collect::<Vec<_>>().join("/");
            return match name.as_str() {
                "" => Err(Rejection::Escapes(path.to_owned())),
                _ => Ok(Some(name)),
            };
        }
        EntryType::Symlink => "symbolic link",
        EntryType::Link => "hard link",
        EntryType::Char | EntryType::Block => "device",
        _ => "special file",
    };
    let path = path.to_owned();
    Err(Rejection::NotAFile { path, kind })
}

struct LimitedReader<'a, R> {
    reader: R,
    bytes_left: &'a Cell<u64>,
}

impl<R: Read> Read for LimitedReader<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.bytes_left.get() == 0 {
            let rejection = Rejection::TooLarge("it has over 64 KiB between two files");
            return Err(io::Error::other(rejection));
        }
        let limit = self.bytes_left.get();
        let length = (&mut self.reader).take(limit).read(buffer)?;
        self.bytes_left.set(limit - length as u64);
        Ok(length)
    }
}

const BUFFERS: usize = 4;
const BUFFER_BYTES: usize = 256 << 10;

/// Reads on a thread, so that downloading, inflating and writing overlap. Reusing buffers bounds memory.
struct ReadAhead {
    filled: Receiver<io::Result<(Vec<u8>, usize)>>,
    emptied: Sender<Vec<u8>>,
    buffer: Vec<u8>,
    position: usize,
    end: usize,
}

impl ReadAhead {
    /// Starts the thread. It ends when `reader` is exhausted or the returned value is dropped.
    fn spawn<'scope>(
        scope: &'scope Scope<'scope, '_>,
        mut reader: impl Read + Send + 'scope,
    ) -> Self {
        let (send_filled, filled) = mpsc::channel();
        let (emptied, receive_emptied) = mpsc::channel();
        scope.spawn(move || {
            let fresh = std::iter::repeat_with(|| vec![0; BUFFER_BYTES]).take(BUFFERS - 1);
            for mut buffer in fresh.chain(receive_emptied) {
                let read = reader.read(&mut buffer);
                let is_last = !matches!(read, Ok(1..));
                if send_filled.send(read.map(|end| (buffer, end))).is_err() || is_last {
                    break;
                }
            }
        });
        Self {
            filled,
            emptied,
            buffer: vec![0; BUFFER_BYTES],
            position: 0,
            end: 0,
        }
    }
}

impl BufRead for ReadAhead {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.position == self.end
            && let Ok(next) = self.filled.recv()
        {
            let (buffer, end) = next?;
            (self.position, self.end) = (0, end);
            let used = std::mem::replace(&mut self.buffer, buffer);
            // This fails only if the thread has finished, and then it needs no more buffers.
            drop(self.emptied.send(used));
        }
        Ok(&self.buffer[self.position..self.end])
    }

    fn consume(&mut self, amount: usize) {
        self.position += amount;
    }
}

impl Read for ReadAhead {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn tarball(entries: &[(String, u8)]) -> Vec<u8> {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        for (path, kind) in entries {
            let mut header = tar::Header::new_gnu();
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_entry_type(EntryType::new(*kind));
            header.set_link_name("..").unwrap();
            header.set_size(0);
            header.set_cksum();
            encoder.write_all(header.as_bytes()).unwrap();
        }
        encoder.finish().unwrap()
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn whatever_the_entries_only_plain_files_appear_and_only_in_the_tree(
            entries in prop::collection::vec(
                (r"/?(a|\.|\.\.)(/(a|b|a|b|\.|\.\.|)){0,3}", prop::sample::select(&b"00000000125LSxg"[..])),
                0..4,
            ),
        ) {
            let around = tempfile::tempdir().unwrap();
            let mut tree = Tree::new(around.path().join("tree"), Vec::new()).unwrap();
            let unpacked = unpack(&mut tarball(&entries).as_slice(), &mut tree);
            assert!(matches!(unpacked, Ok(()) | Err(crate::Error::Rejected { .. })), "{unpacked:?}");
            assert_eq!(fs_err::read_dir(around.path()).unwrap().count(), 1);
            for name in tree.hashes.keys() {
                let path = tree.directory.join(name);
                assert!(fs_err::symlink_metadata(path).unwrap().is_file());
            }
        }
    }
}
