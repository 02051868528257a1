//! `installs.json`: what the installer wrote, and each client's delivery consent.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::TryLockError;
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use acc_adapters::Adapter;
use acc_installer::Ownership;
use fs_err as fs;
use fs_err::os::unix::fs::OpenOptionsExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::delivery::Consent;
use super::detect::Detected;
use super::home::is_same_place;
use crate::context::Context;
use crate::failure::{Exit, Failure};

const SCHEMA_VERSION: u32 = 1;
const LOCK_WAIT: Duration = Duration::from_secs(10);

/// The whole record.
#[derive(Debug, Default)]
pub(crate) struct Record {
    pub(crate) contents: Contents,
    /// The bytes on disk, so that an unchanged record is not written.
    saved: Vec<u8>,
    lock: Option<fs::File>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Contents {
    schema_version: u32,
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
    pub(crate) fn open(dry_run: bool, context: &Context) -> Result<Self, Failure> {
        if dry_run {
            Self::read(context)
        } else {
            Self::lock(context)
        }
    }

    /// The record as it is now, for a command that changes nothing.
    pub(crate) fn read(context: &Context) -> Result<Self, Failure> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Header {
            schema_version: u32,
        }

        let path = context.layout.installs();
        let saved = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => {
                read.map_err(|error| Failure::caused_by(&error).hint("check its owner and mode"))?
            }
        };
        let damaged = |error: serde_json::Error| {
            Failure::data(format!(
                "the install record `{}` is damaged at line {}",
                path.display(),
                error.line()
            ))
            .hint("move it aside and run `acc install`, which recognises its own files")
        };
        let version = serde_json::from_slice::<Header>(&saved)
            .map_err(damaged)?
            .schema_version;
        if version > SCHEMA_VERSION {
            let message = format!(
                "the install record `{}` has format {version}, and this acc knows format {SCHEMA_VERSION}",
                path.display()
            );
            return Err(Failure::data(message).hint("run `acc update`"));
        }
        let mut contents: Contents = serde_json::from_slice(&saved).map_err(damaged)?;
        contents.follow_home(context);
        Ok(Self {
            contents,
            saved,
            lock: None,
        })
    }

    /// The record, and the sole right to change it and the files that it lists.
    fn lock(context: &Context) -> Result<Self, Failure> {
        let failed = |error: std::io::Error| {
            Failure::caused_by(&error).hint("check the data home's owner, mode and free space")
        };
        let workspaces = context.layout.workspaces();
        let mut options = fs::OpenOptions::new();
        let options = options.create(true).append(true).mode(0o600);
        // A sandbox can only be granted a directory that exists.
        std::fs::DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(&workspaces)
            .map_err(|error| {
                let message = format!("cannot create `{}`: {error}", workspaces.display());
                failed(std::io::Error::other(message))
            })?;
        let lock = options
            .open(context.layout.installs_lock())
            .map_err(failed)?;

        let deadline = Instant::now() + LOCK_WAIT;
        while let Err(error) = lock.file().try_lock() {
            if let TryLockError::Error(error) = error {
                return Err(failed(error));
            }
            if Instant::now() > deadline {
                let failure = Failure::new(
                    Exit::Timeout,
                    "another `acc` is changing the clients' files",
                );
                return Err(failure.hint("try again when it has finished"));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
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
    pub(crate) fn save(&mut self, context: &Context) -> Result<(), Failure> {
        let mut contents = self.contents.clone();
        contents.schema_version = SCHEMA_VERSION;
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
            Failure::data(format!(
                "the install record `{}` cannot be written: {cause}",
                path.display()
            ))
            .hint("check the data home's owner, mode and free space, then run this again")
        };
        let bytes = serde_json::to_vec_pretty(&contents).map_err(|error| failed(&error))?;
        if bytes != self.saved {
            acc_installer::write_durably(&path, &bytes, &acc_updater::checkpoint)
                .map_err(|error| failed(&error))?;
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
    pub(crate) fn include(&mut self, adapter: &dyn Adapter, home: &Path, root: PathBuf) -> usize {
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
    pub(crate) fn adapter(&self) -> Option<&'static dyn Adapter> {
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
