//! How the model's types are written to a column and read back.
//!
//! A sandbox can write a store, so an id or a word that is read from one is checked again.

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ToSql, ValueRef};

use crate::{Resource, Timestamp, id, vocabulary};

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

stored_as_text!(id::ParticipantId, id::SessionId, id::BindingKey);
stored_as_text!(id::ClaimId, id::MessageId, id::RetryKey, id::EventId);
stored_as_text!(vocabulary::Source, vocabulary::Lifecycle);
stored_as_text!(vocabulary::ClaimMode, vocabulary::Enforcement);
stored_as_text!(vocabulary::MessageKind, vocabulary::Obligation);
stored_as_text!(vocabulary::ReceiptState);

impl ToSql for id::SessionToken {
    fn to_sql(&self, column: Assign<'_>) -> rusqlite::Result<()> {
        self.expose().to_sql(column)
    }
}

impl FromSql for id::SessionToken {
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
