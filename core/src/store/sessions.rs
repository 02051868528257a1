//! These queries read and write sessions and participants.

use rusqlite::{Params, Row, params};

use super::db::{Json, json};
use super::{Db, StoreResult};
use crate::id::{ParticipantId, SessionId, SessionToken};
use crate::records::{Participant, Session};
use crate::vocabulary::SessionState;
use crate::{Error, Resource, Timestamp};

impl Db<'_> {
    pub(crate) fn session(&self, id: &SessionId) -> StoreResult<Option<Session>> {
        if id.is_person() {
            let no_token = SessionToken::from_store(String::new());
            return Ok(Some(Session::of_person(self.stamp(), no_token)));
        }
        let sql = "SELECT * FROM sessions WHERE id = ?";
        self.one(sql, [id], |row| self.read_session(row))
    }

    /// Returns the open sessions that may be live at `time`, oldest first: those with a recent
    /// heartbeat or a known process. It does not check whether their processes are alive.
    pub(crate) fn sessions_open_at(&self, time: Timestamp) -> StoreResult<Vec<Session>> {
        let sql = "SELECT * FROM sessions INDEXED BY open_sessions WHERE lapses_at >= ?";
        self.query_sessions(sql, [time])
    }

    pub(crate) fn all_sessions(&self) -> StoreResult<Vec<Session>> {
        self.query_sessions("SELECT * FROM sessions", [])
    }

    fn query_sessions(&self, sql: &str, values: impl Params) -> StoreResult<Vec<Session>> {
        let mut sessions = self.all(sql, values, |row| self.read_session(row))?;
        sessions.sort_by(|left, right| {
            (left.started_at, &left.session_id).cmp(&(right.started_at, &right.session_id))
        });
        Ok(sessions)
    }

    pub(crate) fn save_session(&self, session: &Session) -> StoreResult<()> {
        if session.session_id.is_person() {
            let error = Error::usage("only a session can do this, and you are the person");
            return Err(error.hint("`acc say TEXT` tells everyone").into());
        }
        self.run(
            "REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            params![
                session.session_id,
                session.participant_id,
                session.token,
                session.harness,
                session.parent_session_id,
                session.checkout_root,
                session.branch,
                Json(&session.process),
                session.enforcement,
                session.lifecycle,
                session.heartbeat_cadence_ms,
                session.started_at,
                session.heartbeat_at,
                session.live_at_most_until(),
                Json(&session.work),
                session.binding,
            ],
        )
    }

    /// Deletes a session, and every participant that then has none. This is for a store that keeps
    /// no history, where a session must leave nothing behind.
    pub(crate) fn delete_lone_session(&self, session: &Session) -> StoreResult<()> {
        self.run("DELETE FROM sessions WHERE id = ?", [&session.session_id])?;
        let sql = "DELETE FROM participants WHERE id NOT IN (SELECT participant FROM sessions)";
        self.run(sql, [])?;
        let sql =
            "DELETE FROM conversations WHERE participant NOT IN (SELECT id FROM participants)";
        self.run(sql, [])
    }

    fn read_session(&self, row: &Row<'_>) -> rusqlite::Result<Session> {
        // A closed session has no time at which it goes offline.
        let state = match row.get::<_, Option<Timestamp>>(13)? {
            Some(_) => SessionState::Open,
            None => SessionState::Closed,
        };
        Ok(Session {
            stamp: self.stamp(),
            session_id: row.get(0)?,
            participant_id: row.get(1)?,
            token: row.get(2)?,
            harness: row.get(3)?,
            parent_session_id: row.get(4)?,
            checkout_root: row.get(5)?,
            branch: row.get(6)?,
            process: json(row, 7)?,
            enforcement: row.get(8)?,
            lifecycle: row.get(9)?,
            heartbeat_cadence_ms: row.get(10)?,
            started_at: row.get(11)?,
            heartbeat_at: row.get(12)?,
            state,
            work: json(row, 14)?,
            binding: row.get(15)?,
        })
    }

    pub(crate) fn add_participant(&self, id: &ParticipantId, now: Timestamp) -> StoreResult<()> {
        let sql =
            "INSERT OR IGNORE INTO participants (id, created_at, queued, replies, acknowledgements)
                   VALUES (?, ?, 0, 0, 0)";
        self.run(sql, (id, now))
    }

    /// Returns the resources that a participant still held when its last session ended.
    pub(crate) fn lost_claims(&self, id: &ParticipantId) -> StoreResult<Vec<Resource>> {
        let sql = "SELECT lost_claims FROM participants WHERE id = ?";
        Ok(self.one(sql, [id], |row| json(row, 0))?.unwrap_or_default())
    }

    pub(crate) fn save_lost_claims(
        &self,
        id: &ParticipantId,
        lost: &[Resource],
    ) -> StoreResult<()> {
        let sql = "UPDATE participants SET lost_claims = ? WHERE id = ?";
        self.run(sql, (Json(lost), id))
    }

    /// Returns the participant that has this id, or has been given this name.
    pub(crate) fn participant(&self, name: &str) -> StoreResult<Option<ParticipantId>> {
        let user = ParticipantId::user();
        if name == user.as_str() {
            return Ok(Some(user));
        }
        match self.value("SELECT id FROM participants WHERE id = ?", [name])? {
            None => self.named(name),
            found => Ok(found),
        }
    }

    pub(crate) fn participants(&self) -> StoreResult<Vec<Participant>> {
        let sql = "SELECT id, created_at,
                     ifnull((SELECT name FROM other_names WHERE participant = id ORDER BY rowid DESC), id)
                   FROM participants";
        self.all(sql, [], |row| {
            let id: ParticipantId = row.get(0)?;
            Ok(Participant {
                stamp: self.stamp(),
                kind: if id.is_user() { "human" } else { "agent" },
                display_name: row.get(2)?,
                participant_id: id,
                created_at: row.get(1)?,
            })
        })
    }
}
