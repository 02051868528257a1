//! What callers ask for, as they wrote it. The command line and the MCP server both fill these
//! in; the defaults are here and the checks are in the coordinator.
#![expect(
    missing_docs,
    reason = "the fields are the options of the commands, which document them"
)]

use std::time::Duration;

use crate::vocabulary::{
    Authority, ClaimMode, Enforcement, HandoffStatus, IntentMode, IntentState, MessageKind,
    Obligation, Scope,
};

#[derive(Debug, Clone, Default)]
pub struct Attach {
    pub participant: String,
    pub harness: Option<String>,
    pub cadence: Option<Duration>,
    pub parent: Option<String>,
    /// An id to use instead of a new one.
    pub session: Option<String>,
}

impl Attach {
    pub fn new(participant: &str) -> Self {
        Self {
            participant: participant.to_owned(),
            ..Self::default()
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Declare {
    pub summary: String,
    pub mode: Option<IntentMode>,
    pub state: Option<IntentState>,
    pub hints: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Acquire {
    pub resources: Vec<String>,
    pub mode: Option<ClaimMode>,
    pub enforcement: Option<Enforcement>,
    pub reason: Option<String>,
    pub lease: Option<Duration>,
}

#[derive(Debug, Clone)]
pub struct Release {
    pub selection: Selection,
    pub authority: Option<Authority>,
    pub reason: Option<String>,
}

#[derive(Debug, Clone)]
pub enum Selection {
    Claim(String),
    Resource(String),
    /// All of the caller's own.
    All,
}

#[derive(Debug, Clone, Default)]
pub struct Draft {
    /// Participant ids or client names. None is the whole room.
    pub to: Vec<String>,
    pub kind: Option<MessageKind>,
    pub obligation: Option<Obligation>,
    pub subject: String,
    pub body: String,
    pub supersedes: Vec<String>,
    pub withdraws: Vec<String>,
    pub retry_key: Option<String>,
}

impl Draft {
    /// A note.
    pub fn new(to: &[&str], subject: &str, body: &str) -> Self {
        Self {
            to: to.iter().map(|name| (*name).to_owned()).collect(),
            subject: subject.to_owned(),
            body: body.to_owned(),
            ..Self::default()
        }
    }

    /// A request for work, whose title stands in for missing detail.
    pub fn request(to: &str, title: &str, detail: Option<&str>, retry_key: Option<String>) -> Self {
        Self {
            kind: Some(MessageKind::Request),
            retry_key,
            ..Self::new(&[to], title, detail.unwrap_or(title))
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Answer {
    pub message: String,
    pub subject: Option<String>,
    pub body: String,
    pub retry_key: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Finish {
    pub goal: String,
    pub status: Option<HandoffStatus>,
    pub to: Option<String>,
    pub completed: Vec<String>,
    pub remaining: Vec<String>,
    pub blockers: Vec<String>,
    pub retry_key: Option<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Paging {
    pub cursor: Option<String>,
    pub limit: Option<usize>,
}

#[derive(Debug, Clone, Default)]
pub struct Catchup {
    pub scope: Option<Scope>,
    pub paging: Paging,
    pub kind: Option<MessageKind>,
    pub message: Option<String>,
    pub only_current: bool,
}

/// Whose attention a read shows.
#[derive(Debug, Clone, Default)]
pub enum Viewer {
    /// Nobody's.
    #[default]
    Public,
    /// The caller's own.
    Owner(crate::id::Credentials),
    /// A named participant's: that of its messages, since claims belong to sessions.
    Participant(String),
}
