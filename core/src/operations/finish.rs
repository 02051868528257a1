//! Ends a session with a handoff, which is a message that says how its work stands.

use clap::Args;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Coordinator;
use crate::id::Credentials;
use crate::records::Handoff;
use crate::rules::{Draft, Sent, checked_content, checked_obligation};
use crate::vocabulary::{HandoffStatus, MessageKind};
use crate::{Result, limits, text};

/// Hand your work over, release your claims and close your acc session
#[derive(Debug, Clone, Default, Args, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct FinishArgs {
    /// What the work was for, in one line
    #[arg(long, value_name = "TEXT")]
    pub goal: String,
    /// How it stands (default `partial`)
    #[arg(long)]
    pub status: Option<HandoffStatus>,
    /// Who takes over; without it, everyone here is told
    #[arg(long = "to", value_name = "NAME")]
    pub to_participant_id: Option<String>,
    /// Something that is done
    #[arg(long, value_name = "TEXT")]
    #[serde(default)]
    pub completed: Vec<String>,
    /// Something that is left
    #[arg(long, value_name = "TEXT")]
    #[serde(default)]
    pub remaining: Vec<String>,
    /// Something that is in the way
    #[arg(long = "blocker", value_name = "TEXT")]
    #[serde(default)]
    pub blockers: Vec<String>,
    /// A key of your choice; sending again with the same one never makes a second message
    #[arg(long, value_name = "KEY")]
    pub client_message_id: Option<String>,
}

impl Coordinator<'_> {
    /// Records a handoff, releases the caller's claims and closes its session.
    pub fn finish(&mut self, credentials: &Credentials, args: &FinishArgs) -> Result<Sent> {
        let to = Vec::from_iter(args.to_participant_id.clone());
        let obligation = checked_obligation(MessageKind::Handoff, None, !to.is_empty())?;
        let handoff = Handoff {
            status: args.status.unwrap_or(HandoffStatus::Partial),
            completed: args.completed.clone(),
            remaining: args.remaining.clone(),
            blockers: args.blockers.clone(),
            verification: [],
        };
        let body = handoff_body(&args.goal, &handoff)?;
        for items in [&args.completed, &args.remaining, &args.blockers] {
            credentials.refuse_token_in(items)?;
        }
        let mut content = checked_content(MessageKind::Handoff, obligation, &args.goal, &body)?;
        content.handoff = Some(handoff);
        let draft = Draft::new(credentials, to, content, args.client_message_id.clone())?;
        self.commit_and_wake(|tx| Ok((tx.record_handoff(credentials, draft)?, None)))
    }
}

/// Checks a handoff's lists and writes them out as a message body. A body that would be too long is
/// cut, which loses nothing because the message also carries the handoff itself.
fn handoff_body(goal: &str, handoff: &Handoff) -> Result<String> {
    let mut lines = vec![goal.to_owned(), format!("status: {}", handoff.status)];
    for (name, items) in [
        ("completed", &handoff.completed),
        ("remaining", &handoff.remaining),
        ("blockers", &handoff.blockers),
    ] {
        limits::list(name, items, limits::LIST)?;
        if !items.is_empty() {
            lines.push(format!("{name}:"));
        }
        for item in items {
            limits::line(name, item, limits::LINE)?;
            lines.push(format!("- {item}"));
        }
    }
    Ok(text::shorten(&lines.join("\n"), limits::BODY_BYTES).into_owned())
}
