//! A directory that is being filled with the files of a release.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use acc_platform::files;
use acc_platform::paths;
use acc_platform::test_seams::checkpoint;
use sha2::{Digest, Sha256};

use crate::generation::{Hashes, RECORD};
use crate::{Error, RegistryError, Rejection, disk};

const MAX_DIRECTORIES: usize = 10_000;

/// The files written so far, each hashed on its way to the disk.
pub(super) struct Tree {
    directory: PathBuf,
    /// Files that must run, whatever mode they were packed with.
    executables: Vec<String>,
    subdirectories: BTreeSet<String>,
    hashes: Hashes,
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

    pub(super) fn directory(&self) -> &Path {
        &self.directory
    }

    pub(super) fn hashes(&self) -> &Hashes {
        &self.hashes
    }

    /// Writes a new file and gives its length. No link is ever made here, so a plain `name` cannot
    /// lead out of the tree.
    pub(super) fn add(
        &mut self,
        name: &str,
        is_executable: bool,
        contents: &mut impl Read,
    ) -> Result<u64, UnpackError> {
        if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
            return Err(Rejection::Escapes(name.to_owned()).into());
        }
        // Asking the file system also catches names that differ only in a way that it ignores.
        let repeated = |error: io::Error| match error.kind() {
            ErrorKind::AlreadyExists => Rejection::Repeated(name.to_owned()).into(),
            _ => UnpackError::from(error),
        };
        for (end, _) in name.match_indices('/') {
            if !self.subdirectories.contains(&name[..end]) {
                if self.subdirectories.len() == MAX_DIRECTORIES {
                    return Err(Rejection::TooLarge("it has over 10,000 directories").into());
                }
                files::create_unsynced_directory(&self.directory.join(&name[..end]))
                    .map_err(repeated)?;
                self.subdirectories.insert(name[..end].to_owned());
            }
        }

        let path = self.directory.join(name);
        let must_run = is_executable || self.executables.iter().any(|one| one == name);
        let mut options = files::create_options(if must_run {
            files::PRIVATE_EXECUTABLE
        } else {
            files::PRIVATE
        });
        checkpoint("write", &path)?;
        let mut file = options.create_new(true).open(&path).map_err(repeated)?;
        let (mut hash, mut written) = (Sha256::new(), 0);
        while let length @ 1.. = contents
            .read(&mut self.buffer)
            .map_err(UnpackError::unreadable)?
        {
            hash.update(&self.buffer[..length]);
            file.write_all(&self.buffer[..length])?;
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

    /// Moves the tree to `destination`. A damaged copy there may still be running, so it is mended
    /// file by file and is never absent.
    pub(super) fn publish(self, destination: &Path) -> io::Result<()> {
        if !destination.exists() {
            files::create_directories(paths::parent(destination))?;
            return files::rename(&self.directory, destination);
        }
        let files = self.hashes.keys().map(String::as_str);
        for name in files.filter(|name| *name != RECORD).chain([RECORD]) {
            let path = destination.join(name);
            files::create_directories(paths::parent(&path))?;
            files::rename(&self.directory.join(name), &path)?;
        }
        Ok(())
    }
}

/// Why a tree was not completed: the release is at fault, or something else is.
#[derive(Debug)]
pub(super) enum UnpackError {
    Rejected(Rejection),
    Failed(Error),
}

impl UnpackError {
    /// For an error in reading a release, as against one in writing it.
    pub(super) fn unreadable(error: io::Error) -> Self {
        match error.downcast::<Rejection>() {
            Ok(rejection) => rejection.into(),
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => Rejection::CutShort.into(),
            Err(error) => Rejection::Corrupt(error.to_string()).into(),
        }
    }

    pub(super) fn of(self, what: String) -> Error {
        match self {
            Self::Rejected(source) => Error::Rejected { what, source },
            Self::Failed(error) => error,
        }
    }
}

impl From<Rejection> for UnpackError {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

impl From<Error> for UnpackError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<io::Error> for UnpackError {
    fn from(error: io::Error) -> Self {
        Self::Failed(error.into())
    }
}

impl From<RegistryError> for UnpackError {
    fn from(error: RegistryError) -> Self {
        Self::Failed(error.into())
    }
}
