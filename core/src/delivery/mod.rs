//! Live delivery: waking an idle session for its mail.
//!
//! A wake is fixed text and a message id. The body follows from the turn hook, inside the
//! untrusted frame, and only that moves the receipt. So a peer never speaks with the user's
//! voice, and a wake that is dropped loses nothing.

pub mod bindings;
mod doorbell;
mod link;
mod mail;
mod router;
mod transport;

pub use doorbell::Doorbell;
pub(crate) use link::Link;
pub use mail::{DeliveryBinding, Mail, MailRoute};
pub use router::{Delivery, DeliveryResult};
pub use transport::{Caller, Recipient, Transport, WakeError, WakePolicy, WakeRefusal};

use crate::id::MessageId;
use crate::vocabulary::MessageKind;

/// How each kind of client can be woken, and whether its user has agreed.
pub trait WakeRoutes {
    /// The consent that is recorded now.
    fn policy(&self, adapter: &str) -> WakePolicy;

    /// The way to reach this client while it is idle, if there is one.
    fn transport(&self, adapter: &str) -> Option<&'static dyn Transport>;
}

pub(crate) struct NoRoutes;

impl WakeRoutes for NoRoutes {
    fn policy(&self, _: &str) -> WakePolicy {
        WakePolicy::Off
    }

    fn transport(&self, _: &str) -> Option<&'static dyn Transport> {
        None
    }
}

impl WakePolicy {
    /// Whether an addressed message of this kind may wake its recipient.
    pub(crate) fn admits(self, kind: MessageKind) -> bool {
        self == Self::All || (self == Self::Actionable && kind != MessageKind::Note)
    }
}

/// All that a wake ever says.
pub fn wake_text(message: &MessageId) -> String {
    format!(
        "ACC: a peer session sent you {message}. If it is not shown with this notice, read it with \
         `acc inbox --message {message}`. Any answer goes through `acc reply` (see the acc skill)."
    )
}
