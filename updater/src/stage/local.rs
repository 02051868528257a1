//! Makes a generation from binaries outside the data home: an unpacked release or a build from source.

use std::path::Path;

use acc_platform::paths::parent;

use super::publish::HEALTH_CHECK_TIMEOUT;
use super::verify::Verified;
use crate::disk::UpdateLock;
use crate::generation::{Contents, Generation, Hashes, binary_names, built_binary, hash_file};
use crate::release::{MANIFEST, Manifest, SIGNATURE};
use crate::step::{self, StepKind};
use crate::{Error, Rejection, Result, Updater};

/// Describes the binaries in a directory, and the generation that they would make.
pub(crate) struct LocalBuild<'a> {
    directory: &'a Path,
    pub(crate) contents: Contents,
    pub(crate) manifest: Option<Manifest>,
}

impl Updater<'_> {
    /// Identifies and hashes the binaries in `directory`. The user has already chosen to run them, so
    /// a release only has to match its own manifest, whoever signed it.
    pub(crate) fn inspect<'a>(&self, directory: &'a Path) -> Result<LocalBuild<'a>> {
        self.try_inspect(directory)
            .map_err(|error| error.about_path(parent(directory)))
    }

    fn try_inspect<'a>(&self, directory: &'a Path) -> Result<LocalBuild<'a>> {
        let package = parent(directory);
        let program = built_binary(directory, self.product.program);
        let is_from_source =
            package.join(self.product.program) != program || !package.join(MANIFEST).exists();
        let mut files = Hashes::new();
        let (build, manifest) = if is_from_source {
            let mut command = self.step_command(StepKind::Describe, &program, directory);
            let build = step::run(&mut command, HEALTH_CHECK_TIMEOUT)
                .map_err(|cause| Error::unreadable(&program, cause))?;
            for name in binary_names(&self.product) {
                files.insert(name.to_owned(), hash_file(&built_binary(directory, name))?);
            }
            (build, None)
        } else {
            let manifest = Manifest::read(package)?;
            let signed = manifest.files.keys().map(String::as_str);
            for name in signed.chain([MANIFEST, SIGNATURE]) {
                files.insert(name.to_owned(), hash_file(&package.join(name))?);
            }
            manifest.check_files(&files)?;
            (manifest.build.clone(), Some(manifest))
        };
        let contents = Contents {
            build,
            is_from_source,
            files,
        };
        Ok(LocalBuild {
            directory,
            contents,
            manifest,
        })
    }

    /// Copies the binaries, checks that they have not changed since they were inspected, and stages them.
    pub(crate) fn stage_local(&self, lock: &UpdateLock, local: LocalBuild) -> Result<Generation> {
        let mut tree = self.new_tree(lock)?;
        for (name, expected) in &local.contents.files {
            let path = match local.manifest {
                Some(_) => parent(local.directory).join(name),
                None => built_binary(local.directory, name),
            };
            tree.add(name, false, &mut fs_err::File::open(&path)?)
                .map_err(|error| error.about_path(&path))?;
            if tree.hashes.get(name) != Some(expected) {
                return Err(Error::from(Rejection::Altered(name.clone())).about_path(&path));
            }
        }
        let release = Verified {
            tree,
            contents: local.contents,
            manifest: local.manifest,
        };
        self.stage(lock, release)
    }
}
