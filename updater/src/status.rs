//! The state of a managed runtime, for people to look at.

use std::collections::BTreeMap;

use acc_launcher::{GenerationId, Pointer};
use acc_platform::files;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::disk::{RecordsLock, record};
use crate::error::with_causes;
use crate::{Build, Error, Holder, UpdatePolicy, Updater};

/// A look at the runtime that changes nothing.
#[derive(Debug)]
pub struct Status {
    /// Which generation has which role.
    pub pointer: Pointer,
    /// The user's choices.
    pub policy: UpdatePolicy,
    /// The package that updates come from. There is none for a build from source.
    pub package: Option<String>,
    /// The last check, if there has been one.
    pub last_check: Option<LastCheck>,
    /// Every lease and binding.
    pub holders: Vec<Holder>,
}

/// The result of the last check or update.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LastCheck {
    /// When it ended, in RFC 3339.
    pub at: String,
    /// The version that the registry last offered.
    pub latest: Option<Version>,
    /// Why it failed. The next success clears this.
    pub error: Option<String>,
}

/// Something of the runtime that is missing or has changed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[expect(missing_docs, reason = "each message documents its variant")]
pub enum Damage {
    #[error("the generation {id} is damaged: {cause}")]
    Generation { id: GenerationId, cause: String },

    #[error("`{}` is missing or has changed", .0.display())]
    File(std::path::PathBuf),
}

impl Damage {
    pub(crate) fn generation(id: &GenerationId, cause: String) -> Self {
        let id = id.clone();
        Self::Generation { id, cause }
    }
}

impl Updater<'_> {
    /// Reads the pointer, the policy and the holders. It ends this process's own lease.
    pub fn status(&self) -> Result<Status, Error> {
        Ok(Status {
            pointer: self.pointer()?,
            policy: self.policy()?,
            package: self.source()?.map(|(package, _)| package),
            last_check: self.last_check(),
            holders: self.holders()?,
        })
    }

    /// What a generation's record says that it is.
    pub fn build_of(&self, id: &GenerationId) -> Option<Build> {
        Some(self.generation(id).ok()?.contents.build)
    }

    /// The SHA-256 of each file of a generation, as it was installed.
    pub fn hashes_of(&self, id: &GenerationId) -> Option<BTreeMap<String, String>> {
        Some(self.generation(id).ok()?.contents.files)
    }

    /// Hashes every generation that the pointer names, and looks at all else that a launch needs.
    pub fn audit(&self) -> Result<Vec<Damage>, Error> {
        if self.is_pointer_lost() {
            return Ok(vec![Damage::File(self.layout.pointer())]);
        }
        let pointer = self.pointer()?;
        let mut damage = Vec::new();
        for id in pointer.generations() {
            match self.intact_generation(id) {
                Err(found) if !damage.contains(&found) => damage.push(found),
                Ok(active)
                    if pointer.active.as_ref() == Some(id) && pointer.activating.is_none() =>
                {
                    let (names, _) = self.stale_launchers(&active)?;
                    let paths = names
                        .into_iter()
                        .map(|name| self.layout.launchers().join(name));
                    damage.extend(paths.map(Damage::File));
                }
                _ => {}
            }
        }
        if let Some(active) = &pointer.active {
            let locks = [self.layout.admission(), self.layout.lease(active)];
            damage.extend(
                locks
                    .into_iter()
                    .filter(|path| !path.exists())
                    .map(Damage::File),
            );
        }
        Ok(damage)
    }

    /// The last check. A record that cannot be read counts as none, and the next check replaces it.
    pub fn last_check(&self) -> Option<LastCheck> {
        record::FORMAT.read(&self.layout.last_check()).ok()?
    }

    /// Whichever way out of a failed update was taken, it no longer calls for a retry.
    pub(crate) fn forget_failure(&self) {
        if self.last_check().is_some_and(|check| check.error.is_some()) {
            self.note_check(None, None);
        }
    }

    /// Keeps the result of a check for whoever asks later.
    pub(crate) fn note_check(&self, latest: Option<&Version>, error: Option<&Error>) {
        let write = || -> Result<(), Error> {
            let _lock = RecordsLock::acquire(&self.layout)?;
            let check = LastCheck {
                at: format!("{:.0}", jiff::Timestamp::now()),
                latest: latest.cloned().or_else(|| self.last_check()?.latest),
                error: error.map(|error| format!("{:.1000}", with_causes(error))),
            };
            Ok(files::replace(
                &self.layout.last_check(),
                &record::FORMAT.encode(&check)?,
            )?)
        };
        // The caller has the result itself, which a disk that refuses this note does not change.
        drop(write());
    }
}
