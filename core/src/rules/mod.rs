//! The rules of coordination, written as methods of one open transaction.
//!
//! A rule reads and changes the store, and records the events that describe its change. It parses
//! no arguments and wakes nobody. The public types here are the results that commands print.

mod attention;
mod claims;
mod decisions;
mod history;
mod inbox;
mod page;
mod prune;
mod recipients;
mod roster;
mod send;
mod sessions;
mod status;
mod sync;
mod threads;
mod transaction;

pub(crate) use self::attention::obligation_attention;
pub(crate) use self::claims::{ClaimTerms, HeldClaim, ReleaseTarget};
pub use self::inbox::{InboxEntry, InboxMessage};
pub use self::page::{Page, Paging};
pub use self::prune::Pruned;
pub use self::roster::RosterRow;
pub(crate) use self::roster::SessionPresence;
pub use self::send::Sent;
pub(crate) use self::send::{Draft, checked_content, checked_obligation};
pub(crate) use self::sessions::{NewSession, unknown_credentials};
pub use self::status::{ClaimRow, Counts, SessionRow, Status};
pub use self::sync::{Delta, History, Snapshot, Synced};
pub use self::threads::Thread;
pub(crate) use self::transaction::{Transaction, WorkspaceStore};
