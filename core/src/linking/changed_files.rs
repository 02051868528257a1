//! Finds the names of this machine's changed files, and tells a session once when one on another
//! machine has changed the same file. No contents are compared, because none leave their machine.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::changes::{AuthorId, Key, list_of_files};
use crate::delivery::{MailRoute, Reachability};
use crate::id::ParticipantId;
use crate::rules::{SessionPresence, SessionRow, Transaction};
use crate::store::{RemoteKind, StoreResult};
use crate::{Coordinator, OnMachine, Result, Workspace};

/// Holds a participant here, one of its changed files, and a participant elsewhere that has changed it too.
type Overlap = (ParticipantId, String, ParticipantId);

/// Holds the changed files of each participant of this machine, relative to the top of the repository.
#[derive(Default)]
pub(super) struct ChangedFiles(BTreeMap<ParticipantId, BTreeSet<String>>);

impl ChangedFiles {
    pub(super) fn of(&self, participant: &ParticipantId) -> Vec<String> {
        self.0
            .get(participant)
            .into_iter()
            .flatten()
            .cloned()
            .collect()
    }

    pub(super) fn refresh(&mut self, here: &mut Coordinator<'_>) -> Result<()> {
        let live = here.store.read(|tx| tx.live_sessions())?;
        let mut rows = Vec::new();
        for entry in &live {
            let session = &entry.session;
            if session.binding.is_some()
                && is_ours(session.checkout_root.as_deref(), here.workspace())
            {
                rows.push(SessionRow::new(
                    entry.clone(),
                    Reachability::new(MailRoute::Inbox, ""),
                ));
            }
        }
        // Mail and claims go on even if git's files cannot be read.
        if !rows.is_empty()
            && let Err(error) = here.ledgers.add_changed_files(here.workspace(), &mut rows)
        {
            log::debug!("the changed files are left as they were: {error}");
            return Ok(());
        }
        self.0.clear();
        for row in rows {
            self.0
                .entry(row.participant_id)
                .or_default()
                .extend(row.changed_files);
        }
        self.tell_of_overlaps(here, &live)
    }

    fn tell_of_overlaps(&self, here: &mut Coordinator<'_>, live: &[SessionPresence]) -> Result<()> {
        let (before, found) = here.store.read(|tx| {
            let told = tx
                .db
                .remote::<BTreeSet<Overlap>>(RemoteKind::Overlaps, "")?;
            Ok((told.unwrap_or_default(), self.overlaps(tx, live)?))
        })?;
        // An overlap is remembered until the session's own change is over.
        let mut told = before.clone();
        told.retain(|(own, path, _)| self.0.get(own).is_some_and(|files| files.contains(path)));
        let mut news = BTreeMap::<_, Vec<PathBuf>>::new();
        for overlap in found {
            if told.insert(overlap.clone()) {
                let (own, path, peer) = overlap;
                news.entry((own, peer)).or_default().push(path.into());
            }
        }
        for ((own, peer), paths) in news {
            let text = format!(
                "{peer} has also changed {}, on its own machine. To agree on it, run `acc ask {peer} TEXT`.",
                list_of_files(&paths)
            );
            let author = AuthorId::of(&here.workspace().id, &own);
            here.ledgers.try_notify(author, Key::of(&text), &text)?;
        }
        if told != before {
            here.store
                .write(|tx| tx.db.save_remote(RemoteKind::Overlaps, "", &told))?;
        }
        Ok(())
    }

    fn overlaps(
        &self,
        tx: &Transaction<'_>,
        live: &[SessionPresence],
    ) -> StoreResult<Vec<Overlap>> {
        let mut found = Vec::new();
        if self.0.values().all(BTreeSet::is_empty) {
            return Ok(found);
        }
        for machine in tx.known_machines()? {
            for session in &machine.state.sessions {
                let peer = session.participant.on(&machine.name)?;
                if live
                    .iter()
                    .all(|entry| entry.session.participant_id != peer)
                {
                    continue;
                }
                for (own, files) in &self.0 {
                    for path in session
                        .changed_files
                        .iter()
                        .filter(|it| files.contains(*it))
                    {
                        found.push((own.clone(), path.clone(), peer.clone()));
                    }
                }
            }
        }
        Ok(found)
    }
}

/// Returns whether a session's checkout is of the linked repository. A path that does not exist is a
/// container's, and is taken for it.
fn is_ours(checkout: Option<&str>, workspace: &Workspace) -> bool {
    let Some(top) = checkout.map(Path::new) else {
        return true;
    };
    top == workspace.root || workspace.is_other_worktree(top) || !top.exists()
}
