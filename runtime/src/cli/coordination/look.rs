//! `status`, `sync` and `watch`.

use acc_core::Error;
use acc_core::requests::{Catchup, Paging, Viewer};
use acc_core::vocabulary::{MessageKind, Scope};
use clap::Subcommand;

use super::{Invocation, Owner, show, whole_number, word};
use crate::printer::Report;

#[derive(Subcommand)]
#[command(defer = true)]
pub(crate) enum Look {
    /// Show who is here, what they are doing and what they have claimed
    ///
    /// With your owner pair it also shows what needs your attention.
    Status {
        /// Show what waits for this participant instead
        #[arg(long, value_name = "ID")]
        participant: Option<String>,
        /// List offline sessions too
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        owner: Owner,
    },
    /// Read the events since a cursor, a snapshot, or the history of messages
    ///
    /// It moves no receipt.
    Sync {
        /// Events (the default), events and a snapshot, or messages
        #[arg(long, value_parser = word::<Scope>())]
        scope: Option<Scope>,
        /// Continue after this event, or in the history before this message
        #[arg(long)]
        cursor: Option<String>,
        /// At most this many, up to 500 (default 100 events or 20 messages)
        #[arg(long, value_name = "NUMBER", value_parser = whole_number::<usize>)]
        limit: Option<usize>,
        /// In the history, list only this type
        #[arg(long = "type", value_name = "TYPE", value_parser = word::<MessageKind>())]
        kind: Option<MessageKind>,
        /// In the history, read this message whole
        #[arg(long, value_name = "ID")]
        message: Option<String>,
        /// With `--type decision`, list only those that nothing has changed
        #[arg(long)]
        current: bool,
        #[command(flatten)]
        owner: Owner,
    },
    /// Follow the workspace live in this terminal
    ///
    /// It only reads, so it moves no receipt and holds up no update.
    Watch,
}

impl Look {
    pub(super) fn run(self, call: &Invocation<'_>) -> Result<Report, Error> {
        match self {
            Self::Watch => crate::watch::run(call.context, &call.place.discover(call.context)?),
            Self::Status {
                participant,
                all,
                owner,
            } => {
                let (mut coordinator, viewer) = call.viewed(&owner)?;
                let status =
                    coordinator.status(&participant.map_or(viewer, Viewer::Participant), all)?;
                Ok(call.printer.report(&status, || show::status(&status)))
            }
            Self::Sync {
                scope,
                cursor,
                limit,
                kind,
                message,
                current,
                owner,
            } => {
                let (mut coordinator, viewer) = call.viewed(&owner)?;
                let request = Catchup {
                    scope,
                    paging: Paging { cursor, limit },
                    kind,
                    message,
                    only_current: current,
                };
                let synced = coordinator.sync(&viewer, &request)?;
                Ok(call
                    .printer
                    .report(&synced, || show::synced(&synced, call.host.world.now())))
            }
        }
    }
}
