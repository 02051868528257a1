//! Tells from each hook event what the session is doing, and shows a new session's name to its user.

use super::session::BoundSession;
use super::{HookCall, HookEvent};
use crate::vocabulary::Activity;
use crate::{Host, Result};

impl Host<'_> {
    /// Notes what the session does next. `is_continued` says that the hook's reply has continued its turn.
    pub(super) fn note_activity(
        &self,
        session: &BoundSession<'_>,
        event: &HookEvent,
        is_continued: bool,
    ) -> Result<()> {
        let (activity, is_first_only) = match event {
            // A compaction in the middle of a turn is reported as a start too.
            HookEvent::SessionStart { .. } => (Activity::Idle, true),
            HookEvent::Stop { .. } if !is_continued => (Activity::Idle, false),
            HookEvent::Waiting(activity) => (*activity, false),
            HookEvent::Heartbeat | HookEvent::SessionEnd { .. } => return Ok(()),
            _ => (Activity::Working, false),
        };
        let binding = &session.binding;
        Ok((self.bindings).note_activity(binding, activity, is_first_only, self.environment)?)
    }
}

impl BoundSession<'_> {
    pub(super) fn show_name(&self, call: &HookCall<'_>) {
        if matches!(call.hook.event, HookEvent::SessionStart { .. }) {
            (call.show)(&format!(
                "acc: this session is {}",
                self.binding.participant
            ));
        }
    }
}
