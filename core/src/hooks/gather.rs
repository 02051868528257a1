//! Brings a conversation the mail that waits for the other participants that it has been.
//!
//! A conversation is another participant in each workspace where it is resumed, and in each terminal
//! that runs it at the same time. Once such a participant has stopped running, nobody else will read its mail.

use std::cmp::Reverse;
use std::time::Duration;

use acc_platform::Deadline;

use super::session::BoundSession;
use super::{HookEvent, Start};
use crate::id::WorkspaceId;
use crate::model::trace;
use crate::store::Store;
use crate::{Host, Result};

/// The search of other workspaces ends after this time, so that the hook can still answer.
const SEARCH_TIME: Duration = Duration::from_millis(700);
/// A busy store is waited for no longer than this.
const STORE_WAIT: Duration = Duration::from_millis(200);

impl<'a> Host<'a> {
    /// Looks in the session's own workspace at each turn, and in the others when it is resumed. Mail
    /// that cannot be moved now stays where it is until the next time, so a failure is only logged.
    pub(super) fn gather_mail(&self, session: &mut BoundSession<'a>, event: &HookEvent) {
        let gathered = match event {
            HookEvent::BeforeTurn => session.gather_from(&session.binding.workspace.clone()),
            HookEvent::SessionStart(Start::Resumed) => self.gather_from_others(session),
            _ => Ok(()),
        };
        if let Err(error) = gathered {
            log::debug!("the conversation's other mail was not gathered: {error}");
        }
    }

    fn gather_from_others(&self, session: &mut BoundSession<'a>) -> Result<()> {
        let deadline = Deadline::after(SEARCH_TIME);
        let mut others = self.workspace_ids()?;
        others.retain(|id| *id != session.binding.workspace);
        // The stores that changed last come first. One whose time cannot be read comes last.
        others.sort_by_cached_key(|id| {
            let metadata = Store::new(&self.workspaces, id).file().symlink_metadata();
            Reverse(metadata.and_then(|metadata| metadata.modified()).ok())
        });
        for id in others.iter().take_while(|_| !deadline.has_passed()) {
            if let Err(error) = trace::aside(STORE_WAIT, || session.gather_from(id)) {
                log::debug!("no mail was gathered from {id}: {error}");
            }
        }
        Ok(())
    }
}

impl BoundSession<'_> {
    fn gather_from(&mut self, workspace: &WorkspaceId) -> Result<()> {
        let (key, participant) = (self.binding.conversation(), &self.binding.participant);
        self.coordinator.move_mail(&key, workspace, participant)
    }
}
