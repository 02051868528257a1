//! Unpacks a tarball from a registry or a file, and checks that it is the release that was asked for.

use std::path::Path;

use semver::Version;
use serde::Deserialize;

use super::archive;
use super::tree::Tree;
use crate::disk::UpdateLock;
use crate::generation::{Contents, binary_names};
use crate::registry::{Offer, Registry};
use crate::release::{Manifest, Platform, read_description};
use crate::{Build, Error, Package, Rejection, Result, Updater};

/// Holds an unpacked release that has passed every check that does not run it.
pub(crate) struct Verified {
    pub(super) tree: Tree,
    pub(crate) contents: Contents,
    pub(super) manifest: Option<Manifest>,
}

/// Holds the fields of an unsigned package's `package.json` that are checked.
#[derive(Deserialize)]
struct PackageJson {
    name: String,
    version: Version,
    #[serde(default)]
    os: Vec<String>,
    #[serde(default)]
    cpu: Vec<String>,
}

impl Updater<'_> {
    /// Downloads a release and unpacks it as it arrives.
    pub(crate) fn fetch(
        &self,
        lock: &UpdateLock,
        registry: &Registry,
        offer: &Offer,
    ) -> Result<Verified> {
        let mut fetched = self.try_fetch(lock, registry, offer);
        // A download resumes a broken connection by itself. But if the server announced no length, only
        // the unpacking can notice that the answer ended early, so such a tarball gets a second try.
        if fetched.as_ref().is_err_and(is_cut_short) {
            fetched = self.try_fetch(lock, registry, offer);
        }
        fetched.map_err(|error| error.about(offer.to_string()))
    }

    fn try_fetch(&self, lock: &UpdateLock, registry: &Registry, offer: &Offer) -> Result<Verified> {
        let mut tree = self.new_tree(lock)?;
        let mut download = registry.download(offer, self.program.shows_progress())?;
        let unpacked = archive::unpack(&mut download, &mut tree);

        // Report a digest mismatch first: any other unpacking error is only its symptom.
        if !download.finish()? && !unpacked.as_ref().is_err_and(is_cut_short) {
            return Err(Rejection::WrongDigest.into());
        }
        unpacked?;
        self.verify(tree, Some(&offer.version))
    }

    /// Unpacks a platform package from a file.
    pub(crate) fn unpack(&self, lock: &UpdateLock, mut file: fs_err::File) -> Result<Verified> {
        let mut tree = self.new_tree(lock)?;
        archive::unpack(&mut file, &mut tree)
            .and_then(|()| self.verify(tree, None))
            .map_err(|error| error.about_path(file.path()))
    }

    pub(super) fn new_tree(&self, _: &UpdateLock) -> std::io::Result<Tree> {
        let executables = binary_names(&self.product).map(str::to_owned).collect();
        Tree::new(self.layout.scratch.join("release"), executables)
    }

    /// Checks an unpacked release. The `offered` version is `None` for a file that the user chose.
    fn verify(&self, tree: Tree, offered: Option<&Version>) -> Result<Verified> {
        let (build, manifest) = match self.program.package() {
            Package::Own { .. } => {
                let manifest = Manifest::read(&tree.directory)?;
                match self.release_source()? {
                    Some(trusted) => manifest.check_publisher(&trusted)?,
                    // Only a file that the user has chosen may supply the first key.
                    None if offered.is_none() => {}
                    None => return Err(Error::NotInstalled),
                }
                manifest.check_files(&tree.hashes)?;
                (manifest.build.clone(), Some(manifest))
            }
            Package::Foreign { name, .. } => (foreign_build(&tree.directory, name)?, None),
        };
        if let Some(offered) = offered {
            Rejection::if_unequal("version", &build.version.to_string(), &offered.to_string())?;
        }
        for name in binary_names(&self.product) {
            if !tree.hashes.contains_key(name) {
                return Err(Rejection::Missing(name.to_owned()).into());
            }
        }
        let contents = Contents {
            build,
            is_from_source: false,
            files: tree.hashes.clone(),
        };
        Ok(Verified {
            tree,
            contents,
            manifest,
        })
    }
}

fn is_cut_short(error: &Error) -> bool {
    matches!(error, Error::Rejected { source, .. } if matches!(source, Rejection::CutShort))
}

/// Reads the version of an unsigned package, and checks the package's name and platform.
fn foreign_build(directory: &Path, expected_name: &str) -> Result<Build, Rejection> {
    let bytes = read_description(directory, "package.json")?;
    let package: PackageJson = serde_json::from_slice(&bytes)
        .map_err(|error| Rejection::Malformed(format!("cannot read `package.json`: {error}")))?;
    Rejection::if_unequal("name", &package.name, expected_name)?;
    let Platform { os, cpu } = Platform::HOST;
    for (listed, host) in [(package.os, os), (package.cpu, cpu)] {
        // npm accepts a list that names the host, or that only excludes others with `!name`.
        let excludes_others = listed
            .iter()
            .all(|name| name.starts_with('!') && name[1..] != *host);
        if !excludes_others && !listed.iter().any(|name| name == host) {
            Rejection::if_unequal("platform", &listed.join(", "), host)?;
        }
    }
    Ok(Build {
        version: package.version,
        store_format: 0,
    })
}
