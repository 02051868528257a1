//! Decides which participant a conversation is.
//!
//! A participant belongs to the conversation that last had a turn as it, and runs in one client at a
//! time. A conversation that takes the place of another in its client, as after `/clear`, goes on as
//! the same participant. The store remembers all this, so it outlasts processes and bindings.

use std::time::Duration;

use acc_platform::process::{Identity, Liveness};

use super::{NewSession, Transaction};
use crate::Timestamp;
use crate::events::{ClaimGrant, Payload};
use crate::id::{self, BindingKey, Credentials, ParticipantId, SessionId};
use crate::records::{Claim, Session};
use crate::store::StoreResult;
use crate::vocabulary::SessionState;

/// A conversation that ends within this time of another's beginning was replaced by it.
const MAX_HANDOVER_GAP: Duration = Duration::from_secs(3);

/// What is known of a conversation that needs a participant.
pub(crate) struct Newcomer<'a> {
    pub(crate) adapter: &'a str,
    /// The client's own id for the conversation.
    pub(crate) client_session: &'a str,
    pub(crate) key: &'a BindingKey,
    /// These come before the participants that the store remembers for it, the best first.
    pub(crate) preferred: Vec<ParticipantId>,
    /// The user has asked for this participant.
    pub(crate) named: Option<ParticipantId>,
    /// Its binding names this participant, which counts only if the store remembers no free one.
    pub(crate) bound: Option<ParticipantId>,
    /// Its client was this participant until now, in another conversation.
    pub(crate) left: Option<&'a ParticipantId>,
    /// Other clients are running as these participants.
    pub(crate) taken: Vec<ParticipantId>,
}

impl Transaction<'_> {
    /// Returns the first participant that the newcomer has a right to and that no other client is
    /// running as, or else a new one.
    pub(crate) fn choose_participant(&self, new: Newcomer<'_>) -> StoreResult<ParticipantId> {
        let mut remembered = Vec::new();
        let mut earlier = self.db.conversation(new.key)?;
        earlier.sort_by_key(|conversation| conversation.is_superseded);
        for conversation in earlier {
            // A client that goes back to an earlier conversation takes its participant along.
            if !conversation.is_superseded || new.left == Some(&conversation.participant) {
                remembered.push(conversation.participant);
            }
        }
        remembered.retain(|name| !new.taken.contains(name));
        let mut candidates = new.preferred;
        // A conversation that can be itself does not take another conversation's name and mail.
        if let Some(name) = new.named
            && (remembered.is_empty()
                || remembered.contains(&name)
                || !self.db.has_conversation(&name)?)
        {
            candidates.push(name);
        }
        candidates.extend(remembered);
        candidates.extend(new.bound);
        if let Some(free) = candidates.iter().find(|name| !new.taken.contains(name)) {
            return Ok(free.clone());
        }
        // The name is derived from the conversation's id, so that a lone conversation has the same
        // name at each run although nothing is stored for it in between.
        let mut seed = new.client_session.to_owned();
        loop {
            let name =
                id::from_valid_parts(format!("{}-{}", new.adapter, id::fingerprint(&seed, 6)));
            if !new.taken.contains(&name) && !self.db.has_conversation(&name)? {
                return Ok(name);
            }
            seed.push('+');
        }
    }

    /// Opens a session, and records that the conversation is now its participant.
    pub(crate) fn open_conversation(
        &self,
        key: &BindingKey,
        new: NewSession,
    ) -> StoreResult<Credentials> {
        let session = &new.credentials.session_id;
        self.db.start_conversation(key, &new.participant, session)?;
        self.open_session(new)
    }

    /// Records that a client has left a conversation, and closes its session unless `acc finish` or
    /// `acc detach` has closed it already.
    pub(crate) fn leave_conversation(&self, credentials: &Credentials) -> StoreResult<()> {
        self.db
            .end_conversation(&credentials.session_id, self.now)?;
        match self.find_open_session(credentials)? {
            Some(session) => self.close_session(session, None),
            None => Ok(()),
        }
    }

    /// Removes a session's claims without releasing them, for [`Self::inherit_claims`].
    pub(crate) fn take_claims(&self, holder: &SessionId) -> StoreResult<Vec<Claim>> {
        let claims = self.db.claims_of(holder, Timestamp::MAX)?;
        for claim in &claims {
            self.db.delete_claim(&claim.claim_id)?;
        }
        Ok(claims)
    }

    /// Gives a successor its predecessor's claims, on the same terms.
    pub(crate) fn inherit_claims(&self, heir: &SessionId, claims: Vec<Claim>) -> StoreResult<()> {
        for mut claim in claims {
            claim.owner_session_id = heir.clone();
            self.db.save_claim(&claim)?;
            if claim.expires_at > self.now {
                let grant = ClaimGrant {
                    claim_id: claim.claim_id,
                    resource: claim.resource,
                    mode: claim.mode,
                };
                self.record_event(heir, &Payload::ClaimRenewed(grant))?;
            }
        }
        Ok(())
    }

    /// Returns the participant whose conversation in `process` ended just as another `began`. This
    /// is all that ties the two together in a client that reports a clear as an ordinary end. If
    /// several ended then, none is returned, because a wrong guess would take another's mail.
    pub(crate) fn participant_replaced_at(
        &self,
        began: Timestamp,
        adapter: &str,
        process: Option<&Identity>,
    ) -> StoreResult<Option<ParticipantId>> {
        let (from, to) = (began.earlier_by(MAX_HANDOVER_GAP), began + MAX_HANDOVER_GAP);
        let mut found = Vec::new();
        for conversation in self.db.conversations_ended_between(from, to)? {
            if let Some(session) = self.db.session(&conversation.session)?
                && !conversation.is_superseded
                && session.harness == adapter
                && session.process.as_ref() == process
            {
                found.push(conversation.participant);
            }
        }
        Ok(if found.len() == 1 { found.pop() } else { None })
    }

    /// Returns the latest session of a conversation that `process` has not left.
    pub(crate) fn session_in(
        &self,
        key: &BindingKey,
        process: &Identity,
    ) -> StoreResult<Option<Session>> {
        for conversation in self.db.conversation(key)? {
            if let Some(session) = self.db.session(&conversation.session)?
                && conversation.is_running
                && session.process.as_ref() == Some(process)
            {
                return Ok(Some(session));
            }
        }
        Ok(None)
    }

    /// Returns the sessions of hooked clients that are seen to run, other than the `known` ones.
    pub(crate) fn running_sessions_besides(
        &self,
        known: &[&SessionId],
    ) -> StoreResult<Vec<Session>> {
        let mut sessions = Vec::new();
        for conversation in self.db.running_conversations()? {
            if !known.contains(&&conversation.session)
                && let Some(session) = self.db.session(&conversation.session)?
                && !session.is_mcp()
                && session.liveness() == Liveness::Alive
            {
                sessions.push(session);
            }
        }
        Ok(sessions)
    }

    /// Returns the participants whose session is closed while their client runs on, as it does
    /// between `acc finish` and the next prompt.
    pub(super) fn participants_between_sessions(&self) -> StoreResult<Vec<ParticipantId>> {
        let mut participants = Vec::new();
        for conversation in self.db.running_conversations()? {
            if let Some(session) = self.db.session(&conversation.session)?
                && session.state == SessionState::Closed
                && (session.process.is_some() || !session.is_mcp())
                && session.liveness() != Liveness::Dead
            {
                participants.push(conversation.participant);
            }
        }
        Ok(participants)
    }

    /// Returns the session of an MCP server. A server carries on the session that an earlier one of
    /// its name has left, but never that of one which still runs: it is then `name-2`, and so on.
    pub(crate) fn resume_or_open_mcp(&self, mut new: NewSession) -> StoreResult<Credentials> {
        let name = new.participant.clone();
        let key = id::from_valid_parts(format!("mcp-{}", id::fingerprint(name.as_str(), 22)));
        let (mut own, mut taken) = (None, Vec::new());
        for conversation in self.db.conversation(&key)? {
            match self.db.session(&conversation.session)? {
                Some(session) if session.process == new.client.process => {
                    own = Some(conversation.participant);
                }
                Some(session) if session.liveness() == Liveness::Alive => {
                    taken.push(conversation.participant);
                }
                _ => {}
            }
        }
        let mut sessions = self.db.sessions_open_at(Timestamp::EPOCH)?;
        sessions.retain(Session::is_mcp);
        // A server with another name may have been given one of the numbered names by its user.
        for session in &sessions {
            if session.process != new.client.process && session.liveness() == Liveness::Alive {
                taken.push(session.participant_id.clone());
            }
        }
        new.participant = own.unwrap_or(name.clone());
        let mut number = 1;
        while taken.contains(&new.participant) {
            number += 1;
            new.participant = ParticipantId::parse(&format!("{name}-{number}"))?;
        }

        sessions.retain(|session| session.participant_id == new.participant);
        let Some(mut session) = sessions.pop() else {
            return self.open_conversation(&key, new);
        };
        session.process = new.client.process;
        self.db
            .start_conversation(&key, &new.participant, &session.session_id)?;
        let session = self.record_heartbeat(session)?;
        Ok(Credentials {
            session_id: session.session_id,
            token: session.token,
        })
    }
}
