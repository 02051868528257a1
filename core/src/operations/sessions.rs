//! Opens sessions, records what they are doing, and removes the history of old ones.

use std::time::Duration;

use clap::Args;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::records::Intent;
use crate::vocabulary::{IntentMode, IntentState};

/// Open a session, and print its owner pair
#[derive(Debug, Clone, Default, Args)]
pub struct AttachArgs {
    /// The name that others address you by
    #[arg(long, value_name = "ID")]
    pub participant: String,
    /// The client that you run in (default `cli`)
    #[arg(long, value_name = "NAME")]
    pub harness: Option<String>,
    /// How often you will show that you are there (default 30000)
    #[arg(long, value_name = "MILLISECONDS", value_parser = milliseconds)]
    pub cadence: Option<Duration>,
    /// The session that started you
    #[arg(long, value_name = "ID")]
    pub parent: Option<String>,
    /// Use this session id, which must not be open
    #[arg(long, value_name = "ID")]
    pub session: Option<String>,
}

impl AttachArgs {
    /// Makes the arguments for a session of `participant`, with every default.
    pub fn new(participant: &str) -> Self {
        Self {
            participant: participant.to_owned(),
            ..Self::default()
        }
    }
}

fn milliseconds(text: &str) -> Result<Duration, &'static str> {
    if let Ok(number) = text.parse::<f64>()
        && number > 0.0
        && let Ok(as_seconds) = Duration::try_from_secs_f64(number)
    {
        return Ok(as_seconds / 1000);
    }
    Err("it must be a number above zero")
}

/// Say what you are doing
///
/// Give a summary, or clear the one that you gave before.
#[derive(Debug, Clone, Default, Args, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WorkArgs {
    /// One line of up to 280 characters
    #[arg(long, value_name = "TEXT", required_unless_present = "clear")]
    pub summary: Option<String>,
    /// The kind of work (default `edit`)
    #[arg(long)]
    pub mode: Option<IntentMode>,
    /// How it stands (default `active`)
    #[arg(long)]
    pub state: Option<IntentState>,
    /// A resource that you expect to touch, to be warned of claims on it
    #[arg(long = "hint", value_name = "URI")]
    #[serde(default)]
    pub resource_hints: Vec<String>,
    /// Say that you are doing nothing now
    #[arg(long, conflicts_with_all = ["summary", "mode", "state", "resource_hints"])]
    #[serde(default)]
    pub clear: bool,
}

/// The result of [`WorkArgs`].
#[derive(Debug, Serialize)]
pub enum WorkResult {
    /// The session has no intent now. The value is always true.
    #[serde(rename = "cleared")]
    Cleared(bool),
    /// The session has this intent now.
    #[serde(untagged)]
    Declared(Intent),
}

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
