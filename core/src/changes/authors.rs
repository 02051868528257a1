//! Lists the participants that the ledgers still know.
//!
//! A workspace's store goes with a lone session, but that session's changed files stay. So its name
//! is kept for its own conversation for as long as a ledger has it.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use acc_platform::files;
use acc_platform::journal::Journal;

use super::keys::AuthorId;
use super::ledgers::{JOURNAL, Ledgers};
use super::records::Record;
use crate::id::{BindingKey, ParticipantId, WorkspaceId};

impl Ledgers<'_> {
    /// Returns each participant of `workspace` that any ledger has as an author, with the binding that
    /// it last had there.
    pub(crate) fn authors_from(&self, workspace: &WorkspaceId) -> Vec<(ParticipantId, BindingKey)> {
        let mut authors = Vec::new();
        // A ledger that cannot be read gives nobody a changed file, and must not keep a session out.
        for directory in files::list(&self.directory).unwrap_or_default() {
            match authors_in(&directory.join(JOURNAL), workspace) {
                Ok(found) => authors.extend(found),
                Err(error) => log::debug!("a ledger's authors are left out: {error}"),
            }
        }
        authors
    }

    /// Returns whether a notice may still be waiting for this participant.
    pub(crate) fn has_notices(&self, workspace: &WorkspaceId, name: &ParticipantId) -> bool {
        self.notice_directory(AuthorId::of(workspace, name))
            .exists()
    }
}

fn authors_in(
    journal: &Path,
    workspace: &WorkspaceId,
) -> io::Result<BTreeMap<ParticipantId, BindingKey>> {
    let mut authors = BTreeMap::new();
    if let Some(mut journal) = Journal::open(journal)? {
        for record in journal.read()? {
            if let Record::Joined(author) = record
                && author.workspace == *workspace
            {
                authors.insert(author.participant, author.binding);
            }
        }
    }
    Ok(authors)
}
