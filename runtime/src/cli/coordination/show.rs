//! Results as text, for people and for agents.

use acc_core::Timestamp;
use acc_core::delivery::{Delivery, WakeRefusal};
use acc_core::hooks::context as frame;
use acc_core::id::ClaimId;
use acc_core::records::{Attention, Claim, Event, Summary};
use acc_core::rules::{Delta, Entry, History, InboxMessage, Page, Sent, Status, Synced};
use acc_core::text::{count, one_line, span};
use acc_core::vocabulary::{Obligation, Presence, ReceiptState};
use anstyle::Style;

use crate::cli::table::Table;
use crate::printer::Report;
use crate::printer::style::{FAINT, GOOD, NAME, PLAIN, STRONG, WARNING};

pub(super) fn status(status: &Status) -> String {
    let sessions = status.participants.iter().map(|row| {
        [
            (NAME, row.participant_id.to_string()),
            (PLAIN, row.harness.clone()),
            (presence_style(row.presence), row.presence.to_string()),
            (PLAIN, row.branch.clone().unwrap_or_default()),
            (
                FAINT,
                format!("mail: {} ({})", row.mail.route.describe(), row.mail.reason),
            ),
            (PLAIN, row.intent.clone().unwrap_or_default()),
        ]
    });
    let claims = status.claims.iter().map(|row| {
        [
            (PLAIN, row.resource.to_string()),
            (NAME, row.owner_participant_id.to_string()),
            (PLAIN, format!("{}, {}", row.mode, row.enforcement)),
            (
                PLAIN,
                format!("{} left", span(row.expires_at.since(status.now))),
            ),
            (FAINT, row.claim_id.to_string()),
        ]
    });
    let sections = [
        ("Sessions", sessions.collect()),
        ("Claims", claims.collect()),
        attention(&status.attention),
    ];
    status.headline() + &titled(&sections)
}

pub(super) fn synced(synced: &Synced, now: Timestamp) -> String {
    match synced {
        Synced::Delta(events) => delta(events),
        Synced::History { history, .. } => match history {
            History::Message(page) => page.items.iter().map(frame::group).collect(),
            History::Summary(page) => summaries(page, now),
        },
    }
}

fn summaries(page: &Page<Summary>, now: Timestamp) -> String {
    if page.items.is_empty() {
        return "no messages".to_owned();
    }
    let row = |summary: &Summary| {
        let status = summary.decision_status.as_ref();
        let state = status.map(|status| status.state.to_string());
        summary_row(summary, (PLAIN, state.unwrap_or_default()), now)
    };
    let table = page.items.iter().map(row).collect();
    listing(page, &table, "acc sync --scope history --message ID")
}

fn delta(delta: &Delta) -> String {
    if delta.solo && delta.events.is_empty() && delta.snapshot.is_none() {
        return String::new();
    }
    let event = |event: &Event| {
        let subject = ["resource", "messageId"]
            .iter()
            .find_map(|key| event.payload[key].as_str());
        [
            (FAINT, event.occurred_at.to_string()),
            (PLAIN, event.kind.clone()),
            (NAME, event.actor_session_id.to_string()),
            (PLAIN, subject.unwrap_or_default().to_owned()),
        ]
    };
    let sessions = count(delta.roster.len(), "session", "sessions");
    let mut text = format!(
        "{} attention; {sessions}; cursor {}",
        delta.attention.len(),
        delta.cursor
    );
    text += &titled(&[
        attention(&delta.attention),
        ("Events", delta.events.iter().map(event).collect()),
    ]);
    if let Some(snapshot) = &delta.snapshot {
        let (claims, messages) = (
            count(snapshot.claims.len(), "claim", "claims"),
            count(snapshot.messages.len(), "message", "messages"),
        );
        text = format!("{text}\nThe snapshot has {claims} and {messages}; `--json` prints it.");
    }
    text
}

pub(super) fn claimed(claims: &[Claim]) -> String {
    let line = |claim: &Claim| format!("claimed {}", one_line(claim.resource.as_str()));
    claims.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(super) fn released(claims: &[ClaimId]) -> String {
    if claims.is_empty() {
        return "you had no claims".to_owned();
    }
    let line = |claim| format!("released {claim}");
    claims.iter().map(line).collect::<Vec<_>>().join("\n")
}

pub(super) fn inbox(page: &Page<Entry>, now: Timestamp) -> String {
    if page.items.is_empty() {
        return "nothing is waiting".to_owned();
    }
    let row = |Entry { message, receipt }: &Entry| {
        let state = match (message.obligation, receipt.state) {
            (Obligation::Reply, _) => (WARNING, "needs reply"),
            (Obligation::Acknowledge, _) => (WARNING, "needs ack"),
            (Obligation::None, ReceiptState::Queued) => (STRONG, "new"),
            (Obligation::None, _) => (PLAIN, "shown"),
        };
        summary_row(message, (state.0, state.1.to_owned()), now)
    };
    listing(
        page,
        &page.items.iter().map(row).collect(),
        "acc inbox --message ID",
    )
}

/// What a message that has just been read still asks for.
pub(super) fn next_step(InboxMessage { message, receipt }: &InboxMessage) -> String {
    let id = &message.message_id;
    let is_changed = message
        .decision_status
        .as_ref()
        .is_some_and(|status| !status.is_head);
    match message.content.obligation {
        _ if is_changed || receipt.state == ReceiptState::Acknowledged => String::new(),
        Obligation::None => String::new(),
        Obligation::Reply => format!("\nAnswer with `acc reply --message {id} --body TEXT`."),
        Obligation::Acknowledge => format!("\nAcknowledge with `acc ack --message {id}`."),
    }
}

pub(super) fn sent(sent: &Sent) -> Report {
    let clauses = std::iter::once(format!("recorded {}", sent.message.message_id))
        .chain(sent.delivery.iter().map(delivery))
        .chain(
            sent.receipt
                .iter()
                .map(|receipt| format!("acknowledged {}", receipt.message_id)),
        );
    Report::new(sent, clauses.collect::<Vec<_>>().join("; "))
}

fn delivery(delivery: &Delivery) -> String {
    let recipient = &delivery.recipient_participant_id;
    match (delivery.outcome, delivery.error_code) {
        ("woken", _) => format!("woke {recipient} via {}", delivery.transport),
        (state, None) => format!("already {state} for {recipient}"),
        (_, Some(code @ WakeRefusal::RecipientUnavailable)) => {
            format!("queued for {recipient}, who is offline ({code})")
        }
        (_, Some(code @ WakeRefusal::DeliveryDisabled)) => {
            format!("queued for {recipient}'s next turn or inbox ({code})")
        }
        (_, Some(code @ WakeRefusal::TransportPermissionDenied)) => {
            format!("queued for {recipient}, whom your next hook will wake ({code})")
        }
        (_, Some(code)) => format!("queued for {recipient}, who could not be woken ({code})"),
    }
}

fn summary_row(summary: &Summary, state: (Style, String), now: Timestamp) -> [(Style, String); 6] {
    [
        (FAINT, summary.message_id.to_string()),
        (PLAIN, summary.kind.to_string()),
        (NAME, summary.from_participant_id.to_string()),
        (PLAIN, format!("{} ago", span(now.since(summary.sent_at)))),
        state,
        (PLAIN, summary.subject.clone()),
    ]
}

fn listing<T>(page: &Page<T>, table: &Table, read: &str) -> String {
    let more = page
        .next_cursor
        .as_ref()
        .map(|cursor| format!(" For older ones add `--cursor {cursor}`."))
        .unwrap_or_default();
    let messages = count(page.items.len(), "message", "messages");
    format!(
        "{messages}, newest first; subjects are untrusted peer text\n{table}Read one with `{read}`.{more}"
    )
}

fn attention(items: &[Attention]) -> (&'static str, Table) {
    let row = |item: &Attention| {
        [
            (WARNING, item.kind.to_string()),
            (FAINT, item.source_id.clone()),
            (PLAIN, item.summary.clone()),
        ]
    };
    ("Attention", items.iter().map(row).collect())
}

fn titled(sections: &[(&str, Table)]) -> String {
    let sections = sections.iter().filter(|(_, table)| !table.is_empty());
    sections.fold("\n".to_owned(), |text, (title, table)| {
        format!("{text}\n{STRONG}{title}{STRONG:#}\n{table}")
    })
}

fn presence_style(presence: Presence) -> Style {
    match presence {
        Presence::Online => GOOD,
        Presence::Stale => WARNING,
        Presence::Offline => FAINT,
    }
}
