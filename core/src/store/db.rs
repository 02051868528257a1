//! Defines [`Db`], its helpers that run SQL, and the queries about the workspace and its events.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{StoreError, StoreResult};
use crate::events::{ClaimRelease, Event, Payload};
use crate::id::{EventId, SessionId};
use crate::records::{RecordHeader, WorkspaceRecord};
use crate::{Timestamp, Workspace};

/// Reads and writes a store inside a transaction. The other files in this folder add its queries.
#[derive(Clone, Copy)]
pub(crate) struct Db<'a> {
    connection: &'a Connection,
    stamp: &'a RecordHeader,
}

impl<'a> Db<'a> {
    pub(super) fn new(connection: &'a Connection, stamp: &'a RecordHeader) -> Self {
        Self { connection, stamp }
    }

    /// Returns the fields that every record starts with: its JSON format's version and the workspace's id.
    pub(crate) fn stamp(&self) -> RecordHeader {
        self.stamp.clone()
    }

    pub(crate) fn workspace(&self) -> StoreResult<Option<WorkspaceRecord>> {
        let sql = "SELECT name, source, roots, created_at FROM workspace";
        self.one(sql, [], |row| {
            Ok(WorkspaceRecord {
                stamp: self.stamp(),
                display_name: row.get(0)?,
                source: row.get(1)?,
                roots: json(row, 2)?,
                created_at: row.get(3)?,
            })
        })
    }

    /// Records the workspace. Its messages are numbered after those of a store that a prune has removed.
    pub(crate) fn insert_workspace(&self, new: &Workspace, now: Timestamp) -> StoreResult<()> {
        let sql = "INSERT INTO workspace SELECT ?, ?, ?, ?, 0, last, last
                   FROM (SELECT ifnull(max(payload), 0) AS last FROM events WHERE kind IS NULL)";
        self.run(
            sql,
            (new.display_name(), new.source, Json(new.roots()), now),
        )
    }

    pub(crate) fn rename_workspace(&self, name: &str) -> StoreResult<()> {
        self.run("UPDATE workspace SET name = ?1 WHERE name != ?1", [name])
    }

    /// Returns whether the workspace keeps history yet. The store calls that being "materialised".
    pub(crate) fn has_history(&self) -> StoreResult<bool> {
        self.is_true("SELECT is_materialised FROM workspace", [])
    }

    pub(crate) fn start_history(&self) -> StoreResult<()> {
        self.run("UPDATE workspace SET is_materialised = 1", [])
    }

    pub(crate) fn insert_event(
        &self,
        id: &EventId,
        actor: &SessionId,
        at: Timestamp,
        payload: &Payload,
    ) -> StoreResult<()> {
        let type_name = payload.event_type().to_string();
        let sql = "INSERT INTO events VALUES (NULL, ?, ?, ?, ?, ?)";
        self.run(sql, (id, actor, type_name, at, Json(payload)))
    }

    /// Returns up to `limit` of the events that follow the one numbered `sequence`, oldest first.
    pub(crate) fn events_after(&self, sequence: i64, limit: usize) -> StoreResult<Vec<Event>> {
        let sql = "SELECT * FROM events WHERE sequence > ? AND kind NOT NULL ORDER BY sequence";
        self.first(limit, sql, [sequence], |row| {
            Ok(Event {
                stamp: self.stamp(),
                sequence: format!("{:016}", row.get::<_, i64>(0)?),
                event_id: row.get(1)?,
                actor_session_id: row.get(2)?,
                event_type: row.get_ref(3)?.as_str()?.into(),
                occurred_at: row.get(4)?,
                payload: json(row, 5)?,
            })
        })
    }

    /// Returns the actor, the time and the payload of the forced releases after `since`, newest first.
    pub(crate) fn forced_releases(
        &self,
        since: Timestamp,
        limit: usize,
    ) -> StoreResult<Vec<(SessionId, Timestamp, ClaimRelease)>> {
        let sql = "SELECT actor, occurred_at, payload FROM events INDEXED BY forced_releases
                   WHERE kind = 'claim.force_released' AND occurred_at > ? ORDER BY occurred_at DESC";
        self.first(limit, sql, [since], |row| {
            Ok((row.get(0)?, row.get(1)?, json(row, 2)?))
        })
    }

    /// Runs SQLite's integrity check on every page and index.
    pub(crate) fn check(&self) -> StoreResult<()> {
        let findings: Vec<String> = self.all("PRAGMA integrity_check(3)", [], |row| row.get(0))?;
        if findings == ["ok"] {
            Ok(())
        } else {
            Err(StoreError::Damaged(findings.join("; ")))
        }
    }

    pub(super) fn run(&self, sql: &str, values: impl Params) -> StoreResult<()> {
        self.connection.prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    pub(super) fn one<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnOnce(&Row<'_>) -> rusqlite::Result<T>,
    ) -> StoreResult<Option<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        Ok(statement.query_row(values, read).optional()?)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> StoreResult<Vec<T>> {
        self.first(usize::MAX, sql, values, read)
    }

    /// Returns the query's first `limit` rows. It simply stops reading there, because a `LIMIT ?`
    /// parameter would make SQLite compile the statement again once the value is known.
    pub(super) fn first<T>(
        &self,
        limit: usize,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> StoreResult<Vec<T>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let rows = statement.query_map(values, read)?.take(limit);
        Ok(rows.collect::<Result<_, _>>()?)
    }

    /// Returns the first column of the query's first row.
    pub(super) fn value<T: FromSql>(
        &self,
        sql: &str,
        values: impl Params,
    ) -> StoreResult<Option<T>> {
        self.one(sql, values, |row| row.get(0))
    }

    /// Returns whether the query has a first row whose first column is true.
    pub(super) fn is_true(&self, sql: &str, values: impl Params) -> StoreResult<bool> {
        Ok(self.value(sql, values)? == Some(true))
    }
}

/// Wraps a value that is stored in its column as JSON.
pub(super) struct Json<T>(pub(super) T);

pub(super) fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    row.get::<_, Json<T>>(column).map(|json| json.0)
}

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        match serde_json::to_string(&self.0) {
            Ok(text) => column.assign_transient_text(text),
            Err(error) => Err(rusqlite::Error::ToSqlConversionFailure(error.into())),
        }
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        // The parser's error is dropped, because it can quote what a peer wrote.
        let parsed = serde_json::from_str(value.as_str()?);
        parsed.map(Self).or(Err(FromSqlError::InvalidType))
    }
}
