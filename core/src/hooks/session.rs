//! Finds, opens, replaces and closes the `acc` session that a client's conversation is bound to.
//!
//! No daemon watches the clients, so attaching is also when the sessions of dead clients are closed.
//!
//! A *client session* is a conversation as the client knows it. A client's process is *shared* if it serves
//! many. A conversation is *cleared* when the user starts afresh in the same process, as with `/clear`.

use std::cmp::Reverse;
use std::path::Path;

use acc_platform::process::Liveness;

use super::{Client, Hook, HookCall, HookEvent};
use crate::delivery::Endpoint;
use crate::delivery::bindings::{self, Binding, LockedBindings};
use crate::id::{self, BindingKey, ParticipantId};
use crate::rules::NewSession;
use crate::vocabulary::Source;
use crate::{Coordinator, Host, ReasonCode, Result, Workspace, limits};

/// The end of some sessions cannot be noticed, because their process is shared or cannot be seen. Only the
/// newest of their bindings are kept, up to this many, so that the directory cannot grow without limit.
const MAX_UNWATCHED_BINDINGS: usize = 256;
/// A participant's name that the user sets in `ACC_PARTICIPANT` is cut to this many characters.
const MAX_CHOSEN_NAME: usize = 60;

/// A client session's binding, and the coordinator of the workspace that it is bound in.
pub(super) struct BoundSession<'a> {
    pub(super) binding: Binding,
    pub(super) coordinator: Coordinator<'a>,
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
            self.update_endpoint(&mut session, call)?;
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
        self.attach(call, cwd, is_outdated.then_some(&old))
    }

    /// Opens a session in the workspace of `cwd` and binds the client session to it, or uses the one that
    /// another hook has just opened. `outdated` is a binding being replaced, whose session is never reused.
    pub(super) fn attach(
        &'a self,
        call: &HookCall<'_>,
        cwd: &Path,
        outdated: Option<&Binding>,
    ) -> Result<BoundSession<'a>> {
        // The client's id goes into the binding. Its length is limited, as every attach reads all bindings.
        limits::check_line("session_id", &call.hook.client_session, limits::MAX_LINE)?;
        let mut coordinator = self.open_for_hook(Workspace::discover(cwd, None, self.environment)?);
        let client = (call.client)();
        let key = bindings::key(call.kind.id, &call.hook.client_session);

        let mut ended_elsewhere = Vec::new();
        let binding = coordinator.batch(|here| {
            // One lock covers the bindings of all workspaces. It is taken only after this store's write
            // lock, so that waiting for a busy store does not keep sessions from attaching elsewhere.
            let locked = self.bindings.lock()?;
            let current = self.bindings.get(&key)?;
            if let Some(current) = &current
                && self.is_reusable(current, outdated, here)?
            {
                return Ok(current.clone());
            }
            let (mut ended, predecessor) = self.remove_ended_bindings(&locked, call, &client)?;
            ended.extend(current.iter().chain(&predecessor).cloned());
            for binding in ended {
                if binding.workspace == here.workspace().id {
                    close_bound(here, &binding)?;
                } else {
                    ended_elsewhere.push(binding);
                }
            }
            let participant = self.choose_participant(call, &client, current.or(predecessor));
            open_and_bind(here, &locked, call, cwd, client, participant)
        })?;

        for ended in ended_elsewhere {
            // A failure in another workspace must not keep this session from attaching.
            let mut elsewhere = self.open_for_hook(minimal_workspace(&ended));
            if let Err(error) = close_bound(&mut elsewhere, &ended) {
                log::debug!("cannot close {}: {error}", ended.credentials.session_id);
            }
        }
        if binding.workspace != coordinator.workspace().id {
            return self.open_bound(binding, call.hook);
        }
        let mut session = BoundSession {
            binding,
            coordinator,
            has_workspace_changed: false,
        };
        self.update_endpoint(&mut session, call)?;
        Ok(session)
    }

    /// Returns whether a binding has an open session, other than the `outdated` one.
    fn is_reusable(
        &'a self,
        binding: &Binding,
        outdated: Option<&Binding>,
        here: &mut Coordinator<'a>,
    ) -> Result<bool> {
        if binding.is_cleared || outdated.is_some_and(|old| old.credentials == binding.credentials)
        {
            Ok(false)
        } else if binding.workspace == here.workspace().id {
            is_open(here, binding)
        } else {
            is_open(&mut self.open_for_hook(minimal_workspace(binding)), binding)
        }
    }

    /// Removes the bindings that are no longer needed. Returns those whose sessions have ended and,
    /// separately, the caller's predecessor: the session that its process had before a `/clear`.
    fn remove_ended_bindings(
        &self,
        locked: &LockedBindings<'_>,
        call: &HookCall<'_>,
        client: &Client,
    ) -> Result<(Vec<Binding>, Option<Binding>)> {
        let is_successor = call.hook.event == HookEvent::SessionStart { is_successor: true };
        let has_own_process = client.process.is_some() && !client.is_shared;
        let (mut ended, mut unwatched) = (Vec::new(), Vec::new());
        let mut predecessor = None;
        for binding in self.bindings.readable()? {
            let is_same_client = has_own_process
                && binding.client.process == client.process
                && binding.adapter == call.kind.id;
            if is_same_client && (binding.is_cleared || is_successor) {
                ended.extend(predecessor.replace(binding));
                continue;
            }
            match binding.liveness() {
                Liveness::Alive if !binding.client.is_shared => {}
                Liveness::Dead => ended.push(binding),
                Liveness::Alive | Liveness::Unknown => unwatched.push(binding),
            }
        }
        unwatched.sort_by_key(|binding| Reverse(binding.bound_at));
        let surplus = unwatched.iter().skip(MAX_UNWATCHED_BINDINGS);
        for binding in surplus.chain(&ended).chain(&predecessor) {
            locked.remove(&binding.key())?;
        }
        Ok((ended, predecessor))
    }

    /// Names a new session's participant. `ACC_PARTICIPANT` comes first, then the participant of
    /// the `earlier` session that it replaces, and then a name made from the client's session id.
    fn choose_participant(
        &self,
        call: &HookCall<'_>,
        client: &Client,
        earlier: Option<Binding>,
    ) -> ParticipantId {
        // The environment of a shared process may belong to some other session.
        if !client.is_shared
            && let Some(name) = self.environment.text("ACC_PARTICIPANT")
        {
            match participant_from_name(name) {
                Ok(participant) => return participant,
                Err(error) => log::debug!("ignoring `ACC_PARTICIPANT`: {error}"),
            }
        }
        if let Some(earlier) = earlier {
            return earlier.participant;
        }
        let suffix = id::fingerprint(&call.hook.client_session, 6);
        id::composed(format!("{}-{suffix}", call.kind.id))
    }

    fn update_endpoint(&self, session: &mut BoundSession<'a>, call: &HookCall<'_>) -> Result<()> {
        let (waker, binding) = (session.coordinator.waker, &mut session.binding);
        let endpoint = waker.find_endpoint(binding, self.environment, call.payload);
        if endpoint != binding.endpoint {
            let locked = self.bindings.lock()?;
            locked.set_endpoint(binding, endpoint.clone())?;
            binding.endpoint = endpoint;
        }
        Ok(())
    }

    /// Returns the session whose binding is named `key`, if any, unless its conversation was cleared.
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

    /// Opens the workspace that a session was bound in. The search starts from the session's present
    /// directory, which may be another worktree, then tries its first directory, and then the stores.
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
        Ok(BoundSession {
            binding,
            coordinator,
            has_workspace_changed,
        })
    }

    /// Returns the workspace of `directory`, unless that is gone or `acc.workspace.json` is invalid.
    pub(super) fn try_discover(&self, directory: &Path) -> Option<Workspace> {
        Workspace::discover(directory, None, self.environment)
            .inspect_err(|error| log::debug!("no workspace was found: {error}"))
            .ok()
    }

    /// Opens a workspace whose writes go ahead of waiting commands, because a hook has little time.
    fn open_for_hook(&'a self, workspace: Workspace) -> Coordinator<'a> {
        let mut coordinator = self.open(workspace);
        coordinator.store.database.is_urgent = true;
        coordinator
    }

    /// Removes the binding of a session that the client says is over, and closes the session.
    pub(super) fn end_session(&'a self, key: &BindingKey, is_cleared: bool) -> Result<()> {
        // Taking the lock creates the bindings' directory, so it is taken only to remove a binding.
        if self.bindings.get(key)?.is_none() {
            return Ok(());
        }
        let locked = self.bindings.lock()?;
        let Some(binding) = self.bindings.get(key)? else {
            return Ok(());
        };
        // The binding changes first, so that the session is not woken even if closing it fails.
        if is_cleared && binding.client.process.is_some() && !binding.client.is_shared {
            locked.save(&Binding {
                is_cleared,
                endpoint: Endpoint::Disabled,
                ..binding.clone()
            })?;
        } else {
            locked.remove(key)?;
        }
        drop(locked);
        let mut coordinator = self.open_for_hook(minimal_workspace(&binding));
        close_bound(&mut coordinator, &binding)
    }
}

/// Opens a session for the calling client, and saves and returns its binding.
fn open_and_bind(
    coordinator: &mut Coordinator<'_>,
    locked: &LockedBindings<'_>,
    call: &HookCall<'_>,
    cwd: &Path,
    client: Client,
    participant: ParticipantId,
) -> Result<Binding> {
    let store = &mut coordinator.store;
    let mut session = NewSession::new(store, participant.clone(), call.kind.id);
    let binding = Binding {
        adapter: call.kind.id.to_owned(),
        client_session: call.hook.client_session.clone(),
        cwd: cwd.to_owned(),
        workspace: store.workspace.id.clone(),
        participant,
        credentials: session.credentials.clone(),
        client: client.clone(),
        endpoint: Endpoint::Disabled,
        is_cleared: false,
        bound_at: store.world.now(),
    };
    session.client = client;
    session.binding = Some(binding.key());
    // The binding is saved first. After a crash, a binding without a session is replaced at the
    // next turn, whereas a session without a binding could never be closed.
    locked.save(&binding)?;
    store.write(|tx| tx.open_session(session))?;
    Ok(binding)
}

/// Returns whether the client session now runs in another process than the one that it was bound in.
fn is_another_process(binding: &Binding, call: &HookCall<'_>) -> bool {
    let process = (call.client)().process;
    process.is_some() && process != binding.client.process
}

/// Turns a name into an id, with a dash in place of each run of characters that an id cannot have.
fn participant_from_name(name: &str) -> Result<ParticipantId> {
    let words: Vec<_> = name
        .split(|character| !id::is_portable_character(character))
        .filter(|word| !word.is_empty())
        .collect();
    let name: String = words.join("-").chars().take(MAX_CHOSEN_NAME).collect();
    let name = name.trim_start_matches(['.', '_', '-']);
    ParticipantId::parse(name.trim_end_matches('.'))
}

fn is_open(coordinator: &mut Coordinator<'_>, binding: &Binding) -> Result<bool> {
    let store = &mut coordinator.store;
    let session = store.read(|tx| tx.find_open_session(&binding.credentials))?;
    Ok(session.is_some())
}

/// Closes a binding's session, unless `acc finish` or `acc detach` has closed it already.
fn close_bound(coordinator: &mut Coordinator<'_>, binding: &Binding) -> Result<()> {
    match coordinator.detach(&binding.credentials) {
        Err(error) if error.reason_code == Some(ReasonCode::SessionEnded) => Ok(()),
        result => result,
    }
}

/// Describes a binding's workspace just well enough to open its store, without reading any file.
fn minimal_workspace(binding: &Binding) -> Workspace {
    let (id, root) = (binding.workspace.clone(), binding.cwd.clone());
    Workspace::from_record(id, Source::Directory, root)
}
