//! Runs `acc prune`, which removes old history. A message that is unread or unanswered stays, as
//! does a decision that has been neither replaced nor withdrawn.
//!
//! The work is split into many short transactions, so that no hook waits long behind a prune.

use std::time::Duration;

use clap::Args;

use super::Coordinator;
use crate::Result;
use crate::rules::{Pruned, Transaction};
use crate::store::{Batch, StoreResult};

/// A prune sleeps this long before each write. Otherwise it would take the store's write lock again
/// before a waiting process had the chance to.
const PAUSE: Duration = Duration::from_millis(3);

/// Remove old history from this workspace
#[derive(Debug, Clone, Args)]
pub struct PruneArgs {
    /// Keep what is newer than this, such as `90d`, `12h` or `30m`
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration, default_value = "30d")]
    pub older_than: Duration,
    /// Remove it, instead of only reporting it
    #[arg(long)]
    pub apply: bool,
}

impl Coordinator<'_> {
    /// Counts the records that ended more than `age` ago, and removes them if `apply` is set.
    pub fn prune(&mut self, age: Duration, apply: bool) -> Result<Pruned> {
        if !self.store.database.exists()? {
            return Ok(Pruned {
                applied: apply,
                ..Pruned::default()
            });
        }
        let cutoff = self.store.world.now().earlier_by(age);
        let events = self.prune_table(
            apply,
            |tx, after| tx.db.old_events(after, cutoff),
            |tx, old| tx.db.delete_events(old),
        )?;
        let messages = self.prune_table(
            apply,
            |tx, after| tx.db.settled_messages(after, cutoff),
            |tx, old| tx.db.delete_messages(old),
        )?;
        let ended = self.prune_transaction(apply, |tx| tx.prune_ended(cutoff, apply))?;
        // Deleting rows leaves unused pages in SQLite's file. This shrinks the file, a batch at a time.
        while apply && self.prune_transaction(apply, |tx| tx.db.release_pages())? {}
        Ok(Pruned {
            messages,
            events,
            ..ended
        })
    }

    /// Goes through a table in batches, and returns how many rows `find` selected for removal.
    fn prune_table<T>(
        &mut self,
        apply: bool,
        find: impl Fn(&Transaction<'_>, i64) -> StoreResult<Batch<T>>,
        remove: impl Fn(&Transaction<'_>, &[T]) -> StoreResult<()>,
    ) -> Result<usize> {
        let mut count = 0;
        let mut next = Some(0);
        while let Some(after) = next {
            let batch = self.prune_transaction(apply, |tx| {
                let batch = find(tx, after)?;
                if apply && !batch.removable.is_empty() {
                    remove(tx, &batch.removable)?;
                }
                Ok(batch)
            })?;
            count += batch.removable.len();
            next = batch.next;
        }
        Ok(count)
    }

    /// Runs `work` in a transaction that may write only if `apply` is set.
    fn prune_transaction<T>(
        &mut self,
        apply: bool,
        work: impl FnOnce(&Transaction<'_>) -> StoreResult<T>,
    ) -> Result<T> {
        if !apply {
            return self.store.read(work);
        }
        std::thread::sleep(PAUSE);
        self.store.write(work)
    }
}
