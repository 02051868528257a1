//! Fetching, verifying and unpacking a package, beside the package managers. The updater is driven
//! through its `managed-tool` example, because `acc update` takes only our own signed releases.

use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use acc_tests::release::Archive;
use acc_tests::{Output, TestContext};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use fs_err as fs;
use serde_json::json;
use sha2::{Digest, Sha512};

use crate::measure::{Series, race};
use crate::report::{Report, Target};

/// The example's clock starts in its `main` and is rounded down to a millisecond.
const CLOCK_ALLOWANCE: Duration = Duration::from_millis(2);
const SMALL_FILES: usize = 5000;

/// A package that is being served.
struct Package {
    name: String,
    version: String,
    program: &'static str,
    /// Its last file, and that file's length.
    last: (String, u64),
    registry: String,
}

pub(crate) fn beside_package_managers(report: &mut Report) {
    let biome = Package::serve(&crate::peer("biome.tgz"), "biome");
    let targets = [Target::Ratio(1.0), Target::Ratio(0.5), Target::Memory(25)];
    biome.compare(report, "fetch one 86 MB file in 33 MB", 9, targets);

    let context = TestContext::new();
    let tarball = context.write("small.tgz", small_files().to_bytes());
    let work = "fetch 5,000 small files";
    Package::serve(&tarball, "tool").compare(report, work, 3, [Target::None; 3]);
}

impl Package {
    fn compare(&self, report: &mut Report, work: &str, rounds: usize, targets: [Target; 3]) {
        let mut verified = Series::default();
        let mut is_warm = false;
        let ours = &mut |series: &mut Series| {
            let to_verified = self.install(series);
            if std::mem::replace(&mut is_warm, true) {
                verified.record(to_verified);
            }
        };
        let [whole, bun, pnpm, npm] = race(
            rounds,
            [
                ours,
                &mut |series| self.add(series, "bun", &["add"]),
                &mut |series| self.add(series, "pnpm", &["add"]),
                &mut |series| self.add(series, "npm", &["install", "--no-audit", "--no-fund"]),
            ],
        );
        verified.memory = whole.memory;
        let (before, after) = (
            format!("{work}, until verified"),
            format!("{work}, synced and active"),
        );
        report.compare((&before, &verified), ("`bun add`", &bun), targets[0]);
        report.compare((&after, &whole), ("`pnpm add`", &pnpm), targets[1]);
        report.compare((&after, &whole), ("`npm install`", &npm), targets[2]);
    }

    /// Installs it with the updater, and gives the time from the process's start until it was verified.
    fn install(&self, series: &mut Series) -> Duration {
        let context = self.cold_machine();
        let mut command = context.command(crate::peer("managed-tool"));
        command.args([&self.name, self.program, "install"]);
        let output = series.run(&mut command, "").prints("is active");
        let generations = context
            .home()
            .join(".local/share/managed-tool/runtime/generations");
        let generation = fs::read_dir(generations).unwrap().next().unwrap().unwrap();
        self.check(&generation.path());
        milestone_time(&output, "Verified") + CLOCK_ALLOWANCE
    }

    fn add(&self, series: &mut Series, manager: &str, arguments: &[&str]) {
        let context = self.cold_machine();
        let mut command = context.command(crate::peer(manager));
        command
            .args(arguments)
            .arg(format!("{}@{}", self.name, self.version));
        series.run(command.env("PATH", crate::peer("")), "");
        self.check(&context.project().join("node_modules").join(&self.name));
    }

    /// A home with no cache, and a disk with nothing left to write.
    fn cold_machine(&self) -> TestContext {
        let context = TestContext::new();
        let settings = format!("registry={}\nupdate-notifier=false\n", self.registry);
        context.write(".npmrc", settings);
        context.write("project/package.json", "{}");
        nix::unistd::sync();
        context
    }

    fn check(&self, directory: &Path) {
        let (name, length) = &self.last;
        assert_eq!(fs::metadata(directory.join(name)).unwrap().len(), *length);
    }

    /// The tests' registry copies each reply twice, which would be a good part of these times.
    fn serve(tarball: &Path, program: &'static str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let registry = format!("http://{}/", listener.local_addr().unwrap());
        let (archive, bytes) = (Archive::read(tarball), fs::read(tarball).unwrap());
        let mut manifest = archive.package_json();
        let [name, version] =
            ["name", "version"].map(|key| manifest[key].as_str().unwrap().to_owned());
        manifest["dist"] = json!({
            "tarball": format!("{registry}{name}/-/{version}.tgz"),
            "integrity": format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&bytes))),
        });
        let packument = json!({
            "name": name,
            "dist-tags": {"latest": version},
            "versions": {&version: manifest},
            "time": {&version: "2020-01-01T00:00:00.000Z"},
        });
        let bodies = Arc::new([packument.to_string().into_bytes(), bytes]);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let bodies = bodies.clone();
                thread::spawn(move || {
                    let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                    let body = &bodies[usize::from(head.concat().contains(".tgz "))];
                    let head = format!(
                        "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
                        body.len()
                    );
                    // A client that was cut off fails its own check.
                    drop(
                        stream
                            .write_all(head.as_bytes())
                            .and_then(|()| stream.write_all(body)),
                    );
                });
            }
        });
        let (header, contents) = archive.0.last().unwrap();
        let path = header.path().unwrap();
        let last = path.strip_prefix("package").unwrap().display().to_string();
        Self {
            name,
            version,
            program,
            last: (last, contents.len() as u64),
            registry,
        }
    }
}

fn milestone_time(output: &Output, milestone: &str) -> Duration {
    let mut lines = output.stderr.lines();
    let time = lines.find_map(|line| line.strip_prefix(milestone)?.strip_prefix(" after "));
    Duration::from_millis(time.unwrap().trim_end_matches(" ms").parse().unwrap())
}

/// A package of source files of about 2 kB, all different, in 100 directories.
fn small_files() -> Archive {
    let (mut archive, file) = (Archive::default(), tar::EntryType::Regular);
    let manifest = json!({"name": "small-files", "version": "1.0.0"}).to_string();
    archive.add("package/package.json", file, manifest.as_bytes());
    archive
        .add("package/tool", file, b"#!/bin/sh\necho 1.0.0\n")
        .set_mode(0o755);
    for number in 0..SMALL_FILES {
        let mut source = String::new();
        for line in 0..40 {
            let digest = hex::encode(&Sha512::digest(format!("{number} {line}"))[..8]);
            writeln!(source, "export const value{line} = \"{digest}\";").unwrap();
        }
        let path = format!("package/lib/{}/{number}.js", number / 50);
        archive.add(&path, file, source.as_bytes());
    }
    archive
}
