//! Makes the short digests that stand for longer things in a journal and in file names.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use crate::id::{ParticipantId, WorkspaceId};

/// A key is the same for equal values, in every version of `acc`, and reveals nothing of them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Key([u8; 8]);

impl Key {
    /// Returns the key of a value, which is usually a tuple. A path must be given as an `OsStr`.
    pub(crate) fn of(value: &(impl Serialize + ?Sized)) -> Self {
        let bytes = postcard::to_stdvec(value).expect("the value is plain data");
        Self(start_of_sha256(&bytes))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
    }
}

/// Stands for a participant of one workspace, whichever conversation and process it runs in.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct AuthorId(pub(super) Key);

impl AuthorId {
    /// Returns an id that no participant has, for a caller whose session is not open yet.
    pub(crate) fn nobody() -> Self {
        Self(Key::of(&()))
    }

    pub(crate) fn of(workspace: &WorkspaceId, participant: &ParticipantId) -> Self {
        Self(Key::of(&(workspace, participant)))
    }
}

/// Stands for the content of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Digest([u8; 16]);

impl Digest {
    pub(super) fn of(content: &[u8]) -> Self {
        Self(start_of_sha256(content))
    }
}

fn start_of_sha256<const LENGTH: usize>(bytes: &[u8]) -> [u8; LENGTH] {
    let digest = Sha256::digest(bytes);
    std::array::from_fn(|index| digest[index])
}
