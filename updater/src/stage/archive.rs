//! Unpacks an npm tarball that nobody has vouched for yet.

use std::cell::Cell;
use std::io::{self, Read};
use std::thread;

use flate2::bufread::MultiGzDecoder;
use tar::EntryType;

use super::read_ahead::ReadAhead;
use super::tree::{Tree, UnpackError};
use crate::Rejection;

const MAX_ENTRIES: usize = 10_000;
const MAX_BYTES: u64 = 1 << 30;
const MAX_PATH_BYTES: usize = 512;
/// What may come before each entry and after the last. The `tar` crate keeps all of it in memory.
const MAX_HEADER_BYTES: u64 = 64 << 10;

/// Reads `compressed` to the end of the gzip stream, whose checksum `tar` alone would not reach.
pub(super) fn unpack(
    compressed: &mut (impl Read + Send),
    tree: &mut Tree,
) -> Result<(), UnpackError> {
    thread::scope(|scope| {
        let compressed = ReadAhead::spawn(scope, compressed);
        let allowance = Cell::new(MAX_HEADER_BYTES);
        let mut archive = tar::Archive::new(Metered {
            reader: ReadAhead::spawn(scope, MultiGzDecoder::new(compressed)),
            allowance: &allowance,
        });
        let mut unpacked = 0_u64;
        for (index, entry) in archive
            .entries()
            .map_err(UnpackError::unreadable)?
            .enumerate()
        {
            let mut entry = entry.map_err(UnpackError::unreadable)?;
            let size = entry.size();
            unpacked = unpacked.saturating_add(size);
            if index == MAX_ENTRIES {
                return Err(Rejection::TooLarge("it has over 10,000 entries").into());
            } else if unpacked > MAX_BYTES {
                return Err(Rejection::TooLarge("it unpacks to over 1 GiB").into());
            }
            if let Some(name) = file_name(&entry.path_bytes(), entry.header().entry_type())? {
                let is_executable = entry.header().mode().is_ok_and(|mode| mode & 0o111 != 0);
                allowance.set(size + 1);
                if tree.add(&name, is_executable, &mut entry)? < size {
                    return Err(Rejection::CutShort.into());
                }
            }
            allowance.set(MAX_HEADER_BYTES);
        }
        io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(UnpackError::unreadable)?;
        Ok(())
    })
}

/// Where a file goes: its path without the first part, whatever that is called. `None` for an
/// entry that only describes a directory or the archive.
fn file_name(path: &[u8], kind: EntryType) -> Result<Option<String>, Rejection> {
    if path.len() > MAX_PATH_BYTES {
        return Err(Rejection::TooLarge("it has a path of over 512 bytes"));
    }
    let Some(path) = str::from_utf8(path)
        .ok()
        .filter(|path| !path.contains(char::is_control))
    else {
        let shown = path.escape_ascii();
        return Err(Rejection::Corrupt(format!(
            "the path `{shown}` is not plain text"
        )));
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

/// Fails once more has been read than is allowed.
struct Metered<'a, R> {
    reader: R,
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.allowance.get() == 0 {
            let rejection = Rejection::TooLarge("it has over 64 KiB between two files");
            return Err(io::Error::other(rejection));
        }
        let length = (&mut self.reader).take(self.allowance.get()).read(buffer)?;
        self.allowance.set(self.allowance.get() - length as u64);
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
            assert!(!matches!(unpacked, Err(UnpackError::Failed(_))), "{unpacked:?}");
            assert_eq!(fs_err::read_dir(around.path()).unwrap().count(), 1);
            for name in tree.hashes().keys() {
                let path = tree.directory().join(name);
                assert!(fs_err::symlink_metadata(path).unwrap().is_file());
            }
        }
    }
}
