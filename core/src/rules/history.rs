//! Records events, and decides when a workspace starts to keep them.
//!
//! Most sessions never meet a peer, and such a session must leave nothing behind. So a new
//! workspace keeps no history: it records no events, it deletes a session that closes, and its
//! store is removed when the last session has ended.
//!
//! History starts, and never stops again, with a second live session or with the first claim or
//! message. The protocol calls the workspace *materialised* from then on.

use super::{Transaction, WorkspaceStore};
use crate::events::{HistoryStart, IntentPublished, Payload, SessionOpened};
use crate::id::{self, SessionId};
use crate::records::Session;
use crate::store::{Db, StoreResult};

impl Transaction<'_> {
    /// Returns whether the workspace has started to keep history.
    pub(crate) fn has_history(&self) -> StoreResult<bool> {
        self.db.has_history()
    }

    /// Appends an event to the log, unless the workspace keeps no history yet.
    pub(crate) fn record_event(&self, actor: &SessionId, payload: &Payload) -> StoreResult<()> {
        if !self.has_history()? {
            return Ok(());
        }
        let id = id::generate("event", self.world);
        self.db.insert_event(&id, actor, self.now, payload)
    }

    /// Starts history if more than one session is live.
    pub(super) fn start_history_if_not_alone(&self, actor: &SessionId) -> StoreResult<()> {
        if !self.has_history()? && self.live_sessions()?.len() > 1 {
            self.start_history(actor, HistoryStart::SecondLiveSession)?;
        }
        Ok(())
    }

    /// Starts history, unless it has started already. The sessions and intents that exist get
    /// their events now, so that a reader of the log learns of them.
    pub(super) fn start_history(&self, actor: &SessionId, reason: HistoryStart) -> StoreResult<()> {
        if self.has_history()? {
            return Ok(());
        }
        log::debug!("the workspace starts to keep history: {reason:?}");
        self.db.start_history()?;
        self.record_event(actor, &Payload::WorkspaceMaterialised(reason))?;
        for session in self.db.all_sessions()? {
            let id = &session.session_id;
            let opened = SessionOpened::BeforeHistory {
                session_id: id.clone(),
            };
            self.record_event(id, &Payload::SessionOpened(opened))?;
            if session.work.is_some() {
                let published = IntentPublished::BeforeHistory {
                    session_id: id.clone(),
                };
                self.record_event(id, &Payload::IntentPublished(published))?;
            }
        }
        Ok(())
    }

    /// Deletes a closing session if the workspace keeps no history, and returns whether it did.
    pub(super) fn delete_if_no_history(&self, session: &Session) -> StoreResult<bool> {
        if self.has_history()? {
            return Ok(false);
        }
        self.db.delete_lone_session(session)?;
        Ok(true)
    }
}

impl WorkspaceStore<'_> {
    /// Removes the store from the disk if it has no history and all of its sessions have ended.
    pub(crate) fn remove_if_unused(&mut self) {
        if let Err(error) = self.database.remove_if(is_unused) {
            log::debug!("an unused store may stay behind: {error}");
        }
    }
}

fn is_unused(db: &Db<'_>) -> StoreResult<bool> {
    Ok(!db.has_history()? && db.all_sessions()?.iter().all(Session::has_ended))
}
