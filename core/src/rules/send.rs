//! Sending: messages, replies and handoffs. A send that has committed has succeeded, whatever
//! a transport does next.

use serde::Serialize;
use serde_json::json;

use super::{Coordinator, Transaction};
use crate::delivery::Delivery;
use crate::id::{self, Credentials, MessageId, ParticipantId, RetryKey};
use crate::operations::{FinishArgs, MessageArgs, ReplyArgs, RequestArgs};
use crate::records::{Content, Handoff, Message, Receipt, Session};
use crate::store::{ReceiptRow, StoreResult, WakeState};
use crate::vocabulary::{HandoffStatus, MessageKind, Obligation, ReceiptState, SessionState};
use crate::{Error, Result, limits, text};

/// A recorded message, and what became of it with each recipient that it named.
#[derive(Debug, Serialize)]
pub struct Sent {
    /// The message. A retry gives the first one.
    pub message: Message,
    /// For a reply, the receipt of the message that it acknowledged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub receipt: Option<Receipt>,
    /// Empty for a room message.
    pub delivery: Vec<Delivery>,
}

/// A checked message that has no id yet.
struct Outgoing {
    to: Vec<String>,
    content: Content,
    retry_key: Option<RetryKey>,
}

impl Coordinator<'_> {
    /// Sends a note, question, request or decision.
    pub fn send(&mut self, credentials: &Credentials, draft: &MessageArgs) -> Result<Sent> {
        let kind = draft.kind.unwrap_or(MessageKind::Note);
        if let MessageKind::Answer | MessageKind::Handoff = kind {
            let command = if kind == MessageKind::Answer {
                "reply"
            } else {
                "finish"
            };
            return Err(Error::usage(format!(
                "a message of type `{kind}` is sent only by `acc {command}`"
            ))
            .hint("the types here are note, question, request and decision"));
        }
        let decision_change = super::decisions::change(kind, draft)?;
        let is_addressed = !draft.to.is_empty() || decision_change.is_some();
        let obligation = obligation(kind, draft.obligation, is_addressed)?;
        let content = Content {
            decision_change,
            ..content(kind, obligation, &draft.subject, &draft.body.text)?
        };
        let outgoing = Outgoing::new(
            credentials,
            draft.to.clone(),
            content,
            draft.client_message_id.as_deref(),
        )?;
        self.dispatch(|tx| Ok((tx.post(&tx.present(credentials)?, outgoing, None)?, None)))
    }

    /// Sends a request. If it has no detail, its title is also its body.
    pub fn request(&mut self, credentials: &Credentials, request: &RequestArgs) -> Result<Sent> {
        let body = request.detail.as_ref().unwrap_or(&request.title);
        let message = MessageArgs {
            kind: Some(MessageKind::Request),
            client_message_id: request.client_message_id.clone(),
            ..MessageArgs::note(&[&request.to_participant_id], &request.title, body)
        };
        self.send(credentials, &message)
    }

    /// Answers a message and acknowledges it.
    pub fn reply(&mut self, credentials: &Credentials, answer: &ReplyArgs) -> Result<Sent> {
        let id = MessageId::parse(&answer.message_id)?;
        self.dispatch(|tx| {
            let session = tx.present(credentials)?;
            let (original, receipt_row) = tx.addressed(&session, &id)?;
            let subject = answer
                .subject
                .clone()
                .unwrap_or_else(|| reply_subject(&original.content.subject));
            let content = Content {
                in_reply_to: Some(id),
                ..content(
                    MessageKind::Answer,
                    Obligation::None,
                    &subject,
                    &answer.body.text,
                )?
            };
            let to = vec![original.from_participant_id.to_string()];
            let outgoing = Outgoing::new(
                credentials,
                to,
                content,
                answer.client_message_id.as_deref(),
            )?;
            let message = tx.post(&session, outgoing, Some(original.thread_id))?;
            let receipt = tx.advance(&session, &receipt_row, ReceiptState::Acknowledged)?;
            Ok((message, Some(receipt)))
        })
    }

    /// Records a handoff, releases the caller's claims and closes its session.
    pub fn finish(&mut self, credentials: &Credentials, request: &FinishArgs) -> Result<Sent> {
        let obligation = obligation(
            MessageKind::Handoff,
            None,
            request.to_participant_id.is_some(),
        )?;
        let (handoff, body) = handoff(request)?;
        credentials.refuse_token_in(
            [&handoff.completed, &handoff.remaining, &handoff.blockers]
                .into_iter()
                .flatten(),
        )?;
        let content = Content {
            handoff: Some(handoff),
            ..content(MessageKind::Handoff, obligation, &request.goal, &body)?
        };
        let outgoing = Outgoing::new(
            credentials,
            request.to_participant_id.iter().cloned().collect(),
            content,
            request.client_message_id.as_deref(),
        )?;
        self.dispatch(|tx| {
            // The first try closed the session, so a retry is the one thing that it can still do.
            let session = tx.prove(credentials)?;
            match tx.retried(&session, &outgoing)? {
                Some(first) if first.from_session_id != session.session_id => return Err(key_reused(&first).into()),
                Some(first) if session.state == SessionState::Closed => return Ok((first, None)),
                _ => {}
            }
            let session = tx.present(credentials)?;
            let message = tx.post(&session, outgoing, None)?;
            tx.close(session, |released| json!({"cause": "finish", "messageId": message.message_id, "releasedClaimIds": released}))?;
            Ok((message, None))
        })
    }

    /// Commits the message that `record` makes, and then wakes its recipients.
    fn dispatch(
        &mut self,
        record: impl FnOnce(&Transaction<'_>) -> StoreResult<(Message, Option<Receipt>)>,
    ) -> Result<Sent> {
        let host = self.host;
        let (round, message, receipt) = self.change(|tx| {
            let (message, receipt) = record(tx)?;
            Ok((tx.round(host, &message)?, message, receipt))
        })?;
        Ok(Sent {
            delivery: self.deliver(round),
            message,
            receipt,
        })
    }
}

impl Outgoing {
    fn new(
        credentials: &Credentials,
        to: Vec<String>,
        content: Content,
        retry_key: Option<&str>,
    ) -> Result<Self> {
        limits::list("to", &to, limits::LIST)?;
        let retry_key = retry_key.map(str::to_owned);
        credentials.refuse_token_in(
            [&content.subject, &content.body]
                .into_iter()
                .chain(&retry_key),
        )?;
        Ok(Self {
            to,
            content,
            retry_key: retry_key.map(RetryKey::try_from).transpose()?,
        })
    }
}

impl Transaction<'_> {
    fn post(
        &self,
        sender: &Session,
        outgoing: Outgoing,
        thread: Option<MessageId>,
    ) -> StoreResult<Message> {
        if let Some(first) = self.retried(sender, &outgoing)? {
            return Ok(first);
        }
        let to = self.recipients(sender, &outgoing)?;
        if to.is_empty() {
            obligation(
                outgoing.content.kind,
                Some(outgoing.content.obligation),
                false,
            )?;
        }
        self.start_history(&sender.session_id, "durable_object")?;
        let message_id: MessageId = id::generate("message", self.world);
        let message = Message {
            stamp: self.db.stamp(),
            thread_id: thread.unwrap_or_else(|| message_id.clone()),
            message_id,
            client_message_id: outgoing
                .retry_key
                .unwrap_or_else(|| id::generate("client", self.world)),
            from_participant_id: sender.participant_id.clone(),
            from_session_id: sender.session_id.clone(),
            to_participant_ids: to,
            addressed_as: outgoing.to,
            content: outgoing.content,
            sent_at: self.now,
            decision_status: None,
        };
        self.db.insert_message(&message)?;
        if message.content.kind == MessageKind::Decision {
            self.link_decision(&message)?;
        }
        let to = &message.to_participant_ids;
        let recipients = if to.is_empty() {
            self.room(sender)?
        } else {
            to.clone()
        };
        for recipient in &recipients {
            self.db
                .save_receipt(None, &self.queued(&message, recipient))?;
        }
        let payload = json!({"messageId": message.message_id, "threadId": message.thread_id, "recipientParticipantIds": recipients});
        self.record(&sender.session_id, "message.recorded", &payload)?;
        Ok(message)
    }

    /// The message that `outgoing` repeats, if its key has been used.
    fn retried(&self, sender: &Session, outgoing: &Outgoing) -> StoreResult<Option<Message>> {
        let Some(key) = &outgoing.retry_key else {
            return Ok(None);
        };
        let Some(first) = self.db.message_with_key(&sender.participant_id, key)? else {
            return Ok(None);
        };
        let is_same = first.content == outgoing.content
            && (first.addressed_as == outgoing.to
                || first.to_participant_ids == self.recipients(sender, outgoing)?);
        if is_same {
            Ok(Some(first))
        } else {
            Err(key_reused(&first).into())
        }
    }

    fn recipients(&self, sender: &Session, outgoing: &Outgoing) -> StoreResult<Vec<ParticipantId>> {
        let named = self.resolve(sender, &outgoing.to)?;
        match &outgoing.content.decision_change {
            Some(change) => self.inherit(sender, named, change),
            None => Ok(named),
        }
    }

    fn queued(&self, message: &Message, recipient: &ParticipantId) -> ReceiptRow {
        ReceiptRow {
            receipt: Receipt {
                stamp: self.db.stamp(),
                message_id: message.message_id.clone(),
                recipient_participant_id: recipient.clone(),
                state: ReceiptState::Queued,
                updated_at: self.now,
            },
            sender: message.from_participant_id.clone(),
            obligation: message.content.obligation,
            sent_at: self.now,
            is_listed: true,
            wake: WakeState::Unsent,
        }
    }
}

fn obligation(
    kind: MessageKind,
    chosen: Option<Obligation>,
    is_addressed: bool,
) -> Result<Obligation> {
    // The first is the default.
    let allowed: &[Obligation] = match kind {
        MessageKind::Question | MessageKind::Request => &[Obligation::Reply],
        MessageKind::Decision => &[Obligation::None, Obligation::Acknowledge],
        MessageKind::Handoff if is_addressed => &[Obligation::Acknowledge],
        MessageKind::Note | MessageKind::Answer | MessageKind::Handoff => &[Obligation::None],
    };
    let obligation = chosen.unwrap_or(allowed[0]);
    if !allowed.contains(&obligation) {
        let allowed: Vec<_> = allowed.iter().map(|word| word.as_ref()).collect();
        return Err(Error::usage(format!(
            "a {kind} cannot have the obligation `{obligation}`"
        ))
        .hint(format!("it takes {}", allowed.join(" or "))));
    }
    if obligation != Obligation::None && !is_addressed {
        return Err(Error::usage(format!(
            "a {kind} that asks its readers to {obligation} needs a recipient"
        ))
        .hint("name one with `--to`; `acc status` lists who is here"));
    }
    Ok(obligation)
}

fn content(
    kind: MessageKind,
    obligation: Obligation,
    subject: &str,
    body: &str,
) -> Result<Content> {
    limits::line(
        if kind == MessageKind::Handoff {
            "goal"
        } else {
            "subject"
        },
        subject,
        limits::LINE,
    )?;
    limits::body(body)?;
    Ok(Content {
        kind,
        obligation,
        subject: subject.to_owned(),
        body: body.to_owned(),
        in_reply_to: None,
        artifacts: [],
        handoff: None,
        decision_change: None,
    })
}

fn reply_subject(original: &str) -> String {
    let subject = format!("Re: {}", original.strip_prefix("Re: ").unwrap_or(original));
    if subject.encode_utf16().count() <= limits::LINE {
        subject
    } else {
        text::shorten(&subject, limits::LINE).into_owned()
    }
}

/// The handoff record and its text. The record is whole; the text is cut if the lists are very long.
fn handoff(request: &FinishArgs) -> Result<(Handoff, String)> {
    let status = request.status.unwrap_or(HandoffStatus::Partial);
    let mut lines = vec![request.goal.clone(), format!("status: {status}")];
    for (name, items) in [
        ("completed", &request.completed),
        ("remaining", &request.remaining),
        ("blockers", &request.blockers),
    ] {
        limits::list(name, items, limits::LIST)?;
        lines.extend(items.first().map(|_| format!("{name}:")));
        for item in items {
            limits::line(name, item, limits::LINE)?;
            lines.push(format!("- {item}"));
        }
    }
    let handoff = Handoff {
        status,
        completed: request.completed.clone(),
        remaining: request.remaining.clone(),
        blockers: request.blockers.clone(),
        verification: [],
    };
    Ok((
        handoff,
        text::shorten(&lines.join("\n"), limits::BODY_BYTES).into_owned(),
    ))
}

fn key_reused(first: &Message) -> Error {
    Error::conflict(format!(
        "the retry key `{}` was used for another message, `{}`",
        first.client_message_id, first.message_id
    ))
    .hint("repeat that message exactly, or use a new `--client-message-id`")
    .detail("clientMessageId", &first.client_message_id)
    .detail("messageId", &first.message_id)
}
