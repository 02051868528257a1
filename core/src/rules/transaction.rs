//! Starts the transactions in which the rules run.

use crate::store::{Db, Store, StoreResult};
use crate::{Result, Timestamp, Workspace, World};

/// One open transaction. The other files in this folder add the rules as its methods.
pub(crate) struct Transaction<'a> {
    pub(crate) db: Db<'a>,
    /// The clock is read once, so that all rules in a transaction agree on the time.
    pub(crate) now: Timestamp,
    pub(crate) workspace: &'a Workspace,
    pub(super) world: &'a dyn World,
}

impl<'a> Transaction<'a> {
    fn new(db: Db<'a>, workspace: &'a Workspace, world: &'a dyn World) -> Self {
        Self {
            db,
            now: world.now(),
            workspace,
            world,
        }
    }
}

/// A workspace together with its database and a clock, which is all that a transaction needs.
pub(crate) struct WorkspaceStore<'a> {
    pub(crate) workspace: Workspace,
    pub(crate) database: Store,
    pub(crate) world: &'a dyn World,
}

impl WorkspaceStore<'_> {
    /// Runs `work` on one consistent view of the store.
    pub(crate) fn read<T>(
        &mut self,
        work: impl FnOnce(&Transaction<'_>) -> StoreResult<T>,
    ) -> Result<T> {
        self.database
            .read(|db| work(&Transaction::new(*db, &self.workspace, self.world)))
    }

    /// Runs `work` and commits its changes, unless it fails.
    pub(crate) fn write<T>(
        &mut self,
        work: impl FnOnce(&Transaction<'_>) -> StoreResult<T>,
    ) -> Result<T> {
        self.database
            .write(|db| work(&Transaction::new(*db, &self.workspace, self.world)))
    }
}
