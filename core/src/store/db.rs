//! The handle through which a transaction reads and writes, and the workspace's own row.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};
use rusqlite::{Connection, OptionalExtension, Params, Row};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{StoreError, StoreResult};
use crate::records::{Stamp, WorkspaceRecord};

/// A store inside a transaction. The modules beside this one add a method for each query.
#[derive(Clone, Copy)]
pub(crate) struct Db<'a> {
    connection: &'a Connection,
    stamp: &'a Stamp,
}

impl<'a> Db<'a> {
    pub(super) fn new(connection: &'a Connection, stamp: &'a Stamp) -> Self {
        Self { connection, stamp }
    }

    pub(crate) fn stamp(&self) -> Stamp {
        self.stamp.clone()
    }

    pub(crate) fn workspace(&self) -> StoreResult<Option<WorkspaceRecord>> {
        self.one(
            "SELECT name, source, roots, created_at FROM workspace",
            [],
            |row| {
                Ok(WorkspaceRecord {
                    stamp: self.stamp(),
                    display_name: row.get(0)?,
                    source: row.get(1)?,
                    roots: json(row, 2)?,
                    created_at: row.get(3)?,
                })
            },
        )
    }

    pub(crate) fn insert_workspace(&self, record: &WorkspaceRecord) -> StoreResult<()> {
        let values = (
            &record.display_name,
            record.source,
            Json(&record.roots),
            record.created_at,
        );
        self.run("INSERT INTO workspace VALUES (?, ?, ?, ?, 0, 0)", values)
    }

    pub(crate) fn has_history(&self) -> StoreResult<bool> {
        Ok(self
            .value("SELECT is_materialised FROM workspace", [])?
            .unwrap_or(false))
    }

    pub(crate) fn start_history(&self) -> StoreResult<()> {
        self.run("UPDATE workspace SET is_materialised = 1", [])
    }

    /// Runs SQLite's own check of every page and index.
    pub(crate) fn check(&self) -> StoreResult<()> {
        let findings: Vec<String> = self.values("PRAGMA integrity_check(3)", [])?;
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
        Ok(self
            .connection
            .prepare_cached(sql)?
            .query_row(values, read)
            .optional()?)
    }

    pub(super) fn all<T>(
        &self,
        sql: &str,
        values: impl Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> StoreResult<Vec<T>> {
        self.first(usize::MAX, sql, values, read)
    }

    /// Stops after `limit` rows. A bound `LIMIT` would make SQLite compile the statement twice.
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

    pub(super) fn value<T: FromSql>(
        &self,
        sql: &str,
        values: impl Params,
    ) -> StoreResult<Option<T>> {
        self.one(sql, values, |row| row.get(0))
    }

    pub(super) fn values<T: FromSql>(&self, sql: &str, values: impl Params) -> StoreResult<Vec<T>> {
        self.all(sql, values, |row| row.get(0))
    }
}

/// A column that holds JSON.
pub(super) struct Json<T>(pub(super) T);

pub(super) fn json<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> rusqlite::Result<T> {
    row.get::<_, Json<T>>(column).map(|json| json.0)
}

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, receipt_row: Assign<'_>) -> rusqlite::Result<()> {
        let text = serde_json::to_string(&self.0);
        receipt_row.assign_transient_text(
            text.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?,
        )
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Self)
            .map_err(|_| FromSqlError::InvalidType)
    }
}
