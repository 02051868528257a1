//! Proves which messages the person wrote.
//!
//! A sandboxed command can write a store, and so can put any sender on a message there. A *proof* is
//! a file outside `workspaces/` that holds a digest of the message. Only a command that runs as the
//! person writes one, and a message that is changed afterwards no longer matches it.

use std::path::PathBuf;

use acc_platform::{files, paths};

use super::Transaction;
use crate::Result;
use crate::id::{self, MessageId};
use crate::records::Message;

const DIGEST_LENGTH: usize = 43;

impl Transaction<'_> {
    /// Writes the proof of a message. This comes before the commit, so that no reader finds the
    /// message without it.
    pub(super) fn prove(&self, message: &Message) -> Result<()> {
        files::create_own_directories(&self.proofs())?;
        let file = self.proof_of(&message.message_id);
        Ok(files::replace(&file, digest(message).as_bytes())?)
    }

    /// Returns whether the person wrote this message, exactly as it is now.
    pub(super) fn is_proven(&self, message: &Message) -> bool {
        if !message.from_participant_id.is_user() {
            return false;
        }
        // A proof that cannot be read proves nothing.
        let proof = fs_err::read(self.proof_of(&message.message_id));
        proof.is_ok_and(|proof| proof == digest(message).as_bytes())
    }

    /// Removes the proofs of messages that are being pruned. Most have none.
    pub(crate) fn remove_proofs(&self, messages: &[MessageId]) {
        for message in messages {
            if let Err(error) = files::remove(&self.proof_of(message)) {
                log::debug!("a proof stays behind: {error}");
            }
        }
        // This fails, as it should, while another proof is left.
        drop(std::fs::remove_dir(self.proofs()));
    }

    fn proof_of(&self, message: &MessageId) -> PathBuf {
        self.proofs().join(message.as_str())
    }

    fn proofs(&self) -> PathBuf {
        let data_home = paths::parent(&self.roots.workspaces);
        data_home.join("proofs").join(self.workspace.id.as_str())
    }
}

fn digest(message: &Message) -> String {
    let facts = (
        &message.message_id,
        &message.thread_id,
        &message.to_participant_ids,
        message.sent_at,
        &message.content,
    );
    let text = serde_json::to_string(&facts).expect("a message is plain JSON");
    id::fingerprint(&text, DIGEST_LENGTH)
}
