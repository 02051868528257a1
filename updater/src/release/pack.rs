//! Writes the two tarballs of a release. The same input gives the same bytes, on any machine.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use acc_launcher::Product;
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use super::keys::Purpose;
use super::{MANIFEST, Manifest, Platform, ReleaseSource, SIGNATURE, SigningKey};
use crate::Build;
use crate::disk::record;
use crate::install::{beside, binaries};

/// What to pack.
pub struct Release<'a> {
    /// The program, which must have a launcher.
    pub product: Product<'a>,
    /// The name that users give to `npm install`.
    pub package: &'a str,
    /// One line for the registry's page.
    pub description: &'a str,
    /// The SPDX name of the licence, and its text.
    pub licence: (&'a str, &'a str),
    /// The version to give these binaries, and the store format that they write.
    pub build: Build,
    /// What they run on.
    pub platform: Platform,
    /// Where installed copies look for updates.
    pub registry: &'a str,
    /// The key to sign with.
    pub key: &'a SigningKey,
    /// The directory that holds the launcher and the program.
    pub binaries: &'a Path,
}

type Files = Vec<(String, Vec<u8>)>;

/// Writes the platform package and then the wrapper, which is the order to publish them in.
pub fn pack(release: &Release, directory: &Path) -> io::Result<[PathBuf; 2]> {
    let contents = release.platform_files()?;
    fs_err::create_dir_all(directory)?;
    let write = |package: &str, files: Files| {
        let name = package.trim_start_matches('@').replace('/', "-");
        let path = directory.join(format!("{name}-{}.tgz", release.build.version));
        fs_err::write(&path, tarball(&files)?).map(|()| path)
    };
    Ok([
        write(&release.platform.package(release.package), contents)?,
        write(release.package, release.wrapper_files())?,
    ])
}

impl Release<'_> {
    fn platform_files(&self) -> io::Result<Files> {
        let name = self.platform.package(self.package);
        let Platform { os, cpu } = self.platform;
        let mut files = self.common_files(&name, json!({"os": [os], "cpu": [cpu]}));
        for path in binaries(&self.product) {
            files.push((path.to_owned(), fs_err::read(beside(self.binaries, path))?));
        }
        let hash =
            |(path, bytes): &(String, Vec<u8>)| (path.clone(), hex::encode(Sha256::digest(bytes)));
        let manifest = record::FORMAT.encode(&Manifest {
            name,
            build: self.build.clone(),
            platform: self.platform.to_string(),
            channel: ReleaseSource {
                package: self.package.to_owned(),
                registry: self.registry.to_owned(),
                key: self.key.public(),
            },
            successions: self.key.chain.clone(),
            files: files.iter().map(hash).collect(),
        })?;
        let signature = self.key.sign(Purpose::Manifest, &manifest) + "\n";
        files.push((MANIFEST.to_owned(), manifest));
        files.push((SIGNATURE.to_owned(), signature.into_bytes()));
        Ok(files)
    }

    fn wrapper_files(&self) -> Files {
        let version = self.build.version.to_string();
        let exact = |platform: Platform| (platform.package(self.package), json!(version));
        let dependencies: Map<_, _> = Platform::all().map(exact).collect();
        let names = self.product.entry_points.iter();
        let bin: Map<_, _> = names
            .map(|&name| (name.into(), json!(format!("bin/{name}"))))
            .collect();

        let fields = json!({"bin": bin, "optionalDependencies": dependencies});
        let mut files = self.common_files(self.package, fields);
        for name in self.product.entry_points {
            let script = include_str!("entry-point.sh")
                .replace("@PACKAGE@", self.package)
                .replace(
                    "@LAUNCHER@",
                    self.product.launcher.unwrap_or(self.product.program),
                )
                .replace("@ENTRY_POINT@", name);
            files.push((format!("bin/{name}"), script.into_bytes()));
        }
        files
    }

    fn common_files(&self, name: &str, fields: Value) -> Files {
        let (licence, licence_text) = self.licence;
        let mut package = json!({
            "name": name,
            "version": self.build.version,
            "description": self.description,
            "license": licence,
        });
        if let (Some(package), Value::Object(fields)) = (package.as_object_mut(), fields) {
            package.extend(fields);
        }
        vec![
            (
                "package.json".to_owned(),
                format!("{package:#}\n").into_bytes(),
            ),
            ("LICENSE".to_owned(), licence_text.into()),
        ]
    }
}

fn tarball(files: &Files) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, bytes) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(if path.starts_with("bin/") {
            0o755
        } else {
            0o644
        });
        header.set_uid(0);
        header.set_gid(0);
        // The date that npm gives every file, since some tools take zero for no date at all.
        header.set_mtime(499_162_500);
        archive.append_data(&mut header, format!("package/{path}"), bytes.as_slice())?;
    }
    let mut encoder = archive.into_inner()?;
    encoder.flush()?;
    encoder.finish()
}
