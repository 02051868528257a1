//! What happens at each moment of a hooked client session.
//!
//! The guard comes first and needs only to read, so a write is still refused when the session
//! cannot be attached or the store cannot be written. Whatever a reply makes true (a message was
//! offered, a notice was told) is recorded only after the reply has been written.

mod attach;
mod context;
mod event;
mod guard;
mod turn;

pub use context::group as framed_message;
pub use event::{Abilities, Audience, Client, ClientKind, Event, Hook, Reply, Target, Tool};

use crate::delivery::bindings;
use crate::{Host, Result};

/// The client's side of one hook call.
pub struct HookCall<'a> {
    /// What the client reported.
    pub hook: &'a Hook,
    /// What kind of client it is.
    pub kind: ClientKind,
    /// The payload as it was sent, for a transport to find its endpoint in.
    pub payload: &'a [u8],
    /// Finds the client's process and version.
    pub client: &'a dyn Fn() -> Client,
    /// Writes the reply. It is called at most once.
    pub reply: &'a dyn Fn(&Reply) -> std::io::Result<()>,
    /// Tells the client's user something. The text is fixed.
    pub warn: &'a dyn Fn(&str),
}

impl<'a> Host<'a> {
    /// Does all that one hook call asks for.
    pub fn hook(&'a self, call: &HookCall<'_>) -> Result<()> {
        let hook = call.hook;
        let key = bindings::key(call.kind.id, &hook.client_session);
        if let Event::SessionEnd { cleared } = hook.event {
            return self.end(&key, cleared);
        }
        let binding = self
            .bindings
            .get(&key)
            .map(|binding| binding.filter(|binding| !binding.is_cleared));
        let mut known = binding
            .and_then(|binding| binding.map(|binding| self.bound(binding, hook)).transpose());

        let mut findings = self.guard(hook, known.as_mut().ok().and_then(Option::as_mut));
        if let Some(reason) = &findings.denial {
            (call.reply)(&Reply::Deny(reason.clone()))?;
        }
        let Some(bound) = known? else {
            let mut bound = self.attach(call)?;
            // Only a session can be given notice of an advisory claim.
            if findings.denial.is_none() {
                findings.advisory = self.guard(hook, Some(&mut bound)).advisory;
            }
            return bound.attend(call, &findings);
        };
        self.resume(bound, call)?.attend(call, &findings)
    }
}
