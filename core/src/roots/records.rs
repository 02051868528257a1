//! Reads and writes the `roots/` directory. Each root has a record that is named after its id, and a
//! file that is named after its fingerprint and holds that id.
//!
//! Files are replaced atomically, so only writers take the directory's lock.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use acc_platform::files::{self, Fingerprint};
use acc_platform::lock::{self, Lock};
use acc_platform::record::Format;
use serde::{Deserialize, Serialize};

use crate::id::WorkspaceId;
use crate::store::{LOCK_TIMEOUT, Store};
use crate::workspace::Directory;
use crate::{Error, Result, World};

const FORMAT: Format = Format::schema_version(1);
const EXTENSION: &str = ".root";
/// A hook may have to write a record, so it does not wait long for a writer that has been stopped.
const WRITE_TIMEOUT: Duration = Duration::from_millis(500);

/// Knows the roots of one data home.
#[derive(Clone)]
pub(crate) struct Roots<'a> {
    /// The records are kept outside `workspaces`, so that a sandbox cannot alter the paths in them.
    directory: PathBuf,
    pub(crate) workspaces: PathBuf,
    pub(crate) world: &'a dyn World,
}

/// A directory, with the id that it has now.
#[derive(Debug, Clone)]
pub(crate) struct Root {
    pub(crate) id: WorkspaceId,
    pub(super) directory: Directory,
    pub(super) fingerprint: Option<Fingerprint>,
    pub(super) record: Option<Record>,
}

/// Describes a root as it was last seen.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    pub(super) path: PathBuf,
    pub(super) home: PathBuf,
    pub(super) fingerprint: Option<Fingerprint>,
    /// These workspaces have had a session or a claim in the root.
    pub(super) workspaces: BTreeSet<WorkspaceId>,
}

pub(super) fn file_name(fingerprint: Fingerprint) -> String {
    format!("{}-{}", fingerprint.inode, fingerprint.created_at)
}

impl<'a> Roots<'a> {
    pub(crate) fn new(workspaces: &Path, world: &'a dyn World) -> Self {
        Self {
            directory: workspaces.with_file_name("roots"),
            workspaces: workspaces.to_owned(),
            world,
        }
    }

    pub(crate) fn has_store(&self, id: &WorkspaceId) -> bool {
        Store::new(&self.workspaces, id).file().exists()
    }

    pub(crate) fn has_record(&self, id: &WorkspaceId) -> bool {
        self.record_file(id).exists()
    }

    /// Returns where the root with this id was last seen.
    pub(crate) fn last_path(&self, id: &WorkspaceId) -> Option<PathBuf> {
        Some(self.record(id)?.path)
    }

    /// Returns the id of every workspace that has a directory in this data home.
    pub(crate) fn workspace_ids(&self) -> Result<Vec<WorkspaceId>> {
        let mut ids = Vec::new();
        for path in files::list(&self.workspaces)? {
            // An entry whose name is not an id was not made by `acc`.
            if let Some(name) = path.file_name()
                && let Ok(id) = WorkspaceId::parse(&name.to_string_lossy())
            {
                ids.push(id);
            }
        }
        Ok(ids)
    }

    /// Returns a root's record. One that cannot be read counts as missing, and is written again.
    pub(super) fn record(&self, id: &WorkspaceId) -> Option<Record> {
        FORMAT.read(&self.record_file(id)).unwrap_or_else(|error| {
            log::debug!("ignoring the record of {id}: {error}");
            None
        })
    }

    pub(super) fn record_with(&self, fingerprint: Fingerprint) -> Option<(WorkspaceId, Record)> {
        let id = std::fs::read_to_string(self.directory.join(file_name(fingerprint))).ok()?;
        let id = WorkspaceId::parse(&id).ok()?;
        let record = self.record(&id)?;
        (record.fingerprint == Some(fingerprint)).then_some((id, record))
    }

    pub(super) fn records(&self) -> Vec<(WorkspaceId, Record)> {
        let mut records = Vec::new();
        // A directory that cannot be listed has no records that could be read.
        for file in files::list(&self.directory).unwrap_or_default() {
            if let Some(id) = id_of_file(&file)
                && let Some(record) = self.record(&id)
            {
                records.push((id, record));
            }
        }
        records
    }

    /// Records that `workspace` uses `root`, unless that is known already.
    pub(crate) fn register(&self, root: &Root, workspace: &WorkspaceId) -> io::Result<()> {
        match &root.record {
            Some(record) if record.workspaces.contains(workspace) => Ok(()),
            _ => self.save(root, Some(workspace)),
        }
    }

    /// Records where a root is now, and adds `workspace` to its users.
    pub(super) fn save(&self, root: &Root, workspace: Option<&WorkspaceId>) -> io::Result<()> {
        let _lock = self.lock()?;
        let old = self.record(&root.id);
        let mut record = Record {
            path: root.directory.path.clone(),
            home: root.directory.home.clone(),
            fingerprint: root.fingerprint,
            workspaces: workspace.into_iter().cloned().collect(),
        };
        if let Some(old) = &old {
            record.workspaces.extend(old.workspaces.iter().cloned());
        }
        if old.as_ref() == Some(&record) {
            return Ok(());
        }
        let contents = FORMAT.encode(&record)?;
        let old_fingerprint = old.and_then(|old| old.fingerprint);
        if record.fingerprint != old_fingerprint {
            self.remove_fingerprint(old_fingerprint)?;
            if let Some(new) = record.fingerprint {
                let file = self.directory.join(file_name(new));
                files::replace(&file, root.id.as_str().as_bytes())?;
            }
        }
        files::replace(&self.record_file(&root.id), &contents)
    }

    /// Takes a workspace whose store is gone out of the records, and removes those that no other uses.
    pub(crate) fn forget(&self, workspace: &WorkspaceId) -> io::Result<()> {
        if self.has_store(workspace) || !self.directory.exists() {
            return Ok(());
        }
        let _lock = self.lock()?;
        for (id, mut record) in self.records() {
            // A session may have made the store again while this waited for the lock.
            if !record.workspaces.remove(workspace) || self.has_store(workspace) {
                continue;
            }
            if record.workspaces.is_empty() {
                self.remove_fingerprint(record.fingerprint)?;
                files::remove(&self.record_file(&id))?;
            } else {
                files::replace(&self.record_file(&id), &FORMAT.encode(&record)?)?;
            }
        }
        match std::fs::remove_dir(&self.directory) {
            Err(error) if error.kind() != ErrorKind::DirectoryNotEmpty => Err(error),
            _ => Ok(()),
        }
    }

    /// Takes the lock that keeps two workspaces from granting one file at the same moment.
    pub(crate) fn lock_claims(&self, kind: Lock) -> Result<Option<File>> {
        let Some(directory) = files::optional(File::open(&self.workspaces))? else {
            return Ok(None);
        };
        match lock::acquire(directory, kind, LOCK_TIMEOUT) {
            Err(error) if error.kind() == ErrorKind::TimedOut => {
                Err(Error::locked("the list of claims", &self.workspaces))
            }
            result => Ok(Some(result?)),
        }
    }

    fn lock(&self) -> io::Result<File> {
        // The last workspace to leave removes the directory, perhaps while this waits for it.
        loop {
            files::create_own_directories(&self.directory)?;
            let Some(directory) = files::optional(File::open(&self.directory))? else {
                continue;
            };
            let locked = lock::acquire(directory, Lock::Exclusive, WRITE_TIMEOUT)?;
            if lock::is_still_at(&locked, &self.directory)? {
                return Ok(locked);
            }
        }
    }

    fn remove_fingerprint(&self, fingerprint: Option<Fingerprint>) -> io::Result<()> {
        match fingerprint {
            Some(fingerprint) => files::remove(&self.directory.join(file_name(fingerprint))),
            None => Ok(()),
        }
    }

    fn record_file(&self, id: &WorkspaceId) -> PathBuf {
        self.directory.join(format!("{id}{EXTENSION}"))
    }
}

fn id_of_file(file: &Path) -> Option<WorkspaceId> {
    WorkspaceId::parse(file.file_name()?.to_str()?.strip_suffix(EXTENSION)?).ok()
}
