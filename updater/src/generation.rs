//! Describes a generation, one installed version of the program, and its record of each file's hash.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use acc_launcher::{GenerationId, Pointer, Product};
use semver::Version;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::disk::FORMAT;
use crate::{Build, Result};

/// Names the record, which is the only file in a generation that did not come with the release.
pub(crate) const CONTENTS_FILE: &str = ".generation.json";

/// Maps the relative path of each file to its SHA-256, in hex.
pub(crate) type Hashes = BTreeMap<String, String>;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Contents {
    #[serde(flatten)]
    pub(crate) build: Build,
    /// A build from source gets no updates from a registry.
    pub(crate) is_from_source: bool,
    pub(crate) files: Hashes,
}

impl Contents {
    pub(crate) fn id(&self) -> GenerationId {
        let mut hasher = Sha256::new();
        for (path, digest) in &self.files {
            hasher.update(format!("{path}\0{digest}\0"));
        }
        let hash = hex::encode(&hasher.finalize()[..12]);
        let name = format!("{}-{hash}", self.build.version);
        GenerationId::parse(&name).expect("a version and a hash make an id")
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Generation {
    pub(crate) id: GenerationId,
    pub(crate) directory: PathBuf,
    pub(crate) contents: Contents,
}

impl Generation {
    pub(crate) fn new(directory: PathBuf, contents: Contents) -> Self {
        Self {
            id: contents.id(),
            directory,
            contents,
        }
    }

    pub(crate) fn open(directory: &Path) -> Result<Self> {
        let path = directory.join(CONTENTS_FILE);
        let contents = FORMAT.decode(&path, &fs_err::read(&path)?)?;
        Ok(Self::new(directory.to_owned(), contents))
    }

    pub(crate) fn version(&self) -> &Version {
        &self.contents.build.version
    }

    pub(crate) fn store_format(&self) -> u32 {
        self.contents.build.store_format
    }
}

/// Returns the version in a generation's name, even if its files are damaged. An invalid one gives 0.0.0.
pub(crate) fn version_of(id: &GenerationId) -> Version {
    Version::parse(id.version()).unwrap_or(Version::new(0, 0, 0))
}

/// Returns whether activating `target` is a rollback. After a downgrade the previous generation is
/// the higher one, and returning to it is an ordinary update.
pub(crate) fn is_rollback(pointer: &Pointer, target: &GenerationId) -> bool {
    pointer.previous.as_ref() == Some(target)
        && matches!(&pointer.active, Some(active) if version_of(target) <= version_of(active))
}

/// Lists the paths of the launcher and the program, relative to a generation.
pub(crate) fn binary_names<'a>(product: &Product<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    product.launcher.into_iter().chain([product.program])
}

/// Returns the path of one of the [`binary_names`] in the directory where a compiler left it.
pub(crate) fn built_binary(directory: &Path, name: &str) -> PathBuf {
    directory.join(Path::new(name).file_name().unwrap_or_default())
}

pub(crate) fn hash_file(path: &Path) -> io::Result<String> {
    let mut file = fs_err::File::open(path)?;
    let (mut hasher, mut buffer) = (Sha256::new(), vec![0; 64 << 10]);
    while let length @ 1.. = file.read(&mut buffer)? {
        hasher.update(&buffer[..length]);
    }
    Ok(hex::encode(hasher.finalize()))
}
