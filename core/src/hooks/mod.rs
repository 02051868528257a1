//! Answers a client's hooks: at a session's start and end, before each turn, and around each tool call.
//!
//! [`Host::hook`] looks up the session's binding (`session.rs`), checks any write against the claims
//! (`guard.rs`) and any git command against peers' work (`git/`), opens a session if one is needed
//! (`attach.rs`), keeps the call from destroying a peer's uncommitted work (`track.rs`), and tells the model
//! what it should know (`respond.rs`). The guard only reads, so it still refuses a write when the session
//! cannot be attached or the store cannot be written.

mod activity;
mod arrival;
mod attach;
mod claims;
mod context;
mod event;
mod follow_up;
mod gather;
mod git;
mod guard;
mod handover;
mod overwrite;
mod pause;
mod quiet;
mod respond;
mod run;
mod session;
mod siblings;
mod targets;
mod track;
mod wait;

use std::cell::Cell;

pub use self::context::framed_message;
pub use self::event::{
    Audience, ClientLimits, Hook, HookCall, HookEvent, Reply, Start, Target, Tool, ToolCall,
};
pub use self::follow_up::FollowUp;
pub use self::run::{HookRun, Origin};
pub use crate::model::client::{Abilities, Client, IdleSign};
pub use acc_shell::{PatchStep, PlainWord, literal_words, plain_words, read_patch};

use self::guard::GuardVerdict;
use self::targets::Prediction;
use self::track::Tracker;
use crate::delivery::bindings;
use crate::id::{Credentials, ParticipantId};
use crate::{Host, Result};

impl<'a> Host<'a> {
    /// Handles one hook call, and answers it through `call.reply` if there is anything to say.
    pub fn hook(&'a self, call: &HookCall<'_>) -> Result<FollowUp> {
        let hook = call.hook;
        let key = bindings::key(call.kind.id, &hook.client_session);
        // Only the event's name is logged, because the event may hold a shell command.
        let event: &str = (&hook.event).into();
        log::debug!("handling {event} for the binding {key}");
        if let HookEvent::SessionEnd { cleared } = hook.event {
            self.end_session(call, cleared)?;
            if let Some(workspace) = self.try_discover(&hook.cwd).filter(|_| !cleared) {
                self.ledgers().remove_if_unused(&workspace.root)?;
            }
            return Ok(FollowUp::default());
        }
        if self.postpone_start(call)? {
            return Ok(FollowUp::default());
        }

        // An error in `found` is returned only further down, so that the guard runs in any case.
        let mut found = self.find_bound_session(call);
        let writer = found.as_mut().ok().and_then(Option::as_mut);
        let user_home = self.environment.absolute_path("HOME");
        let mut prediction = Prediction::at(&hook.event, user_home.as_deref());
        let bound = writer.as_ref().map(|writer| &writer.binding.workspace);
        let mut verdict = match self.refusal_by_pause(hook, &prediction, bound) {
            None => self.check_writes(hook, &mut prediction, writer),
            denial => GuardVerdict {
                denial,
                is_paused: true,
                ..GuardVerdict::default()
            },
        };
        if let Some(reason) = &verdict.denial {
            (call.reply)(&Reply::Deny(reason.clone()))?;
        }

        let found = found?;
        let is_new_session = found.is_none();
        let mut session = if let Some(session) = found {
            self.resume(session, call)?
        } else {
            log::debug!("the client session has no binding, so it is attached");
            let mut session = self.start_session(call, &hook.cwd, None)?;
            // The guard reports advisory claims only to a caller that has a session. The caller had
            // none when the guard ran above, so the guard runs again.
            if verdict.denial.is_none() {
                prediction = Prediction::at(&hook.event, user_home.as_deref());
                verdict.advisory = self
                    .check_writes(hook, &mut prediction, Some(&mut session))
                    .advisory;
            }
            session
        };

        let tracker = Tracker::new(self, &session, hook);
        // An error here is returned last, so that the session still gets its mail.
        let mut follow_up = tracker.handle_event(is_new_session);
        if let (HookEvent::BeforeTool(tool_call), None) = (&hook.event, &verdict.denial) {
            match tracker.before(tool_call, &prediction) {
                Ok(Some(reason)) => {
                    (call.reply)(&Reply::Deny(reason.clone()))?;
                    verdict.denial = Some(reason);
                }
                Ok(None) => {}
                Err(error) => follow_up = Err(error),
            }
        }
        session.show_name(call);
        let is_continued = Cell::new(false);
        let reply = &|reply: &Reply| {
            is_continued.set(matches!(reply, Reply::Continue(_)));
            (call.reply)(reply)
        };
        let is_heartbeat_postponed = session.respond(&HookCall { reply, ..*call }, &verdict)?;
        self.note_activity(&session, &hook.event, is_continued.get())?;
        let mut follow_up = follow_up?;
        if is_heartbeat_postponed {
            let workspace = session.coordinator.workspace().clone();
            follow_up.heartbeat = Some((session.binding.credentials, workspace));
        }
        follow_up.failure = session.coordinator.ledgers.take_failure().map(Into::into);
        Ok(follow_up)
    }

    /// Returns the participant that a hook is called for.
    pub fn participant_of(&'a self, call: &HookCall<'_>) -> Result<Option<ParticipantId>> {
        Ok(self.find_binding(call)?.map(|binding| binding.participant))
    }

    /// Returns whether the session that a hook is called for shares its workspace with a live one.
    pub fn has_peers(&'a self, call: &HookCall<'_>) -> Result<bool> {
        let Some(mut session) = self.find_bound_session(call)? else {
            return Ok(false);
        };
        let own = &session.binding.credentials.session_id;
        let live = session.coordinator.store.read(|tx| tx.live_sessions())?;
        Ok(live.iter().any(|other| other.session.session_id != *own))
    }

    /// Returns the credentials of the session that a hook is called for, and what its client can do.
    pub fn credentials_of(
        &'a self,
        call: &HookCall<'_>,
    ) -> Result<Option<(Credentials, Abilities)>> {
        let binding = self.find_binding(call)?.filter(|found| !found.is_cleared);
        Ok(binding.map(|binding| (binding.credentials, binding.client.abilities)))
    }
}
