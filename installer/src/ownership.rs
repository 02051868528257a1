//! Records what an installation wrote, so as to update or remove exactly that, but none of the user's text.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;
use std::path::{Path, PathBuf};

use fs_err::canonicalize;
use serde::{Deserialize, Serialize};

use crate::artifact::Body;
use crate::disk::{self, digest};
use crate::edit::ExtraEdits;
use crate::{Artifact, Content, Entry, Format, Kind};

/// Everything that one installation may change or remove.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ownership {
    pub(crate) artifacts: BTreeMap<PathBuf, Owned>,
    /// The installation created these directories.
    pub(crate) directories: BTreeSet<PathBuf>,
    /// A plan was started and may not have finished. An artifact that is listed here but is missing
    /// may then never have been written, so it does not show that the user deleted it.
    #[serde(default, rename = "unfinished", skip_serializing_if = "Not::not")]
    pub(crate) is_unfinished: bool,
}

/// What the installation owns at one path. A file has two hashes while its content is being replaced.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub(crate) enum Owned {
    File { sha256: BTreeSet<String> },
    Link { target: PathBuf },
    Merge(OwnedEntries),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct OwnedEntries {
    pub(crate) format: Format,
    pub(crate) entries: Vec<Entry>,
    #[serde(rename = "traces")]
    pub(crate) extra: ExtraEdits,
}

impl Ownership {
    /// Treats `artifacts` as owned without a record, so that exact copies of them can be removed.
    pub fn assume(artifacts: &[Artifact]) -> Self {
        let mut assumed = Self::default();
        for artifact in artifacts {
            let owned = match &artifact.body {
                Body::File { text, .. } => Some(Owned::file(text.as_bytes())),
                Body::Link(target) => Some(Owned::link(target)),
                Body::Entries(format, entries) => {
                    Owned::entries(*format, entries.clone(), ExtraEdits::default())
                }
            };
            assumed.set(&artifact.path, owned.as_ref());
        }
        assumed
    }

    /// Works out what is owned when there is no record. If one of the wanted files is already in place, an
    /// earlier install wrote it and its record was lost, so the wanted entries are taken to be ours too.
    pub(crate) fn recover(wanted: &[Artifact]) -> Self {
        if !wanted.iter().any(is_installed_file) {
            return Self::default();
        }
        log::debug!("found installed files with no record, so their entries count as owned");
        let mut recovered = Self::assume(wanted);
        let artifacts = &mut recovered.artifacts;
        artifacts.retain(|_, owned| matches!(owned, Owned::Merge(_)));
        recovered
    }

    /// Gives up the whole files that `other` owns too, which happens when two directories are links
    /// to the same one. Those files then stay until `other` is uninstalled.
    pub fn release_shared_with(&mut self, other: &Self) {
        // A path that cannot be resolved leads to no file, so it is not shared.
        let theirs: Vec<_> = other.artifacts.keys().flat_map(canonicalize).collect();
        self.artifacts.retain(|path, owned| {
            let is_shared = canonicalize(path).is_ok_and(|file| theirs.contains(&file));
            !(is_shared && matches!(owned, Owned::File { .. }))
        });
    }

    /// Passes on the created directories that hold files of `successor`'s, so that the last one to leave
    /// them removes them.
    pub fn pass_on_directories(&mut self, successor: &mut Self) {
        for directory in self.directories.clone() {
            let mut paths = successor.artifacts.keys();
            if paths.any(|path| path.starts_with(&directory)) {
                self.directories.remove(&directory);
                successor.directories.insert(directory);
            }
        }
    }

    /// Updates the recorded paths after files have moved, so that a plan still recognises them.
    pub fn relocate(&mut self, moved: impl Fn(&Path) -> PathBuf) {
        for (path, owned) in std::mem::take(&mut self.artifacts) {
            self.artifacts.insert(moved(&path), owned);
        }
        self.directories = self.directories.iter().map(|path| moved(path)).collect();
    }

    /// Takes the directories between `top` and each owned file as created, so that a plan removes
    /// those which it leaves empty.
    pub fn adopt_directories(&mut self, top: &Path) {
        for path in self.artifacts.keys() {
            let above = path.ancestors().skip(1);
            let below_top = above.take_while(|each| each.starts_with(top) && *each != top);
            let real = below_top.take_while(|each| !each.is_symlink());
            self.directories.extend(real.map(Path::to_owned));
        }
    }

    /// Returns whether anything is owned at `path`.
    pub fn has(&self, path: &Path) -> bool {
        self.artifacts.contains_key(path)
    }

    /// Returns whether `entry` is owned in any file.
    pub fn has_entry(&self, entry: &Entry) -> bool {
        let mut all = self.artifacts.values();
        all.any(|owned| matches!(owned, Owned::Merge(it) if it.entries.contains(entry)))
    }

    /// Returns whether nothing is owned.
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

impl OwnedEntries {
    pub(crate) fn new(format: Format) -> Self {
        Self {
            format,
            entries: Vec::new(),
            extra: ExtraEdits::default(),
        }
    }
}

impl Owned {
    pub(crate) fn file(bytes: &[u8]) -> Self {
        let sha256 = [digest(bytes)].into();
        Self::File { sha256 }
    }

    pub(crate) fn link(target: &Path) -> Self {
        let target = target.to_owned();
        Self::Link { target }
    }

    /// Returns `None` if there are no entries, because the file is then entirely the user's.
    pub(crate) fn entries(format: Format, entries: Vec<Entry>, extra: ExtraEdits) -> Option<Self> {
        (!entries.is_empty()).then_some(Self::Merge(OwnedEntries {
            format,
            entries,
            extra,
        }))
    }

    /// Returns whether a whole file or a link is still exactly as it was written.
    pub(crate) fn matches(&self, content: &Content) -> bool {
        match (self, content) {
            (Self::File { sha256 }, Content::File { bytes, .. }) => sha256.contains(&digest(bytes)),
            (Self::Link { target }, Content::Link(found)) => found == target,
            _ => false,
        }
    }
}

/// Returns whether `artifact` is a required file that is on the disk with exactly its content.
fn is_installed_file(artifact: &Artifact) -> bool {
    let Body::File { text, .. } = &artifact.body else {
        return false;
    };
    // If the file cannot be read, planning it will report that.
    let found = disk::read(&artifact.path, Kind::File);
    !artifact.is_optional && found.is_ok_and(|found| found.bytes() == text.as_bytes())
}
