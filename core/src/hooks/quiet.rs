//! Lets the hooks around a tool call leave the store closed, which saves a quarter of their time.
//!
//! A hook that finds nothing for its session in the store leaves a *quiet note* beside the binding. Later
//! hooks trust the note until anyone writes the store, or a heartbeat is due. It is never synced or
//! locked, because a note that is lost or unreadable only makes the next hook look for itself.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use acc_platform::files;
use serde::{Deserialize, Serialize};

use crate::changes::Key;
use crate::delivery::bindings::{Binding, Bindings};
use crate::model::resource::Location;
use crate::records::Session;
use crate::rules::{Transaction, WorkspaceStore};
use crate::store::StoreResult;
use crate::{Resource, Timestamp};

/// A longer note is cut off when it is read, and so is not trusted.
const MAX_NOTE_BYTES: u64 = 4096;
/// A note lists what is claimed only if there are at most this many claims.
const MAX_LISTED_CLAIMS: usize = 32;

/// Says what a hook knows about its store without opening it.
#[derive(Debug)]
pub(super) enum Quiet {
    /// Nothing is known, and no note is to be left.
    Unknown,
    /// No note holds. One can be left in this file. The key stands for the *situation*: the version
    /// of the store, the session, and its worktree and branch.
    Unnoted(PathBuf, Key),
    /// The session is open, and the store has no mail, notice or deferred wake for it.
    Noted(Claimed),
}

/// Says what the store's claims are on.
#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Claimed {
    Only(Vec<Resource>),
    TooMuchToList,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Note {
    heartbeat_at: Timestamp,
    heartbeat_interval: Duration,
    claimed: Claimed,
}

impl Note {
    /// Returns the key that is saved with the note. It fails to match in another situation, and
    /// for a note that was read while it was being overwritten.
    fn seal(&self, situation: Key) -> Key {
        Key::of(&(situation, self))
    }
}

impl Quiet {
    /// Reads a session's note. This must happen before the store is read, so that a write in
    /// between makes a new note outdated rather than wrong.
    pub(super) fn read(bindings: &Bindings, binding: &Binding, store: &WorkspaceStore<'_>) -> Self {
        let Some(version) = store.database.version() else {
            return Self::Unknown;
        };
        let place = store.workspace.worktree_and_branch();
        let situation = Key::of(&(version, &binding.credentials, place));
        let file = bindings.quiet_note(&binding.key());
        if let Ok(bytes) = files::read_start(&file, MAX_NOTE_BYTES)
            && let Ok((seal, note)) = postcard::from_bytes::<(Key, Note)>(&bytes)
            && seal == note.seal(situation)
            && store.world.now().distance(note.heartbeat_at) < note.heartbeat_interval
        {
            log::debug!("the store is as the last hook found it");
            return Self::Noted(note.claimed);
        }
        Self::Unnoted(file, situation)
    }

    /// Returns false only if the store is known to have no claim on any of these locations.
    pub(super) fn may_have_claim_on<'l>(
        &self,
        locations: impl Iterator<Item = &'l Location>,
    ) -> bool {
        let Self::Noted(Claimed::Only(claimed)) = self else {
            return true;
        };
        for location in locations {
            if claimed.iter().any(|it| it.overlaps(&location.resource)) {
                return true;
            }
        }
        false
    }

    /// Returns the note to leave, if one is wanted and the store has nothing for this open session.
    pub(super) fn new_note(
        &self,
        tx: &Transaction<'_>,
        session: &Session,
    ) -> StoreResult<Option<Note>> {
        let participant = &session.participant_id;
        if !matches!(self, Self::Unnoted(..))
            || tx.is_heartbeat_due(session)
            || tx.db.inbox_counts(participant)?.queued > 0
            || !tx.db.unshown_notices(&session.session_id)?.is_empty()
            || !tx.db.refusals(&session.session_id)?.is_empty()
            || !tx.db.deferred(participant, 1)?.is_empty()
        {
            return Ok(None);
        }
        let mut claimed = Vec::new();
        for location in tx.db.claimed_locations(tx.now, MAX_LISTED_CLAIMS + 1)? {
            claimed.push(location.resource);
        }
        Ok(Some(Note {
            heartbeat_at: session.heartbeat_at,
            heartbeat_interval: session.cadence() / 2,
            claimed: match claimed.len() {
                ..=MAX_LISTED_CLAIMS => Claimed::Only(claimed),
                _ => Claimed::TooMuchToList,
            },
        }))
    }

    pub(super) fn leave(&self, note: &Note) {
        if let Self::Unnoted(file, situation) = self
            && let Err(error) = write(file, note.seal(*situation), note)
        {
            log::debug!("no quiet note is left: {error}");
        }
    }
}

fn write(file: &Path, seal: Key, note: &Note) -> io::Result<()> {
    let bytes = postcard::to_stdvec(&(seal, note)).map_err(io::Error::other)?;
    // Emptying the file first would make ext4 flush it, and a reader ignores what follows a note.
    files::create_options(files::PRIVATE)
        .open(file)?
        .write_all(&bytes)
}
