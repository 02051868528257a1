//! Writes the two tarballs of a release. The same input gives the same bytes, on any machine.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use acc_launcher::Product;
use flate2::Compression;
use flate2::write::GzEncoder;
use semver::Version;
use serde::{Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::{MANIFEST, Manifest, Platform, ReleaseSource, SIGNATURE, SigningKey};
use crate::Build;
use crate::disk::FORMAT;
use crate::generation::{Hashes, binary_names, built_binary};
use crate::signature::Purpose;

/// Describes the release to pack.
pub struct Release<'a> {
    /// Describes the program, which must have a launcher.
    pub product: Product<'a>,
    /// Users give this name to `npm install`.
    pub package: &'a str,
    /// The registry shows this line on the package's page.
    pub description: &'a str,
    /// Holds the SPDX name of the licence, and its text.
    pub licence: (&'a str, &'a str),
    /// Gives the version of these binaries, and the store format that they write.
    pub build: Build,
    /// The binaries run on this platform.
    pub platform: Platform,
    /// Installed copies look for updates in this registry.
    pub registry: &'a str,
    /// The manifest is signed with this key.
    pub key: &'a SigningKey,
    /// This directory holds the launcher and the program.
    pub binaries: &'a Path,
}

/// Lists the path and the contents of each file in a package.
type Files = Vec<(String, Vec<u8>)>;

#[derive(Serialize)]
struct PackageJson<'a> {
    name: &'a str,
    version: &'a Version,
    description: &'a str,
    license: &'a str,
    #[serde(flatten)]
    fields: PackageFields<'a>,
}

/// Holds the fields of `package.json` in which the two packages differ.
#[derive(Serialize)]
#[serde(untagged)]
enum PackageFields<'a> {
    Platform {
        os: [&'a str; 1],
        cpu: [&'a str; 1],
    },
    Wrapper {
        #[serde(serialize_with = "as_object")]
        bin: Vec<(&'a str, String)>,
        #[serde(rename = "optionalDependencies")]
        dependencies: BTreeMap<String, &'a Version>,
    },
}

fn as_object<S: Serializer>(pairs: &[(&str, String)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().cloned())
}

/// Writes the platform package and the wrapper, and returns them in the order to publish them in.
pub fn pack(release: &Release, directory: &Path) -> io::Result<[PathBuf; 2]> {
    let name = release.platform.package(release.package);
    let platform_files = release.platform_files(&name)?;
    fs_err::create_dir_all(directory)?;
    Ok([
        release.write_package(directory, &name, &platform_files)?,
        release.write_package(directory, release.package, &release.wrapper_files()?)?,
    ])
}

impl Release<'_> {
    fn platform_files(&self, name: &str) -> io::Result<Files> {
        let (os, cpu) = ([self.platform.os], [self.platform.cpu]);
        let mut files = self.common_files(name, PackageFields::Platform { os, cpu })?;
        for path in binary_names(&self.product) {
            let bytes = fs_err::read(built_binary(self.binaries, path))?;
            files.push((path.to_owned(), bytes));
        }
        let mut hashes = Hashes::new();
        for (path, bytes) in &files {
            hashes.insert(path.clone(), hex::encode(Sha256::digest(bytes)));
        }
        let manifest = FORMAT.encode(&Manifest {
            name: name.to_owned(),
            build: self.build.clone(),
            platform: self.platform.to_string(),
            source: ReleaseSource {
                package: self.package.to_owned(),
                registry: self.registry.to_owned(),
                key: self.key.public(),
            },
            successions: self.key.chain.clone(),
            files: hashes,
        })?;
        let signature = self.key.sign(Purpose::Manifest, &manifest) + "\n";
        files.push((MANIFEST.to_owned(), manifest));
        files.push((SIGNATURE.to_owned(), signature.into_bytes()));
        Ok(files)
    }

    fn wrapper_files(&self) -> io::Result<Files> {
        let launcher = self.product.launcher.unwrap_or(self.product.program);
        let (mut bin, mut scripts) = (Vec::new(), Files::new());
        for &name in self.product.entry_points {
            let script = include_str!("entry-point.sh")
                .replace("@PACKAGE@", self.package)
                .replace("@LAUNCHER@", launcher)
                .replace("@ENTRY_POINT@", name);
            bin.push((name, format!("bin/{name}")));
            scripts.push((format!("bin/{name}"), script.into_bytes()));
        }
        let mut dependencies = BTreeMap::new();
        for platform in Platform::ALL {
            dependencies.insert(platform.package(self.package), &self.build.version);
        }
        let fields = PackageFields::Wrapper { bin, dependencies };
        Ok([self.common_files(self.package, fields)?, scripts].concat())
    }

    fn common_files(&self, name: &str, fields: PackageFields) -> io::Result<Files> {
        let package = serde_json::to_string_pretty(&PackageJson {
            name,
            version: &self.build.version,
            description: self.description,
            license: self.licence.0,
            fields,
        })?;
        Ok(vec![
            ("package.json".to_owned(), (package + "\n").into_bytes()),
            ("LICENSE".to_owned(), self.licence.1.into()),
        ])
    }

    fn write_package(&self, directory: &Path, package: &str, files: &Files) -> io::Result<PathBuf> {
        let name = package.trim_start_matches('@').replace('/', "-");
        let path = directory.join(format!("{name}-{}.tgz", self.build.version));
        fs_err::write(&path, tarball(files)?)?;
        Ok(path)
    }
}

fn tarball(files: &Files) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, bytes) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        let is_program = path.starts_with("bin/");
        header.set_mode(if is_program { 0o755 } else { 0o644 });
        header.set_uid(0);
        header.set_gid(0);
        // npm gives every file this date, because some tools take zero for no date at all.
        header.set_mtime(499_162_500);
        archive.append_data(&mut header, format!("package/{path}"), bytes.as_slice())?;
    }
    let mut encoder = archive.into_inner()?;
    encoder.flush()?;
    encoder.finish()
}
