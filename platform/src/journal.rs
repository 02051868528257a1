//! Keeps a *journal*: a file to which any number of processes append records, with no lock and no sync.
//!
//! Each append is one write, and a zero byte stands between two records. So a record that a kill or a
//! power cut has left incomplete is skipped, and spoils no other.

use std::ffi::CStr;
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use fs_err::{self as fs, File};
use nix::sys::stat::futimens;
use nix::sys::time::TimeSpec;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::files::{self, FileTime, PRIVATE};

/// Holds an open journal.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    file: File,
    /// [`Self::read`] has returned the records in this many bytes.
    bytes_read: u64,
}

/// Holds two readings of the clock that files get their times from.
#[derive(Debug, Clone, Copy)]
pub struct FileClock {
    /// Every later change to a file gets at least this time.
    pub start: FileTime,
    /// Every earlier change to a file got less than this time.
    pub end: FileTime,
}

impl Journal {
    /// Opens a journal, and creates it if it is missing.
    pub fn create(path: &Path) -> io::Result<Self> {
        let mut options = files::create_options(PRIVATE);
        Ok(Self::new(options.read(true).append(true).open(path)?))
    }

    /// Opens a journal if it exists. Where it may not be written, as in a sandbox, it can still be read.
    pub fn open(path: &Path) -> io::Result<Option<Self>> {
        let file = match fs::OpenOptions::new().read(true).append(true).open(path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => File::open(path),
            opened => opened,
        };
        Ok(files::optional(file)?.map(Self::new))
    }

    fn new(file: File) -> Self {
        Self {
            path: file.path().to_owned(),
            file,
            bytes_read: 0,
        }
    }

    /// Returns the records that no earlier call has returned, oldest first.
    pub fn read<T: DeserializeOwned>(&mut self) -> io::Result<impl Iterator<Item = T> + use<T>> {
        self.read_unless(|_| false)
    }

    /// Does what [`Self::read`] does, but may leave out a record if `is_needless` says so of its bytes,
    /// which are in `postcard`'s format. That saves the time to decode it.
    pub fn read_unless<T: DeserializeOwned, F: FnMut(&[u8]) -> bool>(
        &mut self,
        mut is_needless: F,
    ) -> io::Result<impl Iterator<Item = T> + use<T, F>> {
        let mut bytes = self.unread_bytes()?;
        let mut start = 0;
        Ok(std::iter::from_fn(move || {
            loop {
                let length = CStr::from_bytes_until_nul(&bytes[start..])
                    .ok()?
                    .count_bytes();
                let frame = &mut bytes[start..start + length];
                start += length + 1;
                if length > 0
                    && let Some(record) = decode(frame, &mut is_needless)
                {
                    return Some(record);
                }
            }
        }))
    }

    /// Reads up to the end of the last whole record, since another process may be in the middle of a write.
    fn unread_bytes(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.file.seek(io::SeekFrom::Start(self.bytes_read))?;
        // The standard library's own file asks for the length first, and so needs only one read.
        self.file.file().read_to_end(&mut bytes)?;
        let last_zero = bytes.iter().rposition(|byte| *byte == 0);
        bytes.truncate(last_zero.map_or(0, |index| index + 1));
        self.bytes_read += bytes.len() as u64;
        Ok(bytes)
    }

    /// Appends records. If the journal is being rewritten at that moment, they may arrive twice.
    pub fn append<T: Serialize>(&mut self, records: &[T]) -> io::Result<()> {
        let bytes = encode(records)?;
        loop {
            self.file.write_all(&bytes)?;
            if self.file.metadata()?.nlink() > 0 {
                return Ok(());
            }
            match Self::open(&self.path)? {
                Some(rewritten) => *self = rewritten,
                None => return Ok(()),
            }
        }
    }

    /// Puts `records` in the place of those that were [read](Self::read), and keeps all later ones.
    /// Only one process may do this at a time.
    pub fn rewrite<T: Serialize>(&mut self, records: &[T]) -> io::Result<()> {
        let draft = self.path.with_extension("draft");
        files::remove(&draft)?;
        let mut new = Self::create(&draft)?.file;
        new.write_all(&encode(records)?)?;
        new.write_all(&self.unread_bytes()?)?;
        fs::rename(&draft, &self.path)?;
        // A process that appended just before the rename did not see it, and will not append again.
        new.write_all(&self.unread_bytes()?)
    }

    /// Reads the clock by giving the journal itself a new time.
    pub fn clock(&self) -> io::Result<FileClock> {
        // Linux normally gives files the time of its last tick, which may be milliseconds old. Since
        // 6.13 it reads the exact time for a file that changes again after its time was asked for.
        let (first, second) = (self.touch()?, self.touch()?);
        Ok(FileClock {
            start: second,
            end: second.max(FileTime(first.0 + 1)),
        })
    }

    fn touch(&self) -> io::Result<FileTime> {
        futimens(self.file.file(), &TimeSpec::UTIME_NOW, &TimeSpec::UTIME_NOW)?;
        Ok(FileTime::of_change(&self.file.metadata()?))
    }
}

/// Decodes a record. In a frame, each zero byte of it is replaced by the distance to the next one (COBS).
fn decode<T: DeserializeOwned>(
    frame: &mut [u8],
    is_needless: impl FnOnce(&[u8]) -> bool,
) -> Option<T> {
    // A long frame may have extra bytes too. The library takes those out, but copies every byte to do so.
    if frame.len() >= usize::from(u8::MAX) {
        return postcard::from_bytes_cobs(frame).ok();
    }
    let mut index = 0;
    while index < frame.len() {
        index += usize::from(std::mem::take(&mut frame[index]));
    }
    if index > frame.len() || is_needless(&frame[1..]) {
        return None;
    }
    postcard::from_bytes(&frame[1..]).ok()
}

fn encode<T: Serialize>(records: &[T]) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0];
    for record in records {
        bytes.extend(postcard::to_stdvec_cobs(record).map_err(io::Error::other)?);
    }
    Ok(bytes)
}
