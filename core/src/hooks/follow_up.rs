//! Describes and does the slow work that a hook leaves until its client has stopped waiting.

use std::path::PathBuf;

use crate::changes::conflicts::Check;
use crate::id::Credentials;
use crate::{Host, Result, Workspace};

/// Lists the work that a hook leaves for [`Host::survey_and_merge`] and [`Host::record_postponed_heartbeat`].
#[derive(Debug, Default)]
pub struct FollowUp {
    /// This session's heartbeat is to be recorded in this workspace.
    pub(super) heartbeat: Option<(Credentials, Workspace)>,
    /// The checkouts with these tops are to be surveyed.
    pub(super) roots: Vec<PathBuf>,
    /// A session has started, so they are surveyed even if no call awaits that.
    pub(super) is_start: bool,
    /// The worktrees of these repositories are then to be merged.
    pub(super) checks: Vec<Check>,
    /// The hook went on without a copy or a notice. The caller records this as its failure.
    pub failure: Option<crate::Error>,
}

impl FollowUp {
    /// Returns whether there is nothing to do.
    pub fn is_empty(&self) -> bool {
        self.heartbeat.is_none() && self.roots.is_empty() && self.checks.is_empty()
    }
}

impl<'a> Host<'a> {
    /// Records the heartbeat that a hook has left, unless the session has ended or another hook was quicker.
    pub fn record_postponed_heartbeat(&'a self, work: &FollowUp) -> Result<()> {
        let Some((credentials, workspace)) = &work.heartbeat else {
            return Ok(());
        };
        let mut store = self.open_for_hook(workspace.clone()).store;
        if !store.database.exists()? {
            return Ok(());
        }
        store.write(|tx| {
            if let Some(session) = tx.find_open_session(credentials)?
                && tx.is_heartbeat_due(&session)
            {
                tx.record_heartbeat(session)?;
            }
            Ok(())
        })
    }

    /// Does the surveys and merges that a hook has left. They may take seconds in a large repository.
    pub fn survey_and_merge(&self, work: &FollowUp) -> Result<()> {
        let ledgers = self.ledgers();
        for root in &work.roots {
            ledgers.survey_in_background(root, work.is_start)?;
        }
        for check in &work.checks {
            ledgers.check_in_background(check)?;
        }
        if work.is_start {
            ledgers.remove_abandoned()?;
        }
        Ok(())
    }
}
