//! Opens a session for a conversation that has none, and binds the two.
//!
//! No daemon watches the clients, so attaching is also when the sessions of dead clients are closed.

use std::path::{Path, PathBuf};

use acc_platform::process::Liveness;

use super::arrival::Arrival;
use super::{Client, HookCall};
use crate::delivery::Endpoint;
use crate::delivery::bindings::{Binding, LockedBindings};
use crate::id::{Credentials, ParticipantId};
use crate::rules::{NewSession, WorkspaceStore};
use crate::vocabulary::Source;
use crate::{Coordinator, Host, Result, Workspace, limits};

impl<'a> Host<'a> {
    /// Opens a session in the workspace of `cwd`, and binds the conversation to it. If another
    /// hook has just done so, its binding is returned instead, unless that is the `outdated` one.
    pub(super) fn attach(
        &'a self,
        call: &HookCall<'_>,
        cwd: &Path,
        outdated: Option<&Binding>,
    ) -> Result<(Binding, Coordinator<'a>)> {
        let conversation = &call.hook.client_session;
        // Every session that attaches later reads this binding, so it must stay small.
        limits::check_line("session_id", conversation, limits::MAX_LINE)?;
        let mut arrival = Arrival::new(call);
        let cwd = self.predecessor_cwd(&arrival)?.unwrap_or(cwd.to_owned());
        let workspace = Workspace::discover(&cwd, None, self.environment)?;
        let mut coordinator = self.open_for_hook(workspace);

        let binding = coordinator.batch(|here| {
            // All workspaces share the bindings. They are locked only once this store is, so that
            // waiting for a busy store does not keep sessions from attaching to other workspaces.
            let locked = self.bindings.lock()?;
            let client = &arrival.client;
            arrival.own = self.bindings.find(call.kind.id, conversation, client)?;
            if let Some(own) = &arrival.own
                && outdated.is_none_or(|old| old.credentials != own.credentials)
                && self.is_reusable(own, here)?
            {
                return Ok(own.clone());
            }
            arrival.sort(self.bindings.readable()?, &locked)?;
            here.store.read(|tx| arrival.consult(tx))?;
            self.open_and_bind(&mut here.store, &locked, &arrival, &cwd)
        })?;

        // These go only after the commit, so that a hook which is killed before it leaves a
        // predecessor for the next one to find.
        self.remove_ended(&arrival.ended, &binding)?;
        if let Some(replaced) = &arrival.replaced
            && replaced.participant == binding.participant
        {
            coordinator.retake_claims(&binding.credentials, &replaced.session)?;
        }
        Ok((binding, coordinator))
    }

    /// Returns where a predecessor began, if that is still its workspace. A successor stays where
    /// its mail is, even if the client has changed directory since.
    fn predecessor_cwd(&self, arrival: &Arrival<'_>) -> Result<Option<PathBuf>> {
        if !arrival.can_succeed() {
            return Ok(None);
        }
        let mut bindings = self.bindings.readable()?;
        bindings.retain(|binding| arrival.has_left(binding));
        let Some(newest) = bindings.into_iter().max_by_key(|binding| binding.bound_at) else {
            return Ok(None);
        };
        match self.try_discover(&newest.cwd) {
            Some(workspace) if workspace.id == newest.workspace => Ok(Some(newest.cwd)),
            _ => Ok(None),
        }
    }

    /// Returns whether a binding's client is still in its conversation, with an open session.
    fn is_reusable(&'a self, binding: &Binding, here: &mut Coordinator<'a>) -> Result<bool> {
        if binding.is_cleared || binding.liveness() == Liveness::Dead {
            Ok(false)
        } else if binding.workspace == here.workspace().id {
            is_open(here, binding)
        } else {
            is_open(&mut self.open_for_hook(minimal_workspace(binding)), binding)
        }
    }

    /// Closes the sessions that have ended here, opens one for the caller, and saves its binding.
    fn open_and_bind(
        &self,
        store: &mut WorkspaceStore<'_>,
        locked: &LockedBindings<'_>,
        arrival: &Arrival<'_>,
        cwd: &Path,
    ) -> Result<Binding> {
        let participant =
            store.read(|tx| arrival.participant(tx, self.environment, &self.ledgers()))?;
        let (call, client) = (arrival.call, &arrival.client);
        let mut session = NewSession::new(store, participant.clone(), call.kind.id);
        let credentials = session.credentials.clone();
        let mut binding = call.bind(store, cwd, participant, credentials, client.clone());
        arrival.share_conversation(&mut binding, locked)?;
        session.client = client.clone();
        session.binding = Some(binding.key());
        // The binding is saved first. After a crash, a binding without a session is replaced at the
        // next turn, whereas a session without a binding could never be closed.
        locked.save(&binding)?;
        store.write(|tx| {
            let mut claims = Vec::new();
            for ended in &arrival.ended {
                if ended.workspace != binding.workspace {
                    continue;
                }
                if ended.participant == binding.participant && ended.runs_in(client) {
                    claims.extend(tx.take_claims(&ended.credentials.session_id)?);
                }
                tx.leave_conversation(&ended.credentials)?;
            }
            tx.open_conversation(&binding.conversation(), session)?;
            tx.inherit_claims(&binding.credentials.session_id, claims)
        })?;
        Ok(binding)
    }

    /// Removes the `ended` bindings, and closes their sessions in other workspaces than the `new` one's.
    fn remove_ended(&'a self, ended: &[Binding], new: &Binding) -> Result<()> {
        if ended.is_empty() {
            return Ok(());
        }
        let locked = self.bindings.lock()?;
        for binding in ended {
            locked.remove_if_unchanged(binding)?;
        }
        drop(locked);
        for binding in ended {
            // A failure in another workspace must not keep this session from attaching.
            if binding.workspace != new.workspace
                && let Err(error) = self.close_bound(binding)
            {
                log::debug!("cannot close {}: {error}", binding.credentials.session_id);
            }
        }
        Ok(())
    }

    /// Opens a workspace whose writes go ahead of waiting commands, because a hook has little time.
    pub(super) fn open_for_hook(&'a self, workspace: Workspace) -> Coordinator<'a> {
        let mut coordinator = self.open(workspace);
        coordinator.store.database.is_urgent = true;
        coordinator
    }

    /// Ends a binding's conversation in its workspace, and removes the store if nothing is left in it.
    pub(super) fn close_bound(&'a self, binding: &Binding) -> Result<()> {
        let mut store = self.open_for_hook(minimal_workspace(binding)).store;
        if store.database.exists()? {
            store.write(|tx| tx.leave_conversation(&binding.credentials))?;
            store.remove_if_unused();
        }
        Ok(())
    }
}

impl HookCall<'_> {
    /// Describes a first binding of the calling conversation, which has no endpoint yet.
    pub(super) fn bind(
        &self,
        store: &WorkspaceStore<'_>,
        cwd: &Path,
        participant: ParticipantId,
        credentials: Credentials,
        client: Client,
    ) -> Binding {
        Binding {
            adapter: self.kind.id.to_owned(),
            client_session: self.hook.client_session.clone(),
            cwd: cwd.to_owned(),
            workspace: store.workspace.id.clone(),
            participant,
            credentials,
            client,
            endpoint: Endpoint::Disabled,
            is_cleared: false,
            bound_at: store.world.now(),
            copy: 0,
            is_contested: false,
            is_retired: false,
            followed_at: None,
        }
    }
}

pub(super) fn is_open(coordinator: &mut Coordinator<'_>, binding: &Binding) -> Result<bool> {
    let store = &mut coordinator.store;
    let session = store.read(|tx| tx.find_open_session(&binding.credentials))?;
    Ok(session.is_some())
}

/// Describes a binding's workspace just well enough to open its store, without reading any file.
pub(super) fn minimal_workspace(binding: &Binding) -> Workspace {
    let (id, root) = (binding.workspace.clone(), binding.cwd.clone());
    Workspace::from_record(id, Source::Directory, root)
}
