//! Ties a client session to an ACC session, keeps the tie current, and ends it.

use std::cmp::Reverse;
use std::path::Path;

use super::{Client, Event, Hook, HookCall};
use crate::delivery::Link;
use crate::delivery::bindings::{self, Binding, Editor};
use crate::id::{self, BindingKey, ParticipantId};
use crate::records::Session;
use crate::rules::{Coordinator, NewSession, Transaction};
use crate::store::StoreResult;
use crate::vocabulary::{SessionState, Source};
use crate::{Host, Result, Workspace, limits};
use acc_platform::process::Liveness;

/// Only a session end removes a binding whose process cannot be seen or outlives its sessions,
/// so their number is capped.
const MAX_UNWATCHED: usize = 256;
const MAX_PINNED_NAME: usize = 60;

/// A bound client session, with its workspace open.
pub(super) struct BoundSession<'a> {
    pub(super) binding: Binding,
    pub(super) coordinator: Coordinator<'a>,
    /// The directory that the session started in now belongs to another workspace, as after `git init`.
    is_displaced: bool,
}

impl<'a> Host<'a> {
    fn open_for_hook(&'a self, workspace: Workspace) -> Coordinator<'a> {
        let mut coordinator = self.open(workspace);
        coordinator.store.is_urgent = true;
        coordinator
    }

    /// Opens the workspace that a session was bound in, as seen from where it is now if that is inside.
    pub(super) fn bound(&'a self, binding: Binding, hook: &Hook) -> Result<BoundSession<'a>> {
        let discover = |cwd| Workspace::discover(cwd, None, self.environment).ok();
        let here = discover(&hook.cwd).filter(|workspace| workspace.id == binding.workspace);
        let (workspace, is_displaced) = match here.or_else(|| discover(&binding.cwd)) {
            Some(workspace) if workspace.id == binding.workspace => (workspace, false),
            other => (
                self.recall(&binding.credentials)?
                    .unwrap_or_else(|| bare(&binding)),
                other.is_some(),
            ),
        };
        Ok(BoundSession {
            binding,
            coordinator: self.open_for_hook(workspace),
            is_displaced,
        })
    }

    /// At a session start or a turn, replaces a session that has ended and renews its link.
    /// A tool call revives nothing, so `acc finish` is the end of a session until the next prompt.
    pub(super) fn resume(
        &'a self,
        mut bound: BoundSession<'a>,
        call: &HookCall<'_>,
    ) -> Result<BoundSession<'a>> {
        let is_start = matches!(call.hook.event, Event::SessionStart { .. });
        if !is_start && call.hook.event != Event::BeforeTurn {
            return Ok(bound);
        }
        let binding = bound.binding.clone();
        let is_restarted = binding.liveness() == Liveness::Dead
            || (is_start
                && (call.client)()
                    .process
                    .is_some_and(|process| Some(process) != binding.client.process));
        // With no history to leave behind, it follows its directory to where its peers will look.
        let is_displaced =
            bound.is_displaced && !bound.coordinator.view(|tx| tx.db.has_history())?;
        let is_outdated = is_restarted || is_displaced;
        if is_outdated || bound.session()?.is_none() {
            drop(bound);
            let cwd = if is_restarted || !binding.cwd.is_dir() {
                &call.hook.cwd
            } else {
                &binding.cwd
            };
            return self.bind(call, cwd, is_outdated.then_some(&binding));
        }
        self.relink(bound, call)
    }

    /// Attaches a client session that has no binding.
    pub(super) fn attach(&'a self, call: &HookCall<'_>) -> Result<BoundSession<'a>> {
        self.bind(call, &call.hook.cwd, None)
    }

    /// Opens a session, unless by now there is an open one that is not the `outdated` one.
    fn bind(
        &'a self,
        call: &HookCall<'_>,
        cwd: &Path,
        outdated: Option<&Binding>,
    ) -> Result<BoundSession<'a>> {
        // Every later session that joins reads this binding.
        limits::line("session_id", &call.hook.client_session, limits::LINE)?;
        let mut coordinator = self.open_for_hook(Workspace::discover(cwd, None, self.environment)?);
        let (client, key) = (
            (call.client)(),
            bindings::key(call.kind.id, &call.hook.client_session),
        );
        // One turn at the store does it all. The bindings are everyone's, so they are locked only
        // once that turn has come: a busy or stuck workspace then keeps no other from being joined.
        let mut elsewhere = Vec::new();
        let binding = coordinator.batch(|here| {
            let editor = self.bindings.edit()?;
            let current = self.bindings.get(&key)?;
            // Another hook of the same session may have been opening it while the caller looked.
            if let Some(current) = &current
                && !current.is_cleared
                && outdated.is_none_or(|old| old.credentials != current.credentials)
                && self.is_open(current, here)?
            {
                return Ok(current.clone());
            }
            let (mut ended, predecessor) = self.sweep(&editor, call, &client)?;
            ended.extend(current.iter().chain(&predecessor).cloned());
            for binding in ended {
                if binding.workspace == here.workspace.id {
                    here.close_bound(&binding)?;
                } else {
                    elsewhere.push(binding);
                }
            }
            let participant = self.participant(call, &client, current.or(predecessor));
            let arrival = NewSession {
                client: client.clone(),
                binding: Some(key),
                ..here.arrival(participant.clone(), call.kind.id)
            };
            let binding = Binding {
                adapter: call.kind.id.to_owned(),
                client_session: call.hook.client_session.clone(),
                cwd: cwd.to_owned(),
                workspace: here.workspace.id.clone(),
                participant,
                credentials: arrival.credentials.clone(),
                client,
                link: Link::None,
                is_cleared: false,
                bound_at: self.world.now(),
            };
            // The binding goes first: one without a session is replaced at the next turn, but a
            // session without one could never be closed.
            editor.save(&binding)?;
            here.admit(arrival).map(|_| binding)
        })?;
        for ended in elsewhere {
            // Another workspace's troubles must not keep this session out.
            drop(self.open_for_hook(bare(&ended)).close_bound(&ended));
        }
        if binding.workspace != coordinator.workspace.id {
            return self.bound(binding, call.hook);
        }
        let bound = BoundSession {
            binding,
            coordinator,
            is_displaced: false,
        };
        self.relink(bound, call)
    }

    fn is_open(&'a self, binding: &Binding, here: &mut Coordinator<'a>) -> Result<bool> {
        let mut own = self.open_for_hook(bare(binding));
        let is_here = binding.workspace == here.workspace.id;
        let coordinator = if is_here { here } else { &mut own };
        Ok(coordinator.view(|tx| tx.bound_session(binding))?.is_some())
    }

    /// Who a new session is: the pinned name, or else that of the session before it, or else a new one.
    fn participant(
        &self,
        call: &HookCall<'_>,
        client: &Client,
        earlier: Option<Binding>,
    ) -> ParticipantId {
        (self.pinned_participant(client))
            .or(earlier.map(|earlier| earlier.participant))
            .unwrap_or_else(|| {
                id::composed(format!(
                    "{}-{}",
                    call.kind.id,
                    id::fingerprint(&call.hook.client_session, 6)
                ))
            })
    }

    fn relink(&self, mut bound: BoundSession<'a>, call: &HookCall<'_>) -> Result<BoundSession<'a>> {
        let link = self.link(&bound.binding, call.payload);
        if link != bound.binding.link {
            self.bindings.edit()?.relink(&bound.binding, link.clone())?;
            bound.binding.link = link;
        }
        Ok(bound)
    }

    /// Removes and gives the bindings of dead clients, and the one that the caller takes the place of.
    fn sweep(
        &self,
        editor: &Editor<'_>,
        call: &HookCall<'_>,
        client: &Client,
    ) -> Result<(Vec<Binding>, Option<Binding>)> {
        let is_successor = call.hook.event == Event::SessionStart { is_successor: true };
        let (mut ended, mut predecessor, mut unwatched) = (Vec::new(), None, Vec::new());
        for binding in self
            .bindings
            .all()?
            .into_iter()
            .filter_map(|(_, binding)| binding)
        {
            let is_same_process = client.process.is_some()
                && binding.client.process == client.process
                && !client.is_shared;
            if is_same_process
                && binding.adapter == call.kind.id
                && (binding.is_cleared || is_successor)
            {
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
        (unwatched.iter().skip(MAX_UNWATCHED))
            .chain(&ended)
            .chain(&predecessor)
            .try_for_each(|binding| editor.remove(&binding.key()))?;
        Ok((ended, predecessor))
    }

    /// Retires a session that the client says is over.
    pub(super) fn end(&'a self, key: &BindingKey, is_cleared: bool) -> Result<()> {
        if self.bindings.get(key)?.is_none() {
            return Ok(());
        }
        let editor = self.bindings.edit()?;
        let Some(binding) = self.bindings.get(key)? else {
            return Ok(());
        };
        // The binding first, so that nobody is woken even if the store cannot be written.
        if is_cleared && binding.client.process.is_some() && !binding.client.is_shared {
            editor.save(&Binding {
                is_cleared,
                link: Link::None,
                ..binding.clone()
            })?;
        } else {
            editor.remove(key)?;
        }
        drop(editor);
        self.open_for_hook(bare(&binding)).close_bound(&binding)
    }

    /// `ACC_PARTICIPANT`, unless the environment is some other session's.
    fn pinned_participant(&self, client: &Client) -> Option<ParticipantId> {
        let name = self
            .environment
            .text("ACC_PARTICIPANT")
            .filter(|_| !client.is_shared)?;
        let words: Vec<_> = name
            .split(|character| !id::is_portable_character(character))
            .filter(|word| !word.is_empty())
            .collect();
        let name: String = words.join("-").chars().take(MAX_PINNED_NAME).collect();
        ParticipantId::parse(
            name.trim_start_matches(['.', '_', '-'])
                .trim_end_matches('.'),
        )
        .ok()
    }
}

impl Coordinator<'_> {
    fn close_bound(&mut self, binding: &Binding) -> Result<()> {
        match self.detach(&binding.credentials) {
            // It had finished or detached already.
            Err(error) if error.reason_code == Some(crate::ReasonCode::SessionEnded) => Ok(()),
            result => result,
        }
    }
}

impl BoundSession<'_> {
    fn session(&mut self) -> Result<Option<Session>> {
        self.coordinator.view(|tx| tx.bound_session(&self.binding))
    }
}

impl Transaction<'_> {
    /// The session of a binding, unless it has been closed.
    pub(super) fn bound_session(&self, binding: &Binding) -> StoreResult<Option<Session>> {
        let session = self.db.session(&binding.credentials.session_id)?;
        Ok(session.filter(|session| {
            session.state == SessionState::Open && session.token == binding.credentials.token
        }))
    }
}

/// A binding's workspace, for work that needs to know no more of it than its store.
fn bare(binding: &Binding) -> Workspace {
    Workspace::recalled(
        binding.workspace.clone(),
        Source::Directory,
        binding.cwd.clone(),
    )
}
