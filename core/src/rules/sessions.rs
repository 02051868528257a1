//! Opens, authenticates and closes sessions, and records their heartbeats and intents.

use std::time::Duration;

use super::{ReleaseTarget, Transaction, WorkspaceStore};
use crate::events::{Finish, HistoryStart, Payload};
use crate::id::{self, BindingKey, Credentials, MessageId, ParticipantId, SessionId, SessionToken};
use crate::model::client::Client;
use crate::records::{Intent, Session, Work};
use crate::store::StoreResult;
use crate::vocabulary::{Enforcement, Lifecycle, SessionState};
use crate::{Error, OnMachine, ReasonCode, Timestamp};

/// A session's *cadence* is how often it is expected to send a heartbeat. This is the cadence of
/// the sessions that a hook or the MCP server opens.
const CLIENT_CADENCE: Duration = Duration::from_mins(1);

pub(crate) struct NewSession {
    pub(crate) credentials: Credentials,
    pub(crate) participant: ParticipantId,
    pub(crate) harness: String,
    pub(crate) cadence: Duration,
    pub(crate) parent: Option<SessionId>,
    pub(crate) client: Client,
    pub(crate) binding: Option<BindingKey>,
}

impl NewSession {
    /// Describes a session with fresh credentials. Nothing is stored until it is opened.
    pub(crate) fn new(
        store: &WorkspaceStore<'_>,
        participant: ParticipantId,
        harness: &str,
    ) -> Self {
        Self {
            credentials: Credentials {
                session_id: id::generate("session", store.world),
                token: SessionToken::generate(&store.workspace.id, store.world),
            },
            participant,
            harness: harness.to_owned(),
            cadence: CLIENT_CADENCE,
            parent: None,
            client: Client::default(),
            binding: None,
        }
    }
}

impl Transaction<'_> {
    /// Opens a session. An earlier session with the same id is replaced, if it has ended.
    pub(crate) fn open_session(&self, new: NewSession) -> StoreResult<Credentials> {
        new.participant.refuse_reserved()?;
        self.refuse_given_name(&new.participant)?;
        let id = &new.credentials.session_id;
        let mut replaced = None;
        if let Some(earlier) = self.db.session(id)? {
            if !earlier.has_ended() {
                return Err(Error::conflict(format!("session `{id}` is still open"))
                    .hint("leave out `--session` to get a new id")
                    .detail("sessionId", id)
                    .into());
            }
            if earlier.state == SessionState::Open {
                self.close_session(earlier, None)?;
            }
            replaced = Some(id.clone());
        }
        self.enrol(&new.participant)?;
        self.record_event(id, &Payload::SessionOpened { replaced })?;
        log::debug!("opening {id} for {}", new.participant);

        let abilities = new.client.abilities;
        let cadence_ms = u32::try_from(new.cadence.as_millis()).unwrap_or(u32::MAX);
        self.record_heartbeat(Session {
            stamp: self.db.stamp(),
            session_id: id.clone(),
            participant_id: new.participant,
            token: new.credentials.token.clone(),
            harness: new.harness,
            state: SessionState::Open,
            parent_session_id: new.parent,
            checkout_root: None,
            branch: None,
            process: new.client.process,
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
            heartbeat_cadence_ms: cadence_ms.max(1),
            started_at: self.now,
            heartbeat_at: self.now,
            work: None,
            binding: new.binding,
        })?;
        Ok(new.credentials)
    }

    /// Records a participant, and the workspace if this is its first.
    fn enrol(&self, participant: &ParticipantId) -> StoreResult<()> {
        if self.db.workspace()?.is_none() {
            self.db.insert_workspace(self.workspace, self.now)?;
        }
        self.db.add_participant(participant, self.now)
    }

    /// Returns the session that `credentials` belong to, whether it is open or closed.
    pub(super) fn find_session(&self, credentials: &Credentials) -> StoreResult<Option<Session>> {
        if credentials.session_id.is_person() {
            let session = Session::of_person(self.db.stamp(), credentials.token.clone());
            return Ok(session.is_person().then_some(session));
        }
        let session = self.db.session(&credentials.session_id)?;
        // The copy of another machine's session has no token, and nobody here acts as it.
        Ok(session.filter(|it| it.token == credentials.token && !it.session_id.is_remote()))
    }

    /// Returns the caller's session, unless its credentials are wrong or it has been closed.
    pub(crate) fn find_open_session(&self, caller: &Credentials) -> StoreResult<Option<Session>> {
        let session = self.find_session(caller)?;
        Ok(session.filter(|session| session.state == SessionState::Open))
    }

    /// Returns the caller's session, or an error if its credentials are wrong or it has been closed.
    pub(crate) fn authenticate(&self, credentials: &Credentials) -> StoreResult<Session> {
        match self.find_session(credentials)? {
            Some(session) if session.state == SessionState::Open => Ok(session),
            Some(_) => Err(unusable_session(credentials, "has ended").into()),
            None => Err(unknown_credentials(credentials).into()),
        }
    }

    /// Authenticates the caller of a write, and records a heartbeat with that write if one is due.
    pub(crate) fn authenticate_writer(&self, credentials: &Credentials) -> StoreResult<Session> {
        let session = self.authenticate(credentials)?;
        if session.is_person() {
            self.enrol(&session.participant_id)?;
        }
        if self.is_heartbeat_due(&session) {
            return self.record_heartbeat(session);
        }
        Ok(session)
    }

    /// Returns whether to record a new heartbeat. One is due if the last is half a cadence old, or that far
    /// in the future because the clock was set back, or if the session has changed its worktree or branch.
    pub(crate) fn is_heartbeat_due(&self, session: &Session) -> bool {
        if session.is_person() {
            return false;
        }
        self.now.distance(session.heartbeat_at) >= session.cadence() / 2
            || self.has_changed_worktree_or_branch(session)
    }

    /// Returns whether a session has changed its worktree or branch since its last heartbeat.
    pub(crate) fn has_changed_worktree_or_branch(&self, session: &Session) -> bool {
        let Some((root, branch)) = self.workspace.worktree_and_branch() else {
            return false;
        };
        session.checkout_root != Some(root) || session.branch != branch
    }

    /// Saves a session with the present time, worktree and branch, and returns it as saved.
    pub(crate) fn record_heartbeat(&self, mut session: Session) -> StoreResult<Session> {
        session.heartbeat_at = self.now;
        if let Some((root, branch)) = self.workspace.worktree_and_branch() {
            session.checkout_root = Some(root);
            session.branch = branch;
        }
        self.db.save_session(&session)?;
        // Other workspaces find this one by the name in its store, and the config may have been edited.
        if let Some(name) = self.workspace.configured_name() {
            self.db.rename_workspace(name)?;
        }
        if !self.db.has_history()? && self.live_sessions()?.len() > 1 {
            self.start_history(&session.session_id, HistoryStart::SecondLiveSession)?;
        }
        Ok(session)
    }

    pub(crate) fn publish_intent(&self, mut session: Session, work: Work) -> StoreResult<Intent> {
        session.work = Some(work.clone());
        self.db.save_session(&session)?;
        let Work { mode, state, .. } = work;
        self.record_event(
            &session.session_id,
            &Payload::IntentPublished { mode, state },
        )?;
        Ok(Intent {
            stamp: session.stamp,
            session_id: session.session_id,
            work,
        })
    }

    pub(crate) fn clear_intent(&self, mut session: Session) -> StoreResult<()> {
        if session.work.take().is_none() {
            return Ok(());
        }
        self.db.save_session(&session)?;
        self.record_event(&session.session_id, &Payload::IntentCleared {})
    }

    /// Closes a session and releases its claims. `handoff` is the message that `acc finish` sent.
    pub(crate) fn close_session(
        &self,
        mut session: Session,
        handoff: Option<&MessageId>,
    ) -> StoreResult<()> {
        log::debug!("closing {}", session.session_id);
        if !self.db.has_history()? {
            return self.db.delete_lone_session(&session);
        }
        let (id, reason) = (&session.session_id, Some("session closed"));
        // A handoff gives the claims up on purpose, so a resumed conversation is not reminded of them.
        let mut lost = Vec::new();
        if handoff.is_none() {
            let claims = self.db.claims_of(id, Timestamp::MAX)?;
            lost.extend(claims.into_iter().map(|claim| claim.resource));
        }
        self.db.save_lost_claims(&session.participant_id, &lost)?;
        let released_claim_ids = self.release(id, &ReleaseTarget::AllOwn, None, reason)?;
        self.db.delete_notices(id)?;
        session.state = SessionState::Closed;
        session.work = None;
        self.db.save_session(&session)?;
        let closed = match handoff {
            Some(handoff) => Payload::SessionFinished(Finish {
                message_id: handoff.clone(),
                released_claim_ids,
            }),
            None => Payload::SessionClosed {},
        };
        self.record_event(id, &closed)
    }
}

pub(crate) fn unknown_credentials(credentials: &Credentials) -> Error {
    unusable_session(credentials, "is unknown, or has been given a new pair")
}

fn unusable_session(credentials: &Credentials, cause: &str) -> Error {
    Error::conflict(format!("your session {cause}"))
        .hint("use the pair in your newest `ACC CLI (append)` line, or run `acc attach` for a new one")
        .because(ReasonCode::SessionEnded)
        .detail("sessionId", &credentials.session_id)
}
