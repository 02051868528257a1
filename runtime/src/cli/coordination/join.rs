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
        #[arg(long, value_name = "MILLISECONDS", value_parser = |text: &str| seconds(text).map(|span| span / 1000))]
        cadence: Option<Duration>,
        /// The session that started you
        #[arg(long, value_name = "ID")]
        parent: Option<String>,
        /// Use this session id, which must not be open
        #[arg(long, value_name = "ID")]
        session: Option<String>,
    },
    /// Show that a session is still there
    Heartbeat(Explicit),
    /// Close a session and release its claims
    Detach(Explicit),
}

// A pair that is never taken from the environment, which a child inherits.
#[derive(Args)]
pub(crate) struct Explicit {
    /// The session
    #[arg(long, value_name = "ID")]
    session: String,
    /// Its secret
    #[arg(long, value_name = "TOKEN")]
    generation: String,
}

impl Join {
    pub(in crate::cli) fn run(self, call: &Call<'_>) -> Result<Report, Failure> {
        match self {
            Self::Attach {
                participant,
                harness,
                cadence,
                parent,
                session,
            } => {
                let pair = call.here()?.attach(&Attach {
                    participant,
                    harness,
                    cadence,
                    parent,
                    session,
                })?;
                Ok(Report::new(
                    &pair,
                    format!("{} {}", pair.session_id, pair.generation.expose()),
                ))
            }
            Self::Heartbeat(Explicit {
                session,
                generation,
            }) => {
                let pair = Pair::parse(&session, &generation)?;
                let moment = call.of(&pair)?.heartbeat(&pair)?;
                Ok(Report::new(
                    json!({"heartbeatAt": moment}),
                    moment.to_string(),
                ))
            }
            Self::Detach(Explicit {
                session,
                generation,
            }) => {
                let pair = Pair::parse(&session, &generation)?;
                call.of(&pair)?.detach(&pair)?;
                Ok(Report::new(
                    json!({"sessionId": session, "state": "closed"}),
                    format!("closed {session}"),
                ))
            }
        }
    }
}
