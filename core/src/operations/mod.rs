//! This module holds the operations that the command line and the MCP server offer.
//!
//! Each has one struct, from which its command-line options, its JSON arguments and its JSON schema
//! are all derived. The struct's doc comments are the help that people and models read, so they are
//! worded as help and not as notes on the code.
//!
//! Beside each struct is the method of [`Coordinator`] that serves it. That method checks the
//! arguments, runs the rules in a transaction, and wakes the recipients if it sent a message.

mod addresses;
mod claim_queue;
mod claims;
mod conflicts;
mod forward;
mod handover;
mod inbox;
mod linked;
mod name;
mod pause;
mod prune;
mod restore;
mod send;
mod sessions;
mod status;
mod talk;
mod transcript;
mod wait;

pub use self::claims::{ClaimAction, ClaimArgs, Claimed, ReleaseArgs, Released, ReleasedIds};
use crate::changes::Ledgers;
use crate::delivery::Waker;
use crate::id::Credentials;
use crate::links::{LinkInUse, LinkStarter};
use crate::pauses::Pauses;
use crate::records::{Message, Receipt, Session};
use crate::rules::{Sent, Transaction, WorkspaceStore};
use crate::store::StoreResult;
use crate::{FailureRecord, Result, Timestamp, Workspace};

pub use self::conflicts::{ConflictRow, Conflicts, ConflictsArgs};
pub use self::inbox::{AckArgs, Inbox, InboxArgs, NamedMessage};
pub use self::name::NameArgs;
pub use self::pause::{PauseArgs, Paused, Resumed};
pub use self::prune::PruneArgs;
pub use self::restore::{CopyRow, RestoreArgs, Restored};
pub use self::send::{Body, FinishArgs, MessageArgs, ReplyArgs, RequestArgs};
pub use self::sessions::{AttachArgs, WorkArgs, WorkResult};
pub use self::talk::{AskArgs, Asked, SayArgs, WithdrawArgs};
pub use self::transcript::{Follower, Log, LogArgs, LoggedEvent};

pub use self::status::{Depth, StatusArgs, SyncArgs, Viewer};

/// Runs the operations of one workspace.
pub struct Coordinator<'a> {
    pub(crate) store: WorkspaceStore<'a>,
    pub(crate) waker: Waker<'a>,
    pub(crate) failures: FailureRecord,
    pub(crate) ledgers: Ledgers<'a>,
    pub(crate) pauses: Pauses,
    /// This is `None` unless the workspace is linked to other machines.
    pub(crate) link: Option<LinkInUse<'a>>,
    pub(crate) link_starter: &'a dyn LinkStarter,
    /// This returns true once the caller no longer wants the result of an operation that waits.
    pub(crate) is_cancelled: Option<&'a dyn Fn() -> bool>,
}

impl Coordinator<'_> {
    /// Returns the workspace that the operations run in.
    pub fn workspace(&self) -> &Workspace {
        &self.store.workspace
    }

    /// Runs all the operations in `work` as one transaction, which is flushed to the disk once. If one
    /// operation fails, only its own changes are undone. If `work` itself fails, all of them are undone.
    pub fn batch<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let transaction = self.store.database.begin_batch()?;
        let result = work(self);
        self.store.database.end_batch(transaction, result)
    }

    /// Records that a session is still there, and returns the time that was recorded.
    pub fn heartbeat(&mut self, caller: &Credentials) -> Result<Timestamp> {
        self.store.write(|tx| {
            let session = tx.record_heartbeat(tx.authenticate(caller)?)?;
            Ok(session.heartbeat_at)
        })
    }

    /// Fails as any operation would, unless the caller's session is open.
    pub fn authenticate(&mut self, caller: &Credentials) -> Result<()> {
        self.read_as(caller, |_, _| Ok(()))
    }

    /// Authenticates the caller and runs `work` in a transaction that may write.
    fn write_as<T>(
        &mut self,
        caller: &Credentials,
        work: impl FnOnce(&Transaction<'_>, Session) -> StoreResult<T>,
    ) -> Result<T> {
        self.store
            .write(|tx| work(tx, tx.authenticate_writer(caller)?))
    }

    /// Authenticates the caller and runs `work` in a transaction that only reads. If the caller's
    /// heartbeat is due, it is recorded afterwards.
    fn read_as<T>(
        &mut self,
        caller: &Credentials,
        work: impl FnOnce(&Transaction<'_>, &Session) -> StoreResult<T>,
    ) -> Result<T> {
        let (result, is_heartbeat_due) = self.store.read(|tx| {
            let session = tx.authenticate(caller)?;
            Ok((work(tx, &session)?, tx.is_heartbeat_due(&session)))
        })?;
        // A read must still succeed where nothing can be written, as in a read-only sandbox.
        if is_heartbeat_due && let Err(error) = self.heartbeat(caller) {
            log::debug!("the heartbeat was not recorded: {error}");
        }
        Ok(result)
    }

    /// Commits the message that `record` returns, and then wakes its recipients. For a reply, `record` also
    /// returns the receipt of the answered message. The send has succeeded even if every wake fails.
    fn commit_and_wake(
        &mut self,
        record: impl FnOnce(&Transaction<'_>) -> StoreResult<(Message, Option<Receipt>)>,
    ) -> Result<Sent> {
        let (plan, without_hooks, message, receipt) = self.store.write(|tx| {
            let (message, receipt) = record(tx)?;
            let plan = self.waker.plan(tx, &message, &message.to_participant_ids)?;
            Ok((
                plan,
                tx.recipients_without_hooks(&message)?,
                message,
                receipt,
            ))
        })?;
        let mut delivery = self.waker.deliver(&mut self.store, &plan);
        self.forward(&message, &mut delivery)?;
        Ok(Sent {
            message,
            receipt,
            delivery,
            without_hooks,
        })
    }
}
