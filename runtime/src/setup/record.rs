//! `installs.json`: what the installer wrote, and each client's delivery consent.

use std::collections::{BTreeMap, BTreeSet};

use std::io::ErrorKind;

use std::path::{Path, PathBuf};
use std::time::Duration;

use acc_adapters::Adapter;
use acc_core::Error;
use acc_installer::Ownership;
use acc_platform::files;
use acc_platform::lock::{self, Lock};
use acc_platform::record::{self, Format};
use fs_err as fs;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::delivery::Consent;
use super::detect::Detected;
use super::home::is_same_place;
use crate::context::Context;

const FORMAT: Format = Format::schema_version(1);
const LOCK_WAIT: Duration = Duration::from_secs(10);

/// The whole record.
#[derive(Debug, Default)]
pub(crate) struct Record {
    pub(crate) contents: Contents,
    /// The bytes on disk, so that an unchanged record is not written.
    saved: Vec<u8>,
    lock: Option<std::fs::File>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Contents {
    /// The directory that the record was last saved in.
    pub(super) root: Option<PathBuf>,
    pub(crate) delivery: BTreeMap<String, Consent>,
    pub(crate) installs: Vec<Install>,
    /// The directories that were created above the data home and the link.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(crate) directories: BTreeSet<PathBuf>,
}

/// One configuration directory of one client. A client with several profiles has several.
/// This is all that a refresh knows, since the worker may lack the user's variables.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Install {
    pub(crate) adapter_id: String,
    pub(crate) home: PathBuf,
    pub(crate) root: PathBuf,
    #[serde(flatten)]
    pub(crate) client: Detected,
    /// The path by which models run `acc`.
    pub(crate) command: PathBuf,
    pub(crate) allow_rules: bool,
    #[serde(flatten)]
    pub(crate) owned: Ownership,
}

impl Record {
    /// The record for a command that changes it, unless this is a dry run.
    pub(crate) fn open(dry_run: bool, context: &Context) -> Result<Self, Error> {
        if dry_run {
            Self::read(context)
        } else {
            Self::lock(context)
        }
    }

    /// The record as it is now, for a command that changes nothing.
    pub(crate) fn read(context: &Context) -> Result<Self, Error> {
        let path = context.layout.installs();
        let saved = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => {
                read.map_err(|error| Error::caused_by(&error).hint("check its owner and mode"))?
            }
        };
        let name = path.display();
        let mut contents: Contents = FORMAT.decode(&path, &saved).map_err(|error| match error {
            record::Error::Io(error) => Error::caused_by(&error).hint("check its owner and mode"),
            record::Error::Damaged { source, .. } => Error::data(format!(
                "the install record `{name}` is damaged at line {}",
                source.line()
            ))
            .hint("move it aside and run `acc install`, which recognises its own files"),
            record::Error::Newer { found, known, .. } => Error::data(format!(
                "the install record `{name}` has format {found}, and this acc knows format {known}"
            ))
            .hint("run `acc update`"),
        })?;
        contents.follow_home(context);
        Ok(Self {
            contents,
            saved,
            lock: None,
        })
    }

    /// The record, and the sole right to change it and the files that it lists.
    fn lock(context: &Context) -> Result<Self, Error> {
        let failed = |error: std::io::Error| {
            Error::caused_by(&error).hint("check the data home's owner, mode and free space")
        };
        // A sandbox can only be granted a directory that exists.
        files::create_directories(&context.layout.workspaces()).map_err(failed)?;
        let file = files::create_options(files::PRIVATE)
            .open(context.layout.installs_lock())
            .map_err(failed)?;
        let lock = match lock::acquire(file.into_file(), Lock::Exclusive, LOCK_WAIT) {
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                let failure = Error::new(
                    acc_core::ErrorKind::Timeout,
                    "another `acc` is changing the clients' files",
                );
                return Err(failure.hint("try again when it has finished"));
            }
            locked => locked.map_err(failed)?,
        };
        Ok(Self {
            lock: Some(lock),
            ..Self::read(context)?
        })
    }

    /// Lets others change the record. It must not be saved again.
    pub(crate) fn unlock(&mut self) {
        self.lock = None;
    }

    /// Writes the installations that own something, and the consents that go with them.
    pub(crate) fn save(&mut self, context: &Context) -> Result<(), Error> {
        let mut contents = self.contents.clone();

        contents.root = Some(context.layout.root()).filter(|root| root.to_str().is_some());
        contents
            .installs
            .retain(|install| !install.owned.is_empty());
        contents
            .installs
            .sort_by(|one, other| one.adapter_id.cmp(&other.adapter_id));
        let installs = &contents.installs;
        contents
            .delivery
            .retain(|id, _| installs.iter().any(|install| install.adapter_id == *id));

        let path = context.layout.installs();
        let failed = |cause: &dyn std::error::Error| {
            Error::data(format!(
                "the install record `{}` cannot be written: {cause}",
                path.display()
            ))
            .hint("check the data home's owner, mode and free space, then run this again")
        };
        let bytes = FORMAT.encode(&contents).map_err(|error| failed(&error))?;
        if bytes != self.saved {
            files::replace(&path, &bytes).map_err(|error| failed(&error))?;
            self.saved = bytes;
        }
        Ok(())
    }

    /// The positions of the installations that `is_wanted` accepts.
    pub(crate) fn positions(&self, is_wanted: impl Fn(&Install) -> bool) -> Vec<usize> {
        let installs = &self.contents.installs;
        (0..installs.len())
            .filter(|index| is_wanted(&installs[*index]))
            .collect()
    }

    /// Makes sure that there is an installation of `adapter` at `root`. A new one owns nothing yet.
    pub(crate) fn include(&mut self, adapter: &Adapter, home: &Path, root: PathBuf) -> usize {
        let id = adapter.profile().id;
        let known = self.positions(|install| install.adapter_id == id && install.is_at(&root));
        known.first().copied().unwrap_or_else(|| {
            self.contents.installs.push(Install {
                adapter_id: id.to_owned(),
                home: home.to_owned(),
                root,
                client: Detected::default(),
                command: PathBuf::new(),
                allow_rules: true,
                owned: Ownership::default(),
            });
            self.contents.installs.len() - 1
        })
    }

    pub(crate) fn consent(&self, adapter_id: &str) -> Consent {
        self.contents
            .delivery
            .get(adapter_id)
            .cloned()
            .unwrap_or_default()
    }
}

impl Install {
    /// Its adapter, unless a newer `acc` made it for a client that this one does not know.
    pub(crate) fn adapter(&self) -> Option<&'static Adapter> {
        acc_adapters::find(&self.adapter_id)
    }

    pub(crate) fn name(&self) -> &str {
        self.adapter()
            .map_or(&self.adapter_id, |adapter| adapter.profile().name)
    }

    pub(crate) fn is_at(&self, root: &Path) -> bool {
        is_same_place(&self.root, root)
    }

    /// Whether it can be kept up. Where the user has deleted the client's whole directory, writing
    /// our files again would bring that back.
    pub(crate) fn is_current(&self) -> bool {
        self.adapter().is_some() && self.root.exists()
    }
}

/// The client version that the last install or refresh recorded.
pub(crate) fn installed_version(adapter: &str, context: &Context) -> Option<String> {
    #[derive(Deserialize)]
    struct Versions {
        installs: Vec<Version>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Version {
        adapter_id: String,
        version: Option<String>,
    }
    let mut installs = peek::<Versions>(context)?.installs.into_iter();
    installs
        .find(|install| install.adapter_id == adapter)?
        .version
}

/// A part of the record, for hooks, which have no time for the rest and nobody to complain to.
pub(super) fn peek<T: DeserializeOwned>(context: &Context) -> Option<T> {
    serde_json::from_slice(&fs::read(context.layout.installs()).ok()?).ok()
}
