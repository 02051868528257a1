//! The signed statement of what a release is.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::PublicKey;
use super::keys::{Purpose, Succession};
use crate::disk::record;
use crate::error::with_causes;
use crate::generation::Hashes;
use crate::stage::read_metadata;
use crate::{Build, Rejection};

pub(crate) const MANIFEST: &str = "release.json";
pub(crate) const SIGNATURE: &str = "release.sig";

/// Where releases come from and who must have signed them. None is compiled in, since whoever came
/// to own that name would own every user's machine.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReleaseSource {
    /// The package that users install.
    pub package: String,
    /// Its registry, unless the user's npm settings name another.
    pub registry: String,
    /// The trusted key.
    pub key: PublicKey,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Manifest {
    pub(crate) name: String,
    #[serde(flatten)]
    pub(crate) build: Build,
    pub(crate) platform: String,
    pub(crate) channel: ReleaseSource,
    /// Every rotation so far, so that a machine that skipped releases catches up.
    pub(crate) successions: Vec<Succession>,
    /// Every file but the manifest and its signature.
    pub(crate) files: Hashes,
}

impl Manifest {
    /// Reads the manifest of an unpacked release for this platform, signed by the key that it names.
    /// Whether that key is to be trusted is for [`Self::belongs_to`] to say.
    pub(crate) fn read(directory: &Path) -> Result<Self, Rejection> {
        let bytes = read_metadata(directory, MANIFEST)?;
        let signature = read_metadata(directory, SIGNATURE)?;
        let manifest: Self = record::FORMAT
            .decode(Path::new(MANIFEST), &bytes)
            .map_err(|error| Rejection::Malformed(with_causes(&error)))?;
        let signature = String::from_utf8_lossy(&signature);
        let key = &manifest.channel.key;
        if !key.has_signed(Purpose::Manifest, &bytes, signature.trim()) {
            return Err(Rejection::BadSignature);
        }
        let host = Platform::HOST;
        Rejection::unless_equal("platform", &manifest.platform, &host.to_string())?;
        let name = host.package(&manifest.channel.package);
        Rejection::unless_equal("name", &manifest.name, &name)?;
        Ok(manifest)
    }

    /// Checks that the release is of this channel's package, and signed by its key or a successor.
    pub(crate) fn belongs_to(&self, trusted: &ReleaseSource) -> Result<(), Rejection> {
        if !self
            .channel
            .key
            .descends_from(&trusted.key, &self.successions)
        {
            return Err(Rejection::UntrustedKey {
                found: self.channel.key.clone(),
                trusted: trusted.key.clone(),
            });
        }
        Rejection::unless_equal(
            "name",
            &self.name,
            &Platform::HOST.package(&trusted.package),
        )
    }

    /// Checks that `found` is exactly the files that were signed.
    pub(crate) fn covers(&self, found: &Hashes) -> Result<(), Rejection> {
        for (path, digest) in &self.files {
            match found.get(path) {
                None => return Err(Rejection::Missing(path.clone())),
                Some(found) if found != digest => return Err(Rejection::Altered(path.clone())),
                Some(_) => {}
            }
        }
        let is_signed =
            |path: &str| self.files.contains_key(path) || [MANIFEST, SIGNATURE].contains(&path);
        match found.keys().find(|path| !is_signed(path)) {
            Some(path) => Err(Rejection::Unsigned(path.clone())),
            None => Ok(()),
        }
    }
}

/// An operating system and a processor, by npm's names for them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Platform {
    pub(crate) os: &'static str,
    pub(crate) cpu: &'static str,
}

impl Platform {
    /// The platform that this code was built for.
    pub const HOST: Self = Self {
        os: if cfg!(target_os = "macos") {
            "darwin"
        } else {
            "linux"
        },
        cpu: if cfg!(target_arch = "aarch64") {
            "arm64"
        } else {
            "x64"
        },
    };

    pub(super) fn all() -> impl Iterator<Item = Self> {
        let of = |os| ["arm64", "x64"].map(|cpu| Self { os, cpu });
        ["darwin", "linux"].into_iter().flat_map(of)
    }

    /// The package that holds `package`'s binaries for this platform.
    pub fn package(self, package: &str) -> String {
        format!("{package}-{self}")
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}-{}", self.os, self.cpu)
    }
}

impl FromStr for Platform {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::all()
            .find(|platform| platform.to_string() == text)
            .ok_or("expected `linux-x64`, `linux-arm64`, `darwin-x64` or `darwin-arm64`")
    }
}
