//! Makes a generation of the binaries that the user started.

use std::path::{Path, PathBuf};

use acc_launcher::{GenerationId, Pointer, Product};
use acc_platform::files;
use acc_platform::paths;
use semver::Version;

use crate::disk::UpdateLock;
use crate::generation::{Contents, Generation, Hashes, hash_file, version_of};
use crate::release::{MANIFEST, Manifest, SIGNATURE};
use crate::update::PATIENTLY;
use crate::{Error, Outcome, Updater};

/// What to install, and how.
#[derive(Debug, Clone, Copy)]
pub struct Install<'a> {
    /// The directory of the launcher that was started, unless it is an installed one.
    pub origin: Option<&'a Path>,
    /// Whether those binaries replace a newer or pinned version.
    pub downgrade: bool,
}

/// What an install does with the binaries that it was started from.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Installation {
    /// They are, or were started by, the active generation.
    Present,
    /// They become the active generation.
    Stages(Version),
    /// They are ignored, being older than the active generation.
    Older(Version),
    /// They are ignored, because another version is pinned.
    Unpinned(Version),
}

/// Binaries outside the data home: an unpacked release, or a build from source.
pub(crate) struct Origin<'a> {
    binaries: &'a Path,
    contents: Contents,
    manifest: Option<Manifest>,
}

impl Origin<'_> {
    pub(crate) fn id(&self) -> GenerationId {
        self.contents.id()
    }
}

impl Updater<'_> {
    /// What [`Self::install`] would do. It writes nothing.
    pub fn plan_install(&self, install: Install) -> Result<Installation, Error> {
        let origin = install.origin.map(|path| self.inspect(path)).transpose()?;
        self.judge(origin.as_ref(), install.downgrade)
    }

    /// Stages and activates the binaries that were started if they are newer than the active
    /// generation or another build of its version, and resumes background updates.
    pub fn install(&self, install: Install) -> Result<(Installation, Outcome), Error> {
        let origin = install.origin.map(|path| self.inspect(path)).transpose()?;
        let mut installation = Installation::Present;
        files::create_directories(self.layout.directory())?;
        let outcome = self.run(PATIENTLY, |lock| {
            self.amend_policy(|policy| policy.is_paused = false)?;
            installation = self.judge(origin.as_ref(), install.downgrade)?;
            match (origin, &installation) {
                (Some(origin), Installation::Stages(_)) => {
                    return self.activate_by_request(lock, &self.stage_origin(lock, origin)?);
                }
                (
                    Some(Origin {
                        manifest: Some(manifest),
                        ..
                    }),
                    Installation::Present,
                ) => {
                    self.learn_channel(lock, &manifest)?;
                }
                _ => {}
            }
            self.finish_interrupted(lock).unwrap_or_else(|| {
                self.intact_generation(&self.pointer()?.active.ok_or(Error::NotInstalled)?)?;
                Ok(Outcome::Unchanged)
            })
        })?;
        Ok((installation, outcome))
    }

    /// The version of the release that `binaries` belong to, if they are not a build from source.
    pub fn release_version(binaries: &Path) -> Option<Version> {
        Some(Manifest::read(binaries.parent()?).ok()?.build.version)
    }

    pub(crate) fn stage_origin(
        &self,
        lock: &UpdateLock,
        origin: Origin,
    ) -> Result<Generation, Error> {
        let (binaries, is_release) = (origin.binaries, origin.manifest.is_some());
        let source = |name: &str| locate(binaries, is_release, name);
        self.stage(
            lock,
            self.copy(lock, origin.contents, origin.manifest, source)?,
        )
    }

    fn judge(&self, origin: Option<&Origin>, downgrade: bool) -> Result<Installation, Error> {
        let Some(Origin { contents, .. }) = origin else {
            return Ok(Installation::Present);
        };
        let version = contents.build.version.clone();
        let pointer = if self.is_pointer_lost() {
            Pointer::default()
        } else {
            self.pointer()?
        };
        let Some(active) = pointer.active.as_ref().or(pointer.activating.as_ref()) else {
            return Ok(Installation::Stages(version));
        };
        let order = version.cmp_precedence(&version_of(active));
        Ok(if self.is_settled_on(&pointer, &contents.id()) {
            Installation::Present
        } else if order.is_lt() && !downgrade {
            Installation::Older(version)
        } else if order.is_gt() && !downgrade && self.policy()?.pin_against(&version).is_some() {
            Installation::Unpinned(version)
        } else {
            Installation::Stages(version)
        })
    }

    /// The user has already run these binaries, so a release need only agree with its own manifest.
    pub(crate) fn inspect<'a>(&self, directory: &'a Path) -> Result<Origin<'a>, Error> {
        let package = paths::parent(directory);
        let program = beside(directory, self.product.program);
        let is_release =
            package.join(self.product.program) == program && package.join(MANIFEST).exists();
        let hash = |names: &mut dyn Iterator<Item = &str>| -> std::io::Result<Hashes> {
            let entry = |name: &str| {
                Ok((
                    name.to_owned(),
                    hash_file(&locate(directory, is_release, name))?,
                ))
            };
            names.map(entry).collect()
        };
        let refused = |source| Error::Rejected {
            what: format!("`{}`", package.display()),
            source,
        };

        let manifest = is_release
            .then(|| Manifest::read(package))
            .transpose()
            .map_err(refused)?;
        let (build, files) = if let Some(manifest) = &manifest {
            let signed = manifest.files.keys().map(String::as_str);
            let files = hash(&mut signed.chain([MANIFEST, SIGNATURE]))?;
            manifest.covers(&files).map_err(refused)?;
            (manifest.build.clone(), files)
        } else {
            (
                self.describe(&program)?,
                hash(&mut binaries(&self.product))?,
            )
        };
        Ok(Origin {
            binaries: directory,
            contents: Contents {
                build,
                is_from_source: !is_release,
                files,
            },
            manifest,
        })
    }
}

/// Where the file that a generation calls `name` is, before it has been installed.
fn locate(binaries: &Path, is_release: bool, name: &str) -> PathBuf {
    if is_release {
        paths::parent(binaries).join(name)
    } else {
        beside(binaries, name)
    }
}

/// The launcher and the program, relative to a generation.
pub(crate) fn binaries<'a>(product: &Product<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    product.launcher.into_iter().chain([product.program])
}

/// One of the [`binaries`] in the directory that a compiler left them in.
pub(crate) fn beside(directory: &Path, name: &str) -> PathBuf {
    directory.join(Path::new(name).file_name().unwrap_or_default())
}
