//! Live delivery: waking an idle session for its mail.

mod transport;

pub use transport::{Caller, Missed, Policy, Recipient, Refusal, Transport};
