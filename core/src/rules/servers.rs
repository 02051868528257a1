//! Decides which participant an MCP server is.
//!
//! A server has no conversation id. It is known only by the name that its user gave it, if any, and by
//! its *parent*, the client that started it. Servers that run at once are `name`, `name-2` and so on.

use acc_platform::process::{Identity, Liveness, Process};

use super::{NewSession, Transaction};
use crate::Timestamp;
use crate::id::{self, BindingKey, Credentials, ParticipantId};
use crate::store::{Conversation, StoreResult};
use crate::vocabulary::{Presence, SessionState};

impl Transaction<'_> {
    /// Returns the session of an MCP server, which carries on the one that its participant has left open.
    pub(crate) fn resume_or_open_mcp(
        &self,
        mut new: NewSession,
        is_named: bool,
        parent: Option<&Process>,
    ) -> StoreResult<Credentials> {
        // Servers without a name are related only if the same program starts them.
        let family = match parent {
            Some(parent) if !is_named => format!("/{}", parent.name()),
            _ => new.participant.to_string(),
        };
        let key = id::from_valid_parts(format!("mcp-{}", id::fingerprint(&family, 22)));
        let parent = parent.and_then(Process::identity);
        new.participant = self.server_participant(&key, &new, is_named, parent.as_ref())?;

        let participant = new.participant.clone();
        let mut sessions = self.db.sessions_open_at(Timestamp::EPOCH)?;
        sessions.retain(|session| session.is_mcp() && session.participant_id == participant);
        let credentials = if let Some(mut session) = sessions.pop() {
            session.process = new.client.process;
            let session = self.record_heartbeat(session)?;
            self.db
                .start_conversation(&key, &participant, &session.session_id)?;
            Credentials {
                session_id: session.session_id,
                token: session.token,
            }
        } else {
            self.open_conversation(&key, new)?
        };
        self.db.set_parent(&key, &participant, parent.as_ref())?;
        self.db
            .supersede_earlier_conversations(&key, &participant)?;
        Ok(credentials)
    }

    /// Returns the participant of the one departed server that this can be a restart of. Failing that,
    /// a named server gets the first name that is not running, and any other a name that was never used.
    fn server_participant(
        &self,
        key: &BindingKey,
        new: &NewSession,
        is_named: bool,
        parent: Option<&Identity>,
    ) -> StoreResult<ParticipantId> {
        let (mut siblings, mut orphans) = (Vec::new(), Vec::new());
        let family = self.db.conversation(key)?;
        for earlier in &family {
            if earlier.is_superseded {
                continue;
            }
            match self.db.session(&earlier.session)? {
                Some(own) if own.process == new.client.process => {
                    return Ok(earlier.participant.clone());
                }
                Some(other) if other.liveness() == Liveness::Alive => {}
                // A server that cannot be seen, as in another container, runs if it was just heard from.
                Some(other)
                    if !is_named
                        && other.liveness() == Liveness::Unknown
                        && other.presence(self.now) == Presence::Online => {}
                _ if earlier.parent.as_ref() == parent => siblings.push(earlier),
                // A client that still runs may start its own server again.
                _ if earlier.parent.as_ref().map(Identity::liveness) == Some(Liveness::Alive) => {}
                _ if is_named => {}
                _ => orphans.push(earlier),
            }
        }
        let departed = if siblings.is_empty() {
            orphans
        } else {
            siblings
        };
        if let [only] = &departed[..] {
            return Ok(only.participant.clone());
        }
        // A guess would take another's mail. They are ruled out for good, so that the next restart is clear.
        for earlier in departed {
            self.db.supersede_conversation(key, &earlier.participant)?;
            if !is_named {
                self.close_departed_server(earlier)?;
            }
        }
        let mut running = Vec::new();
        for session in self.sessions_not_left()? {
            if session.is_mcp() && session.liveness() == Liveness::Alive {
                running.push(session.participant_id);
            }
        }
        let (mut name, mut number) = (new.participant.clone(), 1);
        loop {
            // A name with a number may be the very one that the user has given to another server.
            let is_own =
                is_named && (number == 1 || family.iter().any(|it| it.participant == name));
            if !running.contains(&name) && (is_own || !self.db.has_conversation(&name)?) {
                return Ok(name);
            }
            number += 1;
            name = ParticipantId::parse(&format!("{}-{number}", new.participant))?;
        }
    }

    /// Closes the session of a dead server that no other will carry on. Its claims would otherwise
    /// refuse the very client that made them.
    fn close_departed_server(&self, server: &Conversation) -> StoreResult<()> {
        match self.db.session(&server.session)? {
            Some(session)
                if session.state == SessionState::Open && session.liveness() == Liveness::Dead =>
            {
                self.db.end_conversation(&server.session, self.now)?;
                self.close_session(session, None)
            }
            _ => Ok(()),
        }
    }
}
