//! Renders the events that `acc sync` lists.

use acc_core::Timestamp;
use acc_core::events::{Event, EventType};
use acc_core::rules::{Delta, Synced};
use acc_core::text::{count, span};

use super::talk;
use super::text::{Cell, attention_row, section};
use crate::printer::style::{FAINT, NAME, PLAIN};

pub(super) fn synced(synced: &Synced, now: Timestamp) -> String {
    match synced {
        Synced::Delta(delta) => events(delta, now),
        Synced::History { history, .. } => talk::history(history, now),
    }
}

fn events(delta: &Delta, now: Timestamp) -> String {
    if delta.solo && delta.events.is_empty() && delta.snapshot.is_none() && !delta.gap {
        return String::new();
    }
    let events = count(delta.events.len(), "event", "events");
    let mut text = format!("{events}; for later ones add `--cursor {}`\n", delta.cursor);
    if delta.gap {
        text += "Some events after your cursor were pruned; `acc sync --scope full` gives the present state.\n";
    }
    text += &section("Attention", delta.attention.iter().map(attention_row));
    text += &section(
        "Events",
        delta
            .events
            .iter()
            .map(|event| event_row(event, delta, now)),
    );
    let Some(snapshot) = &delta.snapshot else {
        return text;
    };
    let claims = count(snapshot.claims.len(), "claim", "claims");
    let messages = count(snapshot.messages.len(), "message", "messages");
    format!("{text}\nThe snapshot has {claims} and {messages}; `--json` prints it.")
}

fn event_row(event: &Event, delta: &Delta, now: Timestamp) -> [Cell; 3] {
    let mut roster = delta.roster.iter();
    let actor = roster.find(|row| row.session_id == event.actor_session_id);
    let actor = match actor {
        Some(row) => row.participant_id.as_str(),
        None if event.is_by_person() => "user",
        None => "someone",
    };
    let message = match event.message_id().and_then(|id| delta.numbers.get(&id)) {
        Some(number) => number.to_string(),
        None => "a message".to_owned(),
    };
    let resource = event.resource().map(|resource| resource.plain().to_owned());
    let resource = resource.unwrap_or_default();
    let deed = match &event.event_type {
        EventType::WorkspaceMaterialised => "started the history".to_owned(),
        EventType::WorkspacePaused => "paused the workspace".to_owned(),
        EventType::WorkspaceResumed => "resumed the workspace".to_owned(),
        EventType::SessionOpened => "joined".to_owned(),
        EventType::SessionClosed => "left".to_owned(),
        EventType::IntentPublished => "said what it is doing".to_owned(),
        EventType::IntentCleared => "cleared what it was doing".to_owned(),
        EventType::ClaimAcquired => format!("claimed {resource}"),
        EventType::ClaimRenewed => format!("renewed its claim on {resource}"),
        EventType::ClaimReleased => format!("released {resource}"),
        EventType::ClaimForceReleased => format!("released another's claim on {resource}"),
        EventType::MessageRecorded => format!("sent {message}"),
        EventType::MessageRetrieved => format!("read {message}"),
        EventType::MessageAcknowledged => format!("acknowledged {message}"),
        EventType::OfferSucceeded => format!("delivered {message}"),
        EventType::OfferFailed => format!("could not wake the recipient of {message}"),
        EventType::Unknown(name) => name.clone(),
    };
    [
        (FAINT, format!("{} ago", span(now.since(event.occurred_at)))),
        (NAME, actor.to_owned()),
        (PLAIN, deed),
    ]
}
