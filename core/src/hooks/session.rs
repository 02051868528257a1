//! Finds, replaces and ends the `acc` session that a client's conversation is bound to.

use std::path::Path;

use acc_platform::process::Liveness;

use super::attach::{is_open, minimal_workspace};
use super::quiet::Quiet;
use super::{Client, Hook, HookCall, HookEvent};
use crate::delivery::Endpoint;
use crate::delivery::bindings::{self, Binding};
use crate::id::Credentials;
use crate::{Coordinator, Host, ReasonCode, Result, Workspace};

/// A lost binding is restored for at most this many processes that run one conversation.
const MAX_RESTORED_COPIES: u32 = 16;

/// A client session's binding, and the coordinator of the workspace that it is bound in.
pub(super) struct BoundSession<'a> {
    pub(super) binding: Binding,
    pub(super) coordinator: Coordinator<'a>,
    pub(super) quiet: Quiet,
    /// This is true if the session's first directory now belongs to another workspace, as after `git init`.
    has_workspace_changed: bool,
}

impl<'a> Host<'a> {
    /// At a session start or a turn, replaces a session that is closed, whose client has restarted,
    /// or that should move to another workspace. Otherwise it updates the endpoint. Other hook
    /// events change nothing, so a session stays closed after `acc finish` until its next prompt.
    pub(super) fn resume(
        &'a self,
        mut session: BoundSession<'a>,
        call: &HookCall<'_>,
    ) -> Result<BoundSession<'a>> {
        let is_start = matches!(call.hook.event, HookEvent::SessionStart { .. });
        if !is_start && call.hook.event != HookEvent::BeforeTurn {
            return Ok(session);
        }
        // Finding the calling process takes time, so it is done only at a session start.
        let has_restarted = session.binding.liveness() == Liveness::Dead
            || (is_start && is_another_process(&session.binding, call));
        // If the session's directory now belongs to another workspace, new peers will attach there, so
        // the session moves too. It stays if its old store keeps history, which would be left behind.
        let should_move = session.has_workspace_changed
            && !session.coordinator.store.read(|tx| tx.db.has_history())?;
        let is_outdated = has_restarted || should_move;
        if !is_outdated && is_open(&mut session.coordinator, &session.binding)? {
            session.coordinator.store.register_if_unknown();
            self.update_binding(&mut session, call)?;
            self.gather_mail(&mut session, &call.hook.event);
            return Ok(session);
        }
        log::debug!("replacing the session (restarted: {has_restarted}, moved: {should_move})");
        // The old store is closed first, since it cannot be removed while anyone has it open.
        drop(session.coordinator);
        let old = session.binding;
        let cwd = if has_restarted || !old.cwd.is_dir() {
            &call.hook.cwd
        } else {
            &old.cwd
        };
        self.start_session(call, cwd, is_outdated.then_some(&old))
    }

    /// Attaches the conversation in the workspace of `cwd`, and looks for its endpoint.
    pub(super) fn start_session(
        &'a self,
        call: &HookCall<'_>,
        cwd: &Path,
        outdated: Option<&Binding>,
    ) -> Result<BoundSession<'a>> {
        let (binding, coordinator) = self.attach(call, cwd, outdated)?;
        if binding.workspace != coordinator.workspace().id {
            return self.open_bound(binding, call.hook);
        }
        let mut session = BoundSession {
            binding,
            coordinator,
            quiet: Quiet::Unknown,
            has_workspace_changed: false,
        };
        self.update_binding(&mut session, call)?;
        self.gather_mail(&mut session, &call.hook.event);
        Ok(session)
    }

    /// Saves the session's present endpoint in its binding, and that its hooks run, if either is news.
    fn update_binding(&self, session: &mut BoundSession<'a>, call: &HookCall<'_>) -> Result<()> {
        let (waker, binding) = (session.coordinator.waker, &mut session.binding);
        let endpoint = waker.find_endpoint(binding, self.environment, call.payload);
        if endpoint != binding.endpoint || binding.is_retired {
            let updated = Binding {
                endpoint,
                is_retired: false,
                ..binding.clone()
            };
            self.bindings.lock()?.replace(binding, &updated)?;
            *binding = updated;
        }
        Ok(())
    }

    /// Returns the caller's session, unless it has none or its client has left the conversation.
    pub(super) fn find_bound_session(
        &'a self,
        call: &HookCall<'_>,
    ) -> Result<Option<BoundSession<'a>>> {
        match self.find_binding(call)? {
            Some(binding) if !binding.is_cleared => Ok(Some(self.open_bound(binding, call.hook)?)),
            _ => Ok(None),
        }
    }

    /// Returns the binding that the calling process has for its conversation.
    pub(super) fn find_binding(&'a self, call: &HookCall<'_>) -> Result<Option<Binding>> {
        let (adapter, hook) = (call.kind.id, call.hook);
        let is_start = matches!(hook.event, HookEvent::SessionStart { .. });
        let is_end = matches!(hook.event, HookEvent::SessionEnd { .. });
        let key = bindings::key(adapter, &hook.client_session);
        // Finding the calling process takes time, so it is done only where a second process can
        // join or leave the conversation, and once one has joined.
        let first = self.bindings.get(&key)?;
        let is_contested = first.as_ref().is_some_and(|first| first.is_contested);
        if first.is_some() && !is_contested && !is_start && !is_end {
            return Ok(first);
        }
        let client = (call.client)();
        // An end that could be either process's ends neither. Their deaths will be seen.
        if is_end && is_contested && client.process.is_none() {
            return Ok(None);
        }
        match self.bindings.find(adapter, &hook.client_session, &client)? {
            Some(binding) => Ok(Some(binding)),
            None => self.restore_binding(call, client),
        }
    }

    /// Binds the caller again to the session of its process, after the binding was deleted
    /// or damaged. Only ids are taken from the store, and the process must be the caller's own.
    fn restore_binding(&'a self, call: &HookCall<'_>, client: Client) -> Result<Option<Binding>> {
        let (adapter, hook) = (call.kind.id, call.hook);
        let (Some(process), Some(workspace)) = (&client.process, self.try_discover(&hook.cwd))
        else {
            return Ok(None);
        };
        let mut store = self.open_for_hook(workspace).store;
        if !store.database.exists()? {
            return Ok(None);
        }
        let key = bindings::key(adapter, &hook.client_session);
        let Some(session) = store.read(|tx| tx.session_in(&key, process))? else {
            return Ok(None);
        };
        let credentials = Credentials {
            session_id: session.session_id,
            token: session.token,
        };
        let mut binding = call.bind(
            &store,
            &hook.cwd,
            session.participant_id,
            credentials,
            client,
        );
        // The binding of another process in this conversation may have been lost too.
        binding.is_contested = true;
        while Some(binding.key()) != session.binding {
            binding.copy += 1;
            if binding.copy == MAX_RESTORED_COPIES {
                return Ok(None);
            }
        }
        log::debug!("restoring the binding {}", binding.key());
        let locked = self.bindings.lock()?;
        if self.bindings.get(&binding.key())?.is_some() {
            return Ok(None);
        }
        locked.save(&binding)?;
        Ok(Some(binding))
    }

    /// Opens the workspace that a session was bound in. The workspace is looked for from the
    /// session's present directory, which may be another worktree, then from its first directory,
    /// and then among the stores.
    fn open_bound(&'a self, binding: Binding, hook: &Hook) -> Result<BoundSession<'a>> {
        let (session, participant) = (&binding.credentials.session_id, &binding.participant);
        log::debug!("bound to the session {session} of {participant}");
        let discovered = match self.try_discover(&hook.cwd) {
            Some(workspace) if workspace.id == binding.workspace => Some(workspace),
            _ => self.try_discover(&binding.cwd),
        };
        let has_workspace_changed =
            matches!(&discovered, Some(found) if found.id != binding.workspace);
        let workspace = match discovered {
            Some(workspace) if !has_workspace_changed => Some(workspace),
            _ => self.find_workspace_of(&binding.credentials)?,
        };
        let workspace = workspace.unwrap_or_else(|| minimal_workspace(&binding));
        let coordinator = self.open_for_hook(workspace);
        let quiet = match hook.event {
            HookEvent::BeforeTool(_) | HookEvent::AfterTool(_) => {
                Quiet::read(&self.bindings, &binding, &coordinator.store)
            }
            _ => Quiet::Unknown,
        };
        Ok(BoundSession {
            binding,
            coordinator,
            quiet,
            has_workspace_changed,
        })
    }

    /// Returns the workspace of `directory`, unless that is gone or `acc.workspace.json` is invalid.
    pub(super) fn try_discover(&self, directory: &Path) -> Option<Workspace> {
        Workspace::discover(directory, None, self.environment)
            .map(|workspace| self.recognise(workspace))
            .inspect_err(|error| log::debug!("no workspace was found: {error}"))
            .ok()
    }

    /// Removes the binding of a conversation that the client says is over, and closes its session.
    /// If the process is about to start another conversation, the session stays open for that one to
    /// take over, so that no claim or message is lost in between.
    pub(super) fn end_session(&'a self, call: &HookCall<'_>, is_cleared: bool) -> Result<()> {
        // Taking the lock creates the directory, so it is taken only if there is something to remove.
        let Some(found) = self.find_binding(call)? else {
            return Ok(());
        };
        if let Err(error) = self.remove_old_tickets(Some(&found.credentials)) {
            log::debug!("unused tickets stay until the next is issued: {error}");
        }
        let locked = self.bindings.lock()?;
        let binding = match self.bindings.get(&found.key())? {
            Some(binding) if binding.client.process == found.client.process => binding,
            _ => return Ok(()),
        };
        let is_cleared = is_cleared || self.has_waiting_successor(&binding)?;
        if is_cleared && binding.client.process.is_some() && !binding.client.is_shared {
            return locked.save(&Binding {
                is_cleared,
                endpoint: Endpoint::Disabled,
                ..binding
            });
        }
        // The binding goes first, so that the session is not woken even if closing it fails.
        locked.remove(&binding.key())?;
        drop(locked);
        let closed = self.close_bound(&binding);
        if matches!(&closed, Err(error) if error.reason_code == Some(ReasonCode::StoreLocked)) {
            // The binding is put back without its endpoint, so that a repeat of this hook finds it.
            let locked = self.bindings.lock()?;
            if self.bindings.get(&binding.key())?.is_none() {
                locked.save(&Binding {
                    endpoint: Endpoint::Disabled,
                    ..binding
                })?;
            }
        }
        closed
    }
}

/// Returns whether the client session now runs in another process than the one that it was bound in.
fn is_another_process(binding: &Binding, call: &HookCall<'_>) -> bool {
    let process = (call.client)().process;
    process.is_some() && process != binding.client.process
}
