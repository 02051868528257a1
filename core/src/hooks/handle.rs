//! Takes one hook call from start to finish.
//!
//! The guard runs first and only reads. So a write into a guarded claim is still refused when the
//! session cannot be attached or the store cannot be written.

use super::{Event, HookCall, Reply};
use crate::delivery::bindings;
use crate::{Host, Result};

impl<'a> Host<'a> {
    /// Handles one hook call, and answers it through `call.reply` if there is anything to say.
    pub fn hook(&'a self, call: &HookCall<'_>) -> Result<()> {
        let hook = call.hook;
        let key = bindings::key(call.kind.id, &hook.client_session);
        log::debug!("handling {} for the binding {key}", hook.event.name());
        if let Event::SessionEnd { cleared } = hook.event {
            return self.end_session(&key, cleared);
        }

        // A failure to find the session is reported only after the guard has run.
        let mut found = self.find_bound_session(&key, hook);
        let writer = match &mut found {
            Ok(session) => session.as_mut(),
            Err(_) => None,
        };
        let mut findings = self.check_writes(hook, writer);
        if let Some(reason) = &findings.denial {
            (call.reply)(&Reply::Deny(reason.clone()))?;
        }

        if let Some(session) = found? {
            return self.resume(session, call)?.respond(call, &findings);
        }
        log::debug!("the client session has no binding, so it is attached");
        let mut session = self.attach(call, &hook.cwd, None)?;
        // The guard finds advisory claims only for a writer that has a session, so it runs again.
        if findings.denial.is_none() {
            findings.advisory = self.check_writes(hook, Some(&mut session)).advisory;
        }
        session.respond(call, &findings)
    }
}
