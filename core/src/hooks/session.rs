//! Finds the `acc` session that a client session is bound to, and closes it when the client is done.

use std::path::Path;

use super::Hook;
use crate::delivery::Endpoint;
use crate::delivery::bindings::Binding;
use crate::id::BindingKey;
use crate::vocabulary::Source;
use crate::{Coordinator, Host, ReasonCode, Result, Workspace};

/// A client session's binding, and the coordinator of the workspace that it is bound in.
pub(super) struct BoundSession<'a> {
    pub(super) binding: Binding,
    pub(super) coordinator: Coordinator<'a>,
    /// The directory that the session started in now belongs to another workspace, as after `git init`.
    pub(super) has_workspace_changed: bool,
}

impl<'a> Host<'a> {
    /// Returns the session under `key`, unless it has no binding or its conversation was cleared.
    pub(super) fn find_bound_session(
        &'a self,
        key: &BindingKey,
        hook: &Hook,
    ) -> Result<Option<BoundSession<'a>>> {
        match self.bindings.get(key)? {
            Some(binding) if !binding.is_cleared => Ok(Some(self.open_bound(binding, hook)?)),
            _ => Ok(None),
        }
    }

    /// Opens the workspace that a session was bound in. It is looked for in the session's present
    /// directory, which may be another worktree, then in its first directory, and then in the store.
    pub(super) fn open_bound(&'a self, binding: Binding, hook: &Hook) -> Result<BoundSession<'a>> {
        let (session, participant) = (&binding.credentials.session_id, &binding.participant);
        log::debug!(
            "bound to {session} of {participant} in {}",
            binding.workspace
        );
        let discovered = match self.try_discover(&hook.cwd) {
            Some(workspace) if workspace.id == binding.workspace => Some(workspace),
            _ => self.try_discover(&binding.cwd),
        };
        let has_workspace_changed =
            matches!(&discovered, Some(found) if found.id != binding.workspace);
        let workspace = match discovered {
            Some(workspace) if !has_workspace_changed => workspace,
            _ => self
                .find_workspace_of(&binding.credentials)?
                .unwrap_or_else(|| minimal_workspace(&binding)),
        };
        let coordinator = self.open_for_hook(workspace);
        Ok(BoundSession {
            binding,
            coordinator,
            has_workspace_changed,
        })
    }

    /// Returns the workspace of `directory`, or `None` if it is gone or its config is broken.
    pub(super) fn try_discover(&self, directory: &Path) -> Option<Workspace> {
        Workspace::discover(directory, None, self.environment)
            .inspect_err(|error| log::debug!("no workspace was found: {error}"))
            .ok()
    }

    /// Opens a workspace whose writes go ahead of waiting commands, because a hook has little time.
    pub(super) fn open_for_hook(&'a self, workspace: Workspace) -> Coordinator<'a> {
        let mut coordinator = self.open(workspace);
        coordinator.store.database.is_urgent = true;
        coordinator
    }

    /// Removes the binding of a session that the client says is over, and closes the session.
    pub(super) fn end_session(&'a self, key: &BindingKey, is_cleared: bool) -> Result<()> {
        // Taking the lock creates the directory, so it is taken only if there is something to remove.
        if self.bindings.get(key)?.is_none() {
            return Ok(());
        }
        let locked = self.bindings.lock()?;
        let Some(binding) = self.bindings.get(key)? else {
            return Ok(());
        };
        // The binding changes first, so that the session is not woken even if closing it fails.
        if is_cleared && binding.client.process.is_some() && !binding.client.is_shared {
            log::debug!(
                "keeping {} for the next session in this process",
                binding.participant
            );
            locked.save(&Binding {
                is_cleared,
                endpoint: Endpoint::Disabled,
                ..binding.clone()
            })?;
        } else {
            locked.remove(key)?;
        }
        drop(locked);
        close_bound(
            &mut self.open_for_hook(minimal_workspace(&binding)),
            &binding,
        )
    }
}

/// Returns whether a binding's session is still open in the workspace of `coordinator`.
pub(super) fn is_open(coordinator: &mut Coordinator<'_>, binding: &Binding) -> Result<bool> {
    let store = &mut coordinator.store;
    let session = store.read(|tx| tx.find_open_session(&binding.credentials))?;
    Ok(session.is_some())
}

/// Closes a binding's session, unless `acc finish` or `acc detach` has closed it already.
pub(super) fn close_bound(coordinator: &mut Coordinator<'_>, binding: &Binding) -> Result<()> {
    match coordinator.detach(&binding.credentials) {
        Err(error) if error.reason_code == Some(ReasonCode::SessionEnded) => Ok(()),
        result => result,
    }
}

/// Describes a binding's workspace just well enough to open its store, without reading any file.
pub(super) fn minimal_workspace(binding: &Binding) -> Workspace {
    let (id, root) = (binding.workspace.clone(), binding.cwd.clone());
    Workspace::from_record(id, Source::Directory, root)
}
