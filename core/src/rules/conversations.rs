//! Decides which participant a conversation is.
//!
//! A participant belongs to the conversation that last had a turn as it, and runs in one client at a
//! time. A conversation that takes the place of another in its client, as after `/clear`, goes on as
//! the same participant. The store remembers all this, so it outlasts processes and bindings.

use std::time::Duration;

use acc_platform::process::{Identity, Liveness};

use super::{LeftMail, NewSession, Transaction};
use crate::Timestamp;
use crate::events::{ClaimGrant, Payload};
use crate::id::{BindingKey, Credentials, ParticipantId, SessionId, WorkspaceId};
use crate::records::{Claim, Session, short_client_name};
use crate::store::{Conversation, StoreResult};
use crate::vocabulary::SessionState;

/// A conversation that ends within this time of another's beginning was replaced by it.
const MAX_HANDOVER_GAP: Duration = Duration::from_secs(3);
/// A name that the user has not chosen is the client's id, a dash and this many characters.
const DERIVED_LENGTH: usize = 6;

/// What is known of a conversation that needs a participant.
pub(crate) struct Newcomer<'a> {
    pub(crate) adapter: &'a str,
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
    /// The record of changed files has these participants, each with its last conversation.
    pub(crate) authors: Vec<(ParticipantId, BindingKey)>,
    /// Says whether something is waiting to be told to an earlier participant of this name.
    pub(crate) has_notices: &'a dyn Fn(&ParticipantId) -> bool,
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
        // A lone conversation is gone from the store once it has ended, but may have left changed files.
        for (name, key) in &new.authors {
            if key == new.key && !self.db.has_conversation(name)? {
                candidates.push(name.clone());
            }
        }
        for name in candidates {
            let name = self.db.participant(name.as_str())?.unwrap_or(name);
            if !new.taken.contains(&name) && !name.is_reserved() {
                return Ok(name);
            }
        }
        self.new_name(new.adapter, |name| {
            new.taken.contains(name)
                || new.authors.iter().any(|(author, _)| author == name)
                || (new.has_notices)(name)
        })
    }

    /// Returns the mail here that follows a conversation which is now `successor` in `destination`. Mail to a
    /// name that the user chose waits for whoever has that name, and nobody is given what they sent.
    pub(crate) fn mail_that_follows(
        &self,
        key: &BindingKey,
        successor: &ParticipantId,
        destination: &WorkspaceId,
    ) -> StoreResult<Vec<LeftMail>> {
        let address = if *destination == self.workspace.id {
            successor.clone()
        } else {
            successor.at(destination)
        };
        let mut following = Vec::new();
        for mail in self.mail_left_by(key, Some(&address))? {
            let recipient = &mail.receipt.recipient_participant_id;
            if (recipient == successor || is_derived_name(recipient, key))
                && let Some(row) = self.db.receipt_row(&mail.receipt.message_id, recipient)?
                && row.sender != address
            {
                following.push(mail);
            }
        }
        Ok(following)
    }

    /// Adopts mail from another workspace, but for the decisions that were replaced or withdrawn here
    /// while they were away.
    pub(crate) fn adopt_current_mail(
        &self,
        mail: &[LeftMail],
        source: &WorkspaceId,
        successor: &ParticipantId,
    ) -> StoreResult<()> {
        for one in mail {
            let decision = self.db.decision(&one.receipt.message_id)?;
            if decision.is_none_or(|decision| decision.is_head) {
                self.adopt_mail(std::slice::from_ref(one), source, successor)?;
            }
        }
        Ok(())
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
        let Some(session) = self.find_open_session(credentials)? else {
            return Ok(());
        };
        self.db.copy_left_claims(&session.session_id, self.now)?;
        self.close_session(session, None)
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
    pub(crate) fn inherit_claims(
        &self,
        successor: &SessionId,
        claims: Vec<Claim>,
    ) -> StoreResult<()> {
        for mut claim in claims {
            claim.owner_session_id = successor.clone();
            self.db.save_claim(&claim)?;
            if claim.expires_at > self.now {
                let grant = ClaimGrant::of(&claim);
                self.record_event(successor, &Payload::ClaimRenewed(grant))?;
            }
        }
        Ok(())
    }

    /// Returns the conversation in `process` that ended just as another `began`. This
    /// is all that ties the two together in a client that reports a clear as an ordinary end. If
    /// several ended then, none is returned, because a wrong guess would take another's mail.
    pub(crate) fn conversation_replaced_at(
        &self,
        began: Timestamp,
        adapter: &str,
        process: Option<&Identity>,
    ) -> StoreResult<Option<Conversation>> {
        let (from, to) = (began.earlier_by(MAX_HANDOVER_GAP), began + MAX_HANDOVER_GAP);
        let mut found = Vec::new();
        for conversation in self.db.conversations_ended_between(from, to)? {
            if let Some(session) = self.db.session(&conversation.session)?
                && !conversation.is_superseded
                && session.harness == adapter
                && session.process.as_ref() == process
            {
                found.push(conversation);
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
        let mut sessions = self.sessions_not_left()?;
        sessions.retain(|session| {
            !known.contains(&&session.session_id)
                && !session.is_mcp()
                && session.liveness() == Liveness::Alive
        });
        Ok(sessions)
    }

    /// Returns the participants whose session is closed while their client runs on, as it does
    /// between `acc finish` and the next prompt.
    pub(super) fn participants_between_sessions(&self) -> StoreResult<Vec<ParticipantId>> {
        let mut participants = Vec::new();
        for session in self.sessions_not_left()? {
            if session.state == SessionState::Closed
                && (session.process.is_some() || !session.is_mcp())
                && session.liveness() != Liveness::Dead
            {
                participants.push(session.participant_id);
            }
        }
        Ok(participants)
    }

    /// Returns the latest session, open or closed, of each conversation that no client was seen to leave.
    pub(super) fn sessions_not_left(&self) -> StoreResult<Vec<Session>> {
        let mut sessions = Vec::new();
        for conversation in self.db.running_conversations()? {
            sessions.extend(self.db.session(&conversation.session)?);
        }
        Ok(sessions)
    }
}

/// Returns whether a name has a form that is given to the client of a conversation: `codex-2`, or, as
/// version 0.1.0 made them, the adapter's id and a digest. A digest is hardly ever a lower-case word.
fn is_derived_name(name: &ParticipantId, conversation: &BindingKey) -> bool {
    let (Some((client, rest)), Some((adapter, _))) = (
        name.as_str().split_once('-'),
        conversation.as_str().split_once('-'),
    ) else {
        return false;
    };
    let is_digest =
        rest.len() == DERIVED_LENGTH && !rest.bytes().all(|byte| byte.is_ascii_lowercase());
    client == adapter && is_digest
        || client == short_client_name(adapter) && rest.parse::<u64>().is_ok()
}
