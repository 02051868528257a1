//! The operations that the command line and the MCP server offer.
//!
//! Each has one struct, from which its command-line options, its JSON arguments and its JSON schema
//! are all derived. The struct's doc comments are the help that people and models read, so they are
//! worded as help and not as notes on the code.
//!
//! Beside each struct is the method of [`Coordinator`] that serves it. That method checks the
//! arguments, runs the rules in a transaction, and wakes the recipients if it sent a message.

mod claims;
mod coordinator;
mod inbox;
mod prune;
mod send;
mod sessions;
mod status;
mod sync;

pub use claims::{ClaimAction, ClaimArgs, Claimed, ReleaseArgs, Released};
pub use coordinator::Coordinator;
pub use inbox::{AckArgs, Inbox, InboxArgs};
pub use prune::PruneArgs;
pub use send::{Body, FinishArgs, MessageArgs, ReplyArgs, RequestArgs};
pub use sessions::{AttachArgs, WorkArgs, WorkResult};
pub use status::{StatusArgs, Viewer};
pub use sync::SyncArgs;
