//! Opens a session for a conversation that has none, and binds the two.
//!
//! No daemon watches the clients, so attaching is also when the sessions of dead clients are closed.

use std::cmp::Reverse;
use std::path::Path;

use acc_platform::process::Liveness;

use super::{Client, HookCall, HookEvent};
use crate::delivery::Endpoint;
use crate::delivery::bindings::{self, Binding, LockedBindings};
use crate::id::{self, ParticipantId};
use crate::records::Session;
use crate::rules::{NewSession, Newcomer, Transaction};
use crate::store::StoreResult;
use crate::vocabulary::{Presence, Source};
use crate::{Coordinator, Host, Result, Timestamp, Workspace, limits};

/// Some sessions cannot be seen to die, because their process is hidden or serves many sessions.
/// Only this many of their bindings are kept, so that the directory cannot grow without limit.
const MAX_UNWATCHED_BINDINGS: usize = 256;
/// A name from `ACC_PARTICIPANT` is cut to this many characters.
const MAX_CHOSEN_NAME: usize = 60;

/// All bindings, sorted by what they mean to a client that is attaching.
#[derive(Default)]
struct Neighbours {
    /// The conversation's own binding, which is about to be replaced.
    own: Option<Binding>,
    /// The conversation that the client's process has left for this one.
    predecessor: Option<Binding>,
    /// The bindings whose sessions are over, which include those two.
    ended: Vec<Binding>,
    /// The bindings whose clients are, or may be, still running.
    running: Vec<Binding>,
    /// The sessions in this workspace whose clients run, but whose bindings were lost.
    unbound: Vec<Session>,
}

impl<'a> Host<'a> {
    /// Opens a session in the workspace of `cwd`, and binds the conversation to it. If another
    /// hook has just done so, its binding is returned instead, unless that is the `outdated` one.
    pub(super) fn attach(
        &'a self,
        call: &HookCall<'_>,
        cwd: &Path,
        outdated: Option<&Binding>,
    ) -> Result<(Binding, Coordinator<'a>)> {
        // Every session that attaches later reads this binding, so it must stay small.
        limits::check_line("session_id", &call.hook.client_session, limits::MAX_LINE)?;
        let client = (call.client)();
        let mut cwd = cwd.to_owned();
        // A successor stays where its mail is, even if its predecessor had changed directory.
        if can_succeed(call) {
            let mut bindings = self.bindings.readable()?;
            bindings.retain(|binding| is_predecessor(binding, call, &client));
            if let Some(newest) = bindings.into_iter().max_by_key(|binding| binding.bound_at)
                && Workspace::discover(&newest.cwd, None, self.environment)
                    .is_ok_and(|found| self.open(found).workspace().id == newest.workspace)
            {
                cwd = newest.cwd;
            }
        }
        let workspace = Workspace::discover(&cwd, None, self.environment)?;
        let mut coordinator = self.open_for_hook(workspace);

        let mut ended = Vec::new();
        let binding = coordinator.batch(|here| {
            // All workspaces share the bindings. They are locked only once this store is, so that
            // waiting for a busy store does not keep sessions from attaching to other workspaces.
            let locked = self.bindings.lock()?;
            let conversation = &call.hook.client_session;
            let own = self.bindings.find(call.kind.id, conversation, &client)?;
            if let Some(own) = &own
                && self.is_reusable(own, outdated, here)?
            {
                return Ok(own.clone());
            }
            let mut neighbours = self.sort_bindings(&locked, call, &client, own)?;
            let bound = neighbours.running.iter().chain(&neighbours.ended);
            let bound: Vec<_> = bound.map(|other| &other.credentials.session_id).collect();
            neighbours.unbound = here.store.read(|tx| tx.running_sessions_besides(&bound))?;
            let binding = self.open_and_bind(here, &locked, call, &cwd, client, &neighbours)?;
            ended = neighbours.ended;
            Ok(binding)
        })?;

        // These go only after the commit, so that a hook which is killed before it leaves a
        // predecessor for the next one to find.
        if !ended.is_empty() {
            let locked = self.bindings.lock()?;
            for ended in &ended {
                locked.remove_if_unchanged(ended)?;
            }
        }
        for ended in ended {
            // A failure in another workspace must not keep this session from attaching.
            if ended.workspace != binding.workspace
                && let Err(error) = self.close_bound(&ended)
            {
                log::debug!("cannot close {}: {error}", ended.credentials.session_id);
            }
        }
        Ok((binding, coordinator))
    }

    /// Returns whether a binding has an open session, other than the `outdated` one.
    fn is_reusable(
        &'a self,
        binding: &Binding,
        outdated: Option<&Binding>,
        here: &mut Coordinator<'a>,
    ) -> Result<bool> {
        let is_outdated = outdated.is_some_and(|old| old.credentials == binding.credentials);
        if is_outdated || binding.is_cleared || binding.liveness() == Liveness::Dead {
            Ok(false)
        } else if binding.workspace == here.workspace().id {
            is_open(here, binding)
        } else {
            is_open(&mut self.open_for_hook(minimal_workspace(binding)), binding)
        }
    }

    /// Sorts the bindings, and removes the oldest if too many cannot be seen to end.
    fn sort_bindings(
        &self,
        locked: &LockedBindings<'_>,
        call: &HookCall<'_>,
        client: &Client,
        own: Option<Binding>,
    ) -> Result<Neighbours> {
        let mut sorted = Neighbours::default();
        let mut unwatched = 0;
        let mut bindings = self.bindings.readable()?;
        bindings.sort_by_key(|binding| Reverse(binding.bound_at));
        for binding in bindings {
            if own.as_ref() == Some(&binding) {
                sorted.ended.push(binding);
                continue;
            }
            if is_predecessor(&binding, call, client) {
                sorted.predecessor.get_or_insert_with(|| binding.clone());
                sorted.ended.push(binding);
                continue;
            }
            match binding.liveness() {
                Liveness::Dead => sorted.ended.push(binding),
                Liveness::Alive if !binding.client.is_shared => sorted.running.push(binding),
                _ if unwatched == MAX_UNWATCHED_BINDINGS => locked.remove(&binding.key())?,
                _ => {
                    unwatched += 1;
                    sorted.running.push(binding);
                }
            }
        }
        sorted.own = own;
        Ok(sorted)
    }

    /// Closes the sessions that have ended here, opens one for the calling client, and saves and
    /// returns its binding.
    fn open_and_bind(
        &self,
        here: &mut Coordinator<'_>,
        locked: &LockedBindings<'_>,
        call: &HookCall<'_>,
        cwd: &Path,
        client: Client,
        neighbours: &Neighbours,
    ) -> Result<Binding> {
        let store = &mut here.store;
        let (participant, claims) = store.write(|tx| {
            let participant = self.participant_for(tx, call, &client, neighbours)?;
            let mut claims = Vec::new();
            for ended in &neighbours.ended {
                if ended.workspace != tx.workspace.id {
                    continue;
                }
                if ended.participant == participant && is_same_process(ended, &client) {
                    claims.extend(tx.take_claims(&ended.credentials.session_id)?);
                }
                tx.leave_conversation(&ended.credentials)?;
            }
            Ok((participant, claims))
        })?;

        let mut session = NewSession::new(store, participant.clone(), call.kind.id);
        let mut binding = Binding {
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
            copy: 0,
            is_contested: false,
            is_retired: false,
        };
        share_conversation(&mut binding, neighbours, locked)?;
        session.client = client;
        session.binding = Some(binding.key());
        // The binding is saved first. After a crash, a binding without a session is replaced at the
        // next turn, whereas a session without a binding could never be closed.
        locked.save(&binding)?;
        store.write(|tx| {
            tx.open_conversation(&binding.conversation(), session)?;
            tx.inherit_claims(&binding.credentials.session_id, claims)
        })?;
        Ok(binding)
    }

    /// Tells the rule which participants the caller has a right to, and which are taken.
    fn participant_for(
        &self,
        tx: &Transaction<'_>,
        call: &HookCall<'_>,
        client: &Client,
        neighbours: &Neighbours,
    ) -> StoreResult<ParticipantId> {
        let (adapter, client_session) = (call.kind.id, &call.hook.client_session);
        let left = neighbours.predecessor.as_ref();
        let left = left.map(|binding| &binding.participant);
        let mut preferred = Vec::new();
        // A client that is a participant already stays so, whatever its environment says.
        if let Some(own) = &neighbours.own
            && is_same_process(own, client)
        {
            preferred.push(own.participant.clone());
        }
        if can_succeed(call) {
            preferred.extend(left.cloned());
        }
        let mut named = None;
        // The environment of a shared process may belong to some other session.
        if !client.is_shared
            && let Some(name) = self.environment.text("ACC_PARTICIPANT")
        {
            match participant_from_name(name) {
                Ok(participant) => named = Some(participant),
                Err(error) => log::debug!("ignoring `ACC_PARTICIPANT`: {error}"),
            }
        }
        // A dead client may have run only a copy of the conversation, so its binding proves little.
        let own = neighbours.own.as_ref();
        let not_dead = own.filter(|own| named.is_none() && own.liveness() != Liveness::Dead);
        preferred.extend(not_dead.map(|own| own.participant.clone()));
        if named.is_none() && call.hook.event == (HookEvent::SessionStart { is_successor: true }) {
            let began = time_in_id(client_session).unwrap_or(tx.now);
            preferred.extend(tx.participant_replaced_at(
                began,
                adapter,
                client.process.as_ref(),
            )?);
        }

        let mut taken = Vec::new();
        for binding in &neighbours.running {
            if binding.workspace == tx.workspace.id && is_present(tx, binding)? {
                taken.push(binding.participant.clone());
            }
        }
        for session in &neighbours.unbound {
            taken.push(session.participant_id.clone());
        }
        tx.choose_participant(Newcomer {
            adapter,
            client_session,
            key: &bindings::key(adapter, client_session),
            preferred,
            named,
            bound: own.map(|own| own.participant.clone()),
            left,
            taken,
        })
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

/// Gives a new binding a key of its own if other processes run its conversation too, and makes the
/// hooks of them all find out which process is calling.
fn share_conversation(
    binding: &mut Binding,
    neighbours: &Neighbours,
    locked: &LockedBindings<'_>,
) -> Result<()> {
    let conversation = binding.conversation();
    let mut keys = Vec::new();
    for other in &neighbours.running {
        if other.conversation() == conversation {
            keys.push(other.key());
            locked.save(&Binding {
                is_contested: true,
                ..other.clone()
            })?;
        }
    }
    for session in &neighbours.unbound {
        if let Some(key) = &session.binding
            && key.as_str().starts_with(conversation.as_str())
        {
            keys.push(key.clone());
        }
    }
    binding.is_contested = !keys.is_empty();
    while keys.contains(&binding.key()) {
        binding.copy += 1;
    }
    Ok(())
}

/// Returns whether the calling conversation would go on as the participant of one that it replaces.
/// It would unless the client says that it is a fresh or a resumed one.
fn can_succeed(call: &HookCall<'_>) -> bool {
    let event = &call.hook.event;
    !matches!(event, HookEvent::SessionStart { is_successor } if !is_successor)
}

/// Returns whether the caller's process has left the binding's conversation for the calling one.
fn is_predecessor(binding: &Binding, call: &HookCall<'_>, client: &Client) -> bool {
    let has_left = match call.hook.event {
        HookEvent::SessionStart { is_successor } => is_successor || binding.is_cleared,
        // No hook may have seen a conversation end while `acc` was uninstalled.
        _ => binding.is_cleared || binding.is_retired,
    };
    has_left
        && !client.is_shared
        && binding.adapter == call.kind.id
        && is_same_process(binding, client)
}

fn is_same_process(binding: &Binding, client: &Client) -> bool {
    client.process.is_some() && binding.client.process == client.process
}

/// Returns whether a binding's client is seen to run or, if it cannot be seen, was just heard from.
fn is_present(tx: &Transaction<'_>, binding: &Binding) -> StoreResult<bool> {
    if binding.liveness() == Liveness::Alive {
        return Ok(true);
    }
    let session = tx.find_open_session(&binding.credentials)?;
    Ok(session.is_some_and(|session| session.presence(tx.now) == Presence::Online))
}

/// Returns when an id was made, if it is a UUID of version 7, whose first 48 bits are that time.
/// A client may report a conversation only at its first prompt, long after it began.
fn time_in_id(id: &str) -> Option<Timestamp> {
    let parts: Vec<_> = id.split('-').collect();
    let [high, low, version, _, _] = parts[..] else {
        return None;
    };
    if high.len() != 8 || low.len() != 4 || !version.starts_with('7') {
        return None;
    }
    Timestamp::from_milliseconds(i64::from_str_radix(&format!("{high}{low}"), 16).ok()?)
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
