//! Opens an `acc` session for a client session, and replaces one that has ended or is out of date.
//!
//! No daemon watches the clients, so attaching is also when the sessions of dead clients are closed.

use std::cmp::Reverse;
use std::path::Path;

use acc_platform::process::Liveness;

use super::session::{BoundSession, close_bound, is_open, minimal_workspace};
use super::{Client, HookCall, HookEvent};
use crate::delivery::Endpoint;
use crate::delivery::bindings::{self, Binding, LockedBindings};
use crate::id::{self, ParticipantId};
use crate::rules::NewSession;
use crate::{Coordinator, Host, Result, Workspace, limits};

/// Some sessions cannot be seen to die, because their process is hidden or serves many sessions.
/// Only this many of their bindings are kept, so that the directory cannot grow without limit.
const MAX_UNWATCHED_BINDINGS: usize = 256;
/// A name from `ACC_PARTICIPANT` is cut to this many characters.
const MAX_CHOSEN_NAME: usize = 60;

impl<'a> Host<'a> {
    /// At a session start or a turn, replaces a session that is closed or out of date, and otherwise
    /// updates its endpoint. Other events change nothing, so a session stays closed after
    /// `acc finish` until its next prompt.
    pub(super) fn resume(
        &'a self,
        mut session: BoundSession<'a>,
        call: &HookCall<'_>,
    ) -> Result<BoundSession<'a>> {
        let event = &call.hook.event;
        if !matches!(
            event,
            HookEvent::SessionStart { .. } | HookEvent::BeforeTurn
        ) {
            return Ok(session);
        }
        let has_restarted = has_client_restarted(&session.binding, call);
        // A session follows its directory into a new workspace, where its peers will look for it,
        // but only if it would leave no history behind.
        let should_move = session.has_workspace_changed
            && !session.coordinator.store.read(|tx| tx.has_history())?;
        if has_restarted {
            log::debug!("replacing the session, because its client has restarted");
        } else if should_move {
            log::debug!("replacing the session, because its directory is in another workspace now");
        } else if is_open(&mut session.coordinator, &session.binding)? {
            return self.update_endpoint(session, call);
        } else {
            log::debug!("replacing the session, because it has been closed");
        }
        // The old store is closed first, since it cannot be removed while anyone has it open.
        drop(session.coordinator);
        let old = session.binding;
        let cwd = if has_restarted || !old.cwd.is_dir() {
            &call.hook.cwd
        } else {
            &old.cwd
        };
        self.attach(call, cwd, (has_restarted || should_move).then_some(&old))
    }

    /// Opens a session in the workspace of `cwd`, and binds the client session to it. If another
    /// hook has just done so, its session is used instead, unless that is the `outdated` one.
    pub(super) fn attach(
        &'a self,
        call: &HookCall<'_>,
        cwd: &Path,
        outdated: Option<&Binding>,
    ) -> Result<BoundSession<'a>> {
        // Every session that attaches later reads this binding, so it must stay small.
        limits::check_line("session_id", &call.hook.client_session, limits::MAX_LINE)?;
        let mut coordinator = self.open_for_hook(Workspace::discover(cwd, None, self.environment)?);
        let client = (call.client)();
        let key = bindings::key(call.kind.id, &call.hook.client_session);

        let mut ended_elsewhere = Vec::new();
        let binding = coordinator.batch(|here| {
            // All workspaces share the bindings. They are locked only once this store is, so that
            // waiting for a busy store does not keep sessions from attaching to other workspaces.
            let locked = self.bindings.lock()?;
            let current = self.bindings.get(&key)?;
            if let Some(current) = &current
                && self.is_reusable(current, outdated, here)?
            {
                log::debug!("another hook has just attached this client session");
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
        let session = BoundSession {
            binding,
            coordinator,
            has_workspace_changed: false,
        };
        self.update_endpoint(session, call)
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
        let mut ended = Vec::new();
        let mut predecessor = None;
        let mut unwatched = Vec::new();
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
            log::debug!("removing the old binding {}", binding.key());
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

    /// Saves the session's present endpoint in its binding, if it has changed.
    fn update_endpoint(
        &self,
        mut session: BoundSession<'a>,
        call: &HookCall<'_>,
    ) -> Result<BoundSession<'a>> {
        let (waker, binding) = (session.coordinator.waker, &mut session.binding);
        let endpoint = waker.find_endpoint(binding, self.environment, call.payload);
        if endpoint != binding.endpoint {
            let locked = self.bindings.lock()?;
            locked.set_endpoint(binding, endpoint.clone())?;
            binding.endpoint = endpoint;
        }
        Ok(session)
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
fn has_client_restarted(binding: &Binding, call: &HookCall<'_>) -> bool {
    if binding.liveness() == Liveness::Dead {
        return true;
    }
    // Finding the calling process takes time, so it is done only at a session start.
    if !matches!(call.hook.event, HookEvent::SessionStart { .. }) {
        return false;
    }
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
