//! These queries keep the queue of sessions that are waiting to claim something.

use super::db::{Json, json};
use super::{Db, StoreResult};
use crate::{Resource, Timestamp};

/// Says where a waiter stands in the queue. Those who came earlier have a lower place.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Place(i64);

impl Db<'_> {
    /// Adds a waiter to the end of the queue, and removes those that were killed while they waited.
    pub(crate) fn join_queue(
        &self,
        resources: &[&Resource],
        now: Timestamp,
        until: Timestamp,
    ) -> StoreResult<Place> {
        self.run(
            "INSERT INTO claim_queue VALUES (NULL, ?, ?)",
            (Json(resources), until),
        )?;
        let place = self.value("SELECT last_insert_rowid()", [])?.unwrap_or(0);
        self.run("DELETE FROM claim_queue WHERE until < ?", [now])?;
        Ok(Place(place))
    }

    pub(crate) fn leave_queue(&self, place: Place) -> StoreResult<()> {
        self.run("DELETE FROM claim_queue WHERE place = ?", [place.0])
    }

    /// Returns what each waiter ahead of `place` is waiting for.
    pub(crate) fn waiters_ahead_of(
        &self,
        place: Place,
        now: Timestamp,
    ) -> StoreResult<Vec<Vec<Resource>>> {
        let sql = "SELECT resources FROM claim_queue WHERE place < ? AND until >= ?";
        self.all(sql, (place.0, now), |row| json(row, 0))
    }
}
