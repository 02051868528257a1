//! Recognises a clear in a client that reports it as an ordinary start, followed by an ordinary end.
//!
//! The start only marks the conversation that the process already has. If that one ends straight
//! afterwards, it counts as cleared. Either way, the new conversation attaches at its next hook.

use std::time::Duration;

use super::{HookCall, HookEvent, Start};
use crate::delivery::bindings::Binding;
use crate::{Host, Result};

/// A conversation that ends later than this after another has started was not cleared.
const MAX_DELAY: Duration = Duration::from_secs(10);

impl Host<'_> {
    /// Returns whether this is a start that must wait to see if another conversation ends for it.
    pub(super) fn postpone_start(&self, call: &HookCall<'_>) -> Result<bool> {
        if call.hook.event != HookEvent::SessionStart(Start::FreshOrSuccessor) {
            return Ok(false);
        }
        let bindings = self.bindings.of_client(&(call.client)())?;
        // A process with several conversations is a server, where a new one replaces none.
        let [earlier] = &bindings[..] else {
            return Ok(false);
        };
        if earlier.is_cleared || earlier.client_session == call.hook.client_session {
            return Ok(false);
        }
        let marked = Binding {
            followed_at: Some(self.world.now()),
            ..earlier.clone()
        };
        self.bindings.lock()?.replace(earlier, &marked)?;
        Ok(true)
    }

    /// Returns whether a conversation that ends now makes way for one whose start was postponed.
    pub(super) fn has_waiting_successor(&self, ended: &Binding) -> Result<bool> {
        match ended.followed_at {
            Some(time) if self.world.now().distance(time) <= MAX_DELAY => {
                Ok(self.bindings.of_client(&ended.client)?.len() == 1)
            }
            _ => Ok(false),
        }
    }
}
