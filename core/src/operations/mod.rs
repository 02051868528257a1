//! The operations that the command line and the MCP server offer.
//!
//! Each has one struct, from which its command-line options, its JSON arguments and its JSON schema
//! are all derived. The struct's doc comments are the help that people and models read, so they are
//! worded as help and not as notes on the code.

mod claims;
mod messages;
mod sessions;
mod status;

pub use claims::{ClaimAction, ClaimArgs, Claimed, ReleaseArgs, Released};
pub use messages::{
    AckArgs, Body, FinishArgs, Inbox, InboxArgs, MessageArgs, ReplyArgs, RequestArgs,
};
pub use sessions::{AttachArgs, PruneArgs, WorkArgs, WorkResult};
pub use status::{StatusArgs, SyncArgs, Viewer};
