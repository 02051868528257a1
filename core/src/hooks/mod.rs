//! Answers the hooks that a client calls when a session starts, before each turn, around each tool
//! call, and when the session ends.
//!
//! [`Host::hook`](crate::Host::hook), in `handle.rs`, is the entry point. It looks up the session's
//! binding (`session.rs`), checks any write against the claims (`guard.rs`), opens a session if one
//! is needed (`attach.rs`), and tells the model what it should know (`respond.rs`).

mod attach;
mod context;
mod event;
mod guard;
mod handle;
mod respond;
mod session;
mod targets;

pub use self::context::framed_message;
pub use self::event::{Audience, ClientKind, Event, Hook, HookCall, Reply, Target, Tool};
pub use crate::model::client::{Abilities, Client};
