//! This module converts the model's types to and from SQLite's column values.
//!
//! A sandboxed process can write a store, so every id and enum value is checked again when it is read.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

use crate::id::{
    BindingKey, ClaimId, EventId, MessageId, ParticipantId, RetryKey, SessionId, SessionToken,
};
use crate::vocabulary::{
    ClaimMode, Enforcement, Lifecycle, MessageKind, Obligation, ReceiptState, Source,
};
use crate::{MessageNumber, Resource, Timestamp};

/// Stores each type as the text that `AsRef<str>` gives, and reads it with `FromStr`.
macro_rules! stored_as_text {
    ($($name:ty),+) => {$(
        impl rusqlite::ToSql for $name {
            fn to_sql(&self, column: rusqlite::types::Assign<'_>) -> rusqlite::Result<()> {
                column.assign_transient_text(AsRef::<str>::as_ref(self))
            }
        }

        impl rusqlite::types::FromSql for $name {
            fn column_result(value: rusqlite::types::ValueRef<'_>) -> rusqlite::types::FromSqlResult<Self> {
                value.as_str()?.parse().or(Err(rusqlite::types::FromSqlError::InvalidType))
            }
        }
    )+};
}
pub(super) use stored_as_text;

stored_as_text!(ParticipantId, SessionId, BindingKey);
stored_as_text!(ClaimId, MessageId, RetryKey, EventId);
stored_as_text!(Source, Lifecycle, ClaimMode, Enforcement);
stored_as_text!(MessageKind, Obligation, ReceiptState);

impl ToSql for SessionToken {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        self.expose().to_sql(column)
    }
}

impl FromSql for SessionToken {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        String::column_result(value).map(Self::from_store)
    }
}

impl ToSql for Resource {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        self.as_str().to_sql(column)
    }
}

impl FromSql for Resource {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        String::column_result(value).map(Self::from_store)
    }
}

impl ToSql for MessageNumber {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        column.assign_int(self.0)
    }
}

impl FromSql for MessageNumber {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}

impl ToSql for Timestamp {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        column.assign_int(self.milliseconds())
    }
}

impl FromSql for Timestamp {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let milliseconds = value.as_i64()?;
        Self::from_milliseconds(milliseconds).ok_or(FromSqlError::OutOfRange(milliseconds))
    }
}
