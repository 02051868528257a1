//! One version of the program on disk, and the record by which it is known to be whole.

use std::collections::BTreeMap;
use std::io::{self, Read};

use std::path::{Path, PathBuf};

use acc_launcher::{GenerationId, Product};
use acc_platform::files;
use semver::Version;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::disk::record;
use crate::{Build, Damage, Error, Updater};

/// The one file in a generation that did not come with the release.
pub(crate) const RECORD: &str = ".generation.json";

/// The SHA-256 of each file, in hex, by its relative path.
pub(crate) type Hashes = BTreeMap<String, String>;

/// What a generation is made of.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Contents {
    #[serde(flatten)]
    pub(crate) build: Build,
    /// A build from source follows no channel.
    pub(crate) is_from_source: bool,
    pub(crate) files: Hashes,
}

impl Contents {
    pub(crate) fn id(&self) -> GenerationId {
        let mut hash = Sha256::new();
        for (path, digest) in &self.files {
            hash.update(format!("{path}\0{digest}\0"));
        }
        let name = format!(
            "{}-{}",
            self.build.version,
            hex::encode(&hash.finalize()[..12])
        );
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
    pub(crate) fn open(directory: PathBuf) -> Result<Self, Error> {
        let path = directory.join(RECORD);
        let contents: Contents = record::FORMAT.decode(&path, &fs_err::read(&path)?)?;
        Ok(Self {
            id: contents.id(),
            directory,
            contents,
        })
    }

    pub(crate) fn version(&self) -> &Version {
        &self.contents.build.version
    }

    pub(crate) fn store_format(&self) -> u32 {
        self.contents.build.store_format
    }

    /// Compares every file with the record, and describes the first that differs.
    fn verify(&self, product: &Product) -> Result<(), String> {
        for (name, expected) in &self.contents.files {
            let path = self.directory.join(name);
            match files::optional(hash_file(&path)).map_err(|error| error.to_string())? {
                None => return Err(format!("`{name}` is missing")),
                Some(found) if found != *expected => return Err(format!("`{name}` has changed")),
                Some(_) if name == product.program && !files::is_executable(&path) => {
                    return Err(format!("`{name}` is not executable"));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }
}

impl Updater<'_> {
    /// A generation, on the word of its record.
    pub(crate) fn generation(&self, id: &GenerationId) -> Result<Generation, Damage> {
        match Generation::open(self.layout.generation(id)) {
            Ok(generation) if generation.id == *id => Ok(generation),
            Ok(_) => Err(Damage::generation(id, format!("`{RECORD}` has changed"))),
            Err(error) => Err(Damage::generation(id, crate::error::with_causes(&error))),
        }
    }

    /// A generation whose every file has just been hashed.
    pub(crate) fn intact_generation(&self, id: &GenerationId) -> Result<Generation, Damage> {
        let generation = self.generation(id)?;
        let verified = generation.verify(&self.product);
        verified.map_err(|cause| Damage::generation(id, cause))?;
        Ok(generation)
    }
}

/// The version in a generation's name, which outlives any damage to its files.
pub(crate) fn version_of(id: &GenerationId) -> Version {
    Version::parse(id.version()).unwrap_or(Version::new(0, 0, 0))
}

pub(crate) fn hash_file(path: &Path) -> io::Result<String> {
    let mut file = fs_err::File::open(path)?;
    let mut hash = Sha256::new();
    let mut buffer = vec![0; 64 << 10];
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex::encode(hash.finalize())),
            length => hash.update(&buffer[..length]),
        }
    }
}
