//! Reads and checks a release's manifest, which is the signed list of what the release contains.

use std::io::ErrorKind;
use std::path::Path;

use acc_platform::files::read_limited;
use serde::{Deserialize, Serialize};

use super::Platform;
use super::keys::{MANIFEST_LABEL, PublicKey, Succession};
use crate::disk::FORMAT;
use crate::error::with_causes;
use crate::generation::Hashes;
use crate::{Build, Rejection};

pub(crate) const MANIFEST: &str = "release.json";
pub(crate) const SIGNATURE: &str = "release.sig";

/// Says where releases come from and who must have signed them. The program has no built-in default,
/// because whoever came to own that package name would control every user's machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReleaseSource {
    /// Users install the package with this name.
    pub package: String,
    /// The package is fetched from this registry, unless the user's npm settings name another.
    pub registry: String,
    /// Releases must be signed by this key, or by a later key that a chain of signatures from it leads to.
    pub key: PublicKey,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) build: Build,
    pub(crate) platform: String,
    #[serde(rename = "channel")]
    pub(crate) source: ReleaseSource,
    /// Lists every change of key so far, so that a machine that skipped releases can catch up.
    pub(crate) successions: Vec<Succession>,
    /// Holds the hash of every file except the manifest and its signature.
    pub(crate) files: Hashes,
}

impl Manifest {
    /// Reads the manifest of an unpacked release, and checks that it is for this platform and signed by
    /// the key that it names. [`Self::check_publisher`] decides whether that key is trusted.
    pub(crate) fn read(directory: &Path) -> Result<Self, Rejection> {
        let bytes = read_description(directory, MANIFEST)?;
        let signature = read_description(directory, SIGNATURE)?;
        let manifest: Self = FORMAT
            .decode(Path::new(MANIFEST), &bytes)
            .map_err(|error| Rejection::Malformed(with_causes(&error)))?;
        let signature = String::from_utf8_lossy(&signature);
        let key = &manifest.source.key;
        if !key.has_signed(MANIFEST_LABEL, &bytes, signature.trim()) {
            return Err(Rejection::BadSignature);
        }
        let host = Platform::HOST;
        Rejection::if_unequal("platform", &manifest.platform, &host.to_string())?;
        let name = host.package(&manifest.source.package);
        Rejection::if_unequal("name", &manifest.name, &name)?;
        Ok(manifest)
    }

    /// Checks that the release is the package that `trusted` names, and that its key is the one in
    /// `trusted` or a *successor*, which is a later key that a chain of signatures leads to.
    pub(crate) fn check_publisher(&self, trusted: &ReleaseSource) -> Result<(), Rejection> {
        let key = &self.source.key;
        if !key.descends_from(&trusted.key, &self.successions) {
            let (found, trusted) = (key.0.clone(), trusted.key.0.clone());
            return Err(Rejection::UntrustedKey { found, trusted });
        }
        let name = Platform::HOST.package(&trusted.package);
        Rejection::if_unequal("name", &self.name, &name)
    }

    pub(crate) fn check_files(&self, found: &Hashes) -> Result<(), Rejection> {
        for (path, digest) in &self.files {
            match found.get(path) {
                None => return Err(Rejection::Missing(path.clone())),
                Some(found) if found != digest => return Err(Rejection::Altered(path.clone())),
                Some(_) => {}
            }
        }
        for path in found.keys() {
            if !self.files.contains_key(path) && path != MANIFEST && path != SIGNATURE {
                return Err(Rejection::Unsigned(path.clone()));
            }
        }
        Ok(())
    }
}

pub(crate) fn read_description(directory: &Path, name: &str) -> Result<Vec<u8>, Rejection> {
    match read_limited(&directory.join(name), 4 << 20) {
        Ok(Some(bytes)) => Ok(bytes),
        Ok(None) => Err(Rejection::Missing(name.to_owned())),
        Err(error) if error.kind() == ErrorKind::FileTooLarge => {
            Err(Rejection::TooLarge("its description is over 4 MiB"))
        }
        Err(error) => Err(Rejection::Malformed(error.to_string())),
    }
}
