//! `acc_status` and `acc_sync`.

use acc_core::id::Credentials;
use acc_core::requests::{self, Paging, Viewer};
use acc_core::vocabulary::{MessageKind, Scope};
use acc_core::{Coordinator, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{Arguments, Choice, chosen};
use crate::printer::json;

/// Show who is here, what they are doing, what they have claimed, and what needs your attention.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Status {}

impl Arguments for Status {
    const NAME: &str = "acc_status";
    const IS_READ_ONLY: bool = true;

    fn call(&self, coordinator: &mut Coordinator<'_>, credentials: &Credentials) -> Result<Value> {
        coordinator
            .status(&Viewer::Owner(credentials.clone()), false)
            .map(json)
    }
}

/// Read the events since a cursor, a snapshot, or the history of messages. It moves no receipt.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Catchup {
    /// Events (the default), events and a snapshot, or messages
    scope: Option<Choice<Scope>>,
    /// The cursor of the page before
    cursor: Option<String>,
    /// At most this many, from 1 to 500
    limit: Option<usize>,
    /// In the history, list only this kind
    kind: Option<Choice<MessageKind>>,
    /// With the kind `decision`, list only those that nothing has changed
    current: Option<bool>,
    /// In the history, read this message whole
    message_id: Option<String>,
}

impl Arguments for Catchup {
    const NAME: &str = "acc_sync";
    const IS_READ_ONLY: bool = true;

    fn call(&self, coordinator: &mut Coordinator<'_>, credentials: &Credentials) -> Result<Value> {
        let request = requests::Catchup {
            scope: chosen(self.scope),
            paging: Paging {
                cursor: self.cursor.clone(),
                limit: self.limit,
            },
            kind: chosen(self.kind),
            message: self.message_id.clone(),
            only_current: self.current == Some(true),
        };
        coordinator
            .sync(&Viewer::Owner(credentials.clone()), &request)
            .map(json)
    }
}
