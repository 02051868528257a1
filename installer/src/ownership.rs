//! The record of what was written. It holds nothing of the user's own text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use fs_err as fs;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::artifact::Body;
use crate::edit::Traces;
use crate::{Artifact, Entry, Format, disk};

/// Everything that one installation may change or remove.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ownership {
    pub(crate) artifacts: BTreeMap<PathBuf, Owned>,
    /// The directories that it created.
    pub(crate) directories: BTreeSet<PathBuf>,
    /// A plan was begun and not seen to end, so what is missing may never have been written.
    #[serde(
        default,
        rename = "unfinished",
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub(crate) is_unfinished: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(crate) enum Owned {
    /// There are two hashes while one content is being replaced by another.
    File {
        sha256: BTreeSet<String>,
    },
    Link {
        target: PathBuf,
    },
    Merge(Merge),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Merge {
    pub(crate) format: Format,
    pub(crate) entries: Vec<Entry>,
    pub(crate) traces: Traces,
}

impl Ownership {
    /// Takes `artifacts` for ours without a record, so that exact copies of them can be removed.
    pub fn assume(artifacts: &[Artifact]) -> Self {
        let owned = |body: &Body| match body {
            Body::File { text, .. } => Owned::file(text.as_bytes()),
            Body::Link(target) => Owned::Link {
                target: target.clone(),
            },
            Body::Entries(format, entries) => Owned::Merge(Merge {
                format: *format,
                entries: entries.clone(),
                traces: Traces::default(),
            }),
        };
        let artifacts = artifacts.iter();
        Self {
            artifacts: artifacts
                .map(|artifact| (artifact.path.clone(), owned(&artifact.body)))
                .collect(),
            ..Self::default()
        }
    }

    /// What is ours where no record says so. A whole file of ours shows that an installation was
    /// here and its record was lost, so the entries that go with that file are not the user's.
    pub(crate) fn recover(wanted: &[Artifact]) -> Self {
        let is_evidence = |artifact: &Artifact| match &artifact.body {
            Body::File { text, .. } if !artifact.is_optional => {
                disk::read(&artifact.path).is_ok_and(|found| found.bytes() == text.as_bytes())
            }
            _ => false,
        };
        if !wanted.iter().any(is_evidence) {
            return Self::default();
        }
        let mut recovered = Self::assume(wanted);
        recovered
            .artifacts
            .retain(|_, owned| matches!(owned, Owned::Merge(_)));
        recovered
    }

    /// Gives up the whole files that `other` owns too, as it does where two directories are links
    /// to one. They then stay until `other` is taken back.
    pub fn cede_to(&mut self, other: &Self) {
        let resolve = |path: &PathBuf| fs::canonicalize(path).ok();
        let theirs: Vec<_> = other.artifacts.keys().filter_map(resolve).collect();
        self.artifacts.retain(|path, owned| {
            let is_shared = resolve(path).is_some_and(|file| theirs.contains(&file));
            !(is_shared && matches!(owned, Owned::File { .. }))
        });
    }

    /// Follows files that have moved. What they hold is still known, so a plan brings it up to date.
    pub fn relocate(&mut self, moved: impl Fn(&Path) -> PathBuf) {
        let artifacts = std::mem::take(&mut self.artifacts).into_iter();
        self.artifacts = artifacts
            .map(|(path, owned)| (moved(&path), owned))
            .collect();
        self.directories = self.directories.iter().map(|path| moved(path)).collect();
    }

    /// Whether anything is owned at `path`.
    pub fn has(&self, path: &Path) -> bool {
        self.artifacts.contains_key(path)
    }

    /// Whether nothing is owned.
    pub fn is_empty(&self) -> bool {
        self.artifacts.is_empty() && self.directories.is_empty()
    }

    pub(crate) fn set(&mut self, path: &Path, owned: Option<&Owned>) {
        match owned {
            Some(owned) => self.artifacts.insert(path.to_owned(), owned.clone()),
            None => self.artifacts.remove(path),
        };
    }
}

impl Owned {
    pub(crate) fn file(bytes: &[u8]) -> Self {
        Self::File {
            sha256: [digest(bytes)].into(),
        }
    }
}

pub(crate) fn digest(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}
