//! Joining, being present, saying what one is doing, and leaving.

use std::time::Duration;

use serde_json::{Value, json};

use super::{Coordinator, Transaction};
use crate::hooks::Client;
use crate::id::{self, BindingKey, ClaimId, Credentials, ParticipantId, SessionId, SessionToken};
use crate::operations::{AttachArgs, WorkArgs, WorkResult};
use crate::records::{Intent, Session, Work, WorkspaceRecord};
use crate::store::{Db, StoreResult};
use crate::vocabulary::{Enforcement, IntentMode, IntentState, Lifecycle, SessionState};
use crate::workspace::BareDirectory;
use crate::{Error, Result, Timestamp, limits};

const COMMAND_LINE_CADENCE: Duration = Duration::from_secs(30);
const CLIENT_CADENCE: Duration = Duration::from_mins(1);
const MAX_HINTS: usize = 64;
const MCP: &str = "mcp";

/// A session that is about to be opened.
pub(crate) struct NewSession {
    pub(crate) credentials: Credentials,
    pub(crate) participant: ParticipantId,
    pub(crate) harness: String,
    pub(crate) cadence: Duration,
    pub(crate) parent: Option<SessionId>,
    pub(crate) client: Client,
    pub(crate) binding: Option<BindingKey>,
}

impl Coordinator<'_> {
    /// Opens a session by hand.
    pub fn attach(&mut self, request: &AttachArgs) -> Result<Credentials> {
        let harness = request.harness.as_deref().unwrap_or("cli");
        limits::line("harness", harness, limits::LINE)?;
        let mut arrival = self.arrival(ParticipantId::parse(&request.participant)?, harness);
        arrival.cadence = request.cadence.unwrap_or(COMMAND_LINE_CADENCE);
        arrival.parent = request
            .parent
            .as_deref()
            .map(SessionId::parse)
            .transpose()?;
        if let Some(chosen) = &request.session {
            arrival.credentials.session_id = SessionId::parse(chosen)?;
        }
        self.admit(arrival)
    }

    /// The open MCP session of `participant`, or a new one. A restarted server so carries on.
    pub fn resume_mcp(&mut self, participant: &str) -> Result<Credentials> {
        let mut arrival = self.arrival(ParticipantId::parse(participant)?, MCP);
        arrival.binding = Some(id::composed(MCP.to_owned()));
        self.store.create()?;
        self.change(|tx| {
            let is_ours = |session: &Session| {
                session.participant_id == arrival.participant && session.binding == arrival.binding
            };
            match tx
                .db
                .sessions_open_at(Timestamp::EPOCH)?
                .into_iter()
                .find(is_ours)
            {
                Some(Session {
                    session_id, token, ..
                }) => Ok(Credentials { session_id, token }),
                None => tx.open(arrival),
            }
        })
    }

    /// Shows that a session is still there, and gives the time recorded.
    pub fn heartbeat(&mut self, credentials: &Credentials) -> Result<Timestamp> {
        self.change(|tx| {
            tx.beat(tx.owner(credentials)?)
                .map(|session| session.heartbeat_at)
        })
    }

    /// Closes a session and releases its claims.
    pub fn detach(&mut self, credentials: &Credentials) -> Result<()> {
        self.change(|tx| tx.close(tx.owner(credentials)?, |_| json!({})))?;
        // The session is closed whether or not an empty store stays behind.
        drop(self.store.discard_if(is_deserted));
        Ok(())
    }

    /// Says what a session is doing, or that it has stopped.
    pub fn work(&mut self, credentials: &Credentials, request: &WorkArgs) -> Result<WorkResult> {
        let has_detail =
            request.mode.is_some() || request.state.is_some() || !request.resource_hints.is_empty();
        match &request.summary {
            Some(summary) if !request.clear => self
                .declare(credentials, summary, request)
                .map(WorkResult::Declared),
            None if request.clear && !has_detail => self
                .clear_intent(credentials)
                .map(|()| WorkResult::Cleared(true)),
            _ => Err(Error::usage("give `summary`, or `clear` and nothing else")),
        }
    }

    /// Records an intent. Its hints warn of claims before there is a conflict.
    fn declare(
        &mut self,
        credentials: &Credentials,
        summary: &String,
        request: &WorkArgs,
    ) -> Result<Intent> {
        limits::line("summary", summary, limits::SUMMARY)?;
        limits::list("resourceHints", &request.resource_hints, MAX_HINTS)?;
        credentials.refuse_token_in(request.resource_hints.iter().chain([summary]))?;
        let hints = request
            .resource_hints
            .iter()
            .map(|hint| self.workspace.resource(hint, BareDirectory::MeansTree));
        let resource_hints = hints.collect::<Result<_>>()?;
        self.change_as(credentials, |tx, mut session| {
            let work = Work {
                summary: summary.clone(),
                mode: request.mode.unwrap_or(IntentMode::Edit),
                state: request.state.unwrap_or(IntentState::Active),
                resource_hints,
                updated_at: tx.now,
            };
            session.work = Some(work.clone());
            tx.db.save_session(&session)?;
            tx.record(
                &session.session_id,
                "intent.published",
                &json!({"mode": work.mode, "state": work.state}),
            )?;
            Ok(Intent {
                stamp: session.stamp,
                session_id: session.session_id,
                work,
            })
        })
    }

    /// Withdraws a session's intent, if it has one.
    fn clear_intent(&mut self, credentials: &Credentials) -> Result<()> {
        self.change_as(credentials, |tx, mut session| {
            if session.work.take().is_none() {
                return Ok(());
            }
            tx.db.save_session(&session)?;
            tx.record(&session.session_id, "intent.cleared", &json!({}))
        })
    }

    /// A new pair for `participant`, which nothing knows of yet.
    pub(crate) fn arrival(&self, participant: ParticipantId, harness: &str) -> NewSession {
        let world = self.host.world;
        NewSession {
            credentials: Credentials {
                session_id: id::generate("session", world),
                token: SessionToken::generate(&self.workspace.id, world),
            },
            participant,
            harness: harness.to_owned(),
            cadence: CLIENT_CADENCE,
            parent: None,
            client: Client::default(),
            binding: None,
        }
    }

    pub(crate) fn admit(&mut self, arrival: NewSession) -> Result<Credentials> {
        self.store.create()?;
        self.change(|tx| tx.open(arrival))
    }
}

impl Transaction<'_> {
    fn open(&self, arrival: NewSession) -> StoreResult<Credentials> {
        let id = &arrival.credentials.session_id;
        let replaced = self.db.session(id)?;
        if let Some(earlier) = replaced
            .clone()
            .filter(|earlier| earlier.state == SessionState::Open)
        {
            if !earlier.has_ended() {
                return Err(Error::conflict(format!("session `{id}` is still open"))
                    .hint("leave out `--session` to get a new id")
                    .detail("sessionId", id)
                    .into());
            }
            self.close(earlier, |_| json!({}))?;
        }
        if self.db.workspace()?.is_none() {
            self.db.insert_workspace(&WorkspaceRecord {
                stamp: self.db.stamp(),
                display_name: self.workspace.display_name(),
                source: self.workspace.source,
                roots: self.workspace.roots(),
                created_at: self.now,
            })?;
        }
        self.db.add_participant(&arrival.participant, self.now)?;
        self.record(
            id,
            "session.opened",
            &json!({"replaced": replaced.map(|earlier| earlier.session_id)}),
        )?;

        let abilities = arrival.client.abilities;
        self.beat(Session {
            stamp: self.db.stamp(),
            session_id: id.clone(),
            participant_id: arrival.participant,
            token: arrival.credentials.token.clone(),
            harness: arrival.harness,
            state: SessionState::Open,
            parent_session_id: arrival.parent,
            checkout_root: None,
            branch: None,
            process: arrival.client.process,
            enforcement: if abilities.before_write {
                Enforcement::Guarded
            } else {
                Enforcement::Advisory
            },
            lifecycle: if abilities.session_end {
                Lifecycle::Managed
            } else {
                Lifecycle::Manual
            },
            heartbeat_cadence_ms: u32::try_from(arrival.cadence.as_millis())
                .unwrap_or(u32::MAX)
                .max(1),
            started_at: self.now,
            heartbeat_at: self.now,
            work: None,
            binding: arrival.binding,
        })?;
        Ok(arrival.credentials)
    }

    /// The owner of a change, whose presence is written with it if that is getting old.
    pub(super) fn present(&self, credentials: &Credentials) -> StoreResult<Session> {
        let session = self.owner(credentials)?;
        if self.is_heartbeat_due(&session) {
            self.beat(session)
        } else {
            Ok(session)
        }
    }

    /// Whether presence is getting old, lies ahead of a clock that was set back, or names another branch.
    pub(crate) fn is_heartbeat_due(&self, session: &Session) -> bool {
        self.now.distance(session.heartbeat_at) >= session.cadence() / 2
            || self.workspace.position().is_some_and(|(root, branch)| {
                session.checkout_root.as_ref() != Some(&root) || session.branch != branch
            })
    }

    pub(crate) fn beat(&self, mut session: Session) -> StoreResult<Session> {
        session.heartbeat_at = self.now;
        if let Some((root, branch)) = self.workspace.position() {
            (session.checkout_root, session.branch) = (Some(root), branch);
        }
        self.db.save_session(&session)?;
        if !self.db.has_history()? && self.roster()?.len() > 1 {
            self.start_history(&session.session_id, "second_live_session")?;
        }
        Ok(session)
    }

    /// Ends a session and its claims. `payload` makes the event from the claims released.
    pub(super) fn close(
        &self,
        mut session: Session,
        payload: impl FnOnce(Vec<ClaimId>) -> Value,
    ) -> StoreResult<()> {
        if !self.db.has_history()? {
            return self.db.forget_session(&session);
        }
        let claims = self.db.claims_of(&session.session_id, Timestamp::END)?;
        for claim in &claims {
            self.drop_claim(&session, claim, None, Some("session closed"))?;
        }
        self.db.delete_notices(&session.session_id)?;
        (session.state, session.work) = (SessionState::Closed, None);
        self.db.save_session(&session)?;
        let released = claims.into_iter().map(|claim| claim.claim_id).collect();
        self.record(&session.session_id, "session.closed", &payload(released))
    }
}

fn is_deserted(db: &Db<'_>) -> StoreResult<bool> {
    Ok(!db.has_history()? && db.all_sessions()?.iter().all(Session::has_ended))
}
