//! `attach`, `heartbeat` and `detach`.

use std::time::Duration;

use acc_core::id::Pair;
use acc_core::requests::Attach;
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Call, seconds};
use crate::failure::Failure;
use crate::printer::Report;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Join {
    /// Open a session, and print its owner pair
    Attach {
        /// The name that others address you by
        #[arg(long, value_name = "ID")]
        participant: String,
        /// The client that you run in (default `cli`)
        #[arg(long, value_name = "NAME")]
        harness: Option<String>,
        /// How often you will show that you are there (default 30000)
        #[arg(long, value_name = "MILLISECONDS", value_parser = milliseconds)]
        cadence: Option<Duration>,
        /// The session that started you
        #[arg(long, value_name = "ID")]
        parent: Option<String>,
        /// Use this session id, which must not be open
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
    /// Show that a session is still there
    Heartbeat(ExplicitOwner),
    /// Close a session and release its claims
    Detach(ExplicitOwner),
}

// A pair that is never taken from the environment, which a child inherits.
#[derive(Args)]
pub(crate) struct ExplicitOwner {
    /// The session
    #[arg(long, value_name = "ID")]
    session: String,
    /// Its secret
    #[arg(long, value_name = "TOKEN")]
    generation: String,
}

impl Join {
    pub(super) fn run(self, call: &Call<'_>) -> Result<Report, Failure> {
        match self {
            Self::Attach {
                participant,
                harness,
                cadence,
                parent,
                session,
            } => {
                let request = Attach {
                    participant,
                    harness,
                    cadence,
                    parent,
                    session,
                };
                let pair = call.here()?.attach(&request)?;
                let text = format!("{} {}", pair.session_id, pair.generation.expose());
                Ok(Report::new(pair, text))
            }
            Self::Heartbeat(owner) => {
                let pair = owner.pair()?;
                let moment = call.workspace_of(&pair)?.heartbeat(&pair)?;
                let data = json!({"heartbeatAt": moment});
                Ok(Report::new(data, moment.to_string()))
            }
            Self::Detach(owner) => {
                let pair = owner.pair()?;
                call.workspace_of(&pair)?.detach(&pair)?;
                let data = json!({"sessionId": pair.session_id, "state": "closed"});
                Ok(Report::new(data, format!("closed {}", pair.session_id)))
            }
        }
    }
}

impl ExplicitOwner {
    fn pair(&self) -> acc_core::Result<Pair> {
        Pair::parse(&self.session, &self.generation)
    }
}

fn milliseconds(text: &str) -> Result<Duration, &'static str> {
    Ok(seconds(text)? / 1000)
}
