//! Describes a session and its intent, and decides whether the session is still present.

use std::time::Duration;

use acc_platform::process::{Identity, Liveness};
use serde::{Deserialize, Serialize, Serializer};

use super::RecordHeader;
use crate::id::{BindingKey, Credentials, ParticipantId, SessionId, SessionToken, WorkspaceId};
use crate::vocabulary::{Enforcement, IntentMode, IntentState, Lifecycle, Presence, SessionState};
use crate::{Resource, Timestamp};

/// The MCP server's own sessions give this as the name of their client. It also stands in for the
/// name of a binding, which they do not have, so that a restarted server can recognise them.
pub(crate) const MCP: &str = "mcp";

/// A session whose process is known, but cannot be seen from here, goes offline this long after its
/// last heartbeat.
const KNOWN_PROCESS_TIMEOUT: Duration = Duration::from_hours(24);
/// A session whose process is unknown goes offline this long after its last heartbeat.
const UNKNOWN_PROCESS_TIMEOUT: Duration = Duration::from_mins(30);

/// Describes one run of a client.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    #[serde(flatten)]
    pub stamp: RecordHeader,
    pub session_id: SessionId,
    pub participant_id: ParticipantId,
    #[serde(skip)]
    pub(crate) token: SessionToken,
    pub harness: String,
    pub state: SessionState,
    pub parent_session_id: Option<SessionId>,
    /// This is the top directory of the git worktree that the session was last seen in.
    pub checkout_root: Option<String>,
    pub branch: Option<String>,
    #[serde(rename = "pid", serialize_with = "only_pid")]
    pub(crate) process: Option<Identity>,
    pub enforcement: Enforcement,
    /// This says whether the client reports the end of the session.
    pub lifecycle: Lifecycle,
    pub heartbeat_cadence_ms: u32,
    pub started_at: Timestamp,
    pub heartbeat_at: Timestamp,
    #[serde(skip)]
    pub(crate) work: Option<Work>,
    #[serde(skip)]
    pub(crate) binding: Option<BindingKey>,
}

impl Session {
    /// Returns the session in which the person acts. It is never stored, so no list of peers has it,
    /// and it never ends. Without the person's token it only stands for them, as the holder of a claim.
    pub(crate) fn of_person(stamp: RecordHeader, token: SessionToken) -> Self {
        Self {
            stamp,
            session_id: SessionId::person(),
            participant_id: ParticipantId::user(),
            token,
            harness: "terminal".to_owned(),
            state: SessionState::Open,
            parent_session_id: None,
            checkout_root: None,
            branch: None,
            process: None,
            enforcement: Enforcement::Advisory,
            lifecycle: Lifecycle::Manual,
            heartbeat_cadence_ms: 1,
            started_at: Timestamp::EPOCH,
            heartbeat_at: Timestamp::EPOCH,
            work: None,
            binding: None,
        }
    }

    /// Returns a session that only stands for someone elsewhere. No credentials prove it.
    pub(crate) fn stand_in(stamp: RecordHeader, id: SessionId, participant: ParticipantId) -> Self {
        Self {
            session_id: id,
            participant_id: participant,
            ..Self::of_person(stamp, SessionToken::from_store(String::new()))
        }
    }

    /// Returns whether this is the session of a caller who is known to be the person.
    pub(crate) fn is_person(&self) -> bool {
        self.token == Credentials::person().token
    }

    pub(crate) fn presence(&self, now: Timestamp) -> Presence {
        // A closed session needs no look at its process.
        if self.state == SessionState::Closed {
            return Presence::Offline;
        }
        let liveness = self.liveness();
        let has_lapsed = liveness != Liveness::Alive && self.lapses_at(liveness) < now;
        if has_lapsed || self.has_died(liveness) {
            Presence::Offline
        } else if now <= self.stale_at() {
            Presence::Online
        } else {
            Presence::Stale
        }
    }

    /// Returns whether the session was closed or its process is known to be dead.
    pub(crate) fn has_ended(&self) -> bool {
        self.state == SessionState::Closed || self.has_died(self.liveness())
    }

    fn has_died(&self, liveness: Liveness) -> bool {
        // An MCP session outlives its server, because clients restart their servers at will.
        liveness == Liveness::Dead && !self.is_mcp()
    }

    /// Returns whether the session's process is still running.
    pub(crate) fn liveness(&self) -> Liveness {
        let process = self.process.as_ref();
        process.map_or(Liveness::Unknown, Identity::liveness)
    }

    /// Returns whether the session runs in this client, which may be named by its first word alone.
    pub(crate) fn runs_in(&self, client: &str) -> bool {
        self.harness.replace('-', "_") == client.replace('-', "_")
            || short_client_name(&self.harness) == client
    }

    pub(crate) fn is_mcp(&self) -> bool {
        self.binding.as_ref().is_some_and(|key| key.as_str() == MCP)
    }

    pub(crate) fn stale_at(&self) -> Timestamp {
        self.heartbeat_at + 3 * self.cadence()
    }

    /// Returns when the session goes offline if it stays silent. That is never while its process is
    /// seen to run.
    pub(crate) fn offline_at(&self) -> Option<Timestamp> {
        let liveness = self.liveness();
        (liveness != Liveness::Alive).then(|| self.lapses_at(liveness))
    }

    /// Returns the time after which an open session is offline whoever looks at it, or `None` if it
    /// is closed. The store keeps this, so that it can find the sessions that may be live.
    pub(crate) fn live_at_most_until(&self) -> Option<Timestamp> {
        match (self.state, &self.process) {
            (SessionState::Closed, _) => None,
            (SessionState::Open, Some(_)) => Some(Timestamp::MAX),
            (SessionState::Open, None) => Some(self.lapses_at(Liveness::Unknown)),
        }
    }

    fn lapses_at(&self, liveness: Liveness) -> Timestamp {
        if self.process.is_some() && liveness != Liveness::Dead {
            self.heartbeat_at + KNOWN_PROCESS_TIMEOUT
        } else {
            self.heartbeat_at + UNKNOWN_PROCESS_TIMEOUT
        }
    }

    /// Returns how often the session is expected to send a heartbeat.
    pub(crate) fn cadence(&self) -> Duration {
        Duration::from_millis(self.heartbeat_cadence_ms.into())
    }

    /// Returns what the session says it is doing, unless that work is done.
    pub(crate) fn current_work(&self) -> Option<&Work> {
        let work = self.work.as_ref()?;
        (work.state != IntentState::Done).then_some(work)
    }
}

/// Returns what people call a client, which is the first word of its adapter's id.
pub(crate) fn short_client_name(adapter: &str) -> &str {
    adapter.split('_').next().unwrap_or(adapter)
}

#[expect(clippy::ref_option, reason = "serde passes the field by reference")]
fn only_pid<S: Serializer>(process: &Option<Identity>, serializer: S) -> Result<S::Ok, S::Error> {
    let pid = process.as_ref().map(|process| process.pid);
    pid.serialize(serializer)
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Intent {
    #[serde(flatten)]
    pub stamp: RecordHeader,
    pub session_id: SessionId,
    #[serde(flatten)]
    pub work: Work,
}

/// Holds what an [`Intent`] says, without the ids. It is stored in its session's row.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Work {
    pub summary: String,
    pub mode: IntentMode,
    pub resource_hints: Vec<Resource>,
    /// The hints are relative to this root. It is given only where a workspace can have several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) root_id: Option<WorkspaceId>,
    pub state: IntentState,
    pub updated_at: Timestamp,
}
