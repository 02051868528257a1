//! Reads the state and the history of a workspace, and changes neither.

use clap::Args;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::id::Credentials;
use crate::vocabulary::{MessageKind, Scope};

/// Show who is here, what they are doing and what they have claimed
///
/// A session that asks is also shown what needs its attention.
#[derive(Debug, Clone, Default, Args, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StatusArgs {
    /// Show what waits for this participant instead
    #[arg(long, value_name = "ID")]
    pub participant: Option<String>,
    /// List offline sessions too
    #[arg(long)]
    #[serde(default)]
    pub all: bool,
}

/// Read the events since a cursor, a snapshot, or the history of messages
///
/// It moves no receipt.
#[derive(Debug, Clone, Default, Args, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SyncArgs {
    /// Events (the default), events and a snapshot, or messages
    #[arg(long)]
    pub scope: Option<Scope>,
    /// Continue after this event, or in the history before this message
    #[arg(long)]
    pub cursor: Option<String>,
    /// At most this many, up to 500 (default 100 events or 20 messages)
    #[arg(long, value_name = "NUMBER")]
    pub limit: Option<usize>,
    /// In the history, list only this type
    #[arg(long = "type", value_name = "TYPE")]
    pub kind: Option<MessageKind>,
    /// In the history, read this message whole
    #[arg(long = "message", value_name = "ID")]
    pub message_id: Option<String>,
    /// Among decisions, list only those that nothing has changed
    #[arg(long)]
    #[serde(default)]
    pub current: bool,
}

/// Who is reading, which decides whose attention items are shown.
#[derive(Debug, Clone, Default)]
pub enum Viewer {
    /// The reader is no session, and is shown none.
    #[default]
    Public,
    /// The reader is this session, and is shown its own.
    Owner(Credentials),
    /// The reader asks about a participant. Claims belong to sessions, so only items about mail are shown.
    Participant(String),
}

impl StatusArgs {
    /// Returns whose attention items `caller` asks for.
    pub fn viewer(&self, caller: Viewer) -> Viewer {
        match &self.participant {
            Some(name) => Viewer::Participant(name.clone()),
            None => caller,
        }
    }
}
