//! Says what this machine tells the others: a record for some of its events, and its present state.

use acc_platform::process::Liveness;
use serde::Deserialize;

use super::checks::keep_valid;
use crate::events::{ClaimRelease, Event, EventType};
use crate::id::{MessageId, ParticipantId, SessionId};
use crate::links::Link;
use crate::model::entries::{
    MachineState, Record, SharedClaim, SharedMessage, SharedReceipt, SharedRelease, SharedSession,
};
use crate::records::{Message, Session};
use crate::rules::Transaction;
use crate::rules::forced::RELEASE_SUBJECT;
use crate::store::{Priority, StoreResult, WakeState};
use crate::vocabulary::{Presence, ReceiptState};
use crate::{OnMachine, Timestamp};

/// Holds those details of an event about a message that its record needs.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MailEvent {
    message_id: MessageId,
    #[serde(default)]
    recipient_participant_ids: Vec<ParticipantId>,
    recipient_participant_id: Option<ParticipantId>,
    target_session_id: Option<SessionId>,
}

impl Transaction<'_> {
    /// Returns what the other machines must hear of an event, if anything.
    pub(crate) fn record_of(&self, link: &Link, event: &Event) -> StoreResult<Option<Record>> {
        let actor = &event.actor_session_id;
        // Details that do not parse were not written by a rule, and so describe nothing.
        let mail = MailEvent::deserialize(&event.payload).ok();
        match (&event.event_type, mail) {
            (EventType::MessageRecorded, Some(mail)) if !actor.is_remote() => {
                self.share_message(link, event, mail)
            }
            (EventType::OfferSucceeded, Some(mail)) => {
                self.share_receipt(actor, mail, ReceiptState::Offered)
            }
            (EventType::MessageRetrieved, Some(mail)) => {
                self.share_receipt(actor, mail, ReceiptState::Retrieved)
            }
            (EventType::MessageAcknowledged, Some(mail)) => {
                self.share_receipt(actor, mail, ReceiptState::Acknowledged)
            }
            (EventType::ClaimForceReleased, _) if !actor.is_remote() => self.share_release(event),
            _ => Ok(None),
        }
    }

    fn share_message(
        &self,
        link: &Link,
        event: &Event,
        mail: MailEvent,
    ) -> StoreResult<Option<Record>> {
        let Some(message) = self.db.message(&mail.message_id)? else {
            return Ok(None);
        };
        let mut elsewhere = mail.recipient_participant_ids;
        elsewhere.retain(OnMachine::is_remote);
        if message.from_participant_id.is_remote()
            || (elsewhere.is_empty() && !is_news_for_room(&message, event))
        {
            return Ok(None);
        }
        // A message from another workspace is queued for one recipient at a time, and lists only the first.
        let mut names = message.to_participant_ids;
        for name in elsewhere {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        let mut to = Vec::new();
        for name in names {
            to.push(if name.is_remote() {
                name
            } else {
                name.on(&link.machine)?
            });
        }
        let receipts = self.db.receipts_of(&message.message_id)?;
        // The person's other notes are urgent only on their own machine.
        let is_urgent = message.content.subject.starts_with(RELEASE_SUBJECT)
            && receipts
                .iter()
                .any(|row| row.priority == Priority::Actionable);
        Ok(Some(Record::Message(Box::new(SharedMessage {
            id: message.message_id,
            thread: message.thread_id,
            sender: message.from_participant_id,
            session: message.from_session_id,
            to,
            content: message.content,
            sent_at: message.sent_at,
            is_urgent,
        }))))
    }

    /// Reports no later state than the event has `reached`, so that no acknowledgement overtakes its answer.
    fn share_receipt(
        &self,
        actor: &SessionId,
        mail: MailEvent,
        reached: ReceiptState,
    ) -> StoreResult<Option<Record>> {
        let Some(recipient) = mail.recipient_participant_id else {
            return Ok(None);
        };
        let Some(row) = self.db.receipt_row(&mail.message_id, &recipient)? else {
            return Ok(None);
        };
        // Nobody waits to hear who has seen a message to the room.
        if recipient.is_remote() || !row.sender.is_remote() || row.priority == Priority::Room {
            return Ok(None);
        }
        Ok(Some(Record::Receipt(SharedReceipt {
            message: mail.message_id,
            recipient,
            session: mail.target_session_id.unwrap_or_else(|| actor.clone()),
            state: row.receipt.state.min(reached),
            was_woken: matches!(row.wake, WakeState::Sent | WakeState::Spent),
        })))
    }

    fn share_release(&self, event: &Event) -> StoreResult<Option<Record>> {
        let Ok(release) = ClaimRelease::deserialize(&event.payload) else {
            return Ok(None);
        };
        let (true, Some(authority)) = (release.claim_id.is_remote(), release.authority) else {
            return Ok(None);
        };
        let participant = match self.db.session(&event.actor_session_id)? {
            Some(actor) => actor.participant_id,
            None => ParticipantId::parse("a-neighbour")?,
        };
        Ok(Some(Record::Release(SharedRelease {
            claim: release.claim_id,
            participant,
            session: event.actor_session_id.clone(),
            authority,
            reason: release.reason,
        })))
    }

    /// Returns this machine's sessions that are not offline.
    pub(crate) fn own_live_sessions(&self) -> StoreResult<Vec<Session>> {
        let mut sessions = self.db.sessions_open_at(self.now)?;
        sessions.retain(|session| {
            !session.session_id.is_remote() && session.presence(self.now) != Presence::Offline
        });
        Ok(sessions)
    }

    /// Returns this machine's state, with these claims. `describe` adds what the store does not know of a session.
    pub(crate) fn own_state(
        &self,
        link: &Link,
        claims: Vec<SharedClaim>,
        describe: impl Fn(&Session, &mut SharedSession),
    ) -> StoreResult<MachineState> {
        // Holders come first, so that the limit on sessions cuts off no claim.
        let mut sessions: Vec<Session> = Vec::new();
        for claim in &claims {
            if sessions.iter().all(|it| it.session_id != claim.session) {
                sessions.extend(self.db.session(&claim.session)?);
            }
        }
        for session in self.own_live_sessions()? {
            if sessions
                .iter()
                .all(|it| it.session_id != session.session_id)
            {
                sessions.push(session);
            }
        }
        let mut state = MachineState {
            claims,
            ..empty_state(link, self.now)
        };
        for session in sessions {
            let mut shared = SharedSession {
                id: session.session_id.clone(),
                participant: session.participant_id.clone(),
                given_name: self.db.given_name(&session.participant_id)?,
                harness: session.harness.clone(),
                branch: session.branch.clone(),
                enforcement: session.enforcement,
                lifecycle: session.lifecycle,
                cadence_ms: session.heartbeat_cadence_ms,
                started_at: session.started_at,
                heartbeat_at: session.heartbeat_at,
                is_running: session.liveness() == Liveness::Alive,
                activity: None,
                work: session.work.clone(),
                changed_files: Vec::new(),
            };
            describe(&session, &mut shared);
            state.sessions.push(shared);
        }
        // The others apply the same checks, so they leave out no claim that counts as confirmed here.
        keep_valid(&mut state, true);
        Ok(state)
    }
}

/// Returns whether the room hears of a message that names nobody on another machine. It does not if
/// the message passes between two workspaces, or if the event only moves older mail to a resumed conversation.
fn is_news_for_room(message: &Message, event: &Event) -> bool {
    let to = &message.to_participant_ids;
    let is_from_outside = message.from_participant_id.without_workspace().is_some();
    let is_to_outside = !to.is_empty() && to.iter().all(|it| it.without_workspace().is_some());
    !is_from_outside && !is_to_outside && event.occurred_at == message.sent_at
}

/// Returns the state of a machine with no session and no claim.
pub(crate) fn empty_state(link: &Link, now: Timestamp) -> MachineState {
    MachineState {
        taken_at: now,
        repository: link.repository.clone(),
        has_left: false,
        sessions: Vec::new(),
        claims: Vec::new(),
    }
}
