//! Writes the files of a release into a scratch directory, and hashes them on the way.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use acc_platform::test_seams::checkpoint;
use acc_platform::{files, paths};
use sha2::{Digest, Sha256};

use crate::generation::{CONTENTS_FILE, Hashes};
use crate::{Error, Rejection, Result, disk};

const MAX_DIRECTORIES: usize = 10_000;

/// The *tree* is a temporary directory, together with the files that have been written to it so far.
pub(super) struct Tree {
    pub(super) directory: PathBuf,
    /// These files are made executable, whatever mode they were packed with.
    executables: Vec<String>,
    subdirectories: BTreeSet<String>,
    pub(super) hashes: Hashes,
    buffer: Vec<u8>,
}

impl Tree {
    pub(super) fn new(directory: PathBuf, executables: Vec<String>) -> io::Result<Self> {
        disk::fresh_directory(&directory)?;
        Ok(Self {
            directory,
            executables,
            subdirectories: BTreeSet::new(),
            hashes: Hashes::new(),
            buffer: vec![0; 256 << 10],
        })
    }

    /// Writes a new file and returns its length. The tree has no links, so only `..` could lead out of it.
    pub(super) fn add(
        &mut self,
        name: &str,
        is_executable: bool,
        contents: &mut impl Read,
    ) -> Result<u64> {
        if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err(Rejection::Escapes(name.to_owned()).into());
        }
        for (end, _) in name.match_indices('/') {
            if !self.subdirectories.contains(&name[..end]) {
                if self.subdirectories.len() == MAX_DIRECTORIES {
                    return Err(Rejection::TooLarge("it has over 10,000 directories").into());
                }
                let path = self.directory.join(&name[..end]);
                files::create_unsynced_directory(&path)
                    .map_err(|error| not_created(name, error))?;
                self.subdirectories.insert(name[..end].to_owned());
            }
        }

        let path = self.directory.join(name);
        let mut mode = files::PRIVATE;
        if is_executable || self.executables.iter().any(|one| one == name) {
            mode = files::PRIVATE_EXECUTABLE;
        }
        checkpoint("write", &path)?;
        let opened = files::create_options(mode).create_new(true).open(&path);
        let mut file = opened.map_err(|error| not_created(name, error))?;
        let (mut hash, mut written) = (Sha256::new(), 0);
        let buffer = &mut self.buffer;
        while let length @ 1.. = contents.read(buffer).map_err(bad_input)? {
            hash.update(&buffer[..length]);
            file.write_all(&buffer[..length])?;
            written += length as u64;
        }
        self.hashes
            .insert(name.to_owned(), hex::encode(hash.finalize()));
        Ok(written)
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        let names = self.hashes.keys().chain(&self.subdirectories);
        let entries: Vec<_> = names.map(|name| self.directory.join(name)).collect();
        files::sync_tree(&self.directory, &entries)
    }

    /// Moves the tree to `destination`. If a damaged copy is there, a process may still be running it,
    /// so its files are replaced one by one and the directory never disappears.
    pub(super) fn move_to(self, destination: &Path) -> io::Result<()> {
        if !destination.exists() {
            files::create_directories(paths::parent(destination))?;
            return files::rename(&self.directory, destination);
        }
        let files = self.hashes.keys().map(String::as_str);
        for name in files
            .filter(|name| *name != CONTENTS_FILE)
            .chain([CONTENTS_FILE])
        {
            let path = destination.join(name);
            files::create_directories(paths::parent(&path))?;
            files::rename(&self.directory.join(name), &path)?;
        }
        Ok(())
    }
}

/// Converts the error of creating `name`. Only the file system can spot a repeat, as it may ignore case.
fn not_created(name: &str, error: io::Error) -> Error {
    match error.kind() {
        ErrorKind::AlreadyExists => Rejection::Repeated(name.to_owned()).into(),
        _ => error.into(),
    }
}

/// Converts an error in reading a release. Unlike an error in writing, it is the release's fault.
pub(super) fn bad_input(error: io::Error) -> Rejection {
    match error.downcast::<Rejection>() {
        Ok(rejection) => rejection,
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Rejection::CutShort,
        Err(error) => Rejection::Corrupt(error.to_string()),
    }
}
