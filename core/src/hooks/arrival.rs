//! Works out what the other bindings mean to a conversation that is attaching, and who it is.

use std::cmp::Reverse;

use acc_platform::process::Liveness;

use super::{Client, HookCall, HookEvent, Start};
use crate::changes::Ledgers;
use crate::delivery::bindings::{self, Binding, LockedBindings};
use crate::id::{self, ParticipantId};
use crate::records::Session;
use crate::rules::{Newcomer, Transaction};
use crate::store::{Conversation, StoreResult};
use crate::vocabulary::Presence;
use crate::{Environment, Result, Timestamp};

/// Some sessions cannot be seen to die, because their process is hidden or serves many sessions.
/// Only this many of their bindings are kept, so that the directory cannot grow without limit.
const MAX_UNWATCHED_BINDINGS: usize = 256;
/// A name from `ACC_PARTICIPANT` is cut to this many characters.
const MAX_CHOSEN_NAME: usize = 60;

/// A conversation that is attaching, and what it finds.
pub(super) struct Arrival<'a> {
    pub(super) call: &'a HookCall<'a>,
    pub(super) client: Client,
    /// The conversation's own binding, which is about to be replaced.
    pub(super) own: Option<Binding>,
    /// The conversation that the client's process has left for this one.
    predecessor: Option<Binding>,
    /// The bindings whose sessions are over, which include those two.
    pub(super) ended: Vec<Binding>,
    /// The bindings whose clients are, or may be, still running.
    running: Vec<Binding>,
    /// The sessions in this workspace whose clients run, but whose bindings were lost.
    unbound: Vec<Session>,
    /// The predecessor in a client that reported its end as an ordinary one.
    pub(super) replaced: Option<Conversation>,
}

impl<'a> Arrival<'a> {
    pub(super) fn new(call: &'a HookCall<'a>) -> Self {
        Self {
            call,
            client: (call.client)(),
            own: None,
            predecessor: None,
            ended: Vec::new(),
            running: Vec::new(),
            unbound: Vec::new(),
            replaced: None,
        }
    }

    /// Sorts the bindings, and removes the oldest if too many cannot be seen to end.
    pub(super) fn sort(
        &mut self,
        mut bindings: Vec<Binding>,
        locked: &LockedBindings<'_>,
    ) -> Result<()> {
        let mut unwatched = 0;
        bindings.sort_by_key(|binding| Reverse(binding.bound_at));
        for binding in bindings {
            match binding.liveness() {
                _ if self.own.as_ref() == Some(&binding) => self.ended.push(binding),
                _ if self.has_left(&binding) => {
                    self.predecessor.get_or_insert_with(|| binding.clone());
                    self.ended.push(binding);
                }
                Liveness::Dead => self.ended.push(binding),
                Liveness::Alive if !binding.client.is_shared => self.running.push(binding),
                _ if unwatched == MAX_UNWATCHED_BINDINGS => locked.remove(&binding.key())?,
                _ => {
                    unwatched += 1;
                    self.running.push(binding);
                }
            }
        }
        Ok(())
    }

    /// Adds what only the store knows.
    pub(super) fn consult(&mut self, tx: &Transaction<'_>) -> StoreResult<()> {
        let bound = self.running.iter().chain(&self.ended);
        let bound: Vec<_> = bound.map(|other| &other.credentials.session_id).collect();
        self.unbound = tx.running_sessions_besides(&bound)?;
        let process = self.client.process.as_ref();
        let may_replace = match self.call.hook.event {
            HookEvent::SessionStart(Start::Successor) => true,
            // Without a process, nothing tells a clear from a quit that another client's start follows.
            HookEvent::SessionStart(Start::FreshOrSuccessor) => process.is_some(),
            _ => false,
        };
        if may_replace {
            let began = time_in_id(&self.call.hook.client_session).unwrap_or(tx.now);
            self.replaced = tx.conversation_replaced_at(began, self.call.kind.id, process)?;
        }
        Ok(())
    }

    /// Returns whether this conversation would go on as the participant of one that it replaces.
    pub(super) fn can_succeed(&self) -> bool {
        let event = &self.call.hook.event;
        !matches!(
            event,
            HookEvent::SessionStart(Start::Fresh | Start::Resumed)
        )
    }

    /// Returns whether the caller's process has left the binding's conversation for this one.
    pub(super) fn has_left(&self, binding: &Binding) -> bool {
        let has_left = match self.call.hook.event {
            HookEvent::SessionStart(start) => binding.is_cleared || start == Start::Successor,
            // No hook may have seen a conversation end while `acc` was uninstalled.
            _ => binding.is_cleared || binding.is_retired,
        };
        has_left
            && !self.client.is_shared
            && binding.adapter == self.call.kind.id
            && binding.runs_in(&self.client)
    }

    /// Tells the rule which participants the caller has a right to, and which are taken.
    pub(super) fn participant(
        &self,
        tx: &Transaction<'_>,
        environment: &Environment,
        ledgers: &Ledgers<'_>,
    ) -> StoreResult<ParticipantId> {
        let named = self.chosen_name(environment);
        let left = self.predecessor.as_ref().map(|old| &old.participant);
        let mut preferred = Vec::new();
        // A client that is a participant already stays so, whatever its environment says.
        if let Some(own) = &self.own
            && own.runs_in(&self.client)
        {
            preferred.push(own.participant.clone());
        }
        if self.can_succeed() {
            preferred.extend(left.cloned());
        }
        if named.is_none() {
            // A dead client may have run only a copy of the conversation, so its binding proves little.
            if let Some(own) = &self.own
                && own.liveness() != Liveness::Dead
            {
                preferred.push(own.participant.clone());
            }
            preferred.extend(self.replaced.iter().map(|old| old.participant.clone()));
        }
        let (adapter, client_session) = (self.call.kind.id, &self.call.hook.client_session);
        tx.choose_participant(Newcomer {
            adapter,
            key: &bindings::key(adapter, client_session),
            preferred,
            named,
            bound: self.own.as_ref().map(|own| own.participant.clone()),
            left,
            taken: self.taken_participants(tx)?,
            authors: ledgers.authors_from(&tx.workspace.id),
            has_notices: &|name| ledgers.has_notices(&tx.workspace.id, name),
        })
    }

    /// Reads `ACC_PARTICIPANT`, with a dash in place of each run of characters that an id cannot have.
    fn chosen_name(&self, environment: &Environment) -> Option<ParticipantId> {
        // The environment of a shared process may belong to some other session.
        if self.client.is_shared {
            return None;
        }
        let words: Vec<_> = environment
            .text("ACC_PARTICIPANT")?
            .split(|character| !id::is_portable_character(character))
            .filter(|word| !word.is_empty())
            .collect();
        let name: String = words.join("-").chars().take(MAX_CHOSEN_NAME).collect();
        let name = name.trim_start_matches(['.', '_', '-']);
        ParticipantId::parse(name.trim_end_matches('.'))
            .and_then(|name| name.refuse_reserved().map(|()| name))
            .inspect_err(|error| log::debug!("ignoring `ACC_PARTICIPANT`: {error}"))
            .ok()
    }

    /// Returns the participants of the clients that are seen to run, or else were just heard from.
    fn taken_participants(&self, tx: &Transaction<'_>) -> StoreResult<Vec<ParticipantId>> {
        let mut taken = Vec::new();
        for binding in &self.running {
            if binding.workspace == tx.workspace.id
                && (binding.liveness() == Liveness::Alive
                    || tx
                        .find_open_session(&binding.credentials)?
                        .is_some_and(|session| session.presence(tx.now) == Presence::Online))
            {
                taken.push(binding.participant.clone());
            }
        }
        for session in &self.unbound {
            taken.push(session.participant_id.clone());
        }
        Ok(taken)
    }

    /// Gives the new binding a key of its own if other processes run its conversation too, and makes
    /// the hooks of them all find out which process is calling.
    pub(super) fn share_conversation(
        &self,
        binding: &mut Binding,
        locked: &LockedBindings<'_>,
    ) -> Result<()> {
        let conversation = binding.conversation();
        let mut keys = Vec::new();
        for other in &self.running {
            if other.conversation() == conversation {
                keys.push(other.key());
                locked.save(&Binding {
                    is_contested: true,
                    ..other.clone()
                })?;
            }
        }
        for session in &self.unbound {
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
