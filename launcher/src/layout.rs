//! The part of the data home that launchers and updaters share.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::GenerationId;

const RUNTIME: &str = "runtime";
const BIN: &str = "bin";

/// The paths under `<data home>/<product>/runtime`.
///
/// ```text
/// bin/<entry point>    launchers, at paths that never change
/// generations/<id>/    one version of the program, never modified
/// pointer              which generation is active
/// admission            an empty file whose locks are the admission mutex
/// leases/<id>          an empty file whose locks are the leases on one generation
/// ```
#[derive(Debug, Clone)]
pub struct Layout {
    directory: PathBuf,
}

impl Layout {
    /// The layout under `<data home>/<product>`.
    pub fn new(root: &Path) -> Self {
        Self {
            directory: root.join(RUNTIME),
        }
    }

    /// The root whose launchers would be in `directory`.
    pub(crate) fn root_of_launchers(directory: &Path) -> Option<&Path> {
        let runtime = directory.parent()?;
        let fits = directory.ends_with(BIN) && runtime.ends_with(RUNTIME);
        runtime.parent().filter(|_| fits)
    }

    /// The directory that holds all the rest.
    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// The directory of the installed launchers.
    pub fn launchers(&self) -> PathBuf {
        self.directory.join(BIN)
    }

    /// The directory of all generations.
    pub fn generations(&self) -> PathBuf {
        self.directory.join("generations")
    }

    /// The directory of one generation.
    pub fn generation(&self, id: &GenerationId) -> PathBuf {
        self.generations().join(id.as_str())
    }

    /// Every generation on disk, the highest version first.
    pub fn list_generations(&self) -> io::Result<Vec<GenerationId>> {
        let mut found = Vec::new();
        for entry in fs::read_dir(self.generations())? {
            found.extend(entry?.file_name().to_str().and_then(GenerationId::parse));
        }
        found.sort_by_cached_key(|id| {
            let numbers = id.version().split('.').map(|part| part.parse::<u64>().ok());
            std::cmp::Reverse(numbers.collect::<Vec<_>>())
        });
        Ok(found)
    }

    /// The file that holds the [`Pointer`](crate::Pointer).
    pub fn pointer(&self) -> PathBuf {
        self.directory.join("pointer")
    }

    /// The file of the admission mutex.
    pub fn admission(&self) -> PathBuf {
        self.directory.join("admission")
    }

    /// The directory of all lease files.
    pub fn leases(&self) -> PathBuf {
        self.directory.join("leases")
    }

    /// The file of the leases on one generation.
    pub fn lease(&self, id: &GenerationId) -> PathBuf {
        self.leases().join(id.as_str())
    }
}
