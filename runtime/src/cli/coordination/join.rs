//! `attach`, `heartbeat` and `detach`.

use std::time::Duration;

use acc_core::Error;
use acc_core::id::Credentials;
use acc_core::requests::Attach;
use clap::{Args, Subcommand};
use serde_json::json;

use super::{Invocation, seconds};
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
    pub(super) fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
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
                let credentials = call.here()?.attach(&request)?;
                let text = format!("{} {}", credentials.session_id, credentials.token.expose());
                Ok(Report::new(credentials, text))
            }
            Self::Heartbeat(owner) => {
                let credentials = owner.credentials()?;
                let moment = call.workspace_of(&credentials)?.heartbeat(&credentials)?;
                let data = json!({"heartbeatAt": moment});
                Ok(Report::new(data, moment.to_string()))
            }
            Self::Detach(owner) => {
                let credentials = owner.credentials()?;
                call.workspace_of(&credentials)?.detach(&credentials)?;
                let data = json!({"sessionId": credentials.session_id, "state": "closed"});
                Ok(Report::new(
                    data,
                    format!("closed {}", credentials.session_id),
                ))
            }
        }
    }
}

impl ExplicitOwner {
    fn credentials(&self) -> acc_core::Result<Credentials> {
        Credentials::parse(&self.session, &self.generation)
    }
}

fn milliseconds(text: &str) -> Result<Duration, &'static str> {
    Ok(seconds(text)? / 1000)
}
