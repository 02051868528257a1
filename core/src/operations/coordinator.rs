//! Defines [`Coordinator`], and the ways in which its operations run a transaction for a caller.

use crate::delivery::Waker;
use crate::id::Credentials;
use crate::records::{Message, Receipt, Session};
use crate::rules::{Sent, Transaction, WorkspaceStore};
use crate::store::StoreResult;
use crate::{Result, Timestamp, Workspace};

/// Runs the operations of one workspace.
pub struct Coordinator<'a> {
    pub(crate) store: WorkspaceStore<'a>,
    pub(crate) waker: Waker<'a>,
}

impl Coordinator<'_> {
    /// Returns the workspace that the operations run in.
    pub fn workspace(&self) -> &Workspace {
        &self.store.workspace
    }

    /// Runs all the operations in `work` as one transaction, which is synced to the disk once. An
    /// operation that fails is undone alone. If `work` itself fails, all of them are undone.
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

    /// Authenticates the caller and runs `work` in a transaction that may write.
    pub(super) fn write_as<T>(
        &mut self,
        caller: &Credentials,
        work: impl FnOnce(&Transaction<'_>, Session) -> StoreResult<T>,
    ) -> Result<T> {
        self.store
            .write(|tx| work(tx, tx.authenticate_writer(caller)?))
    }

    /// Authenticates the caller and runs `work` in a transaction that only reads. If the caller's
    /// heartbeat is due, it is recorded afterwards.
    pub(super) fn read_as<T>(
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

    /// Commits the message that `record` returns, and then wakes its recipients. A reply also
    /// returns the receipt that it acknowledged. The send has succeeded even if every wake fails.
    pub(super) fn commit_and_wake(
        &mut self,
        record: impl FnOnce(&Transaction<'_>) -> StoreResult<(Message, Option<Receipt>)>,
    ) -> Result<Sent> {
        let (plan, message, receipt) = self.store.write(|tx| {
            let (message, receipt) = record(tx)?;
            Ok((self.waker.plan_send(tx, &message)?, message, receipt))
        })?;
        let delivery = self.waker.deliver(&mut self.store, plan);
        Ok(Sent {
            message,
            receipt,
            delivery,
        })
    }
}
