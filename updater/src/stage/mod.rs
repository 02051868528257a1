//! From a tarball or a directory to a generation. Each type here can only be had by passing the
//! checks before it, so nothing unverified is run or published:
//!
//! ```text
//! Tree (files in the scratch directory) ─► Verified ─► synced ─► healthy ─► Generation
//! ```

mod archive;
mod read_ahead;
mod rejection;
mod tree;

use std::io::Read;
use std::path::Path;

use acc_platform::files;
use semver::Version;
use serde::Deserialize;

use crate::disk::{self, UpdateLock, record};
use crate::generation::{Contents, Generation, RECORD};
use crate::install::binaries;
use crate::registry::{Offer, Registry};
use crate::release::{Manifest, Platform, ReleaseSource};
use crate::{Build, Error, Milestone, Package, Updater};
pub use rejection::Rejection;
use tree::{Tree, UnpackError};

/// A whole release that has been checked against everything known about it.
pub(crate) struct Verified {
    tree: Tree,
    pub(crate) contents: Contents,
    manifest: Option<Manifest>,
}

impl Updater<'_> {
    /// Downloads and unpacks at once, into a directory that is thrown away unless the digest matches.
    pub(crate) fn fetch(
        &self,
        lock: &UpdateLock,
        registry: &Registry,
        offer: &Offer,
    ) -> Result<Verified, Error> {
        let attempt = || {
            let mut tree = self.tree(lock)?;
            let mut download = registry.download(offer, self.program.shows_progress())?;
            let unpacked = archive::unpack(&mut download, &mut tree);
            // Of an altered tarball, the digest is the news, and not what the alteration broke.
            match (unpacked, download.finish()?) {
                (Ok(()), true) => self.verify(tree, Some(offer)),
                (Err(UnpackError::Rejected(Rejection::CutShort)), _) => {
                    Err(Rejection::CutShort.into())
                }
                (_, false) => Err(Rejection::WrongDigest.into()),
                (Err(refusal), true) => Err(refusal),
            }
        };
        let fetched = match attempt() {
            // A connection that ends early may look like a whole answer, so it gets a second try.
            Err(UnpackError::Rejected(Rejection::CutShort)) => attempt(),
            fetched => fetched,
        };
        fetched.map_err(|refusal| refusal.of(format!("{}@{}", offer.package, offer.version)))
    }

    /// Unpacks a platform package from disk.
    pub(crate) fn unpack(
        &self,
        lock: &UpdateLock,
        mut tarball: fs_err::File,
    ) -> Result<Verified, Error> {
        let mut tree = self.tree(lock)?;
        archive::unpack(&mut tarball, &mut tree)
            .and_then(|()| self.verify(tree, None))
            .map_err(|refusal| refusal.of(format!("`{}`", tarball.path().display())))
    }

    /// Copies the files of `contents` from where `source` says that they are.
    pub(crate) fn copy(
        &self,
        lock: &UpdateLock,
        contents: Contents,
        manifest: Option<Manifest>,
        source: impl Fn(&str) -> std::path::PathBuf,
    ) -> Result<Verified, Error> {
        let mut tree = self.tree(lock)?;
        for (name, expected) in &contents.files {
            let path = source(name);
            let refused = |refusal: UnpackError| refusal.of(format!("`{}`", path.display()));
            tree.add(name, false, &mut fs_err::File::open(&path)?)
                .map_err(refused)?;
            if tree.hashes().get(name) != Some(expected) {
                return Err(refused(Rejection::Altered(name.clone()).into()));
            }
        }
        Ok(Verified {
            tree,
            contents,
            manifest,
        })
    }

    fn tree(&self, _: &UpdateLock) -> Result<Tree, Error> {
        let executables = binaries(&self.product).map(str::to_owned).collect();
        Ok(Tree::new(
            self.layout.scratch().join("release"),
            executables,
        )?)
    }

    fn verify(&self, tree: Tree, offer: Option<&Offer>) -> Result<Verified, UnpackError> {
        let (build, manifest) = match self.program.package() {
            Package::Own { .. } => {
                let manifest = Manifest::read(tree.directory())?;
                match (self.channel()?, offer) {
                    (Some(trusted), _) => manifest.belongs_to(&trusted)?,
                    // Only a file that the user has chosen may supply the first key.
                    (None, None) => {}
                    (None, Some(_)) => return Err(Error::NotInstalled.into()),
                }
                manifest.covers(tree.hashes())?;
                (manifest.build.clone(), Some(manifest))
            }
            Package::Foreign { name, .. } => (foreign_build(tree.directory(), name)?, None),
        };
        if let Some(offer) = offer {
            let [found, offered] = [&build.version, &offer.version].map(Version::to_string);
            Rejection::unless_equal("version", &found, &offered)?;
        }
        if let Some(path) = binaries(&self.product).find(|path| !tree.hashes().contains_key(*path))
        {
            return Err(Rejection::Missing(path.to_owned()).into());
        }
        let contents = Contents {
            build,
            is_from_source: false,
            files: tree.hashes().clone(),
        };
        Ok(Verified {
            tree,
            contents,
            manifest,
        })
    }

    /// Syncs a release, runs its health check, and only then gives it a generation's name.
    pub(crate) fn stage(&self, lock: &UpdateLock, release: Verified) -> Result<Generation, Error> {
        let Verified {
            mut tree,
            contents,
            manifest,
        } = release;
        tree.add(
            RECORD,
            false,
            &mut record::FORMAT.encode(&contents)?.as_slice(),
        )
        .map_err(|refusal| refusal.of(contents.build.version.to_string()))?;
        self.program.reached(Milestone::Verified);
        tree.sync()?;
        self.program.reached(Milestone::Synced);

        let mut generation = Generation {
            id: contents.id(),
            directory: tree.directory().to_owned(),
            contents,
        };
        self.check_health(lock, &generation)?;
        if let Some(manifest) = manifest {
            self.learn_channel(lock, &manifest)?;
        }

        generation.directory = self.layout.generation(&generation.id);
        disk::create_lock_file(&self.layout.lease(&generation.id))?;
        if self.intact_generation(&generation.id).is_err() {
            tree.publish(&generation.directory)?;
        } else {
            // Whoever put it there may have been killed before the name reached the disk.
            files::sync(&self.layout.generations())?;
        }
        self.program.reached(Milestone::Staged);
        Ok(generation)
    }

    /// The recorded channel, if a release has ever been installed.
    pub fn channel(&self) -> Result<Option<ReleaseSource>, Error> {
        Ok(record::FORMAT.read(&self.layout.channel())?)
    }

    /// Records the first channel, and afterwards moves its key forward and nothing else.
    pub(crate) fn learn_channel(&self, _: &UpdateLock, manifest: &Manifest) -> Result<(), Error> {
        let key = manifest.channel.key.clone();
        let learned = match self.channel()? {
            None => manifest.channel.clone(),
            Some(known) if known.key != key && manifest.belongs_to(&known).is_ok() => {
                ReleaseSource { key, ..known }
            }
            Some(_) => return Ok(()),
        };
        Ok(record::FORMAT.write(&self.layout.channel(), &learned)?)
    }
}

/// What an unsigned package says of itself, which must be what was asked for.
fn foreign_build(directory: &Path, expected_name: &str) -> Result<Build, Rejection> {
    #[derive(Deserialize)]
    struct PackageJson {
        name: String,
        version: Version,
        #[serde(default)]
        os: Vec<String>,
        #[serde(default)]
        cpu: Vec<String>,
    }

    let package: PackageJson = serde_json::from_slice(&read_metadata(directory, "package.json")?)
        .map_err(|error| {
        Rejection::Malformed(format!("cannot read `package.json`: {error}"))
    })?;
    Rejection::unless_equal("name", &package.name, expected_name)?;
    let Platform { os, cpu } = Platform::HOST;
    for (listed, host) in [(package.os, os), (package.cpu, cpu)] {
        let is_exclusion = |name: &String| name.strip_prefix('!').is_some_and(|name| name != host);
        if !listed.iter().all(is_exclusion) && !listed.iter().any(|name| name == host) {
            Rejection::unless_equal("platform", &listed.join(", "), host)?;
        }
    }
    Ok(Build {
        version: package.version,
        store_format: 0,
    })
}

/// Reads one of the small files that describe a release.
pub(crate) fn read_metadata(directory: &Path, name: &str) -> Result<Vec<u8>, Rejection> {
    const LIMIT: u64 = 4 << 20;
    let mut bytes = Vec::new();
    let read = fs_err::File::open(directory.join(name))
        .and_then(|file| file.take(LIMIT + 1).read_to_end(&mut bytes));
    match files::optional(read) {
        Ok(None) => Err(Rejection::Missing(name.to_owned())),
        Ok(Some(length)) if length as u64 <= LIMIT => Ok(bytes),
        Ok(Some(_)) => Err(Rejection::TooLarge("its description is over 4 MiB")),
        Err(error) => Err(Rejection::Malformed(error.to_string())),
    }
}

/// Unpacks `tarball` into `directory`. It fails only if we are at fault, and not for a bad archive.
#[cfg(feature = "fuzzing")]
pub fn unpack_for_fuzzing(mut tarball: &[u8], directory: &Path) -> Result<(), Error> {
    let mut tree = Tree::new(directory.to_owned(), Vec::new())?;
    match archive::unpack(&mut tarball, &mut tree) {
        Err(UnpackError::Failed(error)) => Err(error),
        _ => Ok(()),
    }
}
