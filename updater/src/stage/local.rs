//! Makes a generation from binaries outside the data home: an unpacked release or a build from source.

use std::path::{Path, PathBuf};

use acc_platform::paths::parent;

use super::publish::HEALTH_CHECK_TIMEOUT;
use super::tree::UnpackError;
use super::verify::Verified;
use crate::disk::UpdateLock;
use crate::generation::{Contents, Generation, Hashes, binary_names, built_binary, hash_file};
use crate::release::{MANIFEST, Manifest, SIGNATURE};
use crate::step::{self, StepKind};
use crate::{Build, Error, Rejection, Updater};

/// Describes the binaries in a directory, and the generation that they would make.
pub(crate) struct LocalBinaries<'a> {
    directory: &'a Path,
    pub(crate) contents: Contents,
    pub(crate) manifest: Option<Manifest>,
}

impl Updater<'_> {
    /// Identifies and hashes the binaries in `directory`. The user has already chosen to run them, so
    /// a release only has to match its own manifest, whoever signed it.
    pub(crate) fn inspect<'a>(&self, directory: &'a Path) -> Result<LocalBinaries<'a>, Error> {
        self.try_inspect(directory)
            .map_err(|error| error.about_path(parent(directory)))
    }

    fn try_inspect<'a>(&self, directory: &'a Path) -> Result<LocalBinaries<'a>, UnpackError> {
        let package = parent(directory);
        let program = built_binary(directory, self.product.program);
        let mut manifest = None;
        if package.join(self.product.program) == program && package.join(MANIFEST).exists() {
            manifest = Some(Manifest::read(package)?);
        }
        let (build, names): (_, Vec<_>) = match &manifest {
            Some(manifest) => {
                let signed = manifest.files.keys().map(String::as_str);
                (
                    manifest.build.clone(),
                    signed.chain([MANIFEST, SIGNATURE]).collect(),
                )
            }
            None => (
                self.ask_for_build(&program)?,
                binary_names(&self.product).collect(),
            ),
        };
        let (is_from_source, mut files) = (manifest.is_none(), Hashes::new());
        for name in names {
            let path = source_path(directory, is_from_source, name);
            files.insert(name.to_owned(), hash_file(&path)?);
        }
        if let Some(manifest) = &manifest {
            manifest.check_files(&files)?;
        }
        let contents = Contents {
            build,
            is_from_source,
            files,
        };
        Ok(LocalBinaries {
            directory,
            contents,
            manifest,
        })
    }

    fn ask_for_build(&self, program: &Path) -> Result<Build, Error> {
        let mut command =
            StepKind::Describe.command(&self.product, program, &self.root, parent(program));
        step::run(&mut command, HEALTH_CHECK_TIMEOUT).map_err(|cause| Error::Unreadable {
            path: program.to_owned(),
            source: cause.into(),
        })
    }

    /// Copies the binaries, checks that they have not changed since they were inspected, and stages them.
    pub(crate) fn stage_local(
        &self,
        lock: &UpdateLock,
        local: LocalBinaries,
    ) -> Result<Generation, Error> {
        let mut tree = self.new_tree(lock)?;
        for (name, expected) in &local.contents.files {
            let path = source_path(local.directory, local.contents.is_from_source, name);
            tree.add(name, false, &mut fs_err::File::open(&path)?)
                .map_err(|error| error.about_path(&path))?;
            if tree.hashes.get(name) != Some(expected) {
                return Err(UnpackError::from(Rejection::Altered(name.clone())).about_path(&path));
            }
        }
        let (contents, manifest) = (local.contents, local.manifest);
        let release = Verified {
            tree,
            contents,
            manifest,
        };
        self.stage(lock, release)
    }
}

/// Returns the file that will be called `name` in the generation.
fn source_path(directory: &Path, is_from_source: bool, name: &str) -> PathBuf {
    if is_from_source {
        return built_binary(directory, name);
    }
    parent(directory).join(name)
}
