//! The rules. Each public call is one transaction, which also writes its events.
//!
//! A workspace with a single session has no history: its events are not written, and its store
//! goes when that session does. It is *materialised*, for good, by a second live session or by
//! the first claim or message.

mod attention;
mod claims;
mod decisions;
mod inbox;
mod page;
mod prune;
mod recipients;
mod send;
mod sessions;
mod status;
mod sync;
mod threads;
mod wait;

use serde_json::{Value, json};

pub(crate) use self::attention::owed;
pub(crate) use self::claims::HeldClaim;

pub use self::inbox::{Entry, InboxMessage};
pub use self::page::{Page, Paging};
pub use self::prune::Pruned;
pub use self::send::Sent;
pub(crate) use self::sessions::NewSession;
pub use self::status::{ClaimRow, Counts, SessionRow, Status};
pub use self::sync::{Delta, History, RosterRow, Snapshot, Synced};
pub use self::threads::Thread;

use crate::id::{self, Credentials, SessionId};
use crate::records::Session;
use crate::store::{Db, Store, StoreResult};
use crate::vocabulary::{Presence, SessionState};
use crate::{Error, Host, Result, Timestamp, Workspace, World};

/// The services of one workspace.
pub struct Coordinator<'a> {
    pub(crate) host: &'a Host<'a>,
    pub(crate) workspace: Workspace,
    pub(crate) store: Store,
}

impl<'a> Coordinator<'a> {
    pub(crate) fn new(host: &'a Host<'a>, workspace: Workspace) -> Self {
        Self {
            store: Store::new(&host.workspaces, &workspace.id),
            host,
            workspace,
        }
    }

    /// The workspace.
    pub fn workspace(&self) -> &Workspace {
        &self.workspace
    }

    /// Makes all the calls in `work` one transaction with one sync. A call that fails inside it
    /// is undone alone; if `work` fails, all are.
    pub fn batch<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let transaction = self.store.begin_batch()?;
        let result = work(self);
        self.store.end_batch(transaction, result)
    }

    pub(crate) fn view<T>(
        &mut self,
        work: impl FnOnce(&Transaction<'_>) -> StoreResult<T>,
    ) -> Result<T> {
        self.store
            .read(|db| work(&Transaction::new(*db, &self.workspace, self.host.world)))
    }

    pub(crate) fn change<T>(
        &mut self,
        work: impl FnOnce(&Transaction<'_>) -> StoreResult<T>,
    ) -> Result<T> {
        self.store
            .write(|db| work(&Transaction::new(*db, &self.workspace, self.host.world)))
    }

    /// A change by an owner, which also shows that the owner is still there.
    fn change_as<T>(
        &mut self,
        credentials: &Credentials,
        work: impl FnOnce(&Transaction<'_>, Session) -> StoreResult<T>,
    ) -> Result<T> {
        self.change(|tx| work(tx, tx.present(credentials)?))
    }

    /// A read by an owner, which writes presence only if that is getting old.
    fn view_as<T>(
        &mut self,
        credentials: &Credentials,
        work: impl FnOnce(&Transaction<'_>, &Session) -> StoreResult<T>,
    ) -> Result<T> {
        let (result, is_due) = self.view(|tx| {
            let session = tx.owner(credentials)?;
            Ok((work(tx, &session)?, tx.is_heartbeat_due(&session)))
        })?;
        if is_due {
            // A read still answers where nothing can be written, as in a read-only sandbox.
            drop(self.heartbeat(credentials));
        }
        Ok(result)
    }
}

/// One transaction, at one moment.
pub(crate) struct Transaction<'a> {
    pub(crate) db: Db<'a>,
    pub(crate) now: Timestamp,
    pub(crate) workspace: &'a Workspace,
    world: &'a dyn World,
}

impl<'a> Transaction<'a> {
    fn new(db: Db<'a>, workspace: &'a Workspace, world: &'a dyn World) -> Self {
        Self {
            db,
            now: world.now(),
            workspace,
            world,
        }
    }

    /// The open session that `pair` proves.
    pub(crate) fn owner(&self, credentials: &Credentials) -> StoreResult<Session> {
        let session = self.prove(credentials)?;
        if session.state == SessionState::Open {
            return Ok(session);
        }
        Err(
            Error::conflict(format!("session `{}` has ended", credentials.session_id))
                .hint(NEW_PAIR)
                .because(crate::ReasonCode::SessionEnded)
                .detail("sessionId", &credentials.session_id)
                .into(),
        )
    }

    /// The session that `pair` proves, open or not.
    fn prove(&self, credentials: &Credentials) -> StoreResult<Session> {
        let session = self
            .db
            .session(&credentials.session_id)?
            .filter(|session| session.token == credentials.token);
        Ok(session.ok_or_else(|| unknown_credentials(credentials))?)
    }

    /// The sessions that are not offline, oldest first.
    pub(crate) fn roster(&self) -> StoreResult<Vec<SessionPresence>> {
        let sessions = self.db.sessions_open_at(self.now)?.into_iter();
        let judged = sessions.map(|session| SessionPresence {
            presence: session.presence(self.now),
            session,
        });
        Ok(judged
            .filter(|present| present.presence != Presence::Offline)
            .collect())
    }

    fn start_history(&self, actor: &SessionId, reason: &str) -> StoreResult<()> {
        if self.db.has_history()? {
            return Ok(());
        }
        self.db.start_history()?;
        self.record(actor, "workspace.materialised", &json!({"reason": reason}))?;
        for session in self.db.all_sessions()? {
            let (id, payload) = (
                &session.session_id,
                json!({"sessionId": session.session_id}),
            );
            self.record(id, "session.opened", &payload)?;
            if session.work.is_some() {
                self.record(id, "intent.published", &payload)?;
            }
        }
        Ok(())
    }

    /// Writes an event, unless the workspace has no history yet.
    pub(crate) fn record(&self, actor: &SessionId, kind: &str, payload: &Value) -> StoreResult<()> {
        if !self.db.has_history()? {
            return Ok(());
        }
        self.db.insert_event(
            &id::generate("event", self.world),
            actor,
            kind,
            self.now,
            payload,
        )
    }
}

/// A session and how it stands now.
#[derive(Debug, Clone)]
pub(crate) struct SessionPresence {
    pub(crate) session: Session,
    pub(crate) presence: Presence,
}

const NEW_PAIR: &str =
    "use the pair in your newest `ACC CLI (append)` line, or run `acc attach` for a new one";

pub(crate) fn unknown_credentials(credentials: &Credentials) -> Error {
    Error::conflict(format!(
        "session `{}` is unknown or has another generation",
        credentials.session_id
    ))
    .hint(NEW_PAIR)
    .because(crate::ReasonCode::SessionEnded)
    .detail("sessionId", &credentials.session_id)
}
