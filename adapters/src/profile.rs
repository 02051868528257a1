//! How a client is recognised, on disk and among a hook's ancestors, without running it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use acc_core::Environment;
use acc_platform::process::Process;
use fs_err as fs;

use semver::Version;
use serde::Deserialize;

use crate::Capability;

/// A hook's client is its parent, or the parent of a shell or two.
const NEAREST_ANCESTORS: usize = 3;

/// How far above its program a package's manifest can be.
const PACKAGE_DEPTH: usize = 6;

/// The fixed facts about a client.
#[derive(Debug)]
pub struct Profile {
    /// The adapter id.
    pub id: &'static str,
    /// The name that people know it by.
    pub name: &'static str,
    /// The command that starts it.
    pub command: &'static str,
    /// Other names that its process or its script goes by.
    pub(crate) aliases: &'static [&'static str],
    /// The npm package that it comes in, if any.
    pub(crate) package: Option<&'static str>,
    pub(crate) home: Home,
    /// What the adapter implements. Only `certification` puts any of it into effect.
    pub implements: &'static [Capability],
    /// The text of the adapter's `certification.json`.
    pub certification: &'static str,
}

/// Where a client keeps its configuration: a variable, and a name in the user's home.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Home {
    /// The variable names the directory itself.
    Directory(&'static str, &'static str),
    /// The variable stands in for the user's home.
    Parent(&'static str, &'static str),
}

/// The client behind a hook call.
#[derive(Debug, Default)]
pub struct Running {
    /// Its process, if that could be found.
    pub process: Option<Process>,
    /// The process serves many sessions.
    pub is_shared: bool,
    /// Its version, if a variable or a file gives it.
    pub version: Option<Version>,
}

impl Profile {
    /// The client's configuration directory.
    pub fn root(&self, home: &Path, environment: &Environment) -> PathBuf {
        let (Home::Directory(variable, name) | Home::Parent(variable, name)) = self.home;
        match (self.home, environment.absolute_path(variable)) {
            (_, None) => home.join(name),
            (Home::Parent(..), Some(parent)) => parent.join(name),
            (Home::Directory(..), Some(directory)) => directory.components().collect(),
        }
    }

    /// The client's program on `PATH`.
    pub fn locate(&self, environment: &Environment) -> Option<PathBuf> {
        // Our own shim is in `<data home>/acc/shims`, whichever data home that is.
        programs_on_path(self.command, environment).find(|program| {
            !program
                .parent()
                .is_some_and(|parent| parent.ends_with("acc/shims"))
        })
    }

    /// The version of the client that `program` starts, if its package or its path gives it.
    pub fn version_of(&self, program: &Path) -> Option<Version> {
        let program = fs::canonicalize(program).ok()?;
        let mut places = program.ancestors().take(PACKAGE_DEPTH);
        places.find_map(|place| {
            self.version_in_manifest(place)
                .or_else(|| self.version_in_path(place))
        })
    }

    pub(crate) fn running(&self, environment: &Environment) -> Running {
        let found = Process::ancestors()
            .take(NEAREST_ANCESTORS)
            .find_map(|process| Some((self.program_of(&process)?, process)));
        let Some((program, process)) = found else {
            return Running::default();
        };
        // A script that renames its process hides where it is, and `PATH` is the best guess.
        let version = self
            .version_of(&program)
            .or_else(|| self.version_of(&self.locate(environment)?));
        Running {
            process: Some(process),
            is_shared: false,
            version,
        }
    }

    /// The executable or the script that `process` runs, if it is this client.
    fn program_of(&self, process: &Process) -> Option<PathBuf> {
        let is_named = |path: &Path| {
            let stem = path.file_stem().and_then(OsStr::to_str);
            stem.is_some_and(|stem| stem == self.command || self.aliases.contains(&stem))
        };
        if is_named(process.name().as_ref()) {
            return Some(process.executable().unwrap_or_default());
        }
        let mut arguments = process.arguments().into_iter();
        if is_named(arguments.next()?.as_ref()) {
            return Some(process.executable().unwrap_or_default());
        }
        // An interpreter's script follows its options, but what follows `-c` is a command line.
        let script =
            arguments.find(|word| word == "-c" || !word.as_encoded_bytes().starts_with(b"-"))?;
        Some(PathBuf::from(script)).filter(|script| is_named(script))
    }

    fn version_in_manifest(&self, directory: &Path) -> Option<Version> {
        #[derive(Deserialize)]
        struct Manifest {
            name: Option<String>,
            version: String,
        }
        let read = |name: &str| {
            serde_json::from_slice::<Manifest>(&fs::read(directory.join(name)).ok()?).ok()
        };
        let manifest = read(&format!("{}-package.json", self.command)).or_else(|| {
            let (manifest, package) = (read("package.json")?, self.package?);
            let is_the_clients = manifest.name.as_ref()?.starts_with(package);
            is_the_clients.then_some(manifest)
        })?;
        // A platform package's version can end in its platform, which is no prerelease.
        let version = manifest.version.split("-linux").next()?;
        version.split("-darwin").next()?.parse().ok()
    }

    /// Installers and Homebrew keep `<client>/<version>` or `<client>/versions/<version>`.
    fn version_in_path(&self, path: &Path) -> Option<Version> {
        let mut names = path.iter().rev().map_while(OsStr::to_str);
        let version = names.next()?.parse().ok()?;
        let owner = names.find(|name| *name != "versions")?;
        owner.contains(self.command).then_some(version)
    }
}

/// Every program with this name on `PATH`, in the order in which a shell would try them.
/// Relative entries are left out, since they name whatever project the command runs in.
pub fn programs_on_path(name: &str, environment: &Environment) -> impl Iterator<Item = PathBuf> {
    let mut directories: Vec<_> =
        std::env::split_paths(environment.os("PATH").unwrap_or_default()).collect();
    directories.retain(|directory| directory.is_absolute());
    let search_path = std::env::join_paths(directories).ok();
    which::which_in_global(name.to_owned(), search_path)
        .into_iter()
        .flatten()
}
